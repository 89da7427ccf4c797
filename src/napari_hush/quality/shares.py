"""How a result's power divides into noise that it kept and specimen that it lost.

In a band whose noisy power Y holds the noise N, the truth is the share w = 1 - N / Y of the noisy
coefficients plus a part at right angles to them, of power w N. A result is some share h plus a part
of power G. So its error is (h - w)² Y, plus an amount between (√G - √(w N))² and G + w N that
depends on how well it guessed. The terms here are those amounts, for the referee to weigh.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.quality.bands import FINE, TINY, Blocks

#: Blocks are pooled in this many classes, from plain to busy.
_CLASSES = 6
_BLUR_WIDTHS = (0, 0.4, 0.55, 0.7, 0.9, 1.15, 1.5, 1.9, 2.5, 3.5, 5, 8)
#: The specimen's share of a band's power, below which it is faint and above which it is strong.
_FAINT, _STRONG = 0.15, 0.6
#: An error of less than this share of the noise's variance is of no account.
NEGLIGIBLE = 0.005


class _Terms(NamedTuple):
    """Sums of squares. Those named for blocks are taken before pooling, and see patchy faults."""

    #: Stein's estimate of the error, if each block was filtered linearly.
    stein: float
    #: (h - w)² Y, where h is too small and where it is too large.
    shrunk: float
    unshrunk: float
    shrunk_blocks: float
    unshrunk_blocks: float
    #: (√G - √(w N))², where G is the larger and where it is the smaller.
    made_up: float
    not_recovered: float
    #: The squared gap between the residual's amplitude and the noise's, either way.
    taken: float
    left: float
    taken_blocks: float
    left_blocks: float
    #: G, by how much of the band is specimen.
    aside_faint: float
    aside_middling: float
    aside_strong: float
    aside_plain_blocks: float
    aside_busy_blocks: float
    #: The noise that passes at the share h, and the power that does where there is little else.
    passed: float
    passed_blocks: float
    passed_faint: float
    #: The residual's power less the noise's.
    excess_middling: float
    excess_strong: float

    @property
    def linear_error(self) -> float:
        aside = self.aside_faint + self.aside_middling + self.aside_strong
        return self.shrunk + self.unshrunk + aside


class Shares:
    """The blocks under one reading of their noise: a variance for each, and a density by band."""

    def __init__(self, blocks: Blocks, variance: Array, densities: Array, busyness: Array) -> None:
        self._blocks, sizes = blocks, blocks.bands.sizes
        self._pools = ((busyness * _CLASSES).astype(int) * len(sizes) + range(len(sizes))).ravel()
        self._block_noise = variance[:, None] * densities * sizes + TINY
        self._noise, self._power = self._pooled(self._block_noise), self._pooled(blocks.power)
        scatter = np.sqrt(2 * self._pooled(self._block_noise**2 / sizes)) / self._noise
        self._share = _share_of_specimen(self._power, self._noise, 1.5 * scatter + 0.03)
        self._block_share = _share_of_specimen(
            blocks.power, self._block_noise, 2 * np.sqrt(2 / sizes)
        )

    @classmethod
    def by_model(cls, blocks: Blocks, line: PoissonGaussian) -> Self:
        """The measured noise, lowered wherever the noisy image holds less than that."""
        bands, variance = blocks.bands, blocks.variance
        if line.white:
            # Clipping takes noise away where the line still expects it.
            variance = np.minimum(variance, 2 * blocks.grain)
        busyness = blocks.busyness(variance)
        floor, error = blocks.floor(variance, busyness)
        if line.white:
            densities = np.where(floor * (1 + 2.5 * error) < 1, floor, 1)
        else:
            # Two correlations describe the fine bands least well.
            allowance = np.interp(bands.middles, [0.05, 0.2], [1.1, 2])
            densities = np.minimum(floor, allowance * bands.densities(line))
        return cls(blocks, variance, densities, busyness)

    @classmethod
    def by_grain(cls, blocks: Blocks) -> Self:
        """With no model: each block's fine grain is noise, and so is all in the plainest blocks."""
        variance, middles = blocks.grain, blocks.bands.middles
        busyness = blocks.busyness(variance)
        floor, _ = blocks.floor(variance, busyness)
        # The coarsest bands hold specimen everywhere, so they get no more than the middle ones.
        middling = floor[(middles > FINE / 3) & (middles < FINE * 0.8)].mean()
        densities = np.where(middles < FINE / 2, floor.clip(max=middling), floor)
        return cls(blocks, variance, densities, busyness)

    @cached_property
    def _of_result(self) -> _Terms:
        return self._terms(self._blocks.result)

    @property
    def lost_more_than_left(self) -> bool:
        terms = self._of_result
        return terms.shrunk + terms.taken > terms.unshrunk + terms.left + terms.aside_faint

    def features(self) -> Array:
        """The result's terms and some of the best blur's, over that blur's error."""
        blur, noise = self._of_best_blur(), self._noise.sum()
        unknowable = self._share * self._noise
        error = blur.linear_error + unknowable.sum() + NEGLIGIBLE * noise
        terms = self._of_result._replace(stein=self._of_result.stein - blur.stein)
        context = (
            *(blur.stein, blur.shrunk, blur.unshrunk, blur.shrunk_blocks, blur.passed_blocks),
            *(unknowable.sum(), unknowable[self._share > _STRONG].sum()),
            *(np.sum(self._block_share * self._block_noise), noise / 10),
        )
        tamed: Array = np.arcsinh(5 * np.array([*terms, *context]) / error)
        return tamed

    @property
    def error_at_face_value(self) -> float:
        """Over the noise's power, if the result knew no more of the truth than each band shows."""
        return self._of_result.linear_error / self.total_noise

    @property
    def total_noise(self) -> float:
        return float(self._noise.sum())

    def _of_best_blur(self) -> _Terms:
        blocks = self._blocks
        gains = np.exp(-2 * (np.pi * np.outer(_BLUR_WIDTHS, blocks.bands.frequencies)) ** 2)
        shares = self._share[self._pools].reshape(len(blocks), -1) @ blocks.bands.members.T
        towards_truth = np.sum(shares * blocks.plain * blocks.noisy, 0)
        errors = gains**2 @ np.sum(blocks.noisy**2, 0) - 2 * gains @ towards_truth
        return self._terms(gains[errors.argmin()] * blocks.noisy)

    def _pooled(self, values: Array) -> Array:
        return np.bincount(self._pools, values.ravel()) + TINY

    def _terms(self, result: Array) -> _Terms:
        blocks, share, block_share = self._blocks, self._share, self._block_share
        noise, block_noise = self._noise, self._block_noise
        # All follows from the residual, which is small however bright the image is.
        residual = blocks.plain - result
        block_removed = blocks.in_bands(residual**2)
        block_along = blocks.in_bands(residual * blocks.plain)
        removed, along = self._pooled(block_removed), self._pooled(block_along)
        kept, block_kept = 1 - along / self._power, 1 - block_along / blocks.power
        aside = np.maximum(removed - along**2 / self._power, 0)
        block_aside = np.maximum(block_removed - block_along**2 / blocks.power, 0)
        block_gap = np.sqrt(block_removed) - np.sqrt(block_noise)
        block_passed = np.sum(block_kept.clip(0, 1) * block_noise)
        is_faint, is_strong = share < _FAINT, share > _STRONG
        is_middling = ~is_faint & ~is_strong
        return _Terms(
            np.sum(block_removed - block_noise) + 2 * block_passed,
            *_squares_by_sign((share - kept) * np.sqrt(self._power)),
            *_squares_by_sign((block_share - block_kept) * np.sqrt(blocks.power)),
            *_squares_by_sign(np.sqrt(aside) - np.sqrt(share * noise)),
            *_squares_by_sign(np.sqrt(removed) - np.sqrt(noise)),
            *_squares_by_sign(block_gap, by_chance=block_noise / (2 * blocks.bands.sizes)),
            aside @ is_faint,
            aside @ is_middling,
            aside @ is_strong,
            np.vdot(block_aside, block_share == 0),
            np.vdot(block_aside, block_share > 0),
            kept.clip(0, 1) @ noise,
            block_passed,
            np.sum(kept * self._power, where=is_faint),
            (removed - noise) @ is_middling,
            (removed - noise) @ is_strong,
        )


def _share_of_specimen(power: Array, noise: Array, doubt: Array) -> Array:
    return np.where(power > noise * (1 + doubt), 1 - noise / power, 0)


def _squares_by_sign(values: Array, by_chance: Array | float = 0) -> tuple[float, float]:
    """The sums of squares of the positive values, and of the others."""
    squares = values**2 - by_chance
    return float(np.vdot(squares, values > 0)), float(np.vdot(squares, values <= 0))
