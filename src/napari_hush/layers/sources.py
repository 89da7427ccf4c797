"""What napari projected or merged to make a layer. It keeps no record, so the pixels must tell."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
from napari.layers import Image as ImageLayer

from napari_hush.aliases import AnyArray, Index
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.io.reading import list_images
from napari_hush.layers import files
from napari_hush.layers.viewers import layers_beside

Source: TypeAlias = ImageLayer | Path

#: In NumPy's names. Those that keep a pixel's units come first, and so win a tie.
_MODES = ("max", "min", "median", "mean", "sum", "std")
_PROJECTED = re.compile(rf" ({'|'.join(_MODES)})-proj")
#: About this many pixels along each axis are compared.
_SAMPLE = 16


@dataclass(frozen=True)
class Projection:
    mode: str
    #: None if only the layer's name says that it is one.
    source: Source | None


def projection_of(layer: ImageLayer) -> Projection | None:
    data = files.finest_data(layer)
    named = _PROJECTED.findall(layer.name)[-1:]
    candidates: Iterator[Source] = iter(layers_beside(layer))
    if named:
        candidates = chain(candidates, files.layers_in_memory(), files.likely_files(layer))
    for source in candidates:
        if _shape(source)[1:] == data.shape and (mode := _mode(layer, source, named)):
            return Projection(mode, source)
    return Projection(named[0], None) if named else None


def merged_from(layer: ImageLayer) -> list[Source | None]:
    """The source of each image in a merged stack or RGB layer. It is empty for any other layer."""
    data = files.finest_data(layer)
    if not isinstance(data, np.ndarray) or data.ndim < 3 or not layers_beside(layer):
        return []
    parts = np.moveaxis(data, merged_axis(layer), 0)
    found: list[Source | None] = [None] * len(parts)
    # Merging removes its sources, which tells them from a stack's own planes in other layers.
    removed = set(files.layers_in_memory()).difference(layers_beside(layer))
    likely = list(files.likely_files(layer))

    def in_same_folders() -> Iterator[Path]:
        if any(source is not None for source in found):
            yield from islice(files.beside(likely), files.MOST_SEARCHED)

    candidates: Iterator[Source] = chain(removed, likely, in_same_folders())
    for source in candidates:
        if _shape(source) != parts.shape[1:] or not _could_be_merged(source):
            continue
        with suppress(HushError, OSError):
            sample = _sample(_pixels(source))
            for number, part in enumerate(parts):
                if found[number] is None and np.array_equal(_sample(part), sample, equal_nan=True):
                    found[number] = source
                    break
        if None not in found:
            break
    return found if any(source is not None for source in found) else []


def merged_axis(layer: ImageLayer) -> int:
    """RGB layers make a stack, and grey ones may make an RGB layer."""
    return -1 if layer.rgb and layer.ndim == 2 else 0


def _could_be_merged(source: Source) -> bool:
    """A stack in memory was made of layers in memory."""
    return isinstance(source, Path) or isinstance(files.finest_data(source), np.ndarray)


def _mode(layer: ImageLayer, source: Source, named: list[str]) -> str | None:
    """The projection of `source` that gives this layer, if one does."""
    data = files.finest_data(layer)
    with suppress(HushError, OSError):
        if is_lazy(data):
            return _lazy_mode(layer, source, named)
        if not named and not _could_be_merged(source):
            return None
        stack, sample = _sample(_pixels(source), whole_axes=1), _sample(data)
        for mode in named or _MODES:
            with np.errstate(all="ignore"):
                projected = getattr(np, mode)(stack, axis=0)
            if np.allclose(projected, sample, rtol=1e-5, atol=0, equal_nan=True):
                return mode
    return None


def _lazy_mode(layer: ImageLayer, source: Source, named: list[str]) -> str | None:
    """Computing it could take long, but dask gives the same work the same name."""
    data = files.finest_data(layer)
    if isinstance(source, ImageLayer) and is_lazy(stack := files.finest_data(source)):
        return next((m for m in _MODES if getattr(np, m)(stack, axis=0).name == data.name), None)
    read = files.files_of(layer).paths
    paths = [source] if isinstance(source, Path) else files.files_of(source).paths
    if named and any(one.is_relative_to(path) for one in read for path in paths):
        return named[0]
    return None


def _shape(source: Source) -> Index:
    if isinstance(source, Path):
        return files.shape_in(source)
    return tuple(files.finest_data(source).shape)


def _pixels(source: Source) -> AnyArray:
    if isinstance(source, Path):
        return list_images(source)[0].open().data.reshape(files.shape_in(source))
    return files.finest_data(source)


def _sample(data: AnyArray, whole_axes: int = 0) -> AnyArray:
    steps = (slice(None, None, max(length // _SAMPLE, 1)) for length in data.shape[whole_axes:])
    return np.asarray(data[*[slice(None)] * whole_axes, *steps])
