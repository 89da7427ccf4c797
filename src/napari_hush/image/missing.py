"""Missing pixels, and bridging them so that a method can run across them."""

import numpy as np
from scipy.ndimage import distance_transform_cdt

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import kernel

#: How far holes are bridged where only the pixels at their rims need something beside them.
SHORT_BRIDGE = 8


def is_known(values: Array) -> Array:
    """False for NaN, infinities and no-data values such as -3.4e38."""
    known: Array = np.abs(values) < np.float32(1e36)
    return known


def bridged(pixels: Array, missing: Array, reach: int) -> Array:
    """Fill holes inwards from their rims for `reach` pixels, and with zero beyond.

    A filled value depends only on pixels within `reach`, so tiles agree on it.
    """
    filled = np.where(missing, np.float32(0), pixels)
    depth = distance_transform_cdt(missing, metric="chessboard")
    if depth.max() > 0:
        shape = (-1, *pixels.shape[-2:])
        places = np.argwhere(((depth > 0) & (depth <= reach)).reshape(shape))
        depth = depth.reshape(shape)
        places = places[np.argsort(depth[*places.T], kind="stable")]
        filled = np.ascontiguousarray(filled)
        _fill(filled.reshape(shape), depth, places)
    return filled


@kernel
def _fill(pixels: Array, depth: Array, places: Array) -> None:
    planes, height, width = pixels.shape
    for z, y, x in places:
        total, count = 0.0, 0
        for k in range(max(z - 1, 0), min(z + 2, planes)):
            for j in range(max(y - 1, 0), min(y + 2, height)):
                for i in range(max(x - 1, 0), min(x + 2, width)):
                    if depth[k, j, i] < depth[z, y, x]:
                        total += pixels[k, j, i]
                        count += 1
        pixels[z, y, x] = total / count
