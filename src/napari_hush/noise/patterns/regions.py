"""Sample regions as one array, so that they can be examined together."""

from collections.abc import Sequence

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.regions import Regions

#: In a smaller region nothing can be told from chance.
_SMALLEST_EDGE = 24
_MOST_PIXELS = 16 * 128**2


def stacked(planes: Sequence[Array]) -> Array:
    """The first regions that are large and full enough, cut to one shape. There may be none."""
    if not (regions := Regions.of(planes)):
        return np.empty((0, 0, 0), np.float32)
    shapes = np.array(regions.shapes)
    sizes = shapes.prod(axis=1)
    is_chosen = (shapes.min(axis=1) >= _SMALLEST_EDGE) & (regions.known_counts > 0.4 * sizes)
    is_chosen &= np.cumsum(sizes * is_chosen) - sizes < _MOST_PIXELS
    if not is_chosen.any():
        return np.empty((0, 0, 0), np.float32)
    height, width = shapes[is_chosen].min(axis=0)
    return np.ascontiguousarray(regions.chosen(is_chosen).stack[:, :height, :width], np.float32)


def centred(regions: Array) -> Array:
    """Each less its mean, with zero for what is missing."""
    means = regions.mean(axis=(1, 2), keepdims=True)
    result: Array = regions - means
    for n in np.flatnonzero(np.isnan(means)):
        known = ~np.isnan(regions[n])
        mean = regions[n].sum(where=known) / max(np.count_nonzero(known), 1)
        result[n] = np.where(known, regions[n] - mean, 0)
    return result


def taper(length: int) -> Array:
    """A Hann window, which keeps a region's edges out of its spectrum."""
    window: Array = np.sin(np.pi * (np.arange(length, dtype=np.float32) + 0.5) / length) ** 2
    return window
