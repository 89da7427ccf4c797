"""Keeping sums of intensity, and leaving alone what has no noise."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.noise.profile import Profile

#: Sums are kept over about this many pixels, but for hot pixels of this many σ.
RADIUS = 32
_DEFECT = 12


def without_mean(found: Array, pixels: Array, noise: Profile) -> Array:
    """Noise has no mean, so whatever mean was taken for noise in these pixels is given back."""
    limit = _DEFECT * noise.deviation(pixels - found)
    found = found - triangle_mean(found.clip(-limit, limit), RADIUS)
    found[_constant(pixels)] = 0
    return found


def _constant(pixels: Array) -> Array:
    """Where there is no noise to find, such as deep in padding."""
    steps = np.zeros(pixels.shape, bool)
    steps[1:] = pixels[1:] != pixels[:-1]
    steps[:, 1:] |= pixels[:, 1:] != pixels[:, :-1]
    constant: Array = box_mean(steps, RADIUS // 2) == 0
    return constant
