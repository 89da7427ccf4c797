"""What a part of a recording has taught about itself, and the frames that follow from it."""

from dataclasses import dataclass

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.gates import gate
from napari_hush.denoisers.deep.recording import blocks
from napari_hush.denoisers.deep.recording.canvas import Canvas
from napari_hush.denoisers.deep.recording.components import Components
from napari_hush.denoisers.deep.recording.flicker import Flicker
from napari_hush.denoisers.deep.recording.lapses import Lapses
from napari_hush.kernels.means import triangle_mean

#: In σ, a gate on what the networks show beyond the lesson. Their own errors stay under the first.
_PLAINLY_THERE = (0.15, 0.35)
#: A change's error, as a share of its size. Maps are never exact.
_OF_A_CHANGE = 0.06


@dataclass(frozen=True)
class Lesson:
    """Its planes cover the canvas."""

    canvas: Canvas
    #: The denoised mean with its error, and the σ of a frame's own noise.
    mean: Array
    mean_error: Array
    deviation: Array
    components: Components
    #: Each component's denoised brightness in each frame, in σ.
    courses: Array
    lapses: Lapses
    flicker: Flicker
    #: For each block, the share of a frame's variance that its components leave as their error.
    costs: Array
    #: For each block and frame, from 0 to 1: how far its components may put the networks right,
    #: and how far those supply what all this lacks.
    trust: Array
    needs: Array

    def frames(self, numbers: Array, guide: Array | None) -> Array:
        """These frames without noise. `guide` is the networks' result, wherever that is needed."""
        changes = blocks.joined(self.courses[..., numbers], self.components.maps)
        changes += self.flicker.frames(numbers) + self.lapses.frames(numbers)
        if guide is not None:
            guided = (self.canvas.placed(guide, numbers) - self.mean) / self.deviation
            changes += self._supplied(np.nan_to_num(guided - changes), numbers)
        return self.canvas.frames(self.mean + changes * self.deviation, numbers)

    def _supplied(self, departures: Array, numbers: Array) -> Array:
        """Of the networks' departures, what is needed. They may not shrink what components hold."""
        plain = gate(blocks.highest(np.abs(triangle_mean(departures, 2))), *_PLAINLY_THERE)
        needs = self.needs[..., numbers]
        needs = needs + np.minimum(2 * needs, 1) * plain * (1 - needs)
        # What is only spread wider has lost no light, so both measures must show a loss.
        held = self.components.courses_in(departures)
        of_light = self.components.light_in(departures)
        held = held.clip(np.minimum(of_light, 0), np.maximum(of_light, 0))
        held *= held * self.courses[..., numbers] < 0
        held *= (needs * self.trust[..., numbers])[:, :, None]
        supplied: Array = blocks.spread(needs) * departures
        supplied -= blocks.joined(held, self.components.maps)
        return supplied

    def needed(self, numbers: Array) -> Array:
        """`needs`, for each pixel of these frames."""
        return self.canvas.frames(blocks.spread(self.needs[..., numbers]), numbers)

    def variances(self, numbers: Array) -> Array:
        """Of the errors where the networks take no part."""
        # Overlapping blocks average half of their errors away.
        shares = blocks.spread(self.costs[..., None] / 2)
        changes = blocks.joined(self.courses[..., numbers], self.components.maps)
        shares = shares + np.square(_OF_A_CHANGE * changes)
        return self.canvas.frames(self.mean_error**2 + shares * self.deviation**2, numbers)
