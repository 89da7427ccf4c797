"""Which files a layer came from. napari names only the first, and none after Split Stack."""

import gc
import glob
import math
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari.components import LayerList
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer
from napari.utils.history import get_open_history

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.io import formats
from napari_hush.io.origins import files_read
from napari_hush.io.reading import is_image, list_images, read_layout
from napari_hush.io.zarr.stores import LostChunksError

#: What napari adds to a name in Split Stack, in Duplicate, and to keep names apart.
_ADDED_TO_NAME = re.compile(r"( layer \d+| copy| \[\d+\])+$")
_PROJECTED = re.compile(r" [a-z]+-proj.*")
#: How dask names what it cut out of other arrays, or stacked of them.
_REARRANGED = ("getitem", "stack")
#: No more files than this are opened in search of a layer's pixels.
MOST_SEARCHED = 200
#: The latest files of the viewers that are watched.
_opened: deque[Path] = deque(maxlen=100)


@dataclass(frozen=True)
class LayerFiles:
    #: The file that describes the layer, or the first of a stack.
    first: Path | None = None
    #: Every file or folder that it was read from, or may have been.
    paths: tuple[Path, ...] = ()
    #: How many files napari stacked along a new first axis, if it did.
    stacked: int = 0
    #: The name of the file that it was opened from, if that is nowhere to be found.
    missing: str | None = None


#: With the id of the data that each was found for.
_found: WeakKeyDictionary[Layer, tuple[int, LayerFiles]] = WeakKeyDictionary()
#: Those whose stores were found to have all their chunks.
_whole: WeakSet[Layer] = WeakSet()


def watch(layers: LayerList) -> None:
    """Remember a viewer's files, since Split Stack removes the only layer that names one."""
    layers.events.removed.connect(_remember)


def _remember(event: Any) -> None:
    if isinstance(event.value, ImageLayer) and (path := _named_path(event.value)):
        _opened.appendleft(path)


def files_of(layer: Layer) -> LayerFiles:
    if not isinstance(layer, ImageLayer):
        read = files_read(finest_data(layer)) if isinstance(layer, Labels) else None
        return LayerFiles(None, (*filter(None, [_named_path(layer)]), *(read or ())))
    searched, found = _found.get(layer, (None, LayerFiles()))
    if searched != id(layer.data) or (found.first and not found.first.exists()):
        _found[layer] = id(layer.data), _search(layer)
    return _found[layer][1]


def require_whole(layer: ImageLayer) -> None:
    """napari shows zeros where a store has lost chunks."""
    store = None if layer.source.path is None else files_of(layer).first
    if store is None or not store.is_dir() or layer in _whole:
        return
    try:
        list_images(store)
    except HushError as error:
        # Another plugin may have opened what Hush cannot.
        if isinstance(error.__cause__, LostChunksError):
            raise
    _whole.add(layer)


def original_of(layer: ImageLayer) -> ImageLayer:
    """The layer that this one is a duplicate of, as long as that exists, or else itself."""
    parent = layer.source.parent and layer.source.parent()
    return original_of(parent) if isinstance(parent, ImageLayer) else layer


def finest_data(layer: ImageLayer | Labels) -> AnyArray:
    return layer.data[0] if layer.multiscale else layer.data


def whole_of(data: AnyArray) -> Array | None:
    """The array in memory that `data` is a view of, or else `data` itself."""
    if not isinstance(data, np.ndarray):
        return None
    return data.base if isinstance(data.base, np.ndarray) else data


def layers_in_memory() -> list[ImageLayer]:
    """A layer that left its viewer stays in memory for a while, and nothing else lists it."""
    return [
        one for one in gc.get_referrers(ImageLayer) if type(one) is ImageLayer and _is_built(one)
    ]


def likely_files(layer: ImageLayer) -> Iterator[Path]:
    """Where a layer that names no file may have come from."""
    read = _image_among(list(files_of(layer).paths))
    return iter(_each_once([*filter(None, [read]), *namesakes(layer), *_opened]))


def namesakes(layer: ImageLayer) -> list[Path]:
    stem = _ADDED_TO_NAME.sub("", _PROJECTED.sub("", layer.name))
    return [*(path for path in _opened if path.stem == stem), *_recent_files(stem)]


def beside(paths: Iterable[Path]) -> Iterator[Path]:
    """The files of the same type in the same folders."""
    for folder, suffix in dict.fromkeys((path.parent, path.suffix) for path in paths):
        yield from (path.resolve() for path in sorted(folder.glob(f"*{glob.escape(suffix)}")))


def shape_in(path: Path) -> Index:
    """It is empty if the file cannot be read."""
    with suppress(HushError, OSError):
        return _shape_of(path, path.stat().st_mtime_ns)
    return ()


