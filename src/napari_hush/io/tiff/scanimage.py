"""ScanImage's recordings. The pages tell how far one got, which may be less than planned."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tifffile import TiffFile

from napari_hush.aliases import Array, Index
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


def find_images(files: TiffFiles, path: Path) -> list[FoundImage]:
    """A volume, slice or frame that the file holds only in part is an image of its own."""
    with files.opened(path) as file:
        # Another program may have rearranged the pages, and copied the header along.
        if not file.pages.first.is_scanimage or file.is_imagej or file.is_shaped:
            return []
        recording = read_recording(file.pages.first)
        count = _evenly_spaced_count(file) if has_overflowed(file) else len(file.pages)
    blocks = sorted(_blocks(recording, count), key=lambda numbers: -numbers.size)
    return [
        FoundImage(
            partial(_locate, files, path.absolute(), numbers),
            (path,),
            "0",
            f"from_page{numbers.flat[0]}" if rank else "",
        )
        for rank, numbers in enumerate(blocks)
    ]


def _blocks(recording: Recording, count: int) -> Iterator[Array]:
    """Page numbers by volume, slice, frame and channel. Only the flyback is left out."""
    volume = recording.slices, recording.frames_per_slice, recording.channels
    imaged = math.prod(volume)
    period = imaged + recording.flyback * recording.channels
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


def _locate(files: TiffFiles, path: Path, numbers: Array, paths: Sequence[Path]) -> LocatedImage:
    volumes, slices, frames, channels = numbers.shape
    in_order = numbers.swapaxes(1, 2).reshape(volumes * frames, slices, channels)
    planes = {place: (path, int(number)) for place, number in np.ndenumerate(in_order)}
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
