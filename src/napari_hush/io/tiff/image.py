"""One image in TIFF files: as it is found, and with its pages located."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import Element

from tifffile import TiffFile, TiffPage

from napari_hush.aliases import AnyArray, Index
from napari_hush.io.tiff.files import Page, TiffFiles
from napari_hush.io.tiff.pixels import PageArray


@dataclass(frozen=True)
class LocatedImage:
    pixels: PageArray
    #: In tifffile's letters.
    axes: str
    keyframe: TiffPage
    ome: Element | None = None
    #: Turns the pages' pixels into the image, where they are not that already.
    arrange: Callable[[AnyArray], AnyArray] | None = None


@dataclass(frozen=True)
class FoundImage:
    #: It is given all the files that the image is read from.
    locate: Callable[[Sequence[Path]], LocatedImage]
    #: The files that hold its pixels.
    files: tuple[Path, ...]
    #: What its file or set calls it: a number, or a position.
    name: str
    #: Tells it from other images of that name, such as the other angles of one acquisition.
    detail: str = ""

    @cached_property
    def identity(self) -> object:
        """It is the same whichever of its files the image was found through."""
        return frozenset(path.absolute() for path in self.files), self.name, self.detail


def from_planes(
    files: TiffFiles,
    planes: Mapping[Index, tuple[Path, int]],
    lengths: Mapping[str, int],
    find_pages: Callable[[TiffFile, Sequence[int]], list[Page]],
    paths: Sequence[Path],
) -> tuple[PageArray, str, TiffPage]:
    """The pixels, axes and first page of an image. Axes of length 1 are left out.

    `planes` has a file for each place along `lengths`, and an address that `find_pages` knows.
    """
    kept = [axis for axis, length in enumerate(lengths.values()) if length > 1]
    axes = "".join(name for name, length in lengths.items() if length > 1)
    by_file: dict[Path, dict[Index, int]] = defaultdict(dict)
    for place, (path, address) in sorted(planes.items()):
        by_file[path][tuple(place[axis] for axis in kept)] = address

    path, addresses = next(iter(by_file.items()))
    with files.opened(path) as file:
        (first,) = find_pages(file, [next(iter(addresses.values()))])
        keyframe = cast("TiffPage", first.keyframe)
        pixels = PageArray(tuple(lengths[name] for name in axes), axes, keyframe, paths)
    for path, addresses in by_file.items():
        with files.opened(path) as file:
            pages = find_pages(file, list(addresses.values()))
            for place, page in zip(addresses, pages, strict=True):
                pixels.put(place, page)
    return pixels, axes + keyframe.axes, keyframe
