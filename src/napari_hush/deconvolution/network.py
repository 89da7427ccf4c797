"""The network that removes the noise and the blur which the iterations leave, plane by plane."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.deconvolution.iterations import Observation
from napari_hush.kernels.means import triangle_mean
from napari_hush.models.file import SHIPPED
from napari_hush.networks.squares import empty_channels, folded, halved
from napari_hush.networks.unet import UNet
from napari_hush.noise.profile import Profile
from napari_hush.optics.widths import widths

#: In squares of 2 × 2 pixels, the radius of the local mean and the local unit.
AROUND = 4
#: How many planes it sees on either side.
PLANES = 2
#: The first of the four inputs that hold the last estimate, which the network corrects.
SHORTCUT = 0


class Finisher(UNet):
    METHOD = "deconvolve"
    SHIPPED = SHIPPED / "finisher.hush"
    INPUTS = 32


class Inputs(NamedTuple):
    """For each square of one plane. The light is `base + unit * output`."""

    channels: Array
    base: Array
    unit: Array


@dataclass(frozen=True, eq=False)
class Estimates:
    """From before the iterations, from half way and from their end.

    Early ones are quiet and late ones sharp, so the network can choose place by place.
    """

    observation: Observation
    first: Array
    middle: Array
    last: Array
    iterations: int

    @classmethod
    def of(cls, observation: Observation, iterations: int) -> Self:
        first = observation.first_estimate()
        steps, half = observation.steps(first), iterations // 2
        middle, last = (next(islice(steps, n - 1, None)) for n in (half, iterations - half))
        return cls(observation, first, middle, last, iterations)

    def inputs(
        self, plane: int, rows: Array | slice, columns: Array | slice, noise: Profile
    ) -> Inputs:
        """For an even number of rows and columns. The noise is that of the light."""

        def cut(volume: Array, lag: int = 0) -> Array:
            # Beyond the frame's ends lie the planes that were solved for outside it.
            number = (plane + lag) % len(volume) if len(self.observation.psf) > 1 else plane
            part: Array = volume[number][rows][:, columns]
            return part

        middle, first = cut(self.middle), cut(self.first)
        base, blurred = triangle_mean(halved(middle), AROUND), triangle_mean(halved(first), AROUND)
        deviation = noise.deviation(blurred)
        whole = [cut(self.last), cut(self.last, -1), cut(self.last, 1), middle, first]
        channels = empty_channels(base.shape, Finisher.INPUTS)
        for n, one in enumerate(whole):
            folded(one, channels[..., 4 * n : 4 * n + 4])
        for n, lag in enumerate((-PLANES, -1, 1, PLANES), 20):
            channels[..., n] = halved(cut(self.middle, lag))
        light = np.moveaxis(channels, -1, 0)[:24]
        light -= base
        unit = triangle_mean(np.abs(light).mean(0), AROUND) + deviation / 8
        light /= unit
        facts = (
            np.log(deviation / unit) / 2,
            base / (base + 4 * unit),
            halved(cut(self.observation.seen)),
            *self._facts,
        )
        for n, fact in enumerate(facts, 24):
            channels[..., n] = fact
        return Inputs(channels, base, unit)

    @cached_property
    def _facts(self) -> tuple[float, ...]:
        """What the network is told of the PSF and the iterations, at sizes of about 1."""
        psf = self.observation.psf
        depth, height, width = widths(psf)
        return (
            1,
            math.log((depth + 1) / 3),
            math.log((height + width) / 6),
            math.log(30 * float(psf.max())) / 2,
            math.log(self.iterations / 10),
        )
