"""What is chosen once for a channel: the level of no light, and how many iterations it bears."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import block_means

_BLOCK = 8
#: The noise line cannot tell the read noise from light. Today's cameras have about 1.5 electrons.
_READ_VARIANCE = 2.25
#: In the mean light above it, the most haze that may lie in the darkest place.
_MOST_HAZE = 2
FEWEST_ITERATIONS, MOST_ITERATIONS = 6, 20


def darkest_level(planes: Iterable[Array], noise: PoissonGaussian) -> float:
    means = _means(planes, _BLOCK)
    lowest = float(np.quantile(means, 0.01))
    # Noise alone takes the darkest hundredth this far down.
    return min(lowest + 2.3 * coarse_deviation(noise, lowest) / _BLOCK, float(np.median(means)))


def coarse_deviation(noise: PoissonGaussian, level: float) -> float:
    return float(noise.deviation(np.array(level))) * math.sqrt(noise.grain_area)


def found_offset(planes: Sequence[Array], noise: PoissonGaussian, zero: float = -math.inf) -> float:
    """Where the noise line says that the light ends, as far as the darkest place agrees.

    It is below `zero` only if the image clearly is.
    """
    means, darkest = _means(planes, _BLOCK), darkest_level(planes, noise)
    offset = darkest - _MOST_HAZE * max(float(means.mean()) - darkest, 0)
    if noise.gain > 0:
        by_noise = noise.level - noise.sigma**2 / noise.gain + _READ_VARIANCE * noise.gain
        offset = min(max(by_noise, offset), darkest)
    return max(offset, zero) if darkest > zero - coarse_deviation(noise, darkest) / 2 else offset


def iteration_count(
    planes: Iterable[Array], noise: PoissonGaussian, offset: float, psf: Array
) -> int:
    """It grows with the signal over the noise, once that is pooled over the PSF.

    The law was set on simulated stacks. It goes too far for most, since the networks take noise
    out better than they put detail in.
    """
    brightest = float(np.quantile(_means(planes, 2), 0.9999))
    pooled_noise = float(noise.deviation(np.array(brightest)) * np.linalg.norm(psf))
    count = (
        0.85 * math.sqrt(max(brightest - offset, 0) / pooled_noise) if pooled_noise else math.inf
    )
    return round(min(max(count, FEWEST_ITERATIONS), MOST_ITERATIONS))


def _means(planes: Iterable[Array], edge: int) -> Array:
    """Of the whole blocks that there are, or else the pixels."""
    planes = list(planes)
    for size in (edge, 1):
        means: Array = np.concatenate(
            [[], *(block_means(one, size, size).ravel() for one in planes)]
        )
        if len(means := means[~np.isnan(means)]):
            return means
    return np.zeros(1)
