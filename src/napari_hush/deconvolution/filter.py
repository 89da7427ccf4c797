"""One channel's tile, from the camera's pixels to the sharp result."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from napari_hush.aliases import Array
from napari_hush.deconvolution.iterations import Observation, after
from napari_hush.deconvolution.network import Drafter, Estimates, Finisher
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.tiling.tile import Tile

#: For each unit of strength above 1.
_FURTHER_ITERATIONS = 10
#: Enough for the light from outside a frame, when all inside it is known.
_OUTSIDE_ITERATIONS = 16
_drafter, _finisher = cache(Drafter.load), cache(Finisher.load)


@dataclass(frozen=True, eq=False)
class Deconvolution:
    psf: Array
    #: That of the light above the offset.
    noise: PoissonGaussian
    offset: float
    ceiling: float
    iterations: int
    strength: float

    def __call__(self, tile: Tile) -> Array:
        volume = _as_volume(tile)
        observation, origin = self._observation(volume.pixels), volume.origin[1:]
        estimates = Estimates.of(observation, self.noise, self.iterations)
        estimates = estimates.drafted(_drafter(), origin)
        light = observation.conserved(estimates.corrected(_finisher(), origin))
        light = self._at_strength(light, observation)
        return (light[volume.core] + np.float32(self.offset)).reshape(tile.core_shape)

    def blurred_again(self, tile: Tile, result: Array) -> Array:
        """What the camera would have seen of a result that covers the tile, without noise.

        The result lacks the light from outside the frame and from its holes, so that is fitted.
        """
        volume = _as_volume(tile)
        observation = self._observation(volume.pixels)
        light = result.reshape(volume.pixels.shape) - np.float32(self.offset)
        steps = observation.steps(observation.first_estimate(), known=light)
        blurred = observation.blurred(after(_OUTSIDE_ITERATIONS, steps))
        seen = np.minimum(blurred + np.float32(self.offset), np.float32(self.ceiling))
        return np.where(np.isnan(light), light, seen)[volume.core].reshape(tile.core_shape)

    def _observation(self, pixels: Array) -> Observation:
        dark_noise, offset = float(self.noise.deviation(np.zeros(()))), np.float32(self.offset)
        return Observation(pixels - offset, self.psf, dark_noise, float(self.ceiling - offset))

    def _at_strength(self, light: Array, observation: Observation) -> Array:
        """Less gives some of the blur back, and more iterates on from the result."""
        if self.strength < 1:
            blurred = observation.blurred(light).clip(0)
            blurred += np.float32(self.strength) * (light[observation.frame] - blurred)
            return blurred
        count = math.ceil(_FURTHER_ITERATIONS * (self.strength - 1))
        return after(count, observation.steps(observation.lit(light))) if count else light


def _as_volume(tile: Tile) -> Tile:
    if tile.pixels.ndim == 3:
        return tile
    return Tile(tile.pixels[None], (0, *tile.origin), (slice(0, 1), *tile.core))
