"""What neighbouring planes tell of the noise. Their differences hold it, but no still texture."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.noise.poisson_gaussian import HIGHEST_CORRELATION, PoissonGaussian
from napari_hush.noise.sequences import AlignedExcerpt, binned, corner, finest

MOST_SHARED = 0.95
_BLOCK, _FEWEST_BLOCKS = 8, 60
#: Planes with more than this in common show a fine texture, not a camera's pattern.
_LARGEST_PATTERN = 0.6
#: Noise that next planes share by this much more than distant ones was filtered along the axis.
_FILTERED = 0.15
#: Differences must grow by less than this from the next plane to the second, to be noise alone.
_STILL = 1.08
#: A variance or a correlation within these of the first estimate's does not replace it.
_SAME_VARIANCE, _SAME_CORRELATION = 0.08, 0.06
_MOST_RAISED = 1.3
#: Differences that hold more than this many times their finest detail's power are not white.
_WHITE = 1.15
#: Beyond this radius, a difference is taken for flicker.
_SLOW = 16
#: Correlation is fitted below this distance, with the best of these falloffs.
_TAIL, _FALLOFFS = 5, (2, 1.8, 1.6, 1.4, 1.2, 1)


class StackNoise(NamedTuple):
    noise: PoissonGaussian
    #: The part of its variance that planes have in common, and that no mean of them removes.
    shared: float = 0


class _Difference(NamedTuple):
    """Of two aligned planes, scaled to the noise of one. NaN marks what either lacks."""

    values: Array
    brightness: Array

    @classmethod
    def of(cls, sequence: AlignedExcerpt, lag: int) -> "_Difference":
        first, second = sequence.first, sequence.aligned[lag]
        known = np.isfinite(first + second)
        # A plane that was brightened to match has more noise by about that factor.
        values = np.where(known, first - second, 0) / math.sqrt(1 + sequence.matches[lag].gain)
        values = np.where(known, values - triangle_mean(values, _SLOW), np.nan)
        return cls(values, (first + second) / 2)

    def finest(self) -> "_Difference":
        return _Difference(finest(self.values), self.brightness[1:-1, 1:-1])

    def in_sigmas(self, noise: PoissonGaussian) -> Array:
        brightness = box_mean(np.nan_to_num(self.brightness, nan=noise.level), 2)
        scaled: Array = (self.values / noise.deviation(brightness)).clip(-6, 6)
        return scaled


def measure_across(
    sequences: list[AlignedExcerpt], within: PoissonGaussian, *, is_doubted: bool = False
) -> StackNoise:
    """`within` is the estimate from single planes, which stands unless this one is better.

    If those left grain in doubt, a still specimen settles how much of it is noise.
    """
    sequences = [one for one in sequences if 1 in one.others and min(one.first.shape) >= _BLOCK]
    differences = [_Difference.of(one, 1) for one in sequences]
    levels, powers = _blocks(differences)
    detail = _blocks([one.finest() for one in differences])
    if detail.shape[1] < _FEWEST_BLOCKS or not within.typical:
        return StackNoise(within)
    common = list(_common_by_lag(sequences, within).values())
    if common[0] - common[-1] > _FILTERED or not detail[1].any():
        return StackNoise(within, float(np.clip(common[0], 0, MOST_SHARED)))
    changing = _with_correlation(_line(levels, powers), differences)
    # Chance alone gives about a third of this.
    least = 6 * math.sqrt(min(within.grain_area, 4) / len(levels)) / _BLOCK
    is_pattern = least < common[0] < _LARGEST_PATTERN
    shared = float(np.clip(np.mean(common), 0, common[0])) if is_pattern else 0.0
    pattern = float(changing.variance(np.quantile(levels, 0.3))) * shared / (1 - shared)
    found = replace(changing, sigma=math.sqrt(changing.sigma**2 + pattern))
    ratio = found.sigma**2 / float(within.deviation(np.array(found.level))) ** 2
    bright = np.quantile(levels, 0.98)
    # What changes is mostly bright, and smoother than white noise.
    white_part = _line(*detail).variance(bright)
    is_white = changing.white and bool(changing.variance(bright) < _WHITE * white_part)
    if is_doubted and _shares_a_specimen(differences) and _is_still(sequences, changing):
        return StackNoise(_enough_in_the_dark(found, *detail), shared)
    if ratio < 1 - _SAME_VARIANCE:
        found = found if is_white else _at_most(found, within, bright)
    elif not (_is_correction(found, within, bright, is_white) and _is_still(sequences, changing)):
        found = within
    return StackNoise(_enough_in_the_dark(found, *detail), shared)


def _at_most(found: PoissonGaussian, within: PoissonGaussian, bright: Array) -> PoissonGaussian:
    """Whatever changes adds to the differences, so they may lower the estimate but not raise it."""
    span = max(float(bright) - found.level, 1e-9)
    steepest = (float(within.variance(bright)) - found.sigma**2) / span
    grain = min(found, within, key=lambda one: one.grain_area)
    gain = max(min(found.gain, steepest), 0)
    return replace(grain, sigma=found.sigma, gain=gain, level=found.level)


def _shares_a_specimen(differences: list[_Difference]) -> bool:
    """Grain that is all there is may be a texture that is new in each plane, and must stay."""
    usable = [one for one in differences if np.isfinite(one.values).any()]
    changing = sum(np.nanmean(one.values**2) for one in usable)
    # The mean of two planes has half of their noise.
    return bool(sum(np.nanvar(one.brightness) for one in usable) > changing)


def _is_correction(
    found: PoissonGaussian, within: PoissonGaussian, bright: Array, is_white: bool
) -> bool:
    """Of correlated noise, only a small one counts."""
    levels = np.array([found.level, bright])
    ratios = (found.deviation(levels) / within.deviation(levels)) ** 2
    gaps = np.abs(found.correlations(_TAIL) - within.correlations(_TAIL))
    is_small = (
        not within.white and ratios.max() < _MOST_RAISED and gaps[:, 1].max() < _SAME_CORRELATION
    )
    matters = ratios[0] > 1 + _SAME_VARIANCE or gaps.max() > _SAME_CORRELATION
    return bool(matters and (is_white or is_small))


def _enough_in_the_dark(noise: PoissonGaussian, levels: Array, powers: Array) -> PoissonGaussian:
    """Rounding to a few levels bends the line. Noise above it would pass for change, and stay."""
    if not noise.white:
        return noise
    dark, bright = map(float, np.quantile(levels, [0.1, 0.95]))
    measured = float(np.median(powers[levels <= np.quantile(levels, 0.2)]))
    at_dark, at_bright = noise.deviation(np.array([dark, bright])) ** 2
    if measured < _MOST_RAISED * at_dark or bright == dark:
        return noise
    return PoissonGaussian(
        math.sqrt(measured), max(float(at_bright) - measured, 0) / (bright - dark), dark
    )


def _blocks(differences: list[_Difference]) -> Array:
    """Two rows: each whole block's brightness, and its mean squared difference."""
    parts = [
        np.stack([binned(one.brightness, _BLOCK), binned(one.values**2, _BLOCK)]).reshape(2, -1)
        for one in differences
    ]
    blocks: Array = np.concatenate([np.empty((2, 0)), *parts], 1)
    return blocks[:, np.isfinite(blocks).all(0)]


