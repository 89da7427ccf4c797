"""Writing a result so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_hush.aliases import Progress
from napari_hush.arrays import require_room
from napari_hush.io import formats, pictures, tiff_writing
from napari_hush.io.image_file import NOTE_VERSION, ImageFile
from napari_hush.scheduling import compute

#: A larger TIFF is computed into a Zarr store first, and copied from there.
LARGEST_IN_MEMORY = 2**27


def check_target(target: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """`inputs` must be resolved."""
    if formats.written_format(target) is None:
        raise ValueError(
            f"{target.name} has no format that Hush writes. End it in .tif, .zarr or .png."
        )
    place = target.resolve()
    for path in inputs:
        nested = place.is_relative_to(path) or path.is_relative_to(place)
        if nested or (place.exists() and path.exists() and place.samefile(path)):
            raise ValueError(
                f"{target} is an input or overlaps one, and an input is never replaced. Choose "
                "another output."
            )
    if target.is_dir() and not formats.is_zarr(target) and any(target.iterdir()):
        raise ValueError(f"{target} is a folder with other files in it. Choose another name.")
    if (any(target.iterdir()) if target.is_dir() else target.exists()) and not overwrite:
        raise ValueError(f"{target} exists. Choose another name, or switch on overwrite.")


class Draft:
    """The work on a result, beside it. A later draft of the same `job` goes on from this one."""

    def __init__(self, target: Path, job: str) -> None:
        self.target = target
        self._drafts = target.with_name(target.name + formats.PARTIAL)
        self._folder = self._drafts / f"hush-{job}"

    def write(
        self,
        image: ImageFile,
        note: dict[str, Any],
        progress: Progress,
        approve: Callable[[], None],
    ) -> None:
        """`approve` may raise just before the result takes its place."""
        write = {formats.TIFF: self._tiff, formats.ZARR: self._zarr, formats.PNG: self._png}
        for other in self._drafts.glob("hush-*"):
            if other != self._folder:
                shutil.rmtree(other)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            note = {"version": NOTE_VERSION, **note}
            finished = write[formats.written_format(self.target) or ""](image, note, progress)
            approve()
            if finished.is_file():
                with finished.open("r+b") as file:
                    os.fsync(file.fileno())
            if self.target.is_dir() or (finished.is_dir() and self.target.exists()):
                self.target.rename(self._folder / "replaced")
            finished.replace(self.target)
        except BaseException:
            (self._folder / "file").unlink(missing_ok=True)
            if not (self._folder / "store").exists():
                self.discard()
            raise
        self.discard()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._drafts.is_dir() and not any(self._drafts.iterdir()):
            self._drafts.rmdir()

    def _zarr(self, image: ImageFile, note: dict[str, Any], progress: Progress) -> Path:
        from napari_hush.io import zarr_writing

        image = zarr_writing.arranged(image)
        levels = self._levels(image, progress, pyramid=True)
        zarr_writing.describe(self._folder / "store", image, levels, note)
        return self._folder / "store"

    def _tiff(self, image: ImageFile, note: dict[str, Any], progress: Progress) -> Path:
        image = tiff_writing.arranged(image, self.target.name)
        pyramid = tiff_writing.has_pyramid(image)
        if pyramid or image.data.nbytes > LARGEST_IN_MEMORY:
            levels = self._levels(image, progress, pyramid=pyramid)
        else:
            levels = [compute(image.data, progress)]
        tiff_writing.write(self._folder / "file", image, levels, note, progress)
        return self._folder / "file"

    def _png(self, image: ImageFile, note: dict[str, Any], progress: Progress) -> Path:
        image = pictures.arranged(image)
        require_room(image.data)
        pictures.write_png(
            self._folder / "file", replace(image, data=compute(image.data, progress)), note
        )
        return self._folder / "file"

    def _levels(self, image: ImageFile, progress: Progress, *, pyramid: bool) -> list[Any]:
        from napari_hush.io.pyramid import fill
        from napari_hush.io.zarr_writing import axis_names

        store, names = self._folder / "store", axis_names(image.axes)
        return fill(store, image.data, image.axes, names, pyramid=pyramid, progress=progress)
