"""One channel's noise: its variance at any intensity, and its correlation between pixels."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_taps
from napari_hush.kernels.vectors import Vector, elementwise, maximum

HIGHEST_CORRELATION = 0.95
#: The radius of the mean that shows how coarse the noise is. It is about as wide as a spot.
GRAIN_RADIUS = 3
#: Anscombe's term, in photons, which keeps the square root steady at low counts.
_ANSCOMBE = 3 / 8
#: No intensity is given less than this share of the typical variance.
_LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class PoissonGaussian:
    """The variance at an intensity is sigma² + gain × (intensity - level).

    A gain below zero is that of an inverted image, which methods turn back before they work.
    Pixels k apart along an axis correlate by that axis's coefficient to the power k ** falloff.
    """

    sigma: float
    gain: float = 0
    level: float = 0
    correlation_y: float = 0
    correlation_x: float = 0
    falloff: float = 2

    @property
    def white(self) -> bool:
        return not (self.correlation_y or self.correlation_x)

    @property
    def unit(self) -> "PoissonGaussian":
        """Noise with these correlations, and a σ of 1 everywhere."""
        return PoissonGaussian(1, 0, 0, self.correlation_y, self.correlation_x, self.falloff)

    @property
    def typical(self) -> float:
        """About sigma. It is zero only if there is no noise at any intensity."""
        return math.hypot(self.sigma, math.sqrt(_ANSCOMBE) * self.gain)

    @property
    def grain_area(self) -> float:
        """How many pixels must be averaged to gain as much as from one of white noise."""
        return 1.0 if self.white else float(np.prod(2 * self.correlations(16).sum(1) - 1))

    @property
    def grain(self) -> Array:
        """The correlations at one and two pixels along Y, then along X, and then the coarseness.

        That is the logarithm of how much more of σ is left in a local mean than of white noise's.
        """
        taps = triangle_taps(GRAIN_RADIUS)
        coarseness = math.log(self.filtered_variance(taps) / (taps @ taps) ** 2) / 2
        return np.array([*self.correlations(3)[:, 1:].ravel(), coarseness], np.float32)

    def variance(self, intensity: Array) -> Array:
        variance: Array = np.maximum(self.sigma**2 + self.gain * (intensity - self.level), 0)
        return variance

    def deviation(self, intensity: Array) -> Array:
        """The standard deviation, kept above zero so that it can divide."""
        least = self._least_variance / 3
        if np.ndim(intensity) > 1 and intensity.dtype == np.float32:
            deviation: Array = _deviation(intensity, self.sigma**2, self.gain, self.level, least)
        else:
            deviation = np.sqrt(np.maximum(self.variance(intensity), least))
        return deviation

    def correlations(self, count: int) -> Array:
        """A row for Y and one for X, at distances from 0 to count - 1."""
        coefficients = np.array([[self.correlation_y], [self.correlation_x]], float)
        by_distance: Array = coefficients ** (np.arange(count) ** self.falloff)
        return by_distance

    def filtered_variance(self, taps: Array) -> float:
        """The share of the variance that is left after these taps along both axes."""
        if self.white:
            return float(taps @ taps) ** 2
        distances = np.abs(np.subtract.outer(np.arange(len(taps)), np.arange(len(taps))))
        return math.prod(float(taps @ c[distances] @ taps) for c in self.correlations(len(taps)))

    def rescaled(self, factor: float, shift: float = 0) -> Self:
        """The noise of factor × image + shift."""
        return replace(
            self,
            sigma=self.sigma * abs(factor),
            gain=self.gain * factor,
            level=self.level * factor + shift,
        )

    def stabilised(self, values: Array) -> Array:
        """The generalised Anscombe transform, after which the noise is 1 at every intensity.

        It is written so that it holds at a gain of zero, and goes on straight below no photons.
        """
        if not self.gain:
            return (values - self.level) / self.typical
        least = self._least_variance
        lowest = (least - self.typical**2) / self.gain
        if np.ndim(values) > 1 and values.dtype == np.float32:
            stable: Array = _stabilised(values, self.level, self.typical, self.gain, lowest, least)
            return stable
        shifted = values - self.level
        inside = np.maximum(shifted, lowest)
        root = np.sqrt(np.maximum(self.typical**2 + self.gain * inside, least))
        result: Array = 2 * inside / (root + self.typical) + (shifted - inside) / root
        return result

    def unstabilised(self, stable: Array) -> Array:
        """The algebraic inverse of `stabilised`, for a gain above zero."""
        least = math.sqrt(self._least_variance)
        inside = np.maximum(stable, 2 * (least - self.typical) / self.gain)
        curved = inside * (self.typical + self.gain / 4 * inside)
        values: Array = curved + (stable - inside) * least + self.level
        return values

    @property
    def _least_variance(self) -> float:
        return _ANSCOMBE * self.gain**2 + _LEAST_SHARE * self.sigma**2


@elementwise
def _deviation(
    intensity: Vector, variance: Vector, gain: Vector, level: Vector, least: Vector
) -> Vector:
    """For planes, in one pass. NaN stays NaN."""
    return maximum(least, variance + gain * (intensity - level)).sqrt()


@elementwise
def _stabilised(
    values: Vector, level: Vector, typical: Vector, gain: Vector, lowest: Vector, least: Vector
) -> Vector:
    """Likewise."""
    inside = maximum(lowest, values - level)
    root = maximum(least, typical * typical + gain * inside).sqrt()
    return 2 * inside / (root + typical) + (values - level - inside) / root
