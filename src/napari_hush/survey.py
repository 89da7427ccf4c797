"""What is measured once on a channel, and the normalised units in which methods work."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.contrast import MODEL_CONTRAST, contrast
from napari_hush.noise.estimate import is_smooth, white_sigma
from napari_hush.sampling import Samples

#: Anything further from the level would overflow float32 when squared, and is passed through.
_FURTHEST = 1e12
#: Noise below this share of the image's spread is lost in float32's rounding.
_FAINTEST_NOISE = 1e-6


@dataclass(frozen=True)
class Scale:
    """Maps a channel's values to about ±1, so that gain and offset cannot change a result."""

    level: float
    unit: float

    def normalise(self, values: Array) -> Array:
        """As float32, with NaN for what is missing."""
        with np.errstate(over="ignore"):
            scaled: Array = ((values - self.level) / self.unit).astype(np.float32)
        scaled[~(np.abs(scaled) < _FURTHEST)] = np.nan
        return scaled

    def denormalise(self, scaled: Array) -> Array:
        return scaled.astype(np.float64) * self.unit + self.level


@dataclass(frozen=True)
class Survey:
    """A channel's measurements, in normalised units."""

    scale: Scale
    #: In the channel's own units.
    samples: Samples
    #: Sample regions, with NaN for missing, padded and saturated pixels.
    regions: list[Array]
    contrast: float
    sigma: float

    @classmethod
    def of(cls, samples: Samples, sigma: float | None) -> Self:
        """Survey a channel whose noise is `sigma` in its own units, or is to be measured."""
        chosen = samples.live or samples.regions
        values = np.concatenate([np.empty(0), *(_some_values(region) for region in chosen)])
        values = values if len(values) else np.zeros(1)
        low, level, high = np.quantile(values, [0.01, 0.5, 0.99], method="lower")
        unit = max(high - low or np.ptp(values), sigma or 0) or 1
        scale = Scale(float(level), float(unit))
        regions = [scale.normalise(region) for region in samples.live]
        noise = white_sigma(regions) if sigma is None else sigma / scale.unit
        # On a blank field, simulated beads would otherwise be all there is to measure.
        if sigma is None and samples.mostly_blank and is_smooth(regions, noise):
            noise = 0
        spread = contrast(regions) or contrast(map(scale.normalise, samples.regions))
        return cls(scale, samples, regions, spread, noise if noise > _FAINTEST_NOISE else 0.0)

    @property
    def grain(self) -> float:
        """The noise among the pixels that differ from their neighbours at all.

        It is σ, except at low photon counts. There a single photon is many σ high, and a filter
        that took it for an outlier would lose light.
        """
        pairs = [(r[:, 1:], r[:, :-1]) if r.shape[1] > 1 else (r[1:], r[:-1]) for r in self.regions]
        alike = sum(np.count_nonzero(first == second) for first, second in pairs)
        unlike = sum(np.count_nonzero(np.abs(first - second) > 0) for first, second in pairs)
        return self.sigma * math.sqrt(1 + alike / unlike) if unlike else self.sigma

    @property
    def grey_sigma(self) -> float:
        """The noise as it would be in an 8-bit picture of this image."""
        return MODEL_CONTRAST * self.sigma / max(self.contrast, self.sigma, _FAINTEST_NOISE)


def _some_values(region: Array) -> Array:
    values: Array = region[np.isfinite(region)]
    return values[:: len(values) // 1000 + 1]
