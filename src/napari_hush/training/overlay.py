"""Laying one picture of a scene over another: its place, its brightness, and what moved."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.signal.windows import tukey
from skimage.registration import phase_cross_correlation

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.missing import bridged
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import block_means

_BLOCK = 8
#: In pixels. A smaller shift cannot be told from none in a noisy frame.
_LEAST_SHIFT = 0.15
#: A local mean over this radius that differs by so many standard errors has moved, and so has
#: what lies within twice the radius. Noise does that once in 300,000 places.
RADIUS, _MOVED = 2, 4.7
#: One pixel counts for at most this many times that difference, which in white noise is three of a
#: pixel's σ. Or the peaks of a heavy-tailed noise would pass for motion, and never be learnt.
_LARGEST_STEP = 2.7
#: Differences are in units of their own scatter, but at most this many times the measured noise's.
#: Beyond that the whole scene differs, and not only a noise that Hush underrates.
_MOST_UNDERRATED = 4
#: Of a pair that matches: the least share of its pixels that stood still, and the least correlation
#: of its blocks' means.
_LEAST_STILL, _LEAST_LIKENESS = 0.5, 0.5
#: Of the least difference between two frames, how much larger another may be. The scene's change
#: then has a fifth of their noise's σ.
_MOST_CHANGE = 0.02


def means_of_blocks(noisy: Array, other: Array) -> tuple[Array, Array]:
    """Over the pixels that both know, of the blocks that have at least half."""
    is_known = ~np.isnan(noisy + other)
    shares, first, second = (
        block_means(np.where(is_known, one, 0), _BLOCK, _BLOCK).ravel()
        for one in (1.0, noisy, other)
    )
    if (is_used := shares >= 0.5).sum() < _BLOCK:
        raise HushError("too few of its pixels are known.")
    return first[is_used] / shares[is_used], second[is_used] / shares[is_used]


def filled(plane: Array) -> Array:
    return np.nan_to_num(bridged(plane, np.isnan(plane), max(plane.shape)))


def shift_between(fixed: Array, moving: Array) -> Array:
    """What lays the second plane over the first."""
    taper = np.outer(*(tukey(length, 0.25) for length in fixed.shape))
    first, second = (
        triangle_mean(plane, 1) - triangle_mean(plane, 2 * _BLOCK)
        for plane in map(filled, (fixed, moving))
    )
    shift = np.zeros(2)
    # The taper pulls towards no shift, so the second round finds only the fraction.
    for _ in range(2):
        whole = shift.round().astype(int)
        both = taper * first, taper * np.roll(second, whole, (0, 1))
        shift = whole + phase_cross_correlation(*both, upsample_factor=20, normalization=None)[0]
    # Frames without fine detail agree best at any shift. About seven of these pixels share a noise.
    laid = np.roll(second, shift.round().astype(int), (0, 1))
    likeness = np.vdot(first, laid) / (np.linalg.norm(first) * np.linalg.norm(laid) + 1e-30)
    is_proven = likeness > 7 * np.sqrt(7 / first.size)
    return shift if is_proven and (np.abs(shift) < np.array(fixed.shape) / 4).all() else np.zeros(2)


def shifted(plane: Array, shift: Array) -> Array:
    """By the Fourier transform, which leaves the noise as strong as it was."""
    shift = np.where(np.abs(shift - shift.round()) < _LEAST_SHIFT, shift.round(), shift)
    if not shift.any():
        return plane
    spectrum = ndimage.fourier_shift(np.fft.fft2(filled(plane)), shift)
    is_known = ndimage.shift(~np.isnan(plane), shift.round(), order=0)
    is_known = ndimage.minimum_filter(is_known, 2 * RADIUS + 1, mode="constant")
    return np.where(is_known, np.fft.ifft2(spectrum).real, np.nan).astype(np.float32)


def fitted(
    noisy: Array, other: Array, noise: PoissonGaussian, like: float | None
) -> tuple[Array, float]:
    """The other plane, whose noise is given, at the noisy one's gain and offset. And that gain.

    Where the planes show little, the gain stays `like` this. Without it they must be alike.
    """
    first, second = means_of_blocks(noisy, other)
    (own, shared), (_, variance) = np.cov(first, second)
    by_noise = float(noise.variance(second).mean()) * noise.filtered_variance(
        np.ones(_BLOCK) / _BLOCK
    )
    # Noise in the other plane would flatten a plain regression.
    trust = 0 if like is None else 4 * by_noise
    if max(own, variance) >= 2 * trust and shared**2 <= _LEAST_LIKENESS**2 * own * variance:
        raise HushError("it does not show the same scene as its target.")
    gain = (shared + trust * (like or 0)) / (max(variance - by_noise, variance / 4) + trust + 1e-30)
    if like and not like / 2 < gain < 2 * like:
        raise HushError("it is over twice as bright or as dark as its target.")
    return (first.mean() + gain * (other - second.mean())).astype(np.float32), float(gain)


def where_still(noisy: Array, target: Array, noise: PoissonGaussian) -> Array:
    is_known = ~np.isnan(noisy + target)
    deviation = noise.deviation(triangle_mean(filled(target), RADIUS)) + np.float32(1e-6)
    steps = np.nan_to_num(noisy - target) / deviation
    changes = np.abs(triangle_mean(steps, RADIUS))
    expected = np.sqrt(2 * noise.filtered_variance(triangle_taps(RADIUS)))
    # The upper quartile of a normal's size is 1.15 σ.
    scatter = min(np.quantile(changes[is_known], 0.75) / 1.15, _MOST_UNDERRATED * expected)
    least = _MOVED * max(scatter, expected / 2)
    tamed = triangle_mean(steps.clip(-_LARGEST_STEP * least, _LARGEST_STEP * least), RADIUS)
    has_moved = ndimage.maximum_filter(np.abs(tamed) > least, 4 * RADIUS + 1)
    if np.mean(has_moved[is_known]) > 1 - _LEAST_STILL:
        raise HushError("most of its scene moves or changes between its pictures.")
    return np.where(is_known & ~has_moved, target, np.float32("nan"))


def detail_of(plane: Array) -> Array:
    """Where it is known, its detail of a few pixels. Blur and motion show best in that."""
    whole = filled(plane)
    detail: Array = (triangle_mean(whole, 1) - triangle_mean(whole, 4))[~np.isnan(plane)]
    return detail.astype(float)


def chance_in_detail(pixels: int) -> float:
    """Three standard errors of a correlation in `detail_of`, where ten pixels share a noise."""
    return 10 / math.sqrt(pixels)


def closest(noisy: Array, others: Sequence[Array]) -> Array:
    """Whether each differs about as little as any. In the rest, the scene has slowly changed."""
    changes = np.array([np.abs(detail_of(noisy - one)).mean() for one in others])
    is_close: Array = changes <= changes.min() * (1 + _MOST_CHANGE + chance_in_detail(noisy.size))
    return is_close