def _line(levels: Array, powers: Array) -> PoissonGaussian:
    """Variance against brightness. Blocks far above the line hold an event, and count no more."""
    level, typical = float(levels.mean()), float(powers.mean())
    expected = np.full_like(powers, typical)
    for _ in range(5):
        # The floor keeps blocks without a photon from deciding everything.
        spread = np.maximum(expected, 0) + typical / 10
        capped = np.minimum(powers, 4 * spread)
        centre = np.average(levels, weights=spread**-2)
        middle = np.average(capped, weights=spread**-2)
        leverage = (levels - centre) / spread**2
        gain = max(leverage @ capped / (leverage @ (levels - centre) + 1e-30), 0)
        expected = middle + gain * (levels - centre)
    return PoissonGaussian(math.sqrt(max(expected.mean(), 0)), float(gain), level)


def _with_correlation(noise: PoissonGaussian, differences: list[_Difference]) -> PoissonGaussian:
    scaled = [one.in_sigmas(noise) for one in differences]

    def covariance(down: int, across: int) -> float:
        products = [
            (one[down:, across:] * one[: len(one) - down, : one.shape[1] - across]).ravel()
            for one in scaled
        ]
        return float(np.nanmean(np.concatenate(products)))

    power = covariance(0, 0)
    down, across = (covariance(*step) / power for step in ((1, 0), (0, 1)))
    down, across = (
        round(min(c, HIGHEST_CORRELATION), 2) if c > 0.03 else 0 for c in (down, across)
    )
    tail = sum(covariance(lag, 0) + covariance(0, lag) for lag in range(2, _TAIL)) / power
    fits = (replace(noise, correlation_y=down, correlation_x=across, falloff=f) for f in _FALLOFFS)
    return min(fits, key=lambda fit: abs(fit.correlations(_TAIL)[:, 2:].sum() - tail))


