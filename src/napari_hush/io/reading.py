"""Opening image files of any format. Large images stay on disk."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, Protocol

from napari_hush.errors import HushError
from napari_hush.image.calibrated import CalibratedImage
from napari_hush.image.image import Image
from napari_hush.io import formats, hdf5, mrc, pictures, vendors, zarr
from napari_hush.io.channel_recipes import with_each_changed
from napari_hush.io.model_paths import located_in
from napari_hush.io.note import ERRORS_OF
from napari_hush.io.part_names import as_file_names
from napari_hush.io.stored import StoredImage, reading
from napari_hush.io.tiff import reading as tiff

Lister = Callable[[Path], list[StoredImage]]


class FormatReader(Protocol):
    """What a format's module offers."""

    @property
    def SUFFIXES(self) -> tuple[str, ...]: ...  # noqa: N802

    def lister(self, given: Sequence[Path], layout_only: bool, /) -> Lister:
        """It is told of all paths, since files may come in sets.

        With `layout_only`, pixels need not be read, and keep the shape that napari shows.
        """

    def read_note(self, path: Path) -> dict[str, Any]: ...


#: The first that knows a name reads it.
READERS: tuple[FormatReader, ...] = (tiff, pictures, zarr, hdf5, mrc, vendors)
SUFFIXES = tuple(dict.fromkeys(suffix for reader in READERS for suffix in reader.SUFFIXES))

#: An error names this many of a file's scenes.
_MOST_NAMED = 20


def is_image(path: Path) -> bool:
    """Whether it is meant as an image, so that failing to read it is worth a message."""
    if path.is_dir():
        return formats.is_zarr(path) or formats.is_named(path, (".zarr", ".n5"))
    return formats.is_named(path, SUFFIXES + formats.UNREAD_SUFFIXES)


def images_in(folder: Path) -> list[Path]:
    return images_among(formats.visible_in(folder))


def images_among(paths: Iterable[Path]) -> list[Path]:
    """Without files of standard errors. Their name spares reading the note of every other file."""
    return [
        path
        for path in filter(is_image, paths)
        if not (
            path.stem.removesuffix(".ome").endswith(formats.ERROR_ENDING) and holds_errors(path)
        )
    ]


def holds_errors(path: Path) -> bool:
    try:
        return ERRORS_OF in read_note(path)
    except HushError:
        return False


def list_images(path: Path, *, layout_only: bool = False) -> list[StoredImage]:
    """The images that lie in a file, wholly or in part, or that a companion file describes."""
    return _list(path, _reader_of(path).lister([path], layout_only), layout_only=layout_only)


def list_all(paths: Iterable[Path]) -> Iterator[tuple[Path, list[StoredImage] | HushError]]:
    """Each path with its images, or with why it has none.

    An image comes once, with the first of the paths that holds some of its pixels.
    """
    given = list(paths)
    listers: dict[FormatReader, Lister] = {}
    listed: set[Path] = set()
    for path in given:
        found: list[StoredImage] | HushError = []
        if path.absolute() not in listed:
            listed.add(path.absolute())
            try:
                if (reader := _reader_of(path)) not in listers:
                    listers[reader] = reader.lister(given, False)
                found = _list(path, listers[reader])
            except HushError as error:
                found = error
        yield path, found


def read_image(path: Path) -> Image:
    first, *others = list_images(path)
    if others:
        raise HushError(f"{path} holds {1 + len(others)} images. Save each to a file of its own.")
    return first.open()


def read_scene(path: Path, scene: str | int | None, axes: str | None) -> CalibratedImage:
    """A file's only image, or the one of that name or number."""
    images = list_images(path)
    chosen = chosen_scene(path, images, scene)
    return CalibratedImage(chosen.open().as_worked_on(axes), chosen.part or None, _names(images))


def _names(images: Sequence[StoredImage]) -> tuple[str, ...]:
    return tuple(one.part for one in images if one.part)


