"""A movie that was appended to its file frame by frame. tifffile takes each for an image."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tifffile import TiffFile, TiffPage
from tifffile.tifffile import shaped_description_metadata

from napari_hush.io.tiff.files import TiffFiles, pages_by_number
from napari_hush.io.tiff.image import FoundImage, LocatedImage, from_planes

#: tifffile's letter for an axis without a name.
_UNNAMED = "I"


class _Frame(NamedTuple):
    """All that is the same in each frame of a movie. Separate images differ in some of it."""

    shape: tuple[int, ...]
    axes: str
    name: object
    layout: int
    resolution: object


def find_images(files: TiffFiles, path: Path) -> list[FoundImage]:
    """The movie, if the file is one."""
    with files.opened(path) as file:
        lengths = _lengths(file)
    if lengths is None:
        return []
    return [FoundImage(partial(_locate, files, path.absolute(), lengths), (path,), "0")]


def _lengths(file: TiffFile) -> dict[str, int] | None:
    """Of the axes along which its pages lie."""
    first = file.pages.first
    if (frame := _frame(first)) is None or (within := _within(frame, first)) is None:
        return None
    step = math.prod(within.values())
    count, rest = divmod(len(file.pages), step)
    others = (file.pages.get(number * step).aspage() for number in range(1, count))
    if count < 2 or rest or any(_frame(page) != frame for page in others):
        return None
    # Each frame may have been written as a piece of length 1 of the movie's own axis.
    along = next((axis for axis in "TZ" if within.get(axis) == 1), _UNNAMED)
    return {along: count} | {axis: length for axis, length in within.items() if length > 1}


def _frame(page: TiffPage) -> _Frame | None:
    if page.subifds or page.is_reduced:
        return None
    try:
        stated = shaped_description_metadata(page.shaped_description or "")
        shape, axes = tuple(map(int, stated["shape"])), str(stated.get("axes", ""))
    except (ValueError, KeyError, TypeError):
        return None
    return _Frame(shape, axes, stated.get("name"), page.hash, page.tags.valueof("XResolution"))


def _within(frame: _Frame, page: TiffPage) -> dict[str, int] | None:
    """The axes of a frame's own pages. A stack is a frame only if they are depths or channels."""
    leading = len(frame.shape) - page.ndim
    if frame.shape[leading:] != page.shape or min(frame.shape) < 1:
        return None
    if not frame.axes:
        return {} if math.prod(frame.shape) == page.size else None
    lengths = dict(zip(frame.axes[:leading], frame.shape, strict=False))
    is_frame = all(axis in "ZC" or length == 1 for axis, length in lengths.items())
    return lengths if is_frame and len(lengths) == leading and "YX" in frame.axes else None


def _locate(
    files: TiffFiles, path: Path, lengths: dict[str, int], paths: Sequence[Path]
) -> LocatedImage:
    planes = {place: (path, n) for n, place in enumerate(np.ndindex(*lengths.values()))}
    return LocatedImage(*from_planes(files, planes, lengths, pages_by_number, paths))
