"""A noisy plane with another picture of its scene, whose noise is its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.signal.windows import tukey
from skimage.registration import phase_cross_correlation

from napari_hush.aliases import Array, Window
from napari_hush.denoisers.deep import DEEP
from napari_hush.denoisers.method import ChannelPlan, Setup
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.image.missing import bridged
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.differences import plain_detail
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import block_means
from napari_hush.noise.traits import ChannelNoise
from napari_hush.recipes.settings import method_options
from napari_hush.tiling.tile import Tile

_BLOCK = 8
#: In pixels. A smaller shift cannot be told from none in a noisy frame.
_LEAST_SHIFT = 0.15
#: A local mean over this radius that differs by so many standard errors has moved, and so has
#: what lies within twice the radius. Noise does that once in 300,000 places.
_RADIUS, _MOVED = 2, 4.7
#: One pixel counts for at most this many times that difference, which in white noise is three of a
#: pixel's σ. Or the peaks of a heavy-tailed noise would pass for motion, and never be learnt.
_LARGEST_STEP = 2.7
#: Differences are in units of their own scatter, but at most this many times the measured noise's.
#: Beyond that the whole scene differs, and not only a noise that Hush underrates.
_MOST_UNDERRATED = 4
#: Of a pair that matches: the least share of its pixels that stood still, and the least correlation
#: of its blocks' means.
_LEAST_STILL, _LEAST_LIKENESS = 0.5, 0.5
#: Of the measured noise's variance, the least that is new in each picture. Real wide-field
#: cameras come near it.
_LEAST_NEW = 0.7
#: In σ, how far the brightness of two exposures may bend from a straight line.
_MOST_BEND = 0.15


@dataclass(frozen=True, eq=False)
class Pair:
    """In the normalised units in which the network would see the noisy plane."""

    #: With NaN for what is missing. The target has it for what moved, too.
    noisy: Array
    target: Array
    noise: ChannelNoise
    #: The variance of the target's noise as a share of that of the two planes' difference, for
    #: repeats. For a brighter exposure it is what was measured on that, at each pixel.
    target_noise: float | Array

    def cut(self, part: Window) -> Self:
        noise = self.target_noise
        noise = noise[part] if isinstance(noise, np.ndarray) else noise
        return replace(self, noisy=self.noisy[part], target=self.target[part], target_noise=noise)

    @property
    def target_variance(self) -> Array:
        """An unbiased estimate at each pixel."""
        if isinstance(self.target_noise, np.ndarray):
            return self.target_noise
        variance: Array = self.target_noise * np.square(self.noisy - self.target)
        return variance


def of_repeats(frames: Array, count: int) -> Iterator[Pair]:
    """The first so many frames, each with the mean of all others as its target."""
    # Software fills in a dropped frame with a copy, which would teach a model to keep the noise.
    prepared, noise = _prepared(np.array(list({one.tobytes(): one for one in frames}.values())))
    if len(prepared) < 2:
        raise HushError("its frames are copies of one picture.")
    for planes in _phases(prepared, noise.traits.mosaic):
        shifts = [np.zeros(2), *(_shift(planes[0], other) for other in planes[1:])]
        _require_new_noise(planes[0], planes[1], noise.line, copies=2)
        for number, noisy in enumerate(planes[:count]):
            others = [
                _fitted(noisy, _shifted(other, shift - shifts[number]), noise.line, like=1)[0]
                for n, (other, shift) in enumerate(zip(planes, shifts, strict=True))
                if n != number
            ]
            target = _where_still(noisy, np.mean(others, 0), noise.line)
            target, shared = _without_shared_noise(noisy, target, noise.line)
            share = shared + (1 - shared) / len(planes)
            yield Pair(noisy, target, _of_a_phase(noise), share)


def of_exposures(low: Array, high: Array) -> Iterator[Pair]:
    (lows, noise), (highs, own) = _prepared(low[None]), _prepared(high[None])
    for noisy, bright in _phases([*lows, *highs], noise.traits.mosaic):
        bright = _shifted(bright, _shift(noisy, bright))
        target, gain = _fitted(noisy, bright, own.line, like=None)
        variance = gain**2 * own.line.variance(bright)
        _require_new_noise(noisy, target, noise.line, copies=1)
        _require_proportion(noisy, target, noise.line)
        if np.nanmean(variance) > 2 * np.nanmean(noise.line.variance(target)):
            raise HushError("it is far cleaner than its target. Are the two swapped?")
        own_variance, target = noise.line.variance(target), _where_still(noisy, target, noise.line)
        target, shared = _without_shared_noise(noisy, target, noise.line)
        variance = (variance - shared**2 * own_variance) / (1 - shared) ** 2
        yield Pair(noisy, target, _of_a_phase(noise), variance)


def _prepared(frames: Array) -> tuple[list[Array], ChannelNoise]:
    """As the network sees them, without proven patterns. What is saturated is missing."""
    if not np.any(np.abs(np.diff(frames[0])) > 0):
        raise HushError("it holds a blank picture.")
    (stats,) = ImageStats(Image.of(frames[0], "YX")).group(())
    plan = ChannelPlan(stats.scale, stats.description, {})
    prepare, _ = DEEP.preparation(Setup(method_options(DEEP, {})), plan)
    unsaturated = np.where(frames < stats.sampled.ceiling, frames, np.nan)
    planes = [prepare(Tile.whole(stats.scale.normalise(frame))) for frame in unsaturated]
    return planes, ChannelNoise(stats.noise, stats.traits.rescaled(1 / stats.scale.step))


def _phases(planes: list[Array], is_mosaic: bool) -> list[list[Array]]:
    step = 1 + is_mosaic
    return [[plane[y::step, x::step] for plane in planes] for y, x in np.ndindex(step, step)]


def _of_a_phase(noise: ChannelNoise) -> ChannelNoise:
    return noise._replace(traits=replace(noise.traits, mosaic=False))


def _require_new_noise(noisy: Array, other: Array, noise: PoissonGaussian, copies: int) -> None:
    """Noise that both share would be learnt as specimen, and keeping it would count as a gain."""
    is_known = ~np.isnan(noisy + other)
    expected = copies * noise.variance(triangle_mean(_filled(other), _RADIUS))[is_known].sum()
    if np.square(noisy - other)[is_known].sum() < _LEAST_NEW * expected:
        raise HushError(
            "its pictures share much of their noise, as copies, running averages and a camera's "
            "fixed pattern do."
        )


def _without_shared_noise(
    noisy: Array, target: Array, noise: PoissonGaussian
) -> tuple[Array, float]:
    """A target whose noise is unlike the noisy plane's, and the share that a pattern had of that.

    A camera's pattern is in both, so keeping it would count as a gain. Some of the noisy plane's
    other noise is taken off the target, which cancels that likeness (Pang et al., 2021).
    """
    first, second = plain_detail([(noisy, target)], noise)
    shared = float(np.clip(first @ second / max(len(first), 1), 0, 1 - _LEAST_NEW))
    return target - np.float32(shared / (1 - shared)) * (noisy - target), shared


def _require_proportion(noisy: Array, target: Array, noise: PoissonGaussian) -> None:
    first, second = _block_means(noisy, target)
    bend = np.polyval(np.polyfit(second, first, 2), second) - np.polyval(
        np.polyfit(second, first, 1), second
    )
    by_chance = 5 * np.std(first - second) / np.sqrt(len(first))
    if bend.std() > max(_MOST_BEND * noise.typical, by_chance):
        raise HushError(
            "its target's values do not grow in proportion to its own, as after a gamma."
        )


def _block_means(noisy: Array, other: Array) -> tuple[Array, Array]:
    """Over the pixels that both know, of the blocks that have at least half."""
    is_known = ~np.isnan(noisy + other)
    shares, first, second = (
        block_means(np.where(is_known, one, 0), _BLOCK, _BLOCK).ravel()
        for one in (1.0, noisy, other)
    )
    if (is_used := shares >= 0.5).sum() < _BLOCK:
        raise HushError("too few of its pixels are known.")
    return first[is_used] / shares[is_used], second[is_used] / shares[is_used]


def _filled(plane: Array) -> Array:
    return np.nan_to_num(bridged(plane, np.isnan(plane), max(plane.shape)))


def _shift(fixed: Array, moving: Array) -> Array:
    """What lays the second plane over the first."""
    taper = np.outer(*(tukey(length, 0.25) for length in fixed.shape))
    first, second = (
        triangle_mean(plane, 1) - triangle_mean(plane, 2 * _BLOCK)
        for plane in map(_filled, (fixed, moving))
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


def _shifted(plane: Array, shift: Array) -> Array:
    """By the Fourier transform, which leaves the noise as strong as it was."""
    shift = np.where(np.abs(shift - shift.round()) < _LEAST_SHIFT, shift.round(), shift)
    if not shift.any():
        return plane
    spectrum = ndimage.fourier_shift(np.fft.fft2(_filled(plane)), shift)
    is_known = ndimage.shift(~np.isnan(plane), shift.round(), order=0)
    is_known = ndimage.minimum_filter(is_known, 2 * _RADIUS + 1, mode="constant")
    return np.where(is_known, np.fft.ifft2(spectrum).real, np.nan).astype(np.float32)


def _fitted(
    noisy: Array, other: Array, noise: PoissonGaussian, like: float | None
) -> tuple[Array, float]:
    """The other plane, whose noise is given, at the noisy one's gain and offset. And that gain.

    Where the planes show little, the gain stays `like` this. Without it they must be alike.
    """
    first, second = _block_means(noisy, other)
    (own, shared), (_, variance) = np.cov(first, second)
    by_noise = float(noise.variance(second).mean()) * noise.filtered_variance(
        np.ones(_BLOCK) / _BLOCK
    )
    if like is None and shared**2 <= _LEAST_LIKENESS**2 * own * variance:
        raise HushError("it does not show the same scene as its target.")
    # Noise in the other plane would flatten a plain regression.
    trust = 0 if like is None else 4 * by_noise
    gain = (shared + trust * (like or 0)) / (max(variance - by_noise, variance / 4) + trust + 1e-30)
    if like and not like / 2 < gain < 2 * like:
        raise HushError("its frames do not show the same scene.")
    return (first.mean() + gain * (other - second.mean())).astype(np.float32), float(gain)


def _where_still(noisy: Array, target: Array, noise: PoissonGaussian) -> Array:
    is_known = ~np.isnan(noisy + target)
    deviation = noise.deviation(triangle_mean(_filled(target), _RADIUS)) + np.float32(1e-6)
    steps = np.nan_to_num(noisy - target) / deviation
    changes = np.abs(triangle_mean(steps, _RADIUS))
    expected = np.sqrt(2 * noise.filtered_variance(triangle_taps(_RADIUS)))
    # The upper quartile of a normal's size is 1.15 σ.
    scatter = min(np.quantile(changes[is_known], 0.75) / 1.15, _MOST_UNDERRATED * expected)
    least = _MOVED * max(scatter, expected / 2)
    tamed = triangle_mean(steps.clip(-_LARGEST_STEP * least, _LARGEST_STEP * least), _RADIUS)
    has_moved = ndimage.maximum_filter(np.abs(tamed) > least, 4 * _RADIUS + 1)
    if np.mean(has_moved[is_known]) > 1 - _LEAST_STILL:
        raise HushError("most of its scene moves or changes between its pictures.")
    return np.where(is_known & ~has_moved, target, np.float32("nan"))
