"""A noisy plane with another picture of its scene, whose noise is its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_hush.aliases import Array, Window
from napari_hush.denoisers.deep import DEEP
from napari_hush.denoisers.method import ChannelPlan, Setup
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.differences import plain_detail
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.traits import ChannelNoise
from napari_hush.recipes.settings import method_options
from napari_hush.tiling.tile import Tile
from napari_hush.training.overlay import (
    RADIUS,
    chance_in_detail,
    closest,
    detail_of,
    filled,
    fitted,
    means_of_blocks,
    shift_between,
    shifted,
    where_still,
)

#: Of the measured noise's variance, the least that is new in each picture. Real repeats
#: have 0.84 or more, and a running mean of two frames has half.
_LEAST_NEW = 0.7
#: In σ, how far the brightness of two exposures may bend from a straight line.
_MOST_BEND = 0.15
#: How far a pair's difference may correlate with its target's detail. Real repeats reach this, and
#: a blur of half a pixel twice as much.
_MOST_BLUR = 0.04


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
    """Up to so many frames from all over the run, each with the mean of others as its target."""
    frames = _distinct(frames)
    # The shutter may have been closed in some.
    spreads = np.nanstd(frames, axis=(1, 2))
    typical = int(np.argmax(spreads >= np.median(spreads)))
    prepared, noise = _prepared(frames, typical)
    inputs = np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int))
    for planes in _phases(prepared, noise.traits.mosaic):
        _require_new_noise(planes[0], planes[1], noise.line, copies=2)
        shifts = np.array([shift_between(planes[typical], one) for one in planes])
        pairs, refusals = [], []
        for number in inputs:
            moves = enumerate(zip(planes, shifts - shifts[number], strict=True))
            others = [shifted(*move) for n, move in moves if n != number]
            try:
                pairs.append(_with_mean_of(planes[number], others, _of_a_phase(noise)))
            except HushError as error:
                refusals.append(error)
        # Where most are unfit, the others pass only narrowly.
        if len(refusals) >= len(pairs):
            raise refusals[0]
        yield from pairs


def _distinct(frames: Array) -> Array:
    """Software fills in a dropped frame with a blank or a copy, which would mislead a model."""
    distinct = {one.tobytes(): one for one in frames if not _is_blank(one)}
    if len(distinct) < 2:
        raise HushError("its frames are blank, or copies of one picture.")
    return np.array(list(distinct.values()))


def _is_blank(plane: Array) -> bool:
    return not np.any(np.abs(np.diff(plane)) > 0)


def _with_mean_of(noisy: Array, others: list[Array], noise: ChannelNoise) -> Pair:
    """Of those that show its scene as it was."""
    line, laid, variances = noise.line, [], []
    for other in others:
        with suppress(HushError):
            plane, gain = fitted(noisy, other, line, like=1)
            laid.append(plane)
            variances.append(gain**2 * _mean_variance(other, line))
    if not laid:
        raise HushError("its frames do not show the same scene.")
    is_used = closest(noisy, laid)
    target = where_still(noisy, np.mean(laid, 0, where=is_used[:, None, None]), line)
    target, shared = _without_shared_noise(noisy, target, line)
    in_target = np.mean(variances, where=is_used) / is_used.sum()
    share = in_target / (in_target + _mean_variance(noisy, line))
    return _equally_sharp(Pair(noisy, target, noise, float(shared + (1 - shared) * share)))


def _mean_variance(plane: Array, noise: PoissonGaussian) -> float:
    return float(noise.deviation(np.array(np.nanmean(plane)))) ** 2


def of_exposures(low: Array, high: Array) -> Iterator[Pair]:
    if _is_blank(low) or _is_blank(high):
        raise HushError("it holds a blank picture.")
    (lows, noise), (highs, own) = _prepared(low[None], 0), _prepared(high[None], 0)
    for noisy, bright in _phases([*lows, *highs], noise.traits.mosaic):
        bright = shifted(bright, shift_between(noisy, bright))
        target, gain = fitted(noisy, bright, own.line, like=None)
        variance = gain**2 * own.line.variance(bright)
        _require_new_noise(noisy, target, noise.line, copies=1)
        _require_proportion(noisy, target, noise.line)
        if np.nanmean(variance) > 2 * np.nanmean(noise.line.variance(target)):
            raise HushError("it is far cleaner than its target. Are the two swapped?")
        own_variance, target = noise.line.variance(target), where_still(noisy, target, noise.line)
        target, shared = _without_shared_noise(noisy, target, noise.line)
        variance = (variance - shared**2 * own_variance) / (1 - shared) ** 2
        yield _equally_sharp(Pair(noisy, target, _of_a_phase(noise), variance))


def _prepared(frames: Array, measured: int) -> tuple[list[Array], ChannelNoise]:
    """As the network sees them, without proven patterns. What is saturated is missing."""
    (stats,) = ImageStats(Image.of(frames[measured], "YX")).group(())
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
    expected = copies * noise.variance(triangle_mean(filled(other), RADIUS))[is_known].sum()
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


def _equally_sharp(pair: Pair) -> Pair:
    """A softer target would teach blur, and a sharper one invention. Both would count as a gain."""
    difference, is_known = pair.noisy - pair.target, ~np.isnan(pair.target)
    lacking, target = detail_of(difference), detail_of(pair.target)
    share = pair.target_variance[is_known].sum() / np.square(difference[is_known]).sum()
    # The target's own noise is in both factors.
    product = lacking @ target + share * (lacking @ lacking)
    correlation = product / (np.linalg.norm(lacking) * np.linalg.norm(target) + 1e-30)
    if abs(correlation) > _MOST_BLUR + chance_in_detail(len(target)):
        raise HushError("its pictures differ in sharpness, as after a drift of the focus.")
    return pair


def _require_proportion(noisy: Array, target: Array, noise: PoissonGaussian) -> None:
    first, second = means_of_blocks(noisy, target)
    bend = np.polyval(np.polyfit(second, first, 2), second) - np.polyval(
        np.polyfit(second, first, 1), second
    )
    by_chance = 5 * np.std(first - second) / np.sqrt(len(first))
    if bend.std() > max(_MOST_BEND * noise.typical, by_chance):
        raise HushError(
            "its target's values do not grow in proportion to its own, as after a gamma."
        )
