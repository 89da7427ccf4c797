"""An image's contrast, which ties its own units to those that models are trained in."""

import math
from collections.abc import Iterable

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import careful_kernel

#: Models see images scaled to this contrast.
MODEL_CONTRAST = 255.0
_BIN = 4


def contrast(planes: Iterable[Array], specks: float = 0.001) -> float:
    """The range of the 4 × 4 pixel means, without this share at either end if any range is left."""
    means = np.sort(
        np.concatenate(
            [np.empty(0), *(_binned(plane.astype(np.float32, copy=False)) for plane in planes)]
        )
    )
    if not means.size:
        return 0.0
    skipped = math.ceil(specks * means.size) if means.size > 100 else 0
    return float(means[-1 - skipped] - means[skipped] or means[-1] - means[0])


@careful_kernel
def _binned(plane: Array) -> Array:
    height, width = min(_BIN, plane.shape[0]), min(_BIN, plane.shape[1])
    rows, columns = plane.shape[0] // height, plane.shape[1] // width
    means, filled = np.empty(rows * columns), 0
    for row, column in np.ndindex(rows, columns):
        total, count = 0.0, 0
        for y in range(row * height, (row + 1) * height):
            for x in range(column * width, (column + 1) * width):
                value = plane[uint64(y), uint64(x)]
                if np.isfinite(value):
                    total, count = total + value, count + 1
        if count:
            means[filled], filled = total / count, filled + 1
    return means[:filled]
