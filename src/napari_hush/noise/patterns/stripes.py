"""Telling offsets of columns from the specimen's own vertical lines.

Offsets are the same all the way down a column, and independent from one column to the next. So
their spectrum across the columns is white, whereas that of lines seen through a lens falls. Very
sharp lines are white too, but they are few, one-sided or periodic, or they bring shot noise.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_hush.aliases import Array
from napari_hush.noise.quantiles import median
from napari_hush.noise.spectra import band_filter

#: A column is cut into this many parts, with so many rows between them that no spot lies in two.
_PARTS, _GAP = 4, 3
_PAIRS_OF_PARTS = np.triu_indices(_PARTS, 1)
#: Around 0.17 and 0.3 cycles a pixel, and the finest.
_FILTERS = np.stack([band_filter(band) for band in (3, 7, 11)], 1)
#: White offsets have the same power in all bands, within this factor. Lines of 0.7 pixels have over
#: four times as much in the second as in the finest, and hard edges in the first.
_MOST_FALL = 2.2
#: The finest band's power, if odd and even columns are 1 too bright and too dark.
_OF_ALTERNATION = float(np.abs(_FILTERS[:, -1]).sum()) ** 2
#: In σ of the noise. Removing weaker offsets gains nothing, and stronger ones are a drawing.
_WEAKEST, _STRONGEST = 0.12, 12
#: In standard errors. Chance reaches it in about one channel of 10,000.
_SIGNIFICANCE = 4
#: The correlation between the parts of a column that offsets of a tenth of σ give in a flat field.
#: It guards against regions that show the same specimen, and so repeat its chances.
_LEAST_AGREEMENT = 0.2
#: A column is compared with the median of this many to either side.
_BESIDE = 4
#: Normal offsets have a median size of 0.7 of their σ, and lines in a fifth of the columns none.
_LEAST_MEDIAN = 0.35
#: In 128 columns, normal offsets exceed this skewness, or this correlation with themselves at any
#: distance, under once in a hundred times.
_MOST_SKEW, _MOST_REPEAT = 0.6, 0.5
#: The correlation between offsets and their columns' noise: 3 standard errors in 64 columns.
_MOST_SHOT_NOISE = 0.2


class Stripes(NamedTuple):
    #: The standard deviation of the offsets.
    strength: float = 0
    is_proven: bool = False


def column_stripes(regions: Array, sigma: float) -> Stripes:
    """Of regions along a first axis, whose noise is about `sigma`."""
    count, height, width = regions.shape
    if width < 2 * len(_FILTERS):
        return Stripes()
    parts = regions[:, : height - height % _PARTS].reshape(count, _PARTS, -1, width)[:, :, _GAP:]
    means = _means_down(parts)
    bands = sliding_window_view(means, len(_FILTERS), -1) @ _FILTERS
    bands = bands.transpose(3, 1, 0, 2).reshape(3, _PARTS, -1)
    bands = bands[..., np.isfinite(bands).all((0, 1))]
    if bands.shape[-1] < len(_FILTERS):
        return Stripes()
    in_middle, in_finest = map(_agreement, bands[1:])
    if max(in_middle, in_finest) <= _SIGNIFICANCE:
        return Stripes()
    (low, low_error), (middle, _), (finest, _) = map(_shared_power, bands)
    strength = math.sqrt(max(middle, 0) + max(finest - middle, 0) / _OF_ALTERNATION)
    if not _WEAKEST * sigma < strength < _STRONGEST * sigma:
        return Stripes()
    is_white = max(middle, low - 4 * low_error) < _MOST_FALL * finest and in_finest > 3
    return Stripes(strength, is_white and not _may_be_lines(parts, means, strength))


def _may_be_lines(parts: Array, means: Array, strength: float) -> bool:
    by_part = _standing_out(means) / strength
    offsets = median(by_part.swapaxes(1, 2))
    if not len(sizes := np.abs(offsets[np.isfinite(offsets)])):
        return True
    # A few real lines among the offsets must not decide.
    offsets, by_part = (np.nan_to_num(one).clip(-3, 3) for one in (offsets, by_part))
    skew = np.sum(offsets**3) * len(sizes) ** 0.5 / (np.sum(offsets**2) ** 1.5 + 1e-20)
    # A spot is both bright and noisy, so the noise is taken from a distant part.
    noises = _standing_out(_means_down(np.abs(np.diff(parts, axis=-2))))
    shot_noise = abs(_correlation(by_part, np.roll(np.nan_to_num(noises), _PARTS // 2, 1)))
    return bool(
        median(sizes) < _LEAST_MEDIAN
        or abs(skew) > _MOST_SKEW
        or _repeat(offsets) > _MOST_REPEAT
        or shot_noise > _MOST_SHOT_NOISE
    )


def _standing_out(values: Array) -> Array:
    """How far each column lies above those beside it."""
    windows = sliding_window_view(values, 2 * _BESIDE + 1, -1)
    above: Array = windows[..., _BESIDE] - median(np.delete(windows, _BESIDE, -1))
    return above


def _repeat(offsets: Array) -> float:
    """Their highest correlation with themselves, but for that of odd and even columns."""
    signs = (-1) ** np.arange(width := offsets.shape[1])
    rest = offsets - np.outer(offsets @ signs / width, signs)
    powers = np.square(np.abs(np.fft.rfft(rest, 2 * width))).sum(0)
    by_distance = np.fft.irfft(powers)[:width]
    return float(by_distance[2:].max() / (by_distance[0] + 1e-20))


def _correlation(first: Array, second: Array) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-20))


def _agreement(parts: Array) -> float:
    """In standard errors, how well the parts of the columns agree.

    Each column counts alike, and by chance its products have either sign, whatever the specimen.
    """
    first, second = _PAIRS_OF_PARTS
    products = parts[first] * parts[second] / (np.square(parts).mean(0) + 1e-20)
    if products.mean() < _LEAST_AGREEMENT:
        return 0
    # Three neighbouring columns of a band are hardly better than one.
    return float(products.sum() / np.sqrt(3 * np.square(products).sum()))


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
