"""The images that OME-XML describes, in one TIFF file or in a set of them."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.io.tiff.files import TiffFiles, pages_by_number
from napari_hush.io.tiff.image import FoundImage, LocatedImage, from_planes
from napari_hush.io.tiff.ome_description import Description, FileReference, OmeImage, narrowed
from napari_hush.io.tiff.ome_files import OmeFiles, OmeSet


class OmeSets:
    """Finds images, and keeps what it learns of a set for the set's other files."""

    def __init__(self, files: TiffFiles, ome_files: OmeFiles) -> None:
        self._files, self._ome_files = files, ome_files
        self._sets: dict[tuple[Description, Path], OmeSet] = {}
        self._images: dict[tuple[OmeSet, int], list[FoundImage]] = {}

    def images_in(self, path: Path, description: Description, holder: Path) -> list[FoundImage]:
        """Those that have planes in this file."""
        members = self._set(description, holder)
        if not (references := members.references_to(path)):
            # A copy of a file, or another file with the very same XML, makes a set of its own.
            members = OmeSet(self._ome_files, description, holder)
            references = members.references_to(path)
        numbers = {number for file in references for number in description.images_in[file]}
        return [image for number in sorted(numbers) for image in self._found(members, number)]

    def all_images(self, description: Description, holder: Path) -> list[FoundImage]:
        members = self._set(description, holder)
        numbers = [number for number, image in enumerate(description.images) if image.runs]
        return [image for number in numbers for image in self._found(members, number)]

    def _set(self, description: Description, holder: Path) -> OmeSet:
        key = description, holder.parent
        if key not in self._sets:
            self._sets[key] = OmeSet(self._ome_files, description, holder)
        return self._sets[key]

    def _found(self, members: OmeSet, number: int) -> list[FoundImage]:
        if (members, number) not in self._images:
            image = members.description.images[number]
            found = {file: path for file in image.files if (path := members.path_of(file))}
            planes = _Planes(self._files, image, found)
            if image.modulo:
                # Its parts are listed only once the files are known to hold so many planes.
                planes.tabulate()
            sources = tuple(dict.fromkeys(found.values()))
            self._images[members, number] = [
                FoundImage(partial(planes.locate, shares), sources, str(number), detail)
                for detail, shares in image.parts()
            ]
        return self._images[members, number]


class _Planes:
    """The file and page of each plane of one Image element."""

    def __init__(self, files: TiffFiles, image: OmeImage, found: dict[FileReference, Path]) -> None:
        self._files, self._image = files, image
        self._found = {file: path.absolute() for file, path in found.items()}
        self._table: tuple[dict[str, int], dict[Index, tuple[Path, int]]] | None = None

    def locate(self, shares: dict[str, slice], paths: Sequence[Path]) -> LocatedImage:
        """`shares` are those of Z, C and T that make up one of the element's images."""
        lengths, table = self.tabulate()
        kept = {axis: range(n)[shares.get(axis, slice(None))] for axis, n in lengths.items()}
        kept_lengths = {axis: len(indices) for axis, indices in kept.items()}
        planes = {
            place: table[tuple(indices[n] for indices, n in zip(kept.values(), place, strict=True))]
            for place in np.ndindex(*kept_lengths.values())
        }
        pixels, axes, first = from_planes(self._files, planes, kept_lengths, pages_by_number, paths)
        if not self._image.describes(first):
            raise HushError(f"the planes in {first.parent.filename} do not fit its OME-XML.")
        element = narrowed(self._image, kept) if shares else self._image.element
        return LocatedImage(pixels, axes, first, element)

    def tabulate(self) -> tuple[dict[str, int], dict[Index, tuple[Path, int]]]:
        if self._table:
            return self._table
        image = self._image
        if missing := [file.name or file.uuid for file in image.files if file not in self._found]:
            raise missing_files(missing)
        with self._files.opened(self._found[image.runs[0].file]) as file:
            (page,) = pages_by_number(file, [image.runs[0].first_page])
            lengths = image.lengths(page.aspage().samplesperpixel)
        for axis, (kind, length) in image.modulo.items():
            if lengths[axis] % length:
                raise HushError(f"its {axis} axis cannot be divided into {length} of {kind}.")
        grid, total = tuple(lengths.values()), math.prod(lengths.values())
        pages: dict[int, tuple[Path, int]] = {}
        for run in image.runs:
            if any(run.start[axis] not in range(length) for axis, length in lengths.items()):
                continue
            path = self._found[run.file]
            start = int(np.ravel_multi_index([run.start[axis] for axis in lengths], grid))
            count = 1
            if run.plane_count != 1:
                # The file bounds the count, which the XML may leave out or overstate.
                with self._files.opened(path) as file:
                    count = min(len(file.pages) - run.first_page, total - start)
                count = min(count, run.plane_count or count)
            pages.update((start + n, (path, run.first_page + n)) for n in range(count))
        if len(pages) < total:
            raise HushError(
                f"{total - len(pages)} of its {total} planes are missing. Copy it again, with all "
                "of its files."
            )
        self._table = lengths, {place: pages[n] for n, place in enumerate(np.ndindex(grid))}
        return self._table


def missing_files(names: Sequence[str]) -> HushError:
    others = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return HushError(
        f"some of its planes are missing, with {', '.join(names[:3])}{others}. Put all files of "
        "this acquisition into one folder."
    )
