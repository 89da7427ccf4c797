"""Reading TIFF files, large ones by plane, strip or tile."""

import logging
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_hush.aliases import Array, Index, Window
from napari_hush.arrays import as_array
from napari_hush.calibration import Calibration
from napari_hush.io import tiff_layout
from napari_hush.io.image_file import Entry, ImageFile

#: A smaller image is read at once.
LARGEST_READ = 2**25
_UNCOMPRESSED_EDGE = 512


def list_images(path: Path) -> list[Entry]:
    with _refusing_damage(), tifffile.TiffFile(path) as file:
        images = {n: one for n, one in enumerate(file.series) if not one.keyframe.is_reduced}
        if not images:
            raise ValueError("it holds no image.")
        return [
            Entry(partial(_open, path, n), _paths(path, one), str(n) if len(images) > 1 else "")
            for n, one in images.items()
        ]


def read_layout(path: Path) -> tuple[Index, str, Calibration]:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        unread = np.broadcast_to(np.zeros((), series.dtype), series.shape)
        image = tiff_layout.interpreted(unread, series.axes, series.keyframe, _ome_image(file, 0))
        return image.data.shape, image.axes, image.calibration


def read_note(path: Path) -> dict[str, Any]:
    with _refusing_damage(), tifffile.TiffFile(path) as file:
        _require_whole(file.series[0])
        return tiff_layout.note_of(file)


def _paths(path: Path, series: tifffile.TiffPageSeries) -> tuple[Path, ...]:
    """An OME-TIFF may be spread over several files."""
    if not series.is_multifile:
        return (path,)
    return tuple(sorted({Path(page.parent.filehandle.path) for page in series if page}))


def _open(path: Path, index: int) -> ImageFile:
    with _refusing_damage(), tifffile.TiffFile(path) as file:
        series = file.series[index]
        _require_whole(series)
        if series.nbytes <= LARGEST_READ:
            data = series.asarray()
        elif series.dataoffset is not None and not series.is_multifile:
            data = as_array(_Uncompressed(path.absolute(), series))
        else:
            data = as_array(_Segments(path.absolute(), index, path.stat().st_mtime_ns))
        return tiff_layout.interpreted(data, series.axes, series.keyframe, _ome_image(file, index))


def _ome_image(file: tifffile.TiffFile, index: int) -> ElementTree.Element | None:
    images = ElementTree.fromstring(file.ome_metadata or "<OME/>").findall("{*}Image")
    return images[index] if index < len(images) else None


def _require_whole(series: tifffile.TiffPageSeries) -> None:
    if series.dataoffset is not None:
        ends = [(series.keyframe, series.dataoffset + series.nbytes)]
    elif len(pages := [page for page in series if page]) < len(series):
        raise ValueError("some of its planes are missing. Copy it again, with all of its files.")
    else:
        ends = [(p, max(np.add(p.dataoffsets, p.databytecounts))) for p in pages]  # type: ignore[misc]
    if any(end > page.parent.filehandle.size for page, end in ends):
        raise ValueError("it is truncated. Copy it again.")


class _Uncompressed:
    """Pixels that lie in one run. The file is mapped for each read, so none stays resident."""

    def __init__(self, path: Path, series: tifffile.TiffPageSeries) -> None:
        self.shape, self.dtype, self.ndim = series.shape, series.dtype, series.ndim
        self.chunks = tuple(
            length if name == "S" else min(length, _UNCOMPRESSED_EDGE if name in "YX" else 1)
            for name, length in zip(series.axes, series.shape, strict=True)
        )
        stored = self.dtype.newbyteorder(series.keyframe.parent.byteorder)
        self._map = partial(np.memmap, path, stored, "r", series.dataoffset or 0, self.shape)

    def __getitem__(self, window: Window) -> Array:
        return np.array(self._map()[window], self.dtype)


class _Segments:
    """Pixels in strips or tiles. A worker that is sent this opens the file itself, once."""

    def __init__(self, path: Path, index: int, modified: int) -> None:
        import zarr

        self._arguments = path, index, modified
        file = tifffile.TiffFile(path)
        weakref.finalize(self, file.close)
        self._array = zarr.open_array(file.series[index].aszarr(level=0), mode="r")
        self.shape, self.dtype = self._array.shape, self._array.dtype
        self.ndim, self.chunks = self._array.ndim, self._array.chunks

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, self._arguments

    def __getitem__(self, window: Window) -> Array:
        return np.asarray(self._array[window])


@lru_cache(maxsize=2)
def _reopened(path: Path, index: int, modified: int) -> _Segments:
    return _Segments(path, index, modified)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """tifffile only logs that a stack is cut short, and returns the planes that it found."""

    def refuse(record: logging.LogRecord) -> bool:
        serious = record.levelno >= logging.ERROR or "missing" in record.getMessage().lower()
        if serious and record.thread == thread:
            damage.append(record)
        return record not in damage

    damage: list[logging.LogRecord] = []
    thread = threading.get_ident()
    tifffile.logger().addFilter(refuse)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(refuse)
    if damage:
        raise ValueError(f"it is truncated or damaged ({damage[0].getMessage()}). Copy it again.")
