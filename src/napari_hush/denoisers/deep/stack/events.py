"""Giving events their height back, and keeping them out of the planes beside them.

A least-squares denoiser shrinks what only one plane shows, and lends it to the next. So where a
plane differs from its neighbours, and what was removed still has that shape, that is put right.
"""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.stack.runs import Runs
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.profile import Profile

_RISE_WINDOW, _GHOST_WINDOW = 10, 5
REACH = _RISE_WINDOW + 1
#: In σ, how far a plane must lie above its neighbours for a rise, and below one for a ghost.
_LEAST_RISE, _LEAST_GHOST = 0.5, 0.7
#: The squared significances at which a shape, and what was removed of it, count by half.
_HALF_SHAPE, _HALF_REMOVED = 5, 0.3
#: A shape as plain as this is hardly shrunk, and a fit to it would mostly bring noise back.
_HALF_PLAIN = 120
#: A rise is blurred and its fit is damped, so the fit falls short by about this factor.
_SHORTFALL = 1.6


def correction(own: Array, result: Array, runs: Runs, noise: Profile) -> Array:
    deviation = noise.deviation(result)
    removed = ((own - result) / deviation).clip(-5, 5)
    rise = (result - _darker_side(result, runs)) / deviation - np.float32(_LEAST_RISE)
    beside = triangle_mean(runs.means[:, 0] - result, 1).max(0)
    ghost = beside / deviation - np.float32(_LEAST_GHOST)
    lost = np.float32(_SHORTFALL) * _fitted(np.maximum(rise, 0), removed, _RISE_WINDOW, noise)
    lent = np.minimum(_fitted(np.maximum(ghost, 0), removed, _GHOST_WINDOW, noise), 0)
    change: Array = (lost + lent) * deviation
    return change


def _fitted(shape: Array, removed: Array, window: int, noise: Profile) -> Array:
    """As much of the shape as a local least-squares fit finds in what was removed."""
    energy = triangle_mean(shape**2, window) + np.float32(1e-6)
    share = triangle_mean(shape * removed, window) / energy
    significance = energy / np.float32(triangle_taps(window).max() ** 2 * noise.grain_area)
    evidence = share**2 * significance
    share *= evidence / (evidence + np.float32(_HALF_REMOVED))
    share /= 1 + (np.float32(_HALF_SHAPE) / significance) ** 2
    share /= 1 + (significance / np.float32(_HALF_PLAIN)) ** 2
    fitted: Array = share * shape
    return fitted


def _darker_side(result: Array, runs: Runs) -> Array:
    """The smoothed mean of the three planes before, or of those after, whichever is lower."""
    means, counts = runs.means[:, :2], runs.counts[:, :2]
    totals = counts.sum(1)
    sides = (means * counts).sum(1) / np.maximum(totals, np.float32(1e-3))
    darker: Array = triangle_mean(np.where(totals > 0, sides, result), 1).min(0)
    return darker
