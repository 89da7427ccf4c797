"""The noise line: how the variance in a channel's samples follows their brightness."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import HIGHEST_CORRELATION, PoissonGaussian
from napari_hush.noise.readings import Readings

#: In logarithms of σ. No cell is trusted more than one with this span of doubt.
_LEAST_DOUBT = 0.12
#: A slope must be this many standard errors, and change the variance by this share on average.
_SIGNIFICANCE, _LEAST_CHANGE = 4, 0.04
#: And this many in the finest detail alone.
_RAW_SIGNIFICANCE = 2.5
#: The reader finds up to this correlation in white noise.
_WEAKEST_CORRELATION = 0.05
_BANDS = 12


class Estimate(NamedTuple):
    noise: PoissonGaussian
    #: The measured points to which the noise was fitted.
    intensities: Array = np.empty(0)
    variances: Array = np.empty(0)


def fit_line(readings: Readings, deviations: Array) -> Estimate:
    """Through one σ for each cell, which is shared out within it as the finest detail lies."""
    brightness = readings.brightness.astype(float).ravel()
    variances = (np.square(deviations, dtype=float) * readings.finest_share).ravel()
    trust = trust_in(readings)
    weights, level = np.tile(trust, len(readings.brightness)), float(brightness.mean())
    variance, gain = _regression(
        brightness - level, variances, weights, deviations, readings.finest.ravel()
    )
    down, _, across, *_ = grain = typical_grain(readings)
    down, across = (
        round(min(float(one), HIGHEST_CORRELATION), 2) if one > _WEAKEST_CORRELATION else 0
        for one in (down, across)
    )
    falloffs = (2, 1.8, 1.6, 1.4, 1.2, 1)
    lines = (
        PoissonGaussian(math.sqrt(variance), gain, level, down, across, one) for one in falloffs
    )
    line = min(lines, key=lambda one: float(np.square(one.grain - grain).sum()))
    order, count = np.argsort(brightness), min(_BANDS, len(deviations))
    starts = np.arange(count) * len(order) // count
    terms = weights * np.array([np.ones(len(order)), brightness, variances])
    totals, *sums = np.add.reduceat(terms[:, order], starts, axis=1)
    return Estimate(line, *(one / totals for one in sums))


def trust_in(readings: Readings) -> Array:
    """A weight for each cell."""
    span = np.log(readings.reading.most / readings.reading.least)
    trust: Array = np.maximum(span, _LEAST_DOUBT) ** -2
    return trust


def typical_grain(readings: Readings) -> Array:
    grain: Array = np.average(readings.reading.grain, axis=1, weights=trust_in(readings))
    return grain


def _regression(
    offsets: Array, variances: Array, weights: Array, deviations: Array, finest: Array
) -> tuple[float, float]:
    """The variance at no offset, and its slope. Relative errors count, as in a gamma model."""
    least = max(float(np.quantile(deviations, 0.1)) ** 2 / 4, 1e-4 * variances.mean())
    expected = np.resize(np.square(deviations, dtype=float), len(offsets))
    for _ in range(4):
        scaled = weights / np.maximum(expected, least) ** 2
        centre, middle = (np.average(one, weights=scaled) for one in (offsets, variances))
        leverage = scaled * (offsets - centre)
        leverage /= leverage @ (offsets - centre) + 1e-300
        gain = float(leverage @ variances)
        expected = middle + gain * (offsets - centre)
    error = np.linalg.norm(leverage * (variances - expected))
    even = float(np.average(variances, weights=weights))
    least_gain = max(_SIGNIFICANCE * error, _LEAST_CHANGE * even / (offsets.std() + 1e-30))
    # Smooth noise has too little fine detail to tell.
    is_disproved = finest.mean() > even / 3 and not _rises(finest, np.sign(gain) * offsets)
    if abs(gain) <= least_gain or is_disproved:
        return even, 0
    return max(float(expected.mean()), least), gain


def _rises(powers: Array, offsets: Array) -> bool:
    """The reader expects brighter places to be noisier, so the pixels must bear a slope out."""
    roots, offsets = powers**0.25, offsets - offsets.mean()
    terms = offsets * (roots - roots.mean())
    return bool(terms.sum() > _RAW_SIGNIFICANCE * np.linalg.norm(terms))


def rough_line(regions: Sequence[Array]) -> Estimate:
    """From neighbouring pixels alone, for regions that are too thin or full of holes to be read."""
    for order, power in ((2, 6), (1, 2)):
        steps = [np.diff(one, order, axis).ravel() for one in regions for axis in (0, 1)]
        squares = np.sort(np.concatenate([np.empty(0), *steps]) ** 2 / power)
        if len(squares := squares[np.isfinite(squares)]):
            # Edges give the largest. The other four fifths of normal noise have this mean.
            return Estimate(
                PoissonGaussian(math.sqrt(squares[: 1 + len(squares) * 4 // 5].mean() / 0.438))
            )
    return Estimate(PoissonGaussian(0))
