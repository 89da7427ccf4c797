"""Local means within a plane, whose sums do not depend on where a tile begins."""

from functools import lru_cache

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import kernel


def box_mean(planes: Array, radius: int) -> Array:
    return _separable(planes, np.full(2 * radius + 1, 1 / (2 * radius + 1)))


def triangle_mean(planes: Array, radius: int) -> Array:
    """Two box means of half this radius, one after the other."""
    return _separable(planes, triangle_taps(radius))


def triangle_taps(radius: int) -> Array:
    taps: Array = (radius + 1 - np.abs(np.arange(-radius, radius + 1))) / (radius + 1) ** 2
    return taps


def _separable(planes: Array, taps: Array) -> Array:
    """Filter the last two axes, mirrored at their ends, so that every sum is kept."""
    flat = np.ascontiguousarray(planes, np.float32).reshape(-1, *planes.shape[-2:])
    rows, columns = (_mirrored(length, len(taps) // 2) for length in flat.shape[1:])
    return _filter(flat, taps.astype(np.float32), rows, columns).reshape(planes.shape)


@lru_cache(maxsize=256)
def _mirrored(length: int, radius: int) -> Array:
    return np.pad(np.arange(length, dtype=np.uint64), radius, "symmetric")


@kernel
def _filter(planes: Array, taps: Array, rows: Array, columns: Array) -> Array:
    """`rows` and `columns` say where those of the padded plane lie in the plane."""
    depth, height, width = planes.shape
    radius = uint64(len(taps) // 2)
    result = np.zeros(planes.shape, np.float32)
    row = np.empty(len(columns), np.float32)
    for z in range(depth):
        for y in range(height):
            row[:] = 0
            for k in range(len(taps)):
                tap, source = taps[k], rows[y + k]
                for x in range(uint64(width)):
                    row[radius + x] += tap * planes[z, source, x]
            for before in range(radius):
                after = radius + uint64(width) + before
                row[before] = row[radius + columns[before]]
                row[after] = row[radius + columns[after]]
            for k in range(len(taps)):
                tap = taps[k]
                for x in range(uint64(width)):
                    result[z, y, x] += tap * row[x + uint64(k)]
    return result
