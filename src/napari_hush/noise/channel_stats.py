"""What is measured once on a channel, and the normalised units in which methods work."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import careful_kernel
from napari_hush.noise.contrast import MODEL_CONTRAST, contrast
from napari_hush.noise.differences import StackNoise, measure_across
from napari_hush.noise.estimate import Estimate, estimate, is_smooth
from napari_hush.noise.profile import Profile
from napari_hush.noise.sampling import Samples
from napari_hush.noise.sequences import Excerpt, Sequence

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
        flat = np.ascontiguousarray(values, np.float64).ravel()
        return _normalised(flat, self.level, self.unit).reshape(values.shape)

    def denormalise(self, scaled: Array) -> Array:
        values: Array = np.multiply(scaled, self.unit, dtype=np.float64)
        values += self.level
        return values

    def normalise_noise(self, noise: Profile) -> Profile:
        scaled = noise.rescaled(1 / self.unit, -self.level / self.unit)
        if abs(scaled.level) > _FURTHEST or scaled.gain < _FAINTEST_NOISE * scaled.sigma:
            scaled = replace(scaled, gain=0, level=0)
        return scaled if scaled.typical > _FAINTEST_NOISE else Profile(0)


@dataclass(frozen=True)
class ChannelStats:
    """A channel's measurements, in normalised units unless they say otherwise."""

    scale: Scale
    #: In the channel's own units.
    samples: Samples
    #: The noise in the channel's own units, if it is not to be measured.
    given: Profile | None
    #: Along the axis whose neighbouring planes are used, if any are.
    excerpts: tuple[Excerpt, ...] = ()

    @classmethod
    def of(
        cls, samples: Samples, given: Profile | None, excerpts: tuple[Excerpt, ...] = ()
    ) -> Self:
        chosen = samples.live or samples.regions
        values = np.concatenate([np.empty(0), *(_some_values(region) for region in chosen)])
        values = values if len(values) else np.zeros(1)
        low, level, high = np.quantile(values, [0.01, 0.5, 0.99], method="lower")
        unit = max(high - low or np.ptp(values), given.typical if given else 0) or 1
        return cls(Scale(float(level), float(unit)), samples, given, excerpts)

    @cached_property
    def regions(self) -> list[Array]:
        """Sample regions, with NaN for missing, padded and saturated pixels."""
        return [self.scale.normalise(region) for region in self.samples.live]

    @cached_property
    def estimate(self) -> Estimate:
        """What the image itself shows, in the channel's own units."""
        noise, intensities, variances = estimate(self.regions)
        # On a blank field, simulated beads would otherwise be all there is to measure.
        smooth = self.samples.mostly_blank and is_smooth(self.regions, noise.sigma)
        if smooth or noise.sigma <= _FAINTEST_NOISE:
            return Estimate(Profile(0))
        level, unit = self.scale.level, self.scale.unit
        return Estimate(
            noise.rescaled(unit, level), intensities * unit + level, variances * unit**2
        )

    @cached_property
    def _within_planes(self) -> Profile:
        return self.scale.normalise_noise(self.given or self.estimate.noise)

    @cached_property
    def sequences(self) -> list[Sequence]:
        return [
            Sequence.of(
                {lag: self.scale.normalise(plane) for lag, plane in planes.items()},
                centre,
                self._within_planes,
            )
            for planes, centre in self.excerpts
        ]

    @cached_property
    def across_planes(self) -> StackNoise:
        return measure_across(self.sequences, self._within_planes)

    @property
    def own_noise(self) -> Profile:
        """In the channel's own units."""
        if self.given or self.across_planes.noise is self._within_planes:
            return self.given or self.estimate.noise
        return self.across_planes.noise.rescaled(self.scale.unit, self.scale.level)

    @cached_property
    def noise(self) -> Profile:
        return self.scale.normalise_noise(self.own_noise)

    @cached_property
    def sigma(self) -> float:
        """The noise's root mean square."""
        if not (self.noise.gain and self.regions):
            return self.noise.sigma
        mean = np.concatenate([_some_values(region) for region in self.regions]).mean()
        return float(self.noise.deviation(mean))

    @cached_property
    def contrast(self) -> float:
        return contrast(self.regions) or contrast(map(self.scale.normalise, self.samples.regions))

    @cached_property
    def grey_sigma(self) -> float:
        """The noise as it would be in an 8-bit picture of this image, once it is stabilised."""
        noise = self.noise
        spread = noise.gain and noise.typical * contrast(map(noise.stabilised, self.regions))
        spread = max(spread or self.contrast, noise.typical, _FAINTEST_NOISE)
        return MODEL_CONTRAST * noise.typical / spread


def _some_values(region: Array) -> Array:
    values: Array = region.ravel()[:: region.size // 1000 + 1]
    if not np.isfinite(values).all():
        values = region[np.isfinite(region)]
    return values[:: len(values) // 1000 + 1]


@careful_kernel
def _normalised(values: Array, level: float, unit: float) -> Array:
    scaled = np.empty(len(values), np.float32)
    for n in range(len(values)):
        value = (values[n] - level) / unit
        scaled[n] = value if abs(value) < _FURTHEST else np.nan
    return scaled
