"""Reading TIFF files and sets of them, large ones by plane, strip or tile."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from math import prod
from pathlib import Path
from typing import Any

from napari_hush.errors import HushError
from napari_hush.image.arrays import as_array
from napari_hush.image.image import Image
from napari_hush.io import formats
from napari_hush.io.stored import StoredImage, reading
from napari_hush.io.tiff import appended, ndtiff, scanimage
from napari_hush.io.tiff import layout as tiff_layout
from napari_hush.io.tiff import series as tiff_series
from napari_hush.io.tiff.files import TiffFiles, pages_by_number, reopened
from napari_hush.io.tiff.image import FoundImage
from napari_hush.io.tiff.levels import coarser_levels
from napari_hush.io.tiff.micro_manager import Acquisitions
from napari_hush.io.tiff.ome_description import Description
from napari_hush.io.tiff.ome_files import OmeFiles
from napari_hush.io.tiff.ome_sets import OmeSets
from napari_hush.io.tiff.suffixes import OME_XML_SUFFIXES, TIFF_SUFFIXES

SUFFIXES = (*TIFF_SUFFIXES, *OME_XML_SUFFIXES)
#: A smaller image is read at once.
LARGEST_READ = 2**25


class TiffListing:
    """Lists the images of the given files. One that lies in several comes with the first."""

    def __init__(self, given: Sequence[Path], *, layout_only: bool = False) -> None:
        """With `layout_only`, images stay on disk, in the stored shape that napari shows."""
        self._given, self._layout_only = given, layout_only
        self._files = TiffFiles()
        self._ome_files = OmeFiles(self._files)
        self._sets = OmeSets(self._files, self._ome_files)
        self._acquisitions = Acquisitions(self._files)
        #: An NDTiff's series runs through several files.
        self._in_series: dict[Path, list[FoundImage]] = {}
        self._listed: set[object] = set()

    def list_images(self, path: Path) -> list[StoredImage]:
        """The images that have planes in a TIFF, or that a file of metadata describes."""
        images, holder = self.find(path)
        several = len({image.name for image in images}) > 1
        entries = []
        for image in images:
            if image.identity in self._listed:
                continue
            self._listed.add(image.identity)
            paths = tuple(dict.fromkeys((*image.files, holder)))
            part = "_".join(filter(None, [image.name if several else "", image.detail]))
            absolute = [file.absolute() for file in paths]
            open_ = partial(_open, image, absolute, layout_only=self._layout_only)
            overviews = partial(coarser_levels, image, absolute)
            entries.append(StoredImage(open_, paths, part, overviews=overviews))
        return entries

    def find(self, path: Path) -> tuple[list[FoundImage], Path]:
        """The images, and the file that says what they are."""
        if formats.is_named(path, OME_XML_SUFFIXES):
            return self._described_by(path), path
        if path in self._in_series:
            return self._in_series[path], path
        is_stack = self._acquisitions.is_stack(path)
        described = self._ome_files.description(path) or self._companions.get(path.absolute())
        description, holder = described or (None, path)
        elements = description.images if description else []
        if is_stack:
            return self._acquisitions.images_in(path, elements), holder
        if description is None or (holder == path and self._is_stale(description, path)):
            images = (
                ndtiff.find_images(self._files, path)
                or scanimage.find_images(self._files, path)
                or appended.find_images(self._files, path)
                or tiff_series.find_images(self._files, path, elements)
            )
            self._in_series |= dict.fromkeys(images[0].files, images)
            return images, path
        if images := self._sets.images_in(path, description, holder):
            return images, holder
        if holder == path and self._ome_files.uuid(path):
            # A master file that holds no planes itself.
            return self._unless_given(self._sets.all_images(description, holder)), holder
        raise HushError(
            f"the OME-XML in {holder.name} describes a set of files that it is not among. If it "
            "was renamed, give it its old name."
        )

    def _described_by(self, companion: Path) -> list[FoundImage]:
        description, holder = self._ome_files.description(companion) or (None, companion)
        if description and description.embeds_pixels:
            raise HushError("its pixels are within its XML. Convert it to OME-TIFF with Fiji.")
        images = self._sets.all_images(description, holder) if description else []
        # Among other files, metadata without pixels are nothing to report.
        if not images and len(self._given) == 1:
            raise HushError("it holds metadata, and names no TIFF file with pixels.")
        return self._unless_given(images)

    @cached_property
    def _companions(self) -> dict[Path, tuple[Description, Path]]:
        """For TIFFs without any OME-XML, the given companion that claims each."""
        claimed: dict[Path, tuple[Description, Path]] = {}
        for companion in self._given:
            if not formats.is_named(companion, OME_XML_SUFFIXES):
                continue
            # Its own turn will tell what is wrong with it.
            with suppress(ValueError, OSError):
                if described := self._ome_files.description(companion):
                    for image in self._sets.all_images(*described):
                        claimed |= {file.absolute(): described for file in image.files}
        return claimed

    def _is_stale(self, description: Description, path: Path) -> bool:
        """Programs that crop or convert a TIFF may copy its description along."""
        if not description.images_in:
            return True
        if len(description.images_in) > 1 or not self._sets.images_in(path, description, path):
            return False
        image = next(image for image in description.images if image.runs)
        with self._files.opened(path) as file:
            (page,) = pages_by_number(file, [image.runs[0].first_page])
            return not image.describes(page.aspage())

    def _unless_given(self, images: list[FoundImage]) -> list[FoundImage]:
        """An image is better named for a file with its pixels than for a file of metadata."""
        return [
            image
            for image in images
            if self._places.isdisjoint(file.absolute() for file in image.files)
        ]

    @cached_property
    def _places(self) -> set[Path]:
        return {path.absolute() for path in self._given}


def lister(given: Sequence[Path], layout_only: bool) -> Callable[[Path], list[StoredImage]]:
    return TiffListing(given, layout_only=layout_only).list_images


def split_recording(paths: Sequence[Path], tick: Callable[[], None]) -> tuple[Image, int] | None:
    """ScanImage's files as one lazy image, if they are one, and how many planes are not in it."""
    if not all(formats.is_named(path, TIFF_SUFFIXES) for path in paths):
        return None
    if (found := scanimage.find_split(TiffFiles(), paths, tick)) is None:
        return None
    image, left_over = found
    with reading(f"The recording that starts with {paths[0]}"):
        return _open(image, paths, layout_only=True), left_over


def read_note(path: Path) -> dict[str, Any]:
    """A result that has lost pixels is refused, so that it does not pass for finished."""
    if formats.is_named(path, OME_XML_SUFFIXES):
        return {}
    images, _ = TiffListing([path]).find(path)
    file = images[0].locate([path]).keyframe.parent
    with reopened(file):
        return tiff_layout.note_of(file)


def _open(image: FoundImage, paths: Sequence[Path], *, layout_only: bool) -> Image:
    stored = image.locate(paths)
    pixels = stored.pixels
    small = prod(pixels.shape) * pixels.dtype.itemsize <= LARGEST_READ
    data = pixels[()] if small and not layout_only else as_array(pixels)
    if stored.arrange:
        data = stored.arrange(data)
    interpret = tiff_layout.described if layout_only else tiff_layout.interpreted
    with reopened(stored.keyframe.parent):
        meant = interpret(data, stored.axes, stored.keyframe, stored.ome)
        return replace(meant, recipe=tiff_layout.note_of(stored.keyframe.parent).get("recipe"))
