"""Writing an image into a draft, in the format that its target's name asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from napari_hush.aliases import Progress
from napari_hush.image.arrays import require_room
from napari_hush.image.image import Image
from napari_hush.io import formats, losses, pictures, values
from napari_hush.io.atomic import Draft
from napari_hush.io.channel_recipes import with_each_changed
from napari_hush.io.model_paths import for_result
from napari_hush.io.mrc_header import with_stated_depth
from napari_hush.io.note import ERRORS_OF, version_for
from napari_hush.io.targets import require_format
from napari_hush.io.tiff import writing as tiff_writing
from napari_hush.io.zarr import stores
from napari_hush.tiling.scheduling import compute

#: A larger TIFF, MRC or HDF5 file is computed into a Zarr store first, and copied from there.
LARGEST_IN_MEMORY = 2**27


class Written(NamedTuple):
    #: Within the draft.
    path: Path
    #: Sentences on what the format could not keep.
    remarks: list[str]


def write_draft(draft: Draft, image: Image, note: dict[str, Any], progress: Progress) -> Written:
    kind = require_format(draft.target)
    write = {
        formats.TIFF: _tiff,
        formats.ZARR: _zarr,
        formats.PNG: _png,
        formats.MRC: _mrc,
        formats.HDF5: _hdf5,
    }[kind]
    recipe = image.recipe and for_result(image.recipe, draft.target)
    if ERRORS_OF in note:
        # Errors are nothing to replay or check.
        image = with_each_changed(image, lambda _: None)
        note = note | {ERRORS_OF: for_result(note[ERRORS_OF], draft.target)}
    image = with_each_changed(
        replace(image, recipe=recipe), lambda own: for_result(own, draft.target)
    )
    note = {"version": version_for(image), "recipe": recipe, **note}
    return write(draft, values.for_writing(with_stated_depth(image), kind), note, progress)


def _zarr(draft: Draft, image: Image, note: dict[str, Any], progress: Progress) -> Written:
    from napari_hush.io.zarr import writing as zarr_writing

    image, store = zarr_writing.arranged(image), _store(draft)
    levels = _levels(draft, image, progress, pyramid=zarr_writing.has_pyramid(image))
    zarr_writing.describe(
        store, image, levels, note | {"chunks": stores.chunk_count_and_bytes(store)}
    )
    return Written(store, losses.not_kept(image, formats.ZARR))


def _tiff(draft: Draft, image: Image, note: dict[str, Any], progress: Progress) -> Written:
    image, file = tiff_writing.arranged(image, draft.target.name), draft.folder / "file"
    levels = _computed(draft, image, progress, pyramid=tiff_writing.has_pyramid(image))
    with _deleted_on_failure(file):
        tiff_writing.write(file, image, levels, note, progress)
    return Written(file, losses.not_kept(image, formats.TIFF))


def _mrc(draft: Draft, image: Image, note: dict[str, Any], progress: Progress) -> Written:
    from napari_hush.io.mrc import writing as mrc_writing

    name, file = draft.target.name, draft.folder / "file"
    image = mrc_writing.arranged(image, name)
    (pixels,) = _computed(draft, image, progress, pyramid=False)
    with _deleted_on_failure(file):
        remarks = mrc_writing.write(file, name, image, pixels, note, progress)
    return Written(file, [*remarks, *losses.not_kept(image, formats.MRC)])


def _hdf5(draft: Draft, image: Image, note: dict[str, Any], progress: Progress) -> Written:
    from napari_hush.io.hdf5 import writing as hdf5_writing

    file = draft.folder / "file"
    (pixels,) = _computed(draft, image, progress, pyramid=False)
    with _deleted_on_failure(file):
        hdf5_writing.write(file, image, pixels, note, progress)
    return Written(file, losses.not_kept(image, formats.HDF5))


def _png(draft: Draft, image: Image, note: dict[str, Any], progress: Progress) -> Written:
    image, file = pictures.arranged(image), draft.folder / "file"
    require_room(image.data)
    pictures.write_png(file, replace(image, data=compute(image.data, progress)), note)
    return Written(file, losses.not_kept(image, formats.PNG))


@contextmanager
def _deleted_on_failure(file: Path) -> Iterator[None]:
    """Only the store is of use to a later run, and the disk may be full."""
    try:
        yield
    except BaseException:
        file.unlink(missing_ok=True)
        raise


def _computed(draft: Draft, image: Image, progress: Progress, *, pyramid: bool) -> list[Any]:
    """Its levels, in memory if they are small."""
    if pyramid or image.data.nbytes > LARGEST_IN_MEMORY:
        return _levels(draft, image, progress, pyramid=pyramid)
    return [compute(image.data, progress)]


def _levels(draft: Draft, image: Image, progress: Progress, *, pyramid: bool) -> list[Any]:
    from napari_hush.io.zarr.pyramid import fill
    from napari_hush.io.zarr.writing import axis_names

    names = axis_names(image.axes)
    return fill(
        _store(draft),
        image.data,
        image.axes,
        names,
        pyramid=pyramid,
        no_data=image.no_data,
        progress=progress,
        is_kept=formats.written_format(draft.target) == formats.ZARR,
    )


def _store(draft: Draft) -> Path:
    return draft.folder / "store"
