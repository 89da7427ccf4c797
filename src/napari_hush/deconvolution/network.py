"""The two networks that remove the noise and the blur which the iterations leave."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.deconvolution.iterations import Observation, after
from napari_hush.kernels.means import triangle_mean
from napari_hush.models.file import SHIPPED
from napari_hush.networks.forward import forward
from napari_hush.networks.squares import empty_channels, folded, halved, unfolded
from napari_hush.networks.unet import UNet
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.optics.widths import widths

#: In squares of 2 × 2 pixels, the radius of the local mean and the local unit.
AROUND = 4
#: How many planes it sees on either side.
PLANES = 2
#: The first of the four inputs that hold the main estimate.
SHORTCUT = 0
#: Between the two networks.
_REFITS = 4


class Drafter(UNet):
    METHOD = "deconvolve_draft"
    SHIPPED = SHIPPED / "deconvolve_draft.hush"
    INPUTS = 32


class Finisher(UNet):
    METHOD = "deconvolve"
    SHIPPED = SHIPPED / "deconvolve.hush"
    INPUTS = Drafter.INPUTS


class PlaneInputs(NamedTuple):
    """For each square of one plane. The light is `base + unit * output`."""

    channels: Array
    base: Array
    unit: Array


@dataclass(frozen=True, eq=False)
class Estimates:
    """What a network is shown, plane by plane. It corrects `main`, in view of the other two."""

    observation: Observation
    #: That of the light above the offset.
    noise: PoissonGaussian
    iterations: int
    first: Array
    other: Array
    main: Array

    @classmethod
    def of(cls, observation: Observation, noise: PoissonGaussian, iterations: int) -> Self:
        """For the drafter. An early estimate is quiet and a late one sharp, so it sees both."""
        first = observation.first_estimate()
        steps, early = observation.steps(first), max(iterations // 3, 1)
        other, main = (after(count, steps) for count in (early, iterations - early))
        return cls(observation, noise, iterations, first, other, main)

    def drafted(self, drafter: Drafter, origin: Index = (0, 0)) -> Self:
        """For the finisher: the draft, where more iterations pull that, and the early estimate."""
        draft = self.corrected(drafter, origin)
        refitted = after(_REFITS, self.observation.steps(self.observation.lit(draft)))
        return replace(self, first=self.other, other=refitted, main=draft)

    def corrected(self, network: UNet, origin: Index) -> Array:
        """`main`, with the frame corrected. `origin` is the frame's place in the image.

        It is the mean of two views, the second upside down and one pixel on, so that the
        network's squares do not show.
        """
        light, frame = self.main.copy(), self.observation.frame
        light[frame] = 0
        for shift, step in (0, 1), (1, -1):
            for plane, found in enumerate(self._view(network, np.add(origin, shift), step)):
                light[frame][plane] += found.clip(0) / 2
        return light

    def _view(self, network: UNet, origin: Array, step: int) -> Iterator[Array]:
        (depth, height, width), cell = self.observation.light.shape, network.architecture.cell
        # The network's cells lie at the same places of the image in every tile.
        top, left = origin % cell
        rows, columns = (
            np.arange(-before, length + -(before + length) % cell).clip(0, length - 1)[::step]
            for before, length in ((top, height), (left, width))
        )
        for plane in range(depth):
            channels, base, unit = self.inputs(plane, rows, columns)
            found = forward(network, channels, (0, 0, len(rows), len(columns)))
            pixels = unfolded(base[..., None] + unit[..., None] * found)[::step, ::step]
            yield pixels[top : top + height, left : left + width]

    def inputs(self, plane: int, rows: Array, columns: Array) -> PlaneInputs:
        """For an even number of rows and columns."""

        def cut(volume: Array, lag: int = 0) -> Array:
            # Beyond the frame's ends lie the planes that were solved for outside it.
            number = (plane + lag) % len(volume) if len(self.observation.psf) > 1 else plane
            part: Array = volume[number][rows].take(columns, 1)
            return part

        other, first = cut(self.other), cut(self.first)
        base, blurred = triangle_mean(halved(other), AROUND), triangle_mean(halved(first), AROUND)
        deviation = self.noise.deviation(blurred)
        whole = [cut(self.main), cut(self.main, -1), cut(self.main, 1), other, first]
        channels = empty_channels(base.shape, Finisher.INPUTS)
        for n, one in enumerate(whole):
            folded(one, channels[..., 4 * n : 4 * n + 4])
        for n, lag in enumerate((-PLANES, -1, 1, PLANES), 20):
            channels[..., n] = halved(cut(self.other, lag))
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
        return PlaneInputs(channels, base, unit)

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
