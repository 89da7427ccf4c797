"""Which part of a larger array a layer's data are. A view's address tells that exactly."""

import math
from itertools import combinations

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels

from napari_hush.aliases import AnyArray, Array, Index


def finest_data(layer: ImageLayer | Labels) -> AnyArray:
    return layer.data[0] if layer.multiscale else layer.data


def picks(data: AnyArray, whole_shape: Index, axes: str) -> dict[int, int | None]:
    """For each axis of the whole that `data` lacks, the index that it shows, if that can be told.

    It is empty if `data` is no such part.
    """
    count = len(whole_shape) - len(data.shape)
    options = [
        dropped
        for dropped in combinations(range(len(whole_shape)), max(count, 0))
        if tuple(np.delete(whole_shape, dropped)) == tuple(data.shape)
        and not any(axes[axis] in "YX" for axis in dropped)
    ]
    if count <= 0 or not options:
        return {}
    if (whole := _array_behind(data, whole_shape)) is not None:
        for dropped in options:
            if tuple(np.delete(whole.strides, dropped)) == data.strides:
                start = _start_in(whole, data)
                return {axis: start[axis] for axis in dropped}
    by_channel = [dropped for dropped in options if any(axes[axis] == "C" for axis in dropped)]
    return dict.fromkeys((by_channel or options)[0])


def crop(data: AnyArray, whole_shape: Index) -> list[range] | None:
    """The indices along each axis of the whole, if `data` is a view that slicing made of it.

    Axes that it lacks are the first ones.
    """
    whole, lacking = _array_behind(data, whole_shape), len(whole_shape) - len(data.shape)
    if whole is None or lacking < 0 or whole.size == data.size:
        return None
    starts = _start_in(whole, data)
    spans = [range(start, start + 1) for start in starts[:lacking]]
    for axis, (length, stride) in enumerate(zip(data.shape, data.strides, strict=True), lacking):
        step, rest = divmod(stride, whole.strides[axis]) if length > 1 else (1, 0)
        if rest or step < 1 or starts[axis] + (length - 1) * step >= whole_shape[axis]:
            return None
        spans.append(range(starts[axis], starts[axis] + length * step, step))
    return spans


def index_along(stack: Array, axis: int, part: Array) -> int | None:
    """The index at which `part` is a view of `stack`, if it is one."""
    planes = np.moveaxis(stack, axis, 0)
    if (planes.shape[1:], planes.strides[1:]) != (part.shape, part.strides):
        return None
    index, rest = divmod(part.ctypes.data - planes.ctypes.data, planes.strides[0] or 1)
    return int(index) if 0 <= index < len(planes) and not rest else None


def is_view_of(data: AnyArray, whole_shape: Index) -> bool:
    return _array_behind(data, whole_shape) is not None


def _array_behind(data: AnyArray, shape: Index) -> Array | None:
    """The array in memory that `data` is a view of, if that can have this shape."""
    base = data.base if isinstance(data, np.ndarray) else None
    if isinstance(base, np.ndarray) and base.size == math.prod(shape) and base.flags.c_contiguous:
        return base.reshape(shape)
    return None


def _start_in(whole: Array, view: Array) -> Index:
    offset = (view.ctypes.data - whole.ctypes.data) // whole.itemsize
    return tuple(map(int, np.unravel_index(offset, whole.shape)))
