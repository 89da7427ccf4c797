"""Whether a result may be written to a place."""

from collections.abc import Iterable
from pathlib import Path

from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.zarr import stores


class Inputs:
    """Files and stores that are never replaced. There may be thousands, and as many targets."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = {path.resolve() for path in set(paths) if path.exists()}
        self._inodes = set(map(_inode, self._paths))
        self._folders = {folder for path in self._paths for folder in path.parents}

    def overlap(self, target: Path) -> bool:
        place = target.resolve()
        around = self._paths.intersection(place.parents)
        is_input = place.exists() and (around or _inode(place) in self._inodes)
        return bool(is_input or any(map(formats.is_zarr, around)) or place in self._folders)

    def protect_from(self, target: Path) -> None:
        if self.overlap(target):
            raise HushError(
                f"{target} is an input or overlaps one, and an input is never replaced. Choose "
                "another output."
            )


def require_format(target: Path) -> str:
    if (kind := formats.written_format(target)) is None:
        raise HushError(
            f"{target.name} has no format that Hush writes. End it in .tif, .zarr or .png."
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


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
