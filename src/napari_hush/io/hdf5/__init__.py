"""HDF5 files. h5py is only loaded once there is one."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari_hush.io import formats
from napari_hush.io.stored import StoredImage

SUFFIXES = formats.HDF5_SUFFIXES


def lister(_given: Sequence[Path], layout_only: bool) -> Callable[[Path], list[StoredImage]]:
    from napari_hush.io.hdf5.listing import list_images

    return partial(list_images, layout_only=layout_only)


def read_note(path: Path) -> dict[str, Any]:
    from napari_hush.io.hdf5.attributes import note_of
    from napari_hush.io.hdf5.files import RESULT, opened

    with opened(path) as file:
        return note_of(file.get(RESULT, file))
