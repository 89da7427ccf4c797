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
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.profile import Profile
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
#: Differences are in units of their own scatter, but at most this many times the measured noise's.
#: Beyond that the whole scene differs, and not only a noise that Hush underrates.
_MOST_UNDERRATED = 4
#: Of a pair that matches: the least share of its pixels that stood still, and the least correlation
#: of its blocks' means.
_LEAST_STILL, _LEAST_LIKENESS = 0.5, 0.5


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
    for planes, noise in _prepared(frames):
        shifts = [np.zeros(2), *(_shift(planes[0], other) for other in planes[1:])]
        for number, noisy in enumerate(planes[:count]):
            others = [
                _fitted(noisy, _shifted(other, shift - shifts[number]), noise.line, like=1)[0]
                for n, (other, shift) in enumerate(zip(planes, shifts, strict=True))
                if n != number
            ]
            target = _where_still(noisy, np.mean(others, 0), noise.line)
            yield Pair(noisy, target, noise, 1 / len(planes))


def of_exposures(low: Array, high: Array) -> Iterator[Pair]:
    for ((noisy,), noise), ((bright,), own) in zip(
        *map(_prepared, (low[None], high[None])), strict=False
    ):
        bright = _shifted(bright, _shift(noisy, bright))
        target, gain = _fitted(noisy, bright, own.line, like=None)
        variance = gain**2 * own.line.variance(bright)
        yield Pair(noisy, _where_still(noisy, target, noise.line), noise, variance)


def _prepared(frames: Array) -> Iterator[tuple[list[Array], ChannelNoise]]:
    """As the network sees them: without proven patterns, and a mosaic phase by phase."""
    (stats,) = ImageStats(Image.of(frames[0], "YX")).group(())
    if not stats.noise.typical and not np.nanstd(frames[0]):
        return
    plan = ChannelPlan(stats.scale, stats.description, {})
    prepare, _ = DEEP.preparation(Setup(method_options(DEEP, {})), plan)
    planes = [prepare(Tile.whole(stats.scale.normalise(frame))) for frame in frames]
    noise = ChannelNoise(stats.noise, stats.traits.rescaled(1 / stats.scale.step))
    step = 2 if stats.traits.mosaic else 1
    noise = noise._replace(traits=replace(noise.traits, mosaic=False))
    for y, x in np.ndindex(step, step):
        yield [plane[y::step, x::step] for plane in planes], noise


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
    # Frames that show nothing agree best at any shift.
    return shift if (np.abs(shift) < np.array(fixed.shape) / 4).all() else np.zeros(2)


def _shifted(plane: Array, shift: Array) -> Array:
    """By the Fourier transform, which leaves the noise as strong as it was."""
    shift = np.where(np.abs(shift - shift.round()) < _LEAST_SHIFT, shift.round(), shift)
    if not shift.any():
        return plane
    spectrum = ndimage.fourier_shift(np.fft.fft2(_filled(plane)), shift)
    is_known = ndimage.shift(~np.isnan(plane), shift.round(), order=0)
    is_known = ndimage.minimum_filter(is_known, 2 * _RADIUS + 1, mode="constant")
    return np.where(is_known, np.fft.ifft2(spectrum).real, np.nan).astype(np.float32)


def _fitted(noisy: Array, other: Array, noise: Profile, like: float | None) -> tuple[Array, float]:
    """The other plane, whose noise is given, at the noisy one's gain and offset. And that gain.

    Where the planes show little, the gain stays `like` this. Without it they must be alike.
    """
    first, second = (block_means(one, _BLOCK, _BLOCK).ravel() for one in (noisy, other))
    is_known = ~np.isnan(first + second)
    if is_known.sum() < _BLOCK:
        raise HushError("too few of its pixels are known.")
    first, second = first[is_known], second[is_known]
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


def _where_still(noisy: Array, target: Array, noise: Profile) -> Array:
    is_known = ~np.isnan(noisy + target)
    deviation = noise.deviation(triangle_mean(_filled(target), _RADIUS)) + np.float32(1e-6)
    changes = np.abs(triangle_mean(np.nan_to_num(noisy - target) / deviation, _RADIUS))
    expected = np.sqrt(2 * noise.filtered_variance(triangle_taps(_RADIUS)))
    # The upper quartile of a normal's size is 1.15 σ.
    scatter = min(np.quantile(changes[is_known], 0.75) / 1.15, _MOST_UNDERRATED * expected)
    has_moved = ndimage.maximum_filter(
        changes > _MOVED * max(scatter, expected / 2), 4 * _RADIUS + 1
    )
    if np.mean(has_moved[is_known]) > 1 - _LEAST_STILL:
        raise HushError("most of its scene moves or changes between its pictures.")
    return np.where(is_known & ~has_moved, target, np.float32("nan"))
