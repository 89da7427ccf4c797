"""What the file behind a layer states. napari's own readers drop axes and calibration."""

import math
import re
import warnings
from functools import lru_cache
from pathlib import Path
from weakref import WeakSet

from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.io import formats
from napari_hush.io.note import NewerNoteError
from napari_hush.io.origins import files_read
from napari_hush.io.reading import is_image, list_images, read_layout
from napari_hush.io.zarr.stores import LostChunksError
from napari_hush.layers import derived
from napari_hush.layers.origin import Origin
from napari_hush.layers.views import finest_data

#: Of a stack's files, at most this many are asked whether they agree with the first.
_MOST_COMPARED = 8
#: Those whose stores were found to have all their chunks.
_whole: WeakSet[Layer] = WeakSet()


def opened_path(layer: Layer) -> Path | None:
    """What a reader opened for this layer, unless that is on the web. It may be gone since."""
    name = layer.source.path
    return Path(name).resolve() if name and "://" not in name else None


def files_in_use(layer: Layer) -> list[Path]:
    """Those that a layer's data are still being read from."""
    data = finest_data(layer) if isinstance(layer, ImageLayer | Labels) else None
    return [] if data is None else sorted(files_read(data) or ())


def origin_in(path: Path, layer: ImageLayer) -> Origin:
    """Of a layer that a reader opened from `path`. napari names only a stack's first file."""
    data, read = finest_data(layer), files_in_use(layer)
    if not path.exists():
        return _moved(path, tuple(data.shape))
    inside = []
    if path.is_dir() and not formats.is_zarr(path):
        inside = sorted((one.resolve() for one in path.iterdir() if one.is_file()), key=_numbered)
    first = next((one for one in inside if is_image(one) and (one in read or not read)), path)
    origin = _stated_by(first).also_from([path, *inside, *read])
    shape = origin.described.shape
    if is_lazy(data) and len(read) > 1 and tuple(data.shape) == (len(read), *shape):
        others = map(_stated_by, read[:: len(read) // _MOST_COMPARED + 1])
        alike = [one for one in others if one.described.shape == shape]
        return derived.stacked([origin, *alike], len(read))
    # A reader plugin may have joined it with other files, and does not say with which.
    is_larger = math.prod(data.shape) > math.prod(shape) and not (inside or read)
    return origin.with_unknown_files() if is_larger else origin


def require_whole(layer: ImageLayer) -> None:
    """napari shows zeros where a store has lost chunks."""
    store = opened_path(layer)
    if store is None or not formats.is_zarr(store) or layer in _whole:
        return
    try:
        for image in list_images(store):
            image.open()
    except HushError as error:
        # Another plugin may have opened what Hush cannot.
        if isinstance(error.__cause__, LostChunksError):
            raise
    _whole.add(layer)


def _moved(path: Path, shape: tuple[int, ...]) -> Origin:
    return (
        Origin.without_file(shape)
        .also_from([path])
        .having_lost(
            f"{path.name} was moved or deleted after it was opened, so any axes and calibration "
            "that it has are left out. Open it again to keep them."
        )
    )


def _numbered(path: Path) -> list[str]:
    """napari counts the numbers in names when it stacks a folder."""
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]


def _stated_by(path: Path) -> Origin:
    return _read_origin(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _read_origin(path: Path, _modified: int) -> Origin:
    try:
        image = read_layout(path)
    except HushError as error:
        # Another plugin may have opened what Hush cannot, which is no news.
        if isinstance(error.__cause__, NewerNoteError):
            warnings.warn(f"{error} Its axes and calibration are left out.", stacklevel=2)
        return Origin.without_file(()).also_from([path])
    # An OME-TIFF may be spread over several files.
    paths = tuple(one.resolve() for one in (path, *image.paths))
    return Origin(image).describing(image.shape, paths=()).also_from(paths)
