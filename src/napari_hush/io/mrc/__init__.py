"""MRC files under the names that Hush writes. `vendors` reads them, and this adds the note."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image
from napari_hush.io import formats, vendors
from napari_hush.io.mrc.extended_header import stored_note
from napari_hush.io.stored import StoredImage

SUFFIXES = formats.MRC_SUFFIXES


def lister(given: Sequence[Path], layout_only: bool) -> Callable[[Path], list[StoredImage]]:
    list_images = vendors.lister(given, layout_only)
    return lambda path: [
        replace(one, open=partial(_open_with_note, one, path.absolute()))
        for one in list_images(path)
    ]


def read_note(path: Path) -> dict[str, Any]:
    """A result that has lost pixels is refused, so that it does not pass for finished."""
    note, fits = stored_note(path)
    if note:
        vendors.lister([path], True)(path)
    return note if fits else {key: value for key, value in note.items() if key != "job"}


def _open_with_note(stored: StoredImage, path: Path) -> Image:
    image, (note, fits) = stored.open(), stored_note(path)
    if not note:
        return image
    known = Calibration(**note["calibration"] | {"tiff": image.calibration.tiff})
    noted = Image(image.data, note["axes"], known, recipe=note.get("recipe"))
    if fits:
        return replace(noted, data=image.data.reshape(note["shape"]))
    return replace(image, recipe=noted.recipe).declaring(noted.no_data)
