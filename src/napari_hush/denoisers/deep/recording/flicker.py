"""What changes over wide areas, as in flicker and bleaching: the light, and the mean's contrast."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.recording import blocks, courses
from napari_hush.denoisers.deep.recording.blocks import STEP
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: A block's light is pooled with that of the blocks within this radius.
_RADIUS = 3
_TAPS = np.convolve(triangle_taps(_RADIUS), [0.5, 0.5])
_POOLED_PIXELS = (STEP / (_TAPS @ _TAPS)) ** 2


class Flicker(NamedTuple):
    #: In σ: an even light, and what stands out from it in the mean.
    even: Array
    relief: Array
    #: How much of the first each block has in each frame.
    lights: Array
    #: And of the second, each whole frame. Fitted by place, it would pass on one cell's response.
    contrasts: Array

    @classmethod
    def of(cls, pieces: list[Array], mean: Array, deviation: Array, noise: PoissonGaussian) -> Self:
        """From frames in σ, less their mean."""
        even, radius = 1 / deviation, _RADIUS * STEP
        level = triangle_mean(mean * even**2, radius) / triangle_mean(even**2, radius)
        relief = (mean - level) * even
        # The 1 is for an even mean, which has no contrast to fit.
        power = np.square(relief).sum() + 1
        contrasts = np.concatenate([np.tensordot(one, relief / power) for one in pieces])
        contrasts = courses.denoised(contrasts[None], np.sqrt([noise.grain_area / power]))[0]
        raw, errors = wide_lights(pieces, deviation, noise)
        lights, variances = courses.denoised(raw, errors), errors[..., None] ** 2
        # The light of whole frames stays as it is. What is lacking goes where the noise is.
        whole = np.concatenate([np.tensordot(one, deviation) for one in pieces]) / deviation.size
        lights += (whole - lights.mean((0, 1))) * variances / variances.mean()
        return cls(even, relief, lights, contrasts)

    def frames(self, some: Array | slice) -> Array:
        light: Array = blocks.spread(self.lights[..., some]) * self.even
        light += self.contrasts[some, None, None] * self.relief
        return light


def wide_lights(
    pieces: Iterable[Array], deviation: Array, noise: PoissonGaussian
) -> tuple[Array, Array]:
    """For each block, the course of the light around it, and the σ of that course's noise."""
    powers = _pooled(deviation[None] ** -2)
    lights = np.concatenate([_pooled(one / deviation) for one in pieces], -1) / powers
    return lights, np.sqrt(noise.grain_area / _POOLED_PIXELS / powers[..., 0], dtype=np.float32)


def _pooled(planes: Array) -> Array:
    """Along the blocks' rows and columns, and the planes."""
    return np.moveaxis(triangle_mean(np.moveaxis(blocks.means(planes), -1, 0), _RADIUS), 0, -1)
