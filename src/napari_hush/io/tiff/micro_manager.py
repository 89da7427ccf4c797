"""Micro-Manager's stacks. Their index tells what was acquired, which may be less than planned."""

import json
import math
import struct
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from napari_hush.io import formats
from napari_hush.io.tiff.acquired import AcquiredBlock, PlanePlace, named_blocks, planes_of
from napari_hush.io.tiff.files import TiffFiles, pages_by_offset
from napari_hush.io.tiff.image import FoundImage, LocatedImage, from_planes
from napari_hush.io.tiff.ome_description import OmeImage, narrowed
from napari_hush.io.tiff.ome_sets import missing_files
from napari_hush.io.tiff.suffixes import TIFF_SUFFIXES

#: The numbers that mark the header's fields, and the index itself.
_INDEX_FIELD, _SUMMARY_FIELD, _INDEX = 54_773_648, 2_355_492, 3_453_623
_HEADER_BYTES, _INDEX_ROW_BYTES = 40, 20
_PLANNED = ("Frames", "Slices", "Channels")
#: These are the same in all files of one acquisition. Display settings may not be.
_IDENTIFYING = ("Prefix", "UUID", "StartTime", "Time", "Positions", *_PLANNED)


@dataclass(frozen=True)
class _Index:
    """One file's planes."""

    acquisition: str
    #: How many planes each position was meant to get.
    planned: int
    #: For each position, the offset of each of its pages.
    positions: dict[int, dict[PlanePlace, int]]


class Acquisitions:
    """Finds images, and keeps what it learns of a folder for the folder's other files."""

    def __init__(self, files: TiffFiles) -> None:
        self._files = files
        self._indices: dict[Path, _Index | None] = {}
        self._folders: dict[Path, dict[tuple[str, int], list[Path]]] = {}
        self._images: dict[tuple[Path, int], list[FoundImage]] = {}

    def is_stack(self, path: Path) -> bool:
        return bool(self._positions(path))

    def images_in(self, path: Path, described: Sequence[OmeImage]) -> list[FoundImage]:
        """`described` has an Image element for each position, if the file has OME-XML."""
        found = []
        for position in sorted(self._positions(path)):
            if (path, position) not in self._images:
                image = described[position] if position < len(described) else None
                self._find(path, position, image)
            found += self._images[path, position]
        return found

    def _find(self, path: Path, position: int, image: OmeImage | None) -> None:
        planes: dict[PlanePlace, tuple[Path, int]] = {}
        members = []
        for member in (path, *self._continuations(path, position)):
            offsets = self._positions(member)[position]
            # A file that repeats planes is a copy, and not a continuation.
            if planes.keys().isdisjoint(offsets):
                members.append(member)
                absolute = member.absolute()
                planes |= {place: (absolute, offset) for place, offset in offsets.items()}
        stated = {file.base_name for file in image.files} if image else set()
        missing = []
        if len(stated) > len(members):
            missing = sorted(stated - {member.name for member in members})
        sources = tuple(sorted(members))
        images = [
            FoundImage(
                partial(_locate, self._files, planes, block, image, missing),
                sources,
                f"position{position}",
                detail,
            )
            for detail, block in named_blocks(planes).items()
        ]
        for member in members:
            self._images.setdefault((member, position), images)

    def _continuations(self, path: Path, position: int) -> list[Path]:
        """A file ends at 4 GiB. The next is known by its summary, since it may be renamed."""
        index, folder = self._index(path), path.parent
        if index is None or len(index.positions[position]) == index.planned:
            return []
        if folder not in self._folders:
            self._folders[folder] = defaultdict(list)
            for other in formats.visible_in(folder):
                # Damage is reported when that file is read, or is found to be missing.
                with suppress(ValueError, OSError):
                    if formats.is_named(other, TIFF_SUFFIXES) and (its := self._index(other)):
                        for number in its.positions:
                            self._folders[folder][its.acquisition, number].append(other)
        return self._folders[folder][index.acquisition, position]

    def _positions(self, path: Path) -> dict[int, dict[PlanePlace, int]]:
        index = self._index(path)
        return index.positions if index else {}

    def _index(self, path: Path) -> _Index | None:
        if path not in self._indices:
            self._indices[path] = _read_index(path)
        return self._indices[path]


def _read_index(path: Path) -> _Index | None:
    """tifffile's reader takes a file that lost its index for one that never had any."""
    size = path.stat().st_size
    truncated = ValueError("it is truncated or damaged. Copy it again.")
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES).ljust(_HEADER_BYTES)
        order = ">" if header.startswith(b"MM") else "<"
        index_field, offset, summary_field, length = struct.unpack(f"{order}8x2I16x2I", header)
        if (index_field, summary_field) != (_INDEX_FIELD, _SUMMARY_FIELD) or not offset:
            return None
        if max(offset + 8, length) > size:
            raise truncated
        summary = _summary(file.read(length))
        if "Frames" not in summary:
            return None
        file.seek(offset)
        mark, count = struct.unpack(f"{order}2I", file.read(8))
        if mark != _INDEX or file.tell() + count * _INDEX_ROW_BYTES > size:
            raise truncated
        rows = np.frombuffer(file.read(count * _INDEX_ROW_BYTES), f"{order}u4").reshape(-1, 5)
    positions: dict[int, dict[PlanePlace, int]] = defaultdict(dict)
    for c, z, t, position, page in rows.tolist():
        if page >= size:
            raise truncated
        # The index has room for all that was planned.
        if page:
            positions[position][PlanePlace(t, z, c)] = page
    acquisition = repr([summary.get(key) for key in _IDENTIFYING])
    planned = math.prod(int(summary.get(key, 1)) for key in _PLANNED)
    return _Index(acquisition, planned, dict(positions))


@lru_cache(maxsize=2)
def _summary(stored: bytes) -> dict[str, Any]:
    summary: dict[str, Any] = json.loads(stored.decode(errors="replace").rstrip("\0"))
    return summary


def _locate(
    files: TiffFiles,
    acquired: dict[PlanePlace, tuple[Path, int]],
    block: AcquiredBlock,
    image: OmeImage | None,
    missing: Sequence[str],
    paths: Sequence[Path],
) -> LocatedImage:
    if missing:
        raise missing_files(missing)
    kept = dict(zip("TZC", block, strict=True))
    pixels, axes, first = from_planes(files, *planes_of(block, acquired), pages_by_offset, paths)
    return LocatedImage(pixels, axes, first, _element(image, kept) if image else None)


def _element(image: OmeImage, kept: dict[str, tuple[int, ...]]) -> Element:
    """A channel that skips frames has a longer interval, and one with gaps has none."""
    element = narrowed(image, kept)
    (pixels,) = element.findall("{*}Pixels")
    for axis, key in (("T", "TimeIncrement"), ("Z", "PhysicalSizeZ")):
        steps = {after - before for before, after in pairwise(kept[axis])}
        if len(steps) > 1:
            pixels.attrib.pop(key, None)
        elif steps and key in pixels.attrib:
            pixels.set(key, str(float(pixels.attrib[key]) * steps.pop()))
    return element
