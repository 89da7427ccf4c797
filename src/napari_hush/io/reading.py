"""Opening image files of any format. Large images stay on disk."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_hush.aliases import Index
from napari_hush.calibration import Calibration
from napari_hush.io import formats, pictures, tiff_reading
from napari_hush.io.image_file import Entry, ImageFile


def list_images(path: Path) -> list[Entry]:
    suffix = path.suffix.lower()
    if not path.exists():
        raise ValueError(f"There is no file {path}.")
    if suffix in formats.VENDOR_SUFFIXES:
        raise ValueError(
            f"{path} is in the microscope maker's own format. Open it in napari with a reader "
            "plugin such as ndevio and denoise the layer, or convert it to OME-TIFF or OME-Zarr "
            "with Fiji's Bio-Formats, bfconvert or bioformats2raw."
        )
    if not formats.is_image(path):
        raise ValueError(f"{path} is not one of {', '.join(formats.SUFFIXES)}. Save it as a TIFF.")
    with _explaining(path):
        if suffix in formats.TIFF_SUFFIXES and path.is_file():
            entries = tiff_reading.list_images(path)
        elif suffix in formats.PICTURE_SUFFIXES and path.is_file():
            entries = [Entry(partial(pictures.open_picture, path), (path,))]
        else:
            from napari_hush.io import zarr_listing

            entries = zarr_listing.list_images(path)
    return [replace(entry, open=partial(_open, path, entry.open)) for entry in entries]


def list_all(paths: Iterable[Path]) -> Iterator[tuple[Path, list[Entry] | ValueError]]:
    """Each image once, however many of its files are among `paths`."""
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            yield path, []
            continue
        try:
            entries = list_images(path)
        except ValueError as error:
            yield path, error
        else:
            seen.update(file.resolve() for entry in entries for file in entry.paths)
            yield path, entries


def read_image(path: Path) -> ImageFile:
    first, *others = list_images(path)
    if others:
        raise ValueError(f"{path} holds {1 + len(others)} images. Save each to a file of its own.")
    return first.open()


def read_layout(path: Path) -> tuple[Index, str, Calibration] | None:
    """The shape, axes and calibration of a file's first image, without reading its pixels."""
    with _explaining(path):
        if path.suffix.lower() in formats.TIFF_SUFFIXES:
            return tiff_reading.read_layout(path)
    if not formats.is_zarr(path):
        return None
    image = list_images(path)[0].open()
    return image.data.shape, image.axes, image.calibration


def read_note(path: Path) -> dict[str, Any]:
    """What Hush stored with a result. It is empty for any other image."""
    with _explaining(path):
        if path.is_dir():
            from napari_hush.io import zarr_reading

            return zarr_reading.read_note(path)
        is_png = formats.written_format(path) == formats.PNG
        return pictures.read_note(path) if is_png else tiff_reading.read_note(path)


def _open(path: Path, open_: Callable[[], ImageFile]) -> ImageFile:
    with _explaining(path):
        return open_()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    # Decoders raise errors of their own, with no common base.
    except Exception as error:
        raise ValueError(f"{path} cannot be read: {error}") from error
