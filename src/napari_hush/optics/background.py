"""The offset, the noise and the hot pixels around points of light. Arrays are along Z, Y and X."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_hush.aliases import Array

#: In standard deviations, what noise reaches in one of a billion voxels, and in one of 30,000.
CERTAIN, _LIKELY = 6, 4
#: In voxels, the blurs under which ever fainter haze is looked for.
_SCALES = (0, 1, 2, 4)
#: A lens leaves more than this share of a point's light in the next pixels, unless those are huge.
_LEAST_SPREAD = 0.05
#: Outwards, the light of a PSF falls at least as 1 / r², by more than this within its darkest third.
_LEAST_FALL = 1.25
_MOST_SAMPLES = 200_000


class Background(NamedTuple):
    level: float
    sigma: float
    #: Whether the darkest parts are equally bright, as on an offset and unlike a PSF's own haze.
    is_even: bool


def background_of(values: Array) -> Background:
    """From the darkest parts, since a wide-field PSF's haze can fill all the rest."""
    box = [length // 8 | 1 for length in values.shape]
    local, samples = ndimage.uniform_filter(values, box).ravel(), values.ravel()
    if values.size > _MOST_SAMPLES:
        chosen = np.random.default_rng(0).integers(values.size, size=_MOST_SAMPLES)
        local, samples = local[chosen], samples[chosen]
    darkest, tenth, third = map(float, np.quantile(local, [0.05, 0.1, 0.33]))
    sigma = float(samples[local <= third].std())
    # Noise alone puts the darkest tenth 1.28 standard deviations below the level.
    level = tenth + 1.28 * sigma / math.sqrt(math.prod(box))
    return Background(level, sigma, 1e-6 * float(values.max()) < third < _LEAST_FALL * darkest)


def without_hot_pixels(light: Array, sigma: float) -> Array:
    """The background is at zero. A hot pixel is in every plane, so only its own plane tells."""
    around = sum(np.roll(light, step, axis) for step in (-1, 1) for axis in (1, 2)) / 4
    is_hot = (light > CERTAIN * sigma) & (around - sigma < _LEAST_SPREAD * light)
    return np.where(is_hot, around, light)


def without_noise(light: Array, sigma: float | Array) -> Array:
    """Each voxel under the least blur that proves its light, if that is joined to the brightest.

    Clipping would turn the noise into haze, and a threshold would remove the true haze.
    """
    found, left = np.zeros(light.shape), np.ones(light.shape, bool)
    for scale in _SCALES:
        blur = [scale * (length > 1) for length in light.shape]
        mean, share = (
            ndimage.gaussian_filter(one, blur, mode="constant")
            for one in (light * left, left.astype(float))
        )
        white = sigma / math.prod(math.sqrt(2 * math.sqrt(math.pi) * one) for one in blur if one)
        # Correlated noise averages out more slowly, which the negative values show.
        seen = float(np.median(-mean[mean < 0])) / 0.6745 if (mean < 0).any() else 0
        proven = left & (mean > _LIKELY * np.maximum(white, seen))
        found[proven] = mean[proven] / share[proven]
        left &= ~proven
    parts, _ = ndimage.label(~left, np.ones((3, 3, 3)))
    return np.where(parts == parts.flat[found.argmax()], found, 0)