def _named_path(layer: Layer) -> Path | None:
    name = original_of(layer).source.path if isinstance(layer, ImageLayer) else None
    name = layer.source.path or name
    return Path(name).resolve() if name and Path(name).exists() else None


def _search(layer: ImageLayer) -> LayerFiles:
    layer = original_of(layer)
    data = finest_data(layer)
    read = sorted(files_read(data) or ()) if is_lazy(data) else []
    opened = _named_path(layer) or _renamed(layer) or _traced(layer)
    if opened is None and read and (_was_copied(layer) or data.name.startswith(_REARRANGED)):
        opened = _image_among(read)
    if opened is None:
        return LayerFiles(
            None, tuple(read), missing=gone.name if (gone := _local_path(layer)) else None
        )
    # Another reader may join files in other ways.
    stacked = len(read) if layer.source.reader_plugin in ("napari", None) else 0
    if opened.is_dir() and not formats.is_zarr(opened):
        inside = [path.resolve() for path in sorted(opened.iterdir()) if path.is_file()]
        return LayerFiles(
            _image_among(read or inside), _each_once([opened, *inside, *read]), stacked
        )
    paths = [opened, *read]
    with suppress(HushError):
        # An OME-TIFF may be spread over several files.
        paths += [path.resolve() for path in list_images(opened)[0].paths]
    if len(read) < 2 and not _could_fill(opened, data.shape):
        # A reader plugin made a stack, and any of these may be its planes.
        paths += beside([opened])
    return LayerFiles(opened, _each_once(paths), stacked)


def _each_once(paths: list[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(paths))


def _image_among(paths: list[Path]) -> Path | None:
    """The first, counting numbers in names as napari does. An array stands for its OME-Zarr."""

    def numbered(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", str(path))]

    first = min(filter(is_image, paths), key=numbered, default=None)
    if first and first.is_dir() and formats.is_zarr(first.parent):
        return first.parent
    return first


def _could_fill(path: Path, shape: Index) -> bool:
    with suppress(HushError):
        return math.prod(_shape_of(path, path.stat().st_mtime_ns)) >= math.prod(shape)
    return False


@lru_cache(maxsize=128)
def _shape_of(path: Path, _modified: int) -> Index:
    return read_layout(path).shape


def _local_path(layer: ImageLayer) -> Path | None:
    name = layer.source.path
    return Path(name) if name and "://" not in name else None


def _renamed(layer: ImageLayer) -> Path | None:
    """The file with this layer's pixels, in the folder that it was opened from."""
    former, whole = _local_path(layer), whole_of(finest_data(layer))
    if former is None or whole is None:
        return None
    # Renaming a file changes its status, so it is among the latest.
    with suppress(OSError):
        latest = sorted(beside([former]), key=lambda path: path.stat().st_ctime_ns, reverse=True)
        return next((path for path in latest[:MOST_SEARCHED] if _holds(path, whole)), None)
    return None


def _traced(layer: ImageLayer) -> Path | None:
    """The file of a layer that was split off or duplicated. Its pixels must prove it."""
    data = finest_data(layer)
    whole = whole_of(data)
    if whole is None or not (_was_copied(layer) or whole.size > data.size):
        return None
    paths = []
    for other in layers_in_memory():
        if path := _named_path(other):
            if whole_of(finest_data(other)) is whole:
                return path
            paths.append(path)
    stem = _ADDED_TO_NAME.sub("", layer.name)
    candidates = chain(paths, _opened, _recent_files(stem))
    return next((path for path in candidates if _holds(path, whole)), None)


def _was_copied(layer: ImageLayer) -> bool:
    return layer.source.parent is not None or bool(_ADDED_TO_NAME.search(layer.name))


def _is_built(layer: ImageLayer) -> bool:
    """A layer whose construction failed is in memory too."""
    return hasattr(layer, "source") and hasattr(layer, "data")


def _recent_files(stem: str) -> Iterator[Path]:
    """Files of this name where napari's dialog or its command line last looked."""
    named = [Path(argument).parent for argument in sys.argv[1:]]
    for folder in _each_once([*map(Path, get_open_history()), *named, Path()]):
        with suppress(OSError):
            yield from (path.resolve() for path in folder.iterdir() if path.stem == stem)


def _holds(path: Path, whole: Array) -> bool:
    """Going by the size and by the middle plane, so that a large file is not read again."""
    with suppress(HushError, OSError):
        shape = _shape_of(path, path.stat().st_mtime_ns)
        if math.prod(shape) == whole.size:
            image = list_images(path)[0].open()
            leading = image.data.shape[: min(map(image.axes.index, "YX"))]
            middle = tuple(length // 2 for length in leading)
            pixels = whole.reshape(image.data.shape)[middle]
            return np.array_equal(image.data[middle], pixels, equal_nan=True)
    return False
