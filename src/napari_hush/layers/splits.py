"""Which part of an image a layer shows after it was split by channel, split or cropped."""

import math
import re
from itertools import combinations

import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.colormaps import CMYBGR, MAGENTA_GREEN

from napari_hush.aliases import AnyArray, Index
from napari_hush.layers.files import finest_data, original_of, whole_of


def picks(layer: ImageLayer, whole_shape: Index, axes: str) -> dict[int, int | None]:
    """For each axis that the layer lacks, the index that it shows, if that can be told.

    It is empty if the layer is no such part.
    """
    layer = original_of(layer)
    data = finest_data(layer)
    count = len(whole_shape) - len(data.shape)
    options = [
        dropped
        for dropped in combinations(range(len(whole_shape)), max(count, 0))
        if tuple(np.delete(whole_shape, dropped)) == tuple(data.shape)
        and not any(axes[axis] in "YX" for axis in dropped)
    ]
    if count <= 0 or not options:
        return {}
    for dropped in options:
        if index := _index_in_memory(data, whole_shape, dropped):
            return {axis: index[axis] for axis in dropped}
    # Split Stack takes the first axis, and adds the index to the name.
    numbers = [int(number) for number in re.findall(r" layer (\d+)", layer.name)][-count:]
    fits = len(numbers) == count and np.less(numbers, whole_shape[:count]).all()
    if fits and options[0] == tuple(range(count)):
        return dict(enumerate(numbers))
    by_channel = [dropped for dropped in options if any(axes[axis] == "C" for axis in dropped)]
    return dict.fromkeys((by_channel or options)[0])


def crop(layer: ImageLayer, whole_shape: Index) -> list[range] | None:
    """The indices along each axis of the whole, if the layer is a view that slicing made of it.

    Axes that the layer lacks are the first ones.
    """
    data = finest_data(original_of(layer))
    whole = whole_of(data)
    lacking = len(whole_shape) - data.ndim
    if whole is None or whole.size != math.prod(whole_shape) or not whole.flags.c_contiguous:
        return None
    if lacking < 0 or whole.size == data.size:
        return None
    whole = whole.reshape(whole_shape)
    starts = np.unravel_index((data.ctypes.data - whole.ctypes.data) // whole.itemsize, whole_shape)
    spans = [range(start, start + 1) for start in starts[:lacking]]
    for axis, (length, stride) in enumerate(zip(data.shape, data.strides, strict=True), lacking):
        step, rest = divmod(stride, whole.strides[axis]) if length > 1 else (1, 0)
        if rest or step < 1 or starts[axis] + (length - 1) * step >= whole_shape[axis]:
            return None
        spans.append(range(starts[axis], starts[axis] + length * step, step))
    return spans


def given_colormap(index: int, count: int) -> str:
    """What napari gives one of `count` layers unless it is told otherwise."""
    names = MAGENTA_GREEN if count == 2 else CMYBGR
    return str(names[index % len(names)])


def _index_in_memory(data: AnyArray, whole_shape: Index, dropped: Index) -> Index | None:
    """A part that was split off is a view, so its address tells where it starts in the whole."""
    whole = whole_of(data)
    if whole is None or whole.size != math.prod(whole_shape) or not whole.flags.c_contiguous:
        return None
    whole = whole.reshape(whole_shape)
    if tuple(np.delete(whole.strides, dropped)) != data.strides:
        return None
    offset = (data.ctypes.data - whole.ctypes.data) // whole.itemsize
    return tuple(map(int, np.unravel_index(offset, whole_shape)))
