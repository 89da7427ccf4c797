"""Whether one layer's data are a part, a projection or a stack of others'.

Arrays in memory are compared by their addresses or at some pixels. Lazy ones could take long
to compute, but dask gives the same work the same name.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import dask.array as da
import numpy as np
from napari.layers import Image as ImageLayer

from napari_hush.aliases import AnyArray, Array
from napari_hush.image.arrays import is_lazy
from napari_hush.image.named import is_named
from napari_hush.layers.views import crop, finest_data, index_along

#: In NumPy's names, with a word from dask's names for the steps. Those that keep a pixel's units
#: come first, and so win a tie.
_MODES = {
    "max": "max",
    "min": "min",
    "median": "median",
    "mean": "mean",
    "sum": "sum",
    "std": "var",
}
_COMPARED_PIXELS = 32
#: The index of each plane of a lazy stack, by dask's name. All its planes ask in turn.
_plane_names: WeakKeyDictionary[ImageLayer, dict[str, int]] = WeakKeyDictionary()


def split_from(stack: ImageLayer, layer: ImageLayer) -> dict[int, int | None]:
    """The axis that napari splits, with the layer's index along it. It is empty if it has none."""
    whole, part = _data(stack), _data(layer)
    axis = whole.ndim - 1 if stack.rgb else 0
    index = None
    if isinstance(whole, np.ndarray) and isinstance(part, np.ndarray):
        index = index_along(whole, axis, part)
    elif _is_computed_from(whole, part) and tuple(np.delete(whole.shape, axis)) == part.shape:
        if stack not in _plane_names:
            planes = (whole[*[slice(None)] * axis, n] for n in range(whole.shape[axis]))
            _plane_names[stack] = {plane.name: n for n, plane in enumerate(planes)}
        index = _plane_names[stack].get(part.name)
    return {} if index is None else {axis: index}


def is_cut_from(whole: ImageLayer, layer: ImageLayer) -> bool:
    """Whether the layer shows the other's own array in memory, or a slice of it."""
    array, part = finest_data(whole), finest_data(layer)
    if not (isinstance(array, np.ndarray) and isinstance(part, np.ndarray)):
        return False
    return part is array or (np.may_share_memory(array, part) and bool(crop(part, array.shape)))


def projection_mode(stack: ImageLayer, layer: ImageLayer) -> str | None:
    """The NumPy function that gives the layer along the first axis of `stack`, if one does."""
    if finest_data(stack).shape[1:] != finest_data(layer).shape:
        return None
    whole, flat = _data(stack), _data(layer)
    if _is_computed_from(whole, flat):
        # Building a large reduction takes seconds, so only a likely one is tried.
        steps = " ".join(flat.dask.layers)
        likely = (mode for mode, word in _MODES.items() if word in steps)
        return next((m for m in likely if getattr(np, m)(whole, axis=0).name == flat.name), None)
    if not (isinstance(whole, np.ndarray) and isinstance(flat, np.ndarray)):
        return None
    places = _telling_places(flat)
    # In the stack's own order, so that sums round as they did.
    planes, wanted = np.ascontiguousarray(np.moveaxis(whole, 0, -1)[places].T), flat[places]
    for mode in _MODES:
        with np.errstate(all="ignore"):
            found = getattr(np, mode)(planes, axis=0)
        if np.allclose(found, wanted, rtol=1e-5, atol=0, equal_nan=True):
            return mode
    return None


def merged_from(removed: Sequence[ImageLayer], layer: ImageLayer, axis: int) -> list[ImageLayer]:
    """Those of `removed` that napari stacked along this axis of the layer, in that order.

    It removes them just before it adds the stack, so they are the last ones.
    """
    stack = _data(layer)
    count, shape = stack.shape[axis], tuple(np.delete(stack.shape, axis))
    parts = list(removed[-count:])
    if len(parts) < count or any(_data(one).shape != shape for one in parts):
        return []
    if axis:
        order = ("red", "green", "blue", "gray")
        parts = [one for name in order for one in parts if one.colormap.name == name]
    arrays = [_data(one) for one in parts]
    if len(arrays) != count:
        return []
    if is_lazy(stack):
        is_likely = any(_is_computed_from(array, stack) for array in arrays)
        return parts if is_likely and da.stack(arrays, axis).name == stack.name else []
    if not all(isinstance(array, np.ndarray) for array in (stack, *arrays)):
        return []
    for plane, array in zip(np.moveaxis(stack, axis, 0), arrays, strict=True):
        places = _telling_places(array)
        if not np.array_equal(plane[places], array[places], equal_nan=True):
            return []
    return parts


def _is_computed_from(source: AnyArray, made: AnyArray) -> bool:
    return is_lazy(source) and is_lazy(made) and source.name in made.dask.layers


def _data(layer: ImageLayer) -> AnyArray:
    """An xarray's own array. napari takes a Zarr array through dask."""
    data = finest_data(layer)
    if is_named(data):
        return data.data
    return da.from_zarr(data) if hasattr(data, "store_path") else data


def _telling_places(data: Array) -> tuple[Array, ...]:
    """A bright pixel is among them, since sparse images agree nearly everywhere else."""
    middle = tuple(length // 2 for length in data.shape[:-2])
    brightest = (*middle, *np.unravel_index(data[middle].argmax(), data.shape[-2:]))
    spread = np.linspace(0, data.size - 1, _COMPARED_PIXELS, dtype=int)
    return tuple(np.column_stack([brightest, np.unravel_index(spread, data.shape)]))
