"""Opening image files of any format. Large images stay on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image, StoredImage
from napari_hush.io import formats, pictures
from napari_hush.io.tiff import reading as tiff_reading


class _Reader(NamedTuple):
    suffixes: tuple[str, ...]
    list_images: Callable[[Path], list[StoredImage]]
    #: Only the formats that Hush writes have a note.
    read_note: Callable[[Path], dict[str, Any]] | None = None


def _readers(given: Sequence[Path], *, layout_only: bool = False) -> list[_Reader]:
    """The first that fits a name reads it. TIFFs come in sets, so theirs is told of all paths."""
    tiffs = tiff_reading.TiffListing(given, layout_only=layout_only)
    return [
        _Reader(formats.TIFF_SUFFIXES, tiffs.list_images, tiff_reading.read_note),
        _Reader(formats.OME_XML_SUFFIXES, tiffs.list_images),
        _Reader((".png",), _list_picture, pictures.read_note),
        _Reader(formats.PICTURE_SUFFIXES, _list_picture),
        _Reader((".zarr",), _list_zarr, _zarr_note),
    ]


def list_images(path: Path) -> list[StoredImage]:
    """The images that lie in a file, wholly or in part, or that a companion file describes."""
    return _list(path, _readers([path]))


def list_all(paths: Iterable[Path]) -> Iterator[tuple[Path, list[StoredImage] | HushError]]:
    """Each path with its images, or with why it has none.

    An image comes once, with the first of the paths that holds some of its pixels.
    """
    given = list(paths)
    readers = _readers(given)
    listed: set[Path] = set()
    for path in given:
        found: list[StoredImage] | HushError = []
        if path.absolute() not in listed:
            listed.add(path.absolute())
            try:
                found = _list(path, readers)
            except HushError as error:
                found = error
        yield path, found


def read_image(path: Path) -> Image:
    first, *others = list_images(path)
    if others:
        raise HushError(f"{path} holds {1 + len(others)} images. Save each to a file of its own.")
    return first.open()


def read_layout(path: Path) -> tuple[Index, str, Calibration]:
    """The shape, axes and calibration of a file's first image. Only a picture is read for it."""
    image = _list(path, _readers([path], layout_only=True))[0].open()
    return image.data.shape, image.axes, image.calibration


def read_note(path: Path) -> dict[str, Any]:
    """What Hush stored with a result. It is empty for any other image."""
    reader = _reader_of(path, _readers([path]))
    with _explaining(path):
        return reader.read_note(path) if reader.read_note else {}


def _list(path: Path, readers: Sequence[_Reader]) -> list[StoredImage]:
    reader = _reader_of(path, readers)
    with _explaining(path):
        entries = reader.list_images(path)
    return [replace(entry, open=partial(_open, path, entry.open)) for entry in entries]


def _reader_of(path: Path, readers: Sequence[_Reader]) -> _Reader:
    if not path.exists():
        raise HushError(f"There is no file {path}.")
    # A Zarr is a folder of any name, and no other format is one.
    name = Path(".zarr") if formats.is_zarr(path) else path
    for reader in readers:
        if formats.is_named(name, reader.suffixes):
            return reader
    if formats.is_named(path, formats.VENDOR_SUFFIXES):
        raise HushError(
            f"{path} is in the microscope maker's own format. Open it in napari with a reader "
            "plugin such as ndevio and denoise the layer, or convert it to OME-TIFF or OME-Zarr "
            "with Fiji's Bio-Formats, bfconvert or bioformats2raw."
        )
    raise HushError(f"{path} is not one of {', '.join(formats.SUFFIXES)}. Save it as a TIFF.")


def _list_picture(path: Path) -> list[StoredImage]:
    return [StoredImage(partial(pictures.open_picture, path), (path,))]


def _list_zarr(path: Path) -> list[StoredImage]:
    # Zarr takes long to import, and most files are not Zarr.
    from napari_hush.io.zarr import listing as zarr_listing

    return zarr_listing.list_images(path)


def _zarr_note(path: Path) -> dict[str, Any]:
    from napari_hush.io.zarr import reading as zarr_reading

    return zarr_reading.read_note(path)


def _open(path: Path, open_: Callable[[], Image]) -> Image:
    with _explaining(path):
        return open_()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    # Decoders raise errors of their own, with no common base.
    except Exception as error:
        raise HushError(f"{path} cannot be read: {error}") from error