def chosen_scene(path: Path, images: Sequence[StoredImage], scene: str | int | None) -> StoredImage:
    """A number may come as text, unless a scene has that name."""
    names = _names(images)
    if isinstance(scene, str) and scene.isdecimal() and scene not in names:
        scene = int(scene)
    if isinstance(scene, str) and "/" in scene and scene not in names:
        # The path of an HDF5 dataset.
        (scene,) = as_file_names([scene.strip("/")])
    if isinstance(scene, str) and scene in names:
        chosen = next(one for one in images if one.part == scene)
    elif isinstance(scene, Integral) and not isinstance(scene, bool) and 0 <= scene < len(images):
        chosen = images[scene]
    elif scene is None and len(images) == 1:
        (chosen,) = images
    elif len(images) == 1:
        raise HushError(f"{path} holds one image, and no scene {scene!r:.80}. Leave scene out.")
    else:
        listed = ", ".join(map(repr, names[:_MOST_NAMED])) + (", …" if names[_MOST_NAMED:] else "")
        lack = "" if scene is None else f", but not {scene!r:.80}"
        raise HushError(
            f"{path} holds {len(images)} scenes: {listed}{lack}. Give one of these names as "
            f"scene, or a number from 0 to {len(images) - 1}."
        )
    return chosen


def read_source_of(result: Path, path: Path) -> Image:
    """Of a file's several images, the one whose name ends that of the result."""
    images = list_images(path)
    if len(images) == 1:
        return images[0].open()
    stem = result.stem.removesuffix(".ome")
    if named := [one for one in images if stem.endswith(f"_{one.part}")]:
        return max(named, key=lambda one: len(one.part)).open()
    raise HushError(
        f"{path} holds {len(images)} images. End the result's name in that of its own, such as "
        f"_{images[0].part}."
    )


def read_layout(path: Path) -> Image:
    """A file's first image, for its shape, axes and calibration. Only a picture is read for it."""
    return list_images(path, layout_only=True)[0].open()


def read_note(path: Path) -> dict[str, Any]:
    """What Hush stored with a result. It is empty for any other image."""
    reader = _reader_of(path)
    with reading(path):
        return reader.read_note(path)


def _list(path: Path, lister: Lister, *, layout_only: bool = False) -> list[StoredImage]:
    with reading(path):
        return [replace(one, open=partial(_open, path, one, layout_only)) for one in lister(path)]


def _open(path: Path, stored: StoredImage, layout_only: bool) -> Image:
    with reading(path):
        image = stored.open()
        # napari shows a TIFF or a Zarr as it is stored, and a microscope's file as Hush opens it.
        if not layout_only or formats.is_named(path, vendors.SUFFIXES):
            image = image.as_scanned()
        located = partial(located_in, folder=path.absolute().parent)
        image = with_each_changed(image, located)
        recipe = image.recipe and located(image.recipe)
    return replace(image, paths=stored.paths, recipe=recipe)


def _reader_of(path: Path) -> FormatReader:
    # Path.exists raises for a name that is too long, as that of a result's errors may be.
    if not os.path.exists(path):  # noqa: PTH110
        raise HushError(f"There is no file {path}.")
    # A Zarr is a folder of any name, and no other format is one.
    name = Path(".zarr") if formats.is_zarr(path) else path
    for reader in READERS:
        if formats.is_named(name, reader.SUFFIXES):
            return reader
    if path.is_dir():
        raise HushError(f"{path} is a folder, and no Zarr store. Choose one image.")
    if formats.is_named(path, formats.VENDOR_SUFFIXES):
        raise HushError(
            f"{path} is in a microscope maker's own format that Hush does not read. Open it in "
            "napari with a reader plugin such as ndevio and denoise the layer, or convert it to "
            "OME-TIFF or OME-Zarr with Fiji's Bio-Formats, bfconvert or bioformats2raw."
        )
    if formats.is_named(path, formats.BARE_SUFFIXES):
        raise HushError(
            f"{path} holds bare numbers, without axes or calibration. Load it in Python and pass "
            "the array to Hush, or save it as a TIFF."
        )
    raise HushError(f"{path} is not one of {', '.join(SUFFIXES)}. Save it as a TIFF.")
