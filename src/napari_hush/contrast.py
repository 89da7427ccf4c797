"""An image's contrast, which ties its own units to those that models are trained in."""

import math
from collections.abc import Iterable

import numpy as np

from napari_hush.aliases import Array

#: Models see images scaled to this contrast.
MODEL_CONTRAST = 255.0
_BIN = 4


def contrast(planes: Iterable[Array], specks: float = 0.001) -> float:
    """The range of the 4 × 4 pixel means, without this share at either end if any range is left."""
    means = np.sort(np.concatenate([np.empty(0), *map(_binned, planes)]))
    if not means.size:
        return 0.0
    skipped = math.ceil(specks * means.size) if means.size > 100 else 0
    return float(means[-1 - skipped] - means[skipped] or means[-1] - means[0])


def _binned(plane: Array) -> Array:
    height, width = (min(_BIN, length) for length in plane.shape)
    rows, columns = plane.shape[0] // height, plane.shape[1] // width
    known = np.isfinite(plane)

    def totals(values: Array) -> Array:
        strips = values[: rows * height, : columns * width].reshape(rows, height, -1)
        summed: Array = strips.sum(1, dtype=np.float64).reshape(-1, width).sum(1)
        return summed

    counts = totals(known)
    means: Array = totals(np.where(known, plane, 0))[counts > 0] / counts[counts > 0]
    return means
