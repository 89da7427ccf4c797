"""What a denoiser removed, in units of the local noise, and where that is more than noise.

The best possible estimate leaves a residual with less power than the noise, at every scale and in
every place. So wherever there is clearly more, something of the specimen was removed.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import gammainccinv

from napari_hush.aliases import Array
from napari_hush.image.missing import is_known
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.kernels.vectors import Vector, elementwise, where
from napari_hush.noise.placed import placed_noise
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.traits import ChannelNoise
from napari_hush.tiling.tile import Tile

#: The radii by which the residual is smoothed, and over which its power is then averaged.
_SCALES = ((0, 6), (2, 8), (4, 10))
REACH = 1 + max(map(sum, _SCALES))
#: How often noise alone passes for structure at one scale.
_FALSE_ALARMS = 1e-3
#: Room for a noise model that is a little low, and most so for blotches.
_ALLOWANCES = (1.2, 1.35, 1.6)
#: A hot pixel or a rare photon counts as no more than this many σ.
_LARGEST = 4


def residual(noisy: Tile, result: Array, noise: ChannelNoise) -> Array:
    """Noisy less result, over the noise there, for the core. Missing pixels are NaN.

    Stripes and ripple that were found do not count as removed.
    """
    pattern, deviation = placed_noise(noisy, noise, result)
    before, after = noisy.pixels[noisy.core], result[noisy.core]
    known = is_known(before) & is_known(after)
    removed = np.subtract(before, after, np.full(before.shape, np.nan), where=known, dtype=float)
    if not noise.line.typical:
        return np.asarray(np.sign(removed) * _LARGEST, np.float32)
    scaled: Array = ((removed - pattern) / deviation).clip(-1e30, 1e30).astype(np.float32)
    return scaled


def structure(scaled: Array, noise: PoissonGaussian) -> Array:
    """The residual's local power over the most that noise explains. Above 1 is structure."""
    limits = _limits(noise.unit)
    tamed = _tamed(scaled)
    ratios: Array = np.maximum.reduce(
        [
            triangle_mean(triangle_mean(tamed, blur) ** 2, window) / np.float32(limit)
            for (blur, window), limit in zip(_SCALES, limits, strict=True)
        ]
    )
    return ratios


@elementwise
def _tamed(scaled: Vector) -> Vector:
    return where(scaled.equals(scaled), scaled.clip(-_LARGEST, _LARGEST), 0)


@lru_cache(maxsize=16)
def _limits(noise: PoissonGaussian) -> list[float]:
    """Each scale's local power in pure noise is about gamma distributed."""
    limits = []
    for (blur, window), allowance in zip(_SCALES, _ALLOWANCES, strict=True):
        mean, scatter = allowance, 2.0
        smoothing, weights = triangle_taps(blur), triangle_taps(window)
        for correlations in noise.correlations(4 * REACH):
            both_ways = np.append(correlations[:0:-1], correlations)
            smoothed = np.convolve(both_ways, np.convolve(smoothing, smoothing), "same")
            by_distance = smoothed[len(correlations) - 1 :][: len(weights)]
            mean *= by_distance[0]
            scatter *= weights @ toeplitz(by_distance / by_distance[0]) ** 2 @ weights
        limits.append(float(mean * scatter * gammainccinv(1 / scatter, _FALSE_ALARMS)))
    return limits
