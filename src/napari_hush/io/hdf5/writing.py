"""Writing an image as the only dataset of an HDF5 file."""

from pathlib import Path
from typing import Any

import h5py

from napari_hush.aliases import AnyArray, Progress
from napari_hush.image.image import Image
from napari_hush.io.bands import bands
from napari_hush.io.hdf5.attributes import describe
from napari_hush.io.hdf5.files import RESULT


def write(path: Path, image: Image, pixels: AnyArray, note: dict[str, Any], tick: Progress) -> None:
    """HDF5 only lays the file out, since it cannot close one once the disk is full."""
    with path.open("w+b") as stream:
        with h5py.File(stream, "w") as file:
            dataset = file.create_dataset(RESULT, image.shape, image.data.dtype.name)
            describe(dataset, image, note)
            # The first pixel gives them all their place.
            dataset[(0,) * dataset.ndim] = 0
            start = dataset.id.get_offset()
        stream.seek(start)
        for band in bands(pixels, min(map(image.axes.index, "YX")), tick):
            stream.write(band.tobytes())