def _is_still(sequences: list[AlignedExcerpt], noise: PoissonGaussian) -> bool:
    """Whether differences stay the same with distance, and are spread as evenly as noise is."""
    parts = [
        [
            binned(binned(_Difference.of(one, lag).in_sigmas(noise), 2) ** 2, _BLOCK).ravel()
            for lag in (1, 2)
        ]
        for one in sequences
        if 2 in one.others
    ]
    blocks = np.concatenate([np.empty((2, 0)), *parts], 1)
    near, far = blocks[:, np.isfinite(blocks).all(0)]
    if len(near) < _FEWEST_BLOCKS / 4:
        return False
    low, high = np.quantile(near, [0.1, 0.9])
    is_even = high < low * (2 + math.sqrt(noise.grain_area) / 2)
    return bool(is_even and np.median(far) < _STILL * np.median(near))


def _common_by_lag(sequences: list[AlignedExcerpt], noise: PoissonGaussian) -> dict[int, float]:
    """How alike the finest detail of next and of distant planes is, where they are plain."""
    common = {}
    for lag in sorted({1, max(max(one.others) for one in sequences)}):
        pairs = [(one.first, one.others[lag]) for one in sequences if lag in one.others]
        first, second = plain_detail(pairs, noise)
        if len(first):
            common[lag] = float(2 * first @ second / (first @ first + second @ second + 1e-12))
    return common or {1: 0}


def plain_detail(pairs: Iterable[tuple[Array, Array]], noise: PoissonGaussian) -> Array:
    """Two rows: in σ, the finest detail of the first planes and of the second, at plain places.

    A lens draws no such detail, so what they have in common is a camera's pattern.
    """
    parts = [np.empty((3, 0), np.float32)]
    for first, second in pairs:
        # Picking by one plane's values would bias what the other has in common with it.
        smooth = triangle_mean(np.nan_to_num((first + second) / 2), 2)
        relief = box_mean(np.abs(smooth - box_mean(smooth, 3)), 2)[2:-2, 2:-2]
        triple = np.stack([relief, corner(first), corner(second)])
        triple /= noise.deviation(smooth)[2:-2, 2:-2]
        parts.append(triple[:, np.isfinite(triple).all(0)])
    known = np.concatenate(parts, 1)
    plain: Array = known[1:, known[0] <= np.median(known[0])] if known.size else known[1:]
    return plain.clip(-4, 4)
