"""Quantiles along the last axis. On small arrays, NumPy's own take much longer."""

import numpy as np

from napari_hush.aliases import Array


def median(values: Array) -> Array:
    ordered, count = np.sort(values, axis=-1), values.shape[-1]
    middle: Array = (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
    return middle


def quantiles(values: Array, *shares: float) -> list[float]:
    """Of values along one axis, interpolated as NumPy does."""
    ordered, last = np.sort(values), len(values) - 1
    found = []
    for share in shares:
        index, part = divmod(share * last, 1)
        below, above = ordered.item(int(index)), ordered.item(min(int(index) + 1, last))
        found.append(below + part * (above - below))
    return found
