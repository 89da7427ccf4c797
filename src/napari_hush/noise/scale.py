"""The normalised units in which methods work."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_empty
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import Regions

#: Anything further from the level would overflow float32 when squared, and is passed through.
_FURTHEST = 1e12
#: Noise below this share of the image's spread is lost in float32's rounding.
FAINTEST_NOISE = 1e-6
#: Differences in smaller units than this would lose digits in float32.
_SMALLEST_UNIT = 1e-24


@dataclass(frozen=True)
class Scale:
    """Maps a channel's values to about ±1, so that gain and offset cannot change a result."""

    level: float
    unit: float
    #: Whether it turns the image over, so that noise which fell with brightness grows with it.
    inverts: bool = False

    @classmethod
    def of(cls, regions: Regions, least_unit: float) -> Self:
        values = np.sort(regions.some_values())
        values = values if len(values) else np.zeros(1)
        low, level, high = (values[int(share * (len(values) - 1))] for share in (0.01, 0.5, 0.99))
        return cls(float(level), float(max(high - low or values[-1] - values[0], least_unit) or 1))

    @property
    def step(self) -> float:
        """What a normalised step of 1 is in the channel's own units."""
        return -self.unit if self.inverts else self.unit

    def normalise(self, values: Array) -> Array:
        """As float32, with NaN for what is missing."""
        scaled = in_units(values, self.level, self.step)
        if not -_FURTHEST < scaled.min(initial=0) <= scaled.max(initial=0) < _FURTHEST:
            scaled[np.abs(scaled) >= _FURTHEST] = np.nan
        return scaled

    def normalise_regions(self, regions: Regions) -> Regions:
        return regions.holding(self.normalise(regions.stack))

    def denormalise(self, scaled: Array) -> Array:
        values: Array = np.multiply(scaled, self.step, dtype=np.float64)
        values += self.level
        return values

    def normalise_noise(self, noise: PoissonGaussian) -> PoissonGaussian:
        scaled = noise.rescaled(1 / self.step, -self.level / self.step)
        if abs(scaled.level) > _FURTHEST or scaled.gain < FAINTEST_NOISE * scaled.sigma:
            scaled = replace(scaled, gain=0, level=0)
        return scaled if scaled.typical > FAINTEST_NOISE else PoissonGaussian(0)

    def denormalise_noise(self, noise: PoissonGaussian) -> PoissonGaussian:
        return noise.rescaled(self.step, self.level)


def in_units(values: Array, level: Array | float, unit: Array | float) -> Array:
    """(values - level) / unit as float32, without a float64 copy. What overflows is infinite."""
    scaled, sizes = aligned_empty(*values.shape), np.abs(unit)
    with np.errstate(over="ignore", invalid="ignore"):
        if np.all((sizes > _SMALLEST_UNIT) & (sizes < 1 / _SMALLEST_UNIT)):
            np.subtract(values, level, out=scaled, dtype=np.float64)
            scaled /= np.asarray(unit, np.float32)
        else:
            np.divide(np.subtract(values, level, dtype=np.float64), unit, out=scaled)
    return scaled
