"""Giving events their height back.

A least-squares denoiser shrinks what only one plane shows. So where a plane has risen above its
neighbours, and what was removed still has the shape of that rise, that part is returned.
"""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.stack.runs import Runs
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.profile import Profile

_WINDOW = 7
REACH = _WINDOW + 1
#: The squared significances at which a rise, and what was removed of it, count by half.
_HALF_RISE, _HALF_REMOVED = 5, 0.3
#: A rise as plain as this is hardly shrunk, and a fit to it would mostly bring noise back.
_HALF_PLAIN = 120
#: The rise is blurred, so a fit of its shape falls short of a small object by about this factor.
_SHORTFALL = 1.25
#: The variance of a window's mean of white noise, as a share of a pixel's, is about this.
_WINDOW_VARIANCE = float(triangle_taps(_WINDOW).max() ** 2)


def lost_light(own: Array, result: Array, runs: Runs, noise: Profile) -> Array:
    deviation = noise.deviation(result)
    rise = np.maximum((result - _darker_side(result, runs)) / deviation - np.float32(0.5), 0)
    removed = ((own - result) / deviation).clip(-5, 5)
    energy = triangle_mean(rise**2, _WINDOW) + np.float32(1e-6)
    share = triangle_mean(rise * removed, _WINDOW) / energy
    significance = energy / np.float32(_WINDOW_VARIANCE * min(noise.grain_area, 9))
    evidence = share**2 * significance
    share *= evidence / (evidence + np.float32(_HALF_REMOVED))
    share /= 1 + (np.float32(_HALF_RISE) / significance) ** 2
    share /= 1 + (significance / np.float32(_HALF_PLAIN)) ** 2
    lost: Array = np.float32(_SHORTFALL) * share * rise * deviation
    return lost


def _darker_side(result: Array, runs: Runs) -> Array:
    """The smoothed mean of the three planes before, or of those after, whichever is lower."""
    means, counts = runs.means[:, :2], runs.counts[:, :2]
    totals = counts.sum(1)
    sides = (means * counts).sum(1) / np.maximum(totals, np.float32(1e-3))
    darker: Array = triangle_mean(np.where(totals > 0, sides, result), 1).min(0)
    return darker
