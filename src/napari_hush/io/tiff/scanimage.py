"""ScanImage's recordings. The pages tell how far one got, which may be less than planned."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tifffile import TiffFile

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.io.stored import reading
from napari_hush.io.tiff.chain import damaged
from napari_hush.io.tiff.files import (
    Page,
    TiffFiles,
    has_overflowed,
    pages_by_number,
    untagged_page,
)
from napari_hush.io.tiff.image import FoundImage, LocatedImage, from_planes
from napari_hush.io.tiff.scanimage_header import Recording, read_recording


class _Part(NamedTuple):
    """One file of a recording."""

    path: Path
    recording: Recording
    pages: int

    @property
    def start(self) -> int:
        """How many pages lie in earlier files."""
        return self.recording.earlier * self.recording.channels

    def follows(self, other: "_Part") -> bool:
        is_alike = replace(self.recording, earlier=0) == replace(other.recording, earlier=0)
        return is_alike and self.start == other.start + other.pages


def find_images(files: TiffFiles, path: Path) -> list[FoundImage]:
    """A volume, slice or frame that the file holds only in part is an image of its own."""
    if (part := _part(files, path)) is None:
        return []
    blocks = sorted(_blocks(part.recording, part.pages), key=lambda numbers: -numbers.size)
    return [
        _found(files, [part], numbers, f"from_page{numbers.flat[0]}" if rank else "")
        for rank, numbers in enumerate(blocks)
    ]


def find_split(
    files: TiffFiles, paths: Sequence[Path], tick: Callable[[], None]
) -> tuple[FoundImage, int] | None:
    """The whole time points of files that continue each other, and how many planes are left over.

    ScanImage starts a new file after so many frames, even amid a volume.
    """
    parts = []
    for path in paths:
        tick()
        with reading(path):
            if (part := _part(files, path)) is None:
                return None
        parts.append(part)
    breaks = [(before, after) for before, after in pairwise(parts) if not after.follows(before)]
    for before, after in breaks:
        if after.start % after.recording.period:
            raise HushError(
                f"{after.path} starts at frame {after.recording.earlier + 1} of a recording, and "
                f"does not continue {before.path.name}. A file is missing or does not belong."
            )
    blocks = list(_blocks(parts[0].recording, sum(part.pages for part in parts)))
    if breaks or not blocks:
        return None
    *others, largest = sorted(blocks, key=np.size)
    return _found(files, parts, largest), sum(map(np.size, others))


def _part(files: TiffFiles, path: Path) -> _Part | None:
    with files.opened(path) as file:
        # Another program may have rearranged the pages, and copied the header along.
        if not file.pages.first.is_scanimage or file.is_imagej or file.is_shaped:
            return None
        recording = read_recording(file.pages.first)
        count = _evenly_spaced_count(file) if has_overflowed(file) else len(file.pages)
    return _Part(path, recording, count)


def _found(
    files: TiffFiles, parts: Sequence[_Part], numbers: Array, detail: str = ""
) -> FoundImage:
    """`numbers` count the pages through all the parts."""
    counts = {part.path.absolute(): part.pages for part in parts}
    locate = partial(_locate, files, counts, numbers)
    return FoundImage(locate, tuple(part.path for part in parts), "0", detail)


def _blocks(recording: Recording, count: int) -> Iterator[Array]:
    """Page numbers by volume, slice, frame and channel. Only the flyback is left out."""
    volume = recording.slices, recording.frames_per_slice, recording.channels
    imaged, period = math.prod(volume), recording.period
    first = recording.earlier * recording.channels % period
    numbers = np.array([n for n in range(count) if (first + n) % period < imaged], int)
    start = first if first < imaged else 0
    done = 0
    while done < len(numbers):
        shape = _largest_block(start + done, len(numbers) - done, (count, *volume))
        yield numbers[done : done + math.prod(shape)].reshape(shape)
        done += math.prod(shape)


def _largest_block(start: int, count: int, grid: Index) -> Index:
    """The shape of the largest box in a grid that starts at a place, and has at most `count`."""
    steps = [math.prod(grid[axis + 1 :]) for axis in range(len(grid))]
    axis, step = next((a, n) for a, n in enumerate(steps) if start % n == 0 and n <= count)
    length = min(count // step, grid[axis] - start // step % grid[axis] if axis else count)
    return (*[1] * axis, length, *grid[axis + 1 :])


def _locate(
    files: TiffFiles, counts: dict[Path, int], numbers: Array, paths: Sequence[Path]
) -> LocatedImage:
    pages = [(path, number) for path, count in counts.items() for number in range(count)]
    volumes, slices, frames, channels = numbers.shape
    in_order = numbers.swapaxes(1, 2).reshape(volumes * frames, slices, channels)
    planes = {place: pages[number] for place, number in np.ndenumerate(in_order)}
    lengths = dict(zip("TZC", in_order.shape, strict=True))
    return LocatedImage(*from_planes(files, planes, lengths, _pages, paths))


def _pages(file: TiffFile, numbers: Sequence[int]) -> list[Page]:
    if not has_overflowed(file):
        return pages_by_number(file, numbers)
    first, stride = file.pages.first, _stride(file)
    return [untagged_page(first, first.dataoffsets[0] + number * stride) for number in numbers]


def _evenly_spaced_count(file: TiffFile) -> int:
    first = file.pages.first
    start = min(first.offset, first.dataoffsets[0])
    # A page that is cut short counts, so that it is refused.
    return -((start - file.filehandle.size) // _stride(file))


def _stride(file: TiffFile) -> int:
    starts = [page.dataoffsets[0] for page in pages_by_number(file, range(3))]
    if not starts[2] - starts[1] == starts[1] - starts[0] > 0:
        raise damaged("it is too large for its kind of TIFF")
    return starts[1] - starts[0]
