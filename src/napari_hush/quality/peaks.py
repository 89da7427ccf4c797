"""Detecting peaks in a filter's response, in units of its standard error."""

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.kernels.maxima import highest_within
from napari_hush.noise.quantiles import median
from napari_hush.quality.bands import TINY

DETECTABLE = 5
_KERNEL = 1.3
#: The median absolute value of a standard normal variable.
_MEDIAN_SIZE = 0.6745


def noise_of(removed: Array, variance: Array, live: Array) -> Array:
    """The model's standard error, raised if the residual's response shows that it is too low."""
    # A photon in the dark is no object.
    error = np.sqrt(variance + 0.1 * np.mean(variance) + TINY)
    raised: Array = error * np.float32(max(spread(removed / error, live), 1))
    return raised


def spread(values: Array, live: Array) -> float:
    """A standard deviation about zero that a few objects do not raise."""
    some = values.ravel()[::7] if live.all() else values[live][::7]
    return float(median(np.abs(some))) / _MEDIAN_SIZE


def peaks(
    scores: Array, allowed: Array, reach: Index, least: float = DETECTABLE
) -> tuple[Array, ...]:
    """Where the scores are the highest within reach."""
    candidates = allowed & (scores >= least)
    if candidates.any():
        candidates &= scores == highest_within(scores, reach)
    return np.unravel_index(np.flatnonzero(candidates), candidates.shape)


def selection_bias(scores: Array, threshold: float) -> float:
    """How much of the sum of these scores is noise that helped peaks over the threshold.

    By Tweedie's formula it is their density at the threshold, which a sloping kernel estimates.
    """
    margins = (scores - threshold) / _KERNEL
    return max(float(np.sum(4 - 6 * margins, where=margins < 1)) / _KERNEL, 0)
