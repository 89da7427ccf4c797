"""The pixels of one series as an array, of which any window can be read."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.io.stored import reading
from napari_hush.io.windows import bounded

#: The axes of every series. S has one sample, or red, green and blue.
AXES = "TCZYXS"
TRUNCATED = "it is truncated. Copy it again."
DAMAGED_INDEX = "its index is damaged. Copy it again."
COMPLEX = "it holds complex values, such as a Fourier transform's. Give the image itself."
#: A size above this is damage, even where the file is large enough for it. The XML of a project
#: with thousands of images stays below.
_MOST_METADATA_BYTES = 2**29
#: The edge of a chunk of uncompressed pixels.
EDGE = 512

#: A slice, with both of its ends, along each of `AXES`.
Box = Sequence[slice]


class Source(Protocol):
    """Where a series' pixels lie in its file. It is plain data, which a worker can be sent."""

    def read(self, file: BinaryIO, box: Box, out: Array) -> None:
        """`out` has the shape of `box`, and starts as zeros."""


@dataclass(frozen=True)
class Strided:
    """Uncompressed pixels at even distances."""

    dtype: np.dtype[Any]
    #: Where each channel's first pixel lies.
    offsets: Sequence[int]
    #: The bytes from one index to the next, by axis. Blue, green and red have a negative one for S.
    strides: dict[str, int]

    def read(self, file: BinaryIO, box: Box, out: Array) -> None:
        within = [box[0], *box[2:]]
        strides = [self.strides.get(axis, 0) for axis in "TZYXS"]
        for number, offset in enumerate(self.offsets[box[1]]):
            out[:, number] = mapped(file, self.dtype, offset, strides, within)

    def end(self, shape: Index) -> int:
        """The first byte after the pixels."""
        lengths = dict(zip(AXES, shape, strict=True))
        spans = [(lengths[axis] - 1) * max(stride, 0) for axis, stride in self.strides.items()]
        return max(self.offsets) + sum(spans) + self.dtype.itemsize


def mapped(
    file: BinaryIO, dtype: np.dtype[Any], offset: int, strides: Sequence[int], box: Box
) -> Array:
    """A window of the array at `offset`. Only its own bytes are mapped, and only while it lives."""
    shape = [part.stop - part.start for part in box]
    corner = offset + sum(part.start * stride for part, stride in zip(box, strides, strict=True))
    spans = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    start = corner + sum(span for span in spans if span < 0)
    size = sum(map(abs, spans)) + dtype.itemsize
    if start + size > file.seek(0, 2):
        raise HushError(TRUNCATED)
    content = np.memmap(file, np.uint8, "r", start, size)
    return np.ndarray(shape, dtype, content, corner - start, strides)


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    if size < 0 or not 0 <= offset <= file.seek(0, 2) - size:
        raise HushError(TRUNCATED)
    file.seek(offset)
    return file.read(size)


class MetadataFile(io.BufferedReader):
    """A file for parsers, which would allocate whatever size its damage makes it state."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))

    def read(self, size: int | None = -1) -> bytes:
        if size and size > _MOST_METADATA_BYTES:
            raise HushError(DAMAGED_INDEX)
        return super().read(size)


def packed_strides(lengths: dict[str, int], itemsize: int) -> dict[str, int]:
    """Those of an array without gaps, whose axes are given from the slowest to the fastest."""
    counts = list(lengths.values())
    return {axis: itemsize * math.prod(counts[n + 1 :]) for n, axis in enumerate(lengths)}


class SeriesArray:
    """It opens its file for each read, so none stays open and threads share nothing."""

    def __init__(self, path: Path, source: Source, shape: Index, dtype: np.dtype[Any]) -> None:
        """`shape` is along `AXES`. The array keeps Y, X and those that are longer than one."""
        self.paths = (path,)
        self._lengths = dict(zip(AXES, shape, strict=True))
        self.axes = "".join(a for a, length in self._lengths.items() if length > 1 or a in "YX")
        self.shape = tuple(self._lengths[axis] for axis in self.axes)
        self.dtype, self.ndim = dtype, len(self.axes)
        self._source, self._file_size = source, path.stat().st_size

    def __getitem__(self, window: tuple[int | slice, ...]) -> Array:
        with reading(self.paths[0]):
            return self.read(window)

    def read(self, window: tuple[int | slice, ...] = ()) -> Array:
        """Its errors do not name the file."""
        asked = dict(zip(self.axes, window, strict=False))
        picks = [asked.get(axis, slice(None) if axis in self.axes else 0) for axis in AXES]
        box, within = zip(*map(bounded, picks, self._lengths.values()), strict=True)
        out = np.zeros([part.stop - part.start for part in box], self.dtype)
        if out.size:
            with self.paths[0].open("rb") as file:
                if file.seek(0, 2) != self._file_size:
                    raise HushError("it has changed since it was opened. Open it again.")
                self._source.read(file, box, out)
        return np.asarray(out[within])
