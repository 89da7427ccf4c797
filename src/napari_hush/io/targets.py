"""Whether a result may be written to a place."""

import unicodedata
from collections.abc import Hashable, Iterable
from pathlib import Path

from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.zarr import stores


class Inputs:
    """Files and stores that are never replaced. There may be thousands, and as many targets."""

    def __init__(self, paths: Iterable[Path]) -> None:
        places = {path.resolve() for path in set(paths) if path.exists()}
        self._inputs = _marks_of(places)
        self._folders = _marks_of({folder for place in places for folder in place.parents})

    def overlap(self, target: Path) -> bool:
        place = target.resolve()
        around = [folder for folder in place.parents if _marks(folder) & self._inputs]
        if not (marks := _marks(place)):
            return any(map(formats.is_zarr, around))
        return bool(around or marks & self._inputs or marks & self._folders)

    def protect_from(self, target: Path) -> None:
        if self.overlap(target):
            raise HushError(
                f"{target} is an input or overlaps one, and an input is never replaced. Choose "
                "another output."
            )


def require_format(target: Path) -> str:
    if (kind := formats.written_format(target)) is None:
        raise HushError(
            f"{target.name} has no format that Hush writes. End it in .tif, .zarr, .h5, .png or "
            ".mrc."
        )
    return kind


def is_taken(target: Path) -> bool:
    return any(stores.files_in(target)) if target.is_dir() else target.exists()


def require_replaceable(target: Path, *, overwrite: bool) -> None:
    """A file is replaced on request, and a folder only if all in it is Hush's own work."""
    if target.is_dir() and (foreign := stores.foreign_content(target)):
        raise HushError(
            f"{target} exists, with other files in it than Hush wrote, such as {foreign}. Hush "
            "never deletes those. Choose another name, or move them away."
        )
    if is_taken(target) and not overwrite:
        raise HushError(f"{target} exists. Choose another name, or switch on overwrite.")


def folded(name: Path | str) -> str:
    """macOS and Windows take names that differ only in case or in normal form for one."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _marks_of(places: Iterable[Path]) -> set[Hashable]:
    return {mark for place in places for mark in _marks(place)}


def _marks(place: Path) -> set[Hashable]:
    """Two names of one file or folder share at least one of these. A free name has none."""
    if not place.exists():
        return set()
    status = place.stat()
    state = status.st_size, status.st_mtime_ns
    # Some network drives give each spelling of a name its own inode.
    marks: set[Hashable] = {place, (folded(place), state)}
    if status.st_ino:
        marks.add(("inode", status.st_dev, status.st_ino))
    elif place.is_file():
        # Others give every file the inode 0. A hard link then shows only in its size and date.
        marks.add(state)
    return marks
