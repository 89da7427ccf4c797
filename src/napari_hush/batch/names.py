"""The places and names of a batch's results."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from napari_hush.errors import HushError
from napari_hush.io import formats, pictures
from napari_hush.io.part_names import as_file_names
from napari_hush.io.reading import is_image, read_note
from napari_hush.io.stored import StoredImage
from napari_hush.io.targets import folded, require_format
from napari_hush.io.tiff import reading as tiff

#: In the note of a result from a microscope's own file, that file's name.
SOURCE = "source"


def plain_path(path: Path) -> Path:
    """Absolute and without "..". Links stay, since they are the names that the user sees."""
    return Path(os.path.normpath(path.absolute()))


def is_microscopes_own(source: Path) -> bool:
    return not (source.is_dir() or formats.is_named(source, tiff.SUFFIXES + pictures.SUFFIXES))


@dataclass(frozen=True)
class Tree:
    """The inputs' folders, which the results mirror."""

    #: The folder that they share. There is none if they lie on several drives.
    root: Path | None

    @classmethod
    def around(cls, folders: Iterable[Path]) -> Self:
        distinct = set(folders)
        is_one_drive = len({folder.anchor for folder in distinct}) == 1
        return cls(Path(os.path.commonpath(distinct)) if is_one_drive else None)

    def within(self, path: Path) -> Path:
        """The way from the root to a file or a folder. The root itself goes by its name."""
        place = plain_path(path)
        if self.root is None:
            return Path(re.sub(r"[:/\\?]", "", place.drive), *place.parts[1:])
        return Path(place.name or "stack") if place == self.root else place.relative_to(self.root)


@dataclass(frozen=True)
class Destination:
    """Where results go: one named file or store, or a folder with a result for each image."""

    path: Path
    is_folder: bool
    #: The format of the results in a folder, unless it follows each input's.
    kind: str | None

    @classmethod
    def typed(cls, text: str | os.PathLike[str], kind: str | None) -> Self:
        path = Path(text).expanduser()
        named = formats.written_format(path)
        # The end of sigma_0.5 is no file's type.
        like_a_file = named or path.suffix[1:].isalpha()
        said_folder = os.fspath(text).endswith(("/", os.sep)) or path.is_dir()
        # A shell completes a store's name with a slash too.
        if named == formats.ZARR or (like_a_file and not said_folder):
            if kind not in (None, require_format(path)):
                raise HushError(
                    f"The output {path.name} is not in the format {kind}. Give only one."
                )
            return cls(path, False, kind)
        if path.is_file():
            raise HushError(f"{path} is a file, not a folder. Choose another output.")
        return cls(path, True, kind)

    def target(self, source: Path, tree: Tree) -> Path:
        if not self.is_folder:
            return self.path
        return self._folder(source, tree) / self.name(source.stem or source.resolve().stem, source)

    def stack_target(self, first_plane: Path, tree: Tree) -> Path:
        """It is named for the folder of its planes."""
        if not self.is_folder:
            return self.path
        folder = first_plane.parent
        return self._folder(folder, tree) / self.name(tree.within(folder).name, first_plane)

    def name(self, stem: str, source: Path) -> str:
        of_file = formats.HDF5 if formats.written_format(source) == formats.HDF5 else formats.TIFF
        kind = self.kind or (formats.ZARR if source.is_dir() else of_file)
        if kind == formats.TIFF and not is_microscopes_own(source):
            return f"{stem}.tif"
        suffix = f".ome.{kind}" if kind in (formats.TIFF, formats.ZARR) else f".{kind}"
        if formats.written_format(source) == kind == formats.MRC:
            # Programs know a stack of particles or frames by the name .mrcs.
            suffix = source.suffix.lower()
        return stem.removesuffix(".ome") + suffix

    def _folder(self, source: Path, tree: Tree) -> Path:
        # A folder named like a store would be taken for an image.
        names = tree.within(source).parent.parts
        return self.path.joinpath(*(re.sub(r"(?i)\.(zarr|n5)$", r"_\1", name) for name in names))


class Naming:
    """The targets of a file's images. They do not depend on which other files were given."""

    def __init__(self, output: Destination, tree: Tree) -> None:
        self._output, self._tree = output, tree
        self._names_by_folder: dict[Path, Counter[str]] = {}

    def with_targets(
        self, source: Path, images: Sequence[StoredImage], chosen: StoredImage | None
    ) -> list[tuple[StoredImage, Path]]:
        """For all of a file's images, or a chosen one. In a folder it is named as among all."""
        if chosen and not self._output.is_folder:
            return [(chosen, self._output.path)]
        pairs = zip(images, self.targets(source, [one.part for one in images]), strict=True)
        return [(one, target) for one, target in pairs if chosen is None or one is chosen]

    def targets(self, source: Path, parts: Sequence[str]) -> list[Path]:
        """`parts` tell the file's images from each other."""
        target = self._output.target(source, self._tree)
        endings = as_file_names(parts) if any(parts) else parts
        plain = [_with_ending(target, ending) for ending in endings]
        if not (self._output.is_folder and is_microscopes_own(source)):
            return plain
        # cells.czi and cells.nd2 give cells_czi and cells_nd2. A result keeps the name that it has.
        with_format = _with_ending(target, source.suffix[1:].lower())
        marked = [_with_ending(with_format, ending) for ending in endings]
        if any(_is_from(source, one) for one in plain):
            return plain
        if self._has_namesake(source) or any(_is_from(source, one) for one in marked):
            return marked
        return plain

    def _has_namesake(self, source: Path) -> bool:
        def result_name(path: Path) -> str:
            return folded(self._output.name(path.stem, path))

        if (folder := source.parent) not in self._names_by_folder:
            images = filter(is_image, formats.visible_in(folder))
            self._names_by_folder[folder] = Counter(map(result_name, images))
        return self._names_by_folder[folder][result_name(source)] > 1


def _is_from(source: Path, result: Path) -> bool:
    try:
        return read_note(result).get(SOURCE) == source.name
    except HushError:
        return False


def _with_ending(target: Path, ending: str) -> Path:
    stem = target.stem.removesuffix(".ome")
    return target.with_name(f"{stem}_{ending}{target.name[len(stem) :]}") if ending else target
