"""Float32 arrays that start where vector kernels read and write them fastest."""

import math

import numpy as np

from napari_hush.aliases import Array

#: In values. A vector that straddles two cache lines takes twice as long.
_CACHE_LINE = 16
#: A processor stalls on a load that is a whole number of pages from a store just before it. That
#: befalls planes of 1024 × 1024 that lie one after the other, unless all start on a page.
_PAGE = 1024
#: A smaller plane is worked through in about the time that it takes to find its page.
_FEWEST_TO_ALIGN = 128 * 128


def aligned_zeros(*shape: int) -> Array:
    return _from_boundary(np.zeros(math.prod(shape) + _CACHE_LINE, np.float32), shape, _CACHE_LINE)


def aligned_empty(*shape: int) -> Array:
    if (size := math.prod(shape)) < _FEWEST_TO_ALIGN:
        return np.empty(shape, np.float32)
    return _from_boundary(np.empty(size + _PAGE, np.float32), shape, _PAGE)


def _from_boundary(buffer: Array, shape: tuple[int, ...], unit: int) -> Array:
    start = -buffer.ctypes.data // buffer.itemsize % unit
    return buffer[start : start + len(buffer) - unit].reshape(shape)
