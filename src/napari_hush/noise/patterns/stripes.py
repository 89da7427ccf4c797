"""Telling offsets of columns from the specimen's own vertical lines.

Offsets are the same all the way down a column, and independent from one column to the next. So
their spectrum across the columns is white, whereas that of lines seen through a lens falls.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_hush.aliases import Array
from napari_hush.noise.quantiles import median
from napari_hush.noise.spectra import band_filter

_PARTS = 4
#: Around 0.17 and 0.3 cycles a pixel, and the finest.
_FILTERS = np.stack([band_filter(band) for band in (3, 7, 11)], 1)
#: White offsets have the same power in all bands, within this factor. Lines of 0.7 pixels have over
#: four times as much in the second as in the finest, and hard edges in the first.
_MOST_FALL = 2.2
#: The finest band's power, if odd and even columns are 1 too bright and too dark.
_OF_ALTERNATION = float(np.abs(_FILTERS[:, -1]).sum()) ** 2
#: In σ of the noise. Removing weaker offsets gains nothing, and stronger ones are a drawing.
_WEAKEST, _STRONGEST = 0.12, 12
_SIGNIFICANCE = 5


class Stripes(NamedTuple):
    #: The standard deviation of the offsets.
    strength: float = 0
    is_proven: bool = False


def column_stripes(regions: Array, sigma: float) -> Stripes:
    """Of regions along a first axis, whose noise is about `sigma`."""
    count, height, width = regions.shape
    if width < 2 * len(_FILTERS):
        return Stripes()
    parts = regions[:, : height - height % _PARTS].reshape(count, _PARTS, -1, width)
    means = _means_down(parts)
    bands = sliding_window_view(means, len(_FILTERS), -1) @ _FILTERS
    bands = bands.transpose(3, 1, 0, 2).reshape(3, _PARTS, -1)
    bands = bands[..., np.isfinite(bands).all((0, 1))]
    if bands.shape[-1] < len(_FILTERS):
        return Stripes()
    (low, low_error), (middle, middle_error), (finest, finest_error) = map(_shared_power, bands)
    strength = math.sqrt(max(middle, 0) + max(finest - middle, 0) / _OF_ALTERNATION)
    is_there = middle > _SIGNIFICANCE * middle_error or finest > _SIGNIFICANCE * finest_error
    if not (is_there and _WEAKEST * sigma < strength < _STRONGEST * sigma):
        return Stripes()
    is_white = max(middle, low - 4 * low_error) < _MOST_FALL * finest
    return Stripes(strength, is_white and finest > 3 * finest_error)


def _means_down(parts: Array) -> Array:
    """It is NaN for a column that lacks over a quarter of its pixels."""
    is_known, ones = ~np.isnan(parts), np.ones(parts.shape[-2], np.float32)
    counts = ones @ is_known.astype(np.float32)
    counts[counts < 0.75 * len(ones)] = np.nan
    means: Array = ones @ np.where(is_known, parts, 0) / counts
    return means


def _shared_power(parts: Array) -> tuple[float, float]:
    """The power that all parts of a column have in common, and its error if they have none."""
    squares, chance = parts.mean(0) ** 2, parts.var(0, ddof=1) / _PARTS
    # Quiet places count most, and a few real lines no more than offsets of 3.5 σ would.
    weights = 1 / (chance + 2 * median(chance) + 1e-20) ** 2
    weights /= weights.sum()
    largest = 12 * median(squares) / 0.455
    shared = weights @ (np.minimum(squares, largest) - np.minimum(chance, largest))
    # Three neighbouring columns of a band are hardly better than one.
    return float(shared), float(np.sqrt(6 * np.sum((weights * chance) ** 2)))
