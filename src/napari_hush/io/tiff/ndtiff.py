"""Micro-Manager's NDTiff: a folder of TIFFs, and one index that tells where each plane lies."""

import json
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tifffile import TiffFile

from napari_hush.io.tiff.acquired import AcquiredBlock, PlanePlace, named_blocks, planes_of
from napari_hush.io.tiff.chain import damaged
from napari_hush.io.tiff.files import Page, TiffFiles, untagged_page
from napari_hush.io.tiff.image import FoundImage, LocatedImage, from_planes

_INDEX = "NDTiff.index"
#: It follows the TIFF's header.
_MARK = struct.pack("<I", 483_729)
#: In the order of a `PlanePlace`. Any other axis gives separate images.
_AXES = ("time", "z", "channel")

#: For each place, its file and the offset of its pixels.
_Planes = dict[PlanePlace, tuple[Path, int]]


class _Entry(NamedTuple):
    axes: dict[str, Any]
    file: str
    start: int


def find_images(files: TiffFiles, path: Path) -> list[FoundImage]:
    """All of the folder's, if the file is in its index."""
    real = path.resolve() if path.is_symlink() else path
    with path.open("rb") as stored:
        if stored.read(12)[8:] != _MARK or not real.with_name(_INDEX).exists():
            return []
    entries = list(_entries(real.with_name(_INDEX).read_bytes()))
    counts = Counter(real.with_name(entry.file) for entry in entries)
    if real not in counts:
        raise damaged(f"{_INDEX} does not list it")
    for member, count in counts.items():
        with files.opened(member) as file:
            # A page is written before its entry.
            if len(file.pages) > count + 1:
                raise damaged(f"{_INDEX} lacks some of the planes in {member.name}")
    sources = (*sorted(counts), real.with_name(_INDEX))
    return [
        FoundImage(
            partial(_locate, files, planes, block),
            sources,
            "0",
            "_".join(filter(None, [name, detail])),
        )
        for name, planes in _separate(entries, real.absolute())
        for detail, block in named_blocks(planes).items()
    ]


def _entries(index: bytes) -> Iterator[_Entry]:
    """Each has two texts after their lengths, and eight numbers. Zeros may follow the last.

    tifffile's read_ndtiff_index warns of those zeros, and allocates whatever a damaged length says.
    """
    at = 0
    try:
        while length := struct.unpack_from("<I", index, at)[0]:
            axes, name_length = struct.unpack_from(f"<{length}sI", index, at + 4)
            at += 8 + length
            name, start = struct.unpack_from(f"<{name_length}sI28x", index, at)
            at += name_length + 32
            yield _Entry(json.loads(axes), name.decode(), start)
    except struct.error:
        return


def _separate(entries: Sequence[_Entry], beside: Path) -> Iterator[tuple[str, _Planes]]:
    """The planes of each position, tile or the like, with a name for it."""
    numbers = _numbered([entry.axes for entry in entries])
    extra = [axis for axis in numbers if axis not in _AXES and len(numbers[axis]) > 1]
    groups: dict[tuple[int, ...], _Planes] = defaultdict(dict)
    for axes, name, start in entries:
        at = {axis: numbers[axis][value] for axis, value in axes.items()}
        place = PlanePlace(*(at.get(axis, 0) for axis in _AXES))
        groups[tuple(at.get(axis, 0) for axis in extra)][place] = beside.with_name(name), start
    if sum(map(len, groups.values())) < len(entries):
        raise damaged(f"{_INDEX} has several planes for one place")
    # An axis's name goes into a file's name.
    names = ["".join(filter(str.isalnum, axis)) for axis in extra]
    for group, planes in sorted(groups.items()):
        yield "_".join(f"{name}{n}" for name, n in zip(names, group, strict=True)), planes


def _numbered(places: Sequence[dict[str, Any]]) -> dict[str, dict[int | str, int]]:
    """For each axis, its values' indices. Words count in the order in which they come."""
    values: dict[str, dict[Any, None]] = defaultdict(dict)
    for place in places:
        for axis, value in place.items():
            values[axis][value] = None
    numbers = {}
    for axis, found in values.items():
        if all(isinstance(value, int) for value in found):
            lowest = min(found)
            numbers[axis] = {value: value - lowest for value in found}
        else:
            numbers[axis] = {value: number for number, value in enumerate(found)}
    return numbers


def _locate(
    files: TiffFiles, acquired: _Planes, block: AcquiredBlock, paths: Sequence[Path]
) -> LocatedImage:
    return LocatedImage(*from_planes(files, *planes_of(block, acquired), _pages, paths))


def _pages(file: TiffFile, starts: Sequence[int]) -> list[Page]:
    return [untagged_page(file.pages.first, start) for start in starts]
