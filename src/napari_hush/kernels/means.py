"""Local means within a plane, whose sums do not depend on where a tile begins."""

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
    radius = len(taps) // 2
    flat = planes.reshape(-1, *planes.shape[-2:]).astype(np.float32, copy=False)
    padded = np.pad(flat, [(0, 0), (radius, radius), (radius, radius)], "symmetric")
    result = _filter(np.ascontiguousarray(padded), taps.astype(np.float32))
    return result.reshape(planes.shape)


@kernel
def _filter(padded: Array, taps: Array) -> Array:
    depth, height, width = padded.shape
    result = np.zeros((depth, height - len(taps) + 1, width - len(taps) + 1), np.float32)
    row = np.empty(width, np.float32)
    for z in range(depth):
        for y in range(result.shape[1]):
            row[:] = 0
            for k in range(len(taps)):
                tap = taps[k]
                for x in range(width):
                    row[x] += tap * padded[z, uint64(y + k), x]
            for k in range(len(taps)):
                tap = taps[k]
                for x in range(uint64(result.shape[2])):
                    result[z, y, x] += tap * row[x + uint64(k)]
    return result
