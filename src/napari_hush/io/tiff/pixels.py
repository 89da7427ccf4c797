"""The pixels of TIFF pages as one array, of which any window can be read."""

import math
import mmap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import TiffPage

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.io.stored import reading
from napari_hush.io.tiff.chain import damaged
from napari_hush.io.tiff.files import Page, TiffFiles, page_at
from napari_hush.io.tiff.segments import Segments
from napari_hush.io.windows import bounded

_UNCOMPRESSED_EDGE = 512
#: Frames under that edge are joined into chunks of up to this many pixels.
_JOINED_PIXELS = 2**20

#: A slice, with both of its ends, along each axis.
_Box = Sequence[slice]


class _Decoder:
    """Reads the pages that are stored as one keyframe is. A worker parses the keyframe again."""

    def __init__(self, keyframe: TiffPage) -> None:
        self.keyframe = keyframe
        self._path = Path(keyframe.parent.filehandle.path)
        self._modified = self._path.stat().st_mtime_ns
        self.segments = Segments(keyframe)

    def __reduce__(self) -> tuple[Any, ...]:
        return _decoder_of, (self._path, self.keyframe.offset, self._modified)

    def read(self, file: mmap.mmap, plane: "_Plane", box: _Box, out: Array) -> None:
        """`box` and `out` have the five axes of tifffile's `shaped`."""
        page = self.keyframe
        if page.is_final:
            stored = out.dtype.newbyteorder(page.parent.byteorder)
            out[...] = np.ndarray(page.shaped, stored, file, plane.offsets[0])[*box]
            return
        touched = [
            range(part.start // step, math.ceil(part.stop / step))
            for part, step in zip(box, self.segments.shape, strict=False)
        ]
        for position in product(*touched):
            number = int(np.ravel_multi_index(position, self.segments.counts))
            start, size = plane.offsets[number], plane.sizes[number]
            encoded = file[start : start + size] if start else b""
            segment, corner = self.segments.decode(encoded, number, position, plane.jpegtables)
            _copy_overlap(segment, corner, out, box)


@lru_cache(maxsize=4)
def _decoder_of(path: Path, offset: int, _modified: int) -> _Decoder:
    with TiffFiles().opened(path) as file:
        return _Decoder(page_at(file, offset))


def _copy_overlap(segment: Array, corner: Index, out: Array, box: _Box) -> None:
    source, target = [], []
    for first, length, part in zip(corner, segment.shape, box, strict=True):
        start, stop = max(first, part.start), min(first + length, part.stop)
        source.append(slice(start - first, stop - first))
        target.append(slice(start - part.start, stop - part.start))
    out[*target] = segment[*source]


@dataclass(frozen=True, slots=True)
class _Plane:
    """Where one page's strips or tiles lie."""

    path: str
    decoder: _Decoder
    offsets: Sequence[int]
    sizes: Sequence[int]
    jpegtables: bytes | None


class PageArray:
    """A grid of pages, which may lie in several files. Its last axes are those of a page.

    A file is mapped for each read, so none stays open or resident.
    """

    def __init__(self, grid: Index, axes: str, keyframe: TiffPage, paths: Sequence[Path]) -> None:
        """`axes` name those of the grid. Each of its places must then be given a page."""
        if keyframe.dtype is None:
            raise HushError(f"its samples of {keyframe.bitspersample} bits are of no known type.")
        #: The files that the image is read from.
        self.paths = tuple(path.absolute() for path in paths)
        self.shape, self.dtype = (*grid, *keyframe.shape), np.dtype(keyframe.dtype)
        self.ndim = len(self.shape)
        self._planes = np.empty(grid, object)
        self._page_shape = keyframe.shaped
        # Which of the five axes of `shaped` a page's own axes are.
        samples = 4 if keyframe.axes.endswith("S") else 0
        self._page_axes = [{"S": samples, "Z": 1, "Y": 2, "X": 3}[name] for name in keyframe.axes]
        self._decoders: dict[object, _Decoder] = {}
        self._file_sizes: dict[str, int] = {}
        self.chunks = _chunks(grid, axes, self._decoder(keyframe))

    def put(self, place: Index, page: Page) -> None:
        """The page's file must be open."""
        keyframe, file = page.keyframe, page.parent.filehandle
        if keyframe is None or (keyframe.shaped, keyframe.dtype) != (self._page_shape, self.dtype):
            raise HushError(f"the planes in {file.name} differ from the others in size or type.")
        decoder, offsets, sizes = self._decoder(keyframe), page.dataoffsets, page.databytecounts
        if not keyframe.is_final:
            decoder.segments.require_complete(offsets, sizes)
        elif 0 < sum(keyframe.databytecounts) < keyframe.nbytes and not _counts_pixels(keyframe):
            raise damaged("a page is larger than its bytes can fill")
        else:
            offsets, sizes = offsets[:1], (keyframe.nbytes,)
        ends = [offset + size for offset, size in zip(offsets, sizes, strict=False)]
        if not any(offsets) or max(ends) > file.size:
            raise HushError(f"{file.name} is truncated. Copy it again.")
        path = file.path
        self._file_sizes[path] = file.size
        self._planes[place] = _Plane(path, decoder, offsets, sizes, page.jpegtables)

    def __getitem__(self, window: tuple[Any, ...]) -> Array:
        window = (*window, *[slice(None)] * (self.ndim - len(window)))
        box, within = zip(*map(bounded, window, self.shape), strict=True)
        return self._read(box)[within]

    def _read(self, box: _Box) -> Array:
        shape = [part.stop - part.start for part in box]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        in_page = [slice(0, 1)] * len(self._page_shape)
        for axis, part in zip(self._page_axes, box[self._planes.ndim :], strict=True):
            in_page[axis] = part
        planes = np.asarray(self._planes[tuple(box[: self._planes.ndim])]).ravel()
        pixels = np.empty((len(planes), *(part.stop - part.start for part in in_page)), self.dtype)
        by_file = defaultdict(list)
        for plane, out in zip(planes, pixels, strict=True):
            by_file[plane.path].append((plane, out))
        for path, wanted in by_file.items():
            with Path(path).open("rb") as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if len(mapped) != self._file_sizes[path]:
                raise HushError(f"{path} has changed since it was opened. Open it again.")
            with reading(path):
                for plane, out in wanted:
                    plane.decoder.read(mapped, plane, in_page, out)
        return pixels.reshape(shape)

    def _decoder(self, keyframe: TiffPage) -> _Decoder:
        kind = keyframe.hash, keyframe.is_final, keyframe.jpegheader
        if kind not in self._decoders:
            self._decoders[kind] = _Decoder(keyframe)
        return self._decoders[kind]


def _counts_pixels(page: TiffPage) -> bool:
    """Some programs count a page's pixels in place of its bytes. They then end before any table."""
    if sum(page.databytecounts) not in (page.size, page.imagelength * page.imagewidth):
        return False
    start, following = page.dataoffsets[0], page.parent.pages.get(page.index + 1, page)
    return not any(start <= one.offset < start + page.nbytes for one in (page, following))


def _chunks(grid: Index, axes: str, decoder: _Decoder) -> Index:
    page = decoder.keyframe
    depth, rows, columns = decoder.segments.shape[1:]
    if page.is_final:
        rows = columns = _UNCOMPRESSED_EDGE
    steps = {"S": page.samplesperpixel, "Z": depth, "Y": rows, "X": columns}
    if page.imagelength * page.imagewidth >= _UNCOMPRESSED_EDGE**2:
        return (*[1] * len(grid), *map(min, [steps[name] for name in page.axes], page.shape))
    joined, room = [1] * len(grid), max(_JOINED_PIXELS // page.size, 1)
    # The fastest axis is joined first, and channels last, since they are worked on apart.
    for axis in sorted(range(len(grid)), key=lambda axis: (axes[axis] == "C", -axis)):
        joined[axis] = min(grid[axis], room)
        room //= joined[axis]
    return (*joined, *page.shape)
