"""Giving events their height back.

A least-squares denoiser shrinks what only one plane shows. So where a plane has risen above its
neighbours, and what was removed still has the shape of that rise, that part is returned.
"""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.stack.runs import Runs
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.profile import Profile

_WINDOW = 5
REACH = 2 * _WINDOW + 1
#: A rise counts from about this squared significance on.
_SIGNIFICANT = 25
#: What was removed counts half at this squared significance.
_DOUBT = 1.5


def lost_light(own: Array, result: Array, runs: Runs, noise: Profile) -> Array:
    near = runs.counts[:, :2].sum(1)
    sides = np.einsum("sryx,sryx->syx", runs.means[:, :2], runs.counts[:, :2]) / np.maximum(
        near, 1e-3
    )
    before, after = triangle_mean(np.where(near > 0, sides, result), 1)
    deviation = noise.deviation(result)
    rise = np.maximum(result - np.minimum(before, after) - deviation / 2, 0) / deviation
    peak = np.float32(triangle_taps(_WINDOW).max() ** 2 * min(noise.grain_area, 9))
    energy = triangle_mean(rise**2, _WINDOW) + np.float32(1e-6)
    share = triangle_mean(rise * ((own - result) / deviation).clip(-5, 5), _WINDOW) / energy
    significance = energy / peak
    evidence = share**2 * significance
    share *= evidence / (evidence + np.float32(_DOUBT))
    share *= significance**2 / (significance**2 + np.float32(_SIGNIFICANT) ** 2)
    lost: Array = share * rise * deviation
    return lost
