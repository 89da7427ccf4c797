"""Local maxima."""

import numpy as np

from napari_hush.aliases import Array, Index


def highest_within(values: Array, reach: Index) -> Array:
    """As scipy's maximum_filter, several times as fast. Each step doubles the span."""
    values = np.pad(values, [(n, n) for n in reach], "edge")
    for axis, radius in enumerate(reach):
        lines, span = np.moveaxis(values, axis, 0), 1
        while step := min(span, 2 * radius + 1 - span):
            lines, span = np.maximum(lines[:-step], lines[step:]), span + step
        values = np.moveaxis(lines, 0, axis)
    return values
