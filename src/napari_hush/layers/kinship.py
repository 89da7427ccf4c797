"""Whether one layer's data are a plane, a projection or a stack of others'. Only data can prove it.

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
from napari_hush.layers.views import finest_data, index_along

#: In NumPy's names. Those that keep a pixel's units come first, and so win a tie.
_MODES = ("max", "min", "median", "mean", "sum", "std")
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
    elif is_lazy(whole) and is_lazy(part) and tuple(np.delete(whole.shape, axis)) == part.shape:
        if stack not in _plane_names:
            planes = (whole[*[slice(None)] * axis, n] for n in range(whole.shape[axis]))
            _plane_names[stack] = {plane.name: n for n, plane in enumerate(planes)}
        index = _plane_names[stack].get(part.name)
    return {} if index is None else {axis: index}


def projection_mode(stack: ImageLayer, layer: ImageLayer) -> str | None:
    """The NumPy function that gives the layer along the first axis of `stack`, if one does."""
    if finest_data(stack).shape[1:] != finest_data(layer).shape:
        return None
    whole, flat = _data(stack), _data(layer)
    if is_lazy(whole) and is_lazy(flat):
        return next((m for m in _MODES if getattr(np, m)(whole, axis=0).name == flat.name), None)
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
        return parts if da.stack(arrays, axis).name == stack.name else []
    if not all(isinstance(array, np.ndarray) for array in (stack, *arrays)):
        return []
    for plane, array in zip(np.moveaxis(stack, axis, 0), arrays, strict=True):
        places = _telling_places(array)
        if not np.array_equal(plane[places], array[places], equal_nan=True):
            return []
    return parts


def _data(layer: ImageLayer) -> AnyArray:
    """napari takes a Zarr array through dask."""
    data = finest_data(layer)
    return da.from_zarr(data) if hasattr(data, "store_path") else data


def _telling_places(data: Array) -> tuple[Array, ...]:
    """The brightest pixel is among them, since sparse images agree nearly everywhere else."""
    spread = np.linspace(0, data.size - 1, _COMPARED_PIXELS, dtype=int)
    return np.unravel_index([data.argmax(), *spread], data.shape)
