"""A movie that was appended to its file frame by frame. tifffile takes each for an image."""

import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import TiffFile, TiffPage
from tifffile.tifffile import shaped_description_metadata

from napari_hush.io.tiff.files import TiffFiles, pages_by_number
from napari_hush.io.tiff.image import FoundImage, LocatedImage, from_planes

#: tifffile's letter for an axis without a name.
_UNNAMED = "I"
_DESCRIPTION_TAG = 270
#: Where a frame's pixels lie and how they were packed, their range, and its number and date.
_FRAMES_OWN_TAGS = frozenset((273, 279, 324, 325, 347, 280, 281, 340, 341, 297, 306))
#: Keys of tifffile's metadata that count or time a frame, in lower case and without punctuation.
_FRAMES_OWN_KEY = re.compile(
    r"frame|(frame)?(i|n|idx|index|no|nr|num|number)|frame(id|count)"
    r"|(frame|acquisition|date|delta|elapsed)?(t|date|elapsed|time(stamp|point|index)?)([mnu]?s)?"
)


class _Frame(NamedTuple):
    """All that is the same in each frame of a movie. Separate images differ in some of it."""

    shape: tuple[int, ...]
    axes: str
    metadata: dict[str, Any]
    tags: list[tuple[int, object]]


def find_images(files: TiffFiles, path: Path) -> list[FoundImage]:
    """The movie, if the file is one."""
    with files.opened(path) as file:
        first = file.pages.first
        if (frame := _frame(first)) is None or (within := _within(frame, first)) is None:
            return []
        step = math.prod(within.values())
        numbers = _page_numbers(file, frame, step)
    if len(numbers) <= step:
        return []
    # Each frame may have been written as a piece of length 1 of the movie's own axis.
    along = next((axis for axis in "TZ" if within.get(axis) == 1), _UNNAMED)
    lengths = {along: len(numbers) // step} | {axis: n for axis, n in within.items() if n > 1}
    return [FoundImage(partial(_locate, files, path.absolute(), lengths, numbers), (path,), "0")]


def _page_numbers(file: TiffFile, frame: _Frame, step: int) -> list[int]:
    """All but those of thumbnails, or none unless they are such frames of `step` pages each."""
    numbers: list[int] = []
    number, count = 0, len(file.pages)
    while number < count:
        page = file.pages.get(number).aspage()
        if page.is_reduced:
            number += 1
        elif number + step <= count and _frame(page) == frame:
            numbers += range(number, number + step)
            number += step
        else:
            return []
    return numbers


def _frame(page: TiffPage) -> _Frame | None:
    if page.subifds or page.is_reduced:
        return None
    try:
        stated = shaped_description_metadata(page.shaped_description or "")
        shape, axes = tuple(map(int, stated["shape"])), str(stated.get("axes", ""))
    except (ValueError, KeyError, TypeError):
        return None
    # Such a stack has one page for all of its planes.
    if stated.get("truncated"):
        return None
    metadata = {key: value for key, value in stated.items() if not _counts_frames(key)}
    return _Frame(shape, axes, metadata, _shared_tags(page))


def _counts_frames(key: str) -> bool:
    return bool(_FRAMES_OWN_KEY.fullmatch(re.sub(r"[\W_]", "", key.lower())))


def _shared_tags(page: TiffPage) -> list[tuple[int, object]]:
    shared: list[tuple[int, object]] = []
    for tag in page.tags:
        if tag.code == _DESCRIPTION_TAG:
            # A free text may hold the frame's number or time.
            if tag.value != page.shaped_description:
                shared.append((tag.code, re.sub(r"[\d.]+", "", str(tag.value))))
        elif tag.code not in _FRAMES_OWN_TAGS:
            value = tag.value
            shared.append((tag.code, value.tobytes() if isinstance(value, np.ndarray) else value))
    return shared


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
    files: TiffFiles,
    path: Path,
    lengths: dict[str, int],
    numbers: Sequence[int],
    paths: Sequence[Path],
) -> LocatedImage:
    places = np.ndindex(*lengths.values())
    planes = {place: (path, number) for place, number in zip(places, numbers, strict=True)}
    return LocatedImage(*from_planes(files, planes, lengths, pages_by_number, paths))
