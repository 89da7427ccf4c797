"""Zarr stores, plain and OME. Zarr takes long to import, so its users are only loaded here."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari_hush.io.stored import StoredImage

SUFFIXES = (".zarr",)


def lister(_given: Sequence[Path], layout_only: bool) -> Callable[[Path], list[StoredImage]]:
    from napari_hush.io.zarr.listing import list_images

    return partial(list_images, layout_only=layout_only)


def read_note(path: Path) -> dict[str, Any]:
    from napari_hush.io.zarr.reading import read_note

    return read_note(path)
