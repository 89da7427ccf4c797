"""The noise of sparse photon counts, which are too few for the noise reader."""

import math

import numpy as np
from scipy.fft import rfft2

from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.pulses import find_pulses
from napari_hush.noise.regions import Regions

#: More regions than this tell nothing new.
_MOST_REGIONS = 48
#: The median power of random dots is 0.7 of the mean, and that of a grid far under this share.
_LEAST_RANDOM = 0.1


def sparse_photons(regions: Regions) -> PoissonGaussian | None:
    """In the channel's own units, if a large part of it gets well under 0.1 photons a pixel."""
    regions = regions[:_MOST_REGIONS]
    if (pulses := find_pulses(regions)) is None:
        return None
    floor, floor_noise, gain = pulses
    if _is_regular(regions, floor):
        return PoissonGaussian(floor_noise)
    values = regions.stack
    # What lies far below the floor is padding, or dead.
    light = max(float(np.mean(values[values >= floor - 6 * floor_noise] - floor)), 0)
    return PoissonGaussian(math.sqrt(floor_noise**2 + gain * light), gain, floor + light)


def _is_regular(regions: Regions, floor: float) -> bool:
    """Photons fall at random, which the dots of a grid do not."""
    pixels = np.nan_to_num(regions.stack - floor).clip(0)
    # Single pixels fill the spectrum's finer half, which the specimen's shape does not reach.
    powers = np.abs(rfft2(pixels)[..., pixels.shape[-1] // 4 :]) ** 2
    return bool(np.median(powers, (1, 2)).sum() < _LEAST_RANDOM * powers.mean((1, 2)).sum())
