"""One channel's tile, from the camera's pixels to the sharp result."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from napari_hush.aliases import Array
from napari_hush.deconvolution.iterations import Observation
from napari_hush.deconvolution.network import Estimates, Finisher
from napari_hush.networks.cells import Area
from napari_hush.networks.forward import forward
from napari_hush.networks.squares import unfolded
from napari_hush.noise.profile import Profile
from napari_hush.tiling.tile import Tile

#: For each unit of strength above 1.
_FURTHER_ITERATIONS = 10
#: Enough for the light from outside a frame, when all inside it is known.
_OUTSIDE_ITERATIONS = 16
_finisher = cache(Finisher.load)


@dataclass(frozen=True, eq=False)
class Deconvolution:
    psf: Array
    #: That of the light above the offset.
    noise: Profile
    offset: float
    ceiling: float
    iterations: int
    strength: float

    def __call__(self, tile: Tile) -> Array:
        volume = _as_volume(tile)
        observation = self._observation(volume.pixels)
        estimates = Estimates.of(observation, self.iterations)
        if self.strength == 1:
            light = self._finished(estimates, volume)
        else:
            light = self._at_strength(estimates, volume)[volume.core]
        return (light + np.float32(self.offset)).reshape(tile.core_shape)

    def blurred_again(self, tile: Tile, result: Array) -> Array:
        """What the camera would have seen of a result that covers the tile, without noise.

        The result lacks the light from outside the frame and from its holes, so that is fitted.
        """
        volume = _as_volume(tile)
        observation = self._observation(volume.pixels)
        light = result.reshape(volume.pixels.shape) - np.float32(self.offset)
        steps = observation.steps(observation.first_estimate(), known=light)
        blurred = observation.blurred(next(islice(steps, _OUTSIDE_ITERATIONS, None)))
        seen = np.minimum(blurred + np.float32(self.offset), np.float32(self.ceiling))
        return np.where(np.isnan(light), light, seen)[volume.core].reshape(tile.core_shape)

    def _observation(self, pixels: Array) -> Observation:
        dark_noise, offset = float(self.noise.deviation(np.zeros(()))), np.float32(self.offset)
        return Observation(pixels - offset, self.psf, dark_noise, float(self.ceiling - offset))

    def _finished(self, estimates: Estimates, volume: Tile) -> Array:
        """The network's result for the core."""
        network, core, given = _finisher(), Area.of_core(volume), Area.of_pixels(volume)
        # The cells lie at the same places in every tile.
        cells = core.grown(0, network.architecture.cell, given)
        seen = given.grown(0, network.architecture.cell, given)
        rows = (np.arange(seen.top, seen.bottom) - given.top).clip(0, given.bottom - given.top - 1)
        columns = (np.arange(seen.left, seen.right) - given.left).clip(
            0, given.right - given.left - 1
        )
        light = np.empty(volume.core_shape, np.float32)
        for plane, target in enumerate(light, volume.core[0].start):
            channels, *scale = estimates.inputs(plane, rows, columns, self.noise)
            base, unit = (cells.cut_from(one, seen, 2)[..., None] for one in scale)
            squares = base + unit * forward(network, channels, cells.box_in(seen))
            np.maximum(core.cut_from(unfolded(squares), cells), 0, out=target)
        return light

    def _at_strength(self, estimates: Estimates, volume: Tile) -> Array:
        """For all of the tile. Less gives some blur back, and more iterates on from the result."""
        observation, estimate = estimates.observation, estimates.last.copy()
        estimate[observation.frame] = self._finished(
            estimates, replace(volume, core=observation.frame)
        )
        if self.strength < 1:
            blurred = observation.blurred(estimate).clip(0)
            blurred += np.float32(self.strength) * (estimate[observation.frame] - blurred)
            return blurred
        count = max(round(_FURTHER_ITERATIONS * (self.strength - 1)), 1)
        return next(islice(observation.steps(estimate), count - 1, None))[observation.frame]


def _as_volume(tile: Tile) -> Tile:
    if tile.pixels.ndim == 3:
        return tile
    return Tile(tile.pixels[None], (0, *tile.origin), (slice(0, 1), *tile.core))
