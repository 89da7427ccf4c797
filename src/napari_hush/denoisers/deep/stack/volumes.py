"""The deep method on a time-lapse of volumes, along both axes.

Each plane is averaged along time. Those means are denoised as a stack along Z, and then corrected
towards the plane in hand, as a time-lapse's denoised mean is.
"""

from dataclasses import dataclass

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import plane
from napari_hush.denoisers.deep.stack import blending
from napari_hush.denoisers.deep.stack.filter import Guess, StackFilter
from napari_hush.denoisers.deep.stack.neighbours import Neighbours
from napari_hush.denoisers.outputs import Outputs
from napari_hush.networks.cells import Area
from napari_hush.networks.squares import doubled
from napari_hush.tiling.tile import Tile

#: Further neighbours add little, and a tile holds the product of both.
REACH = {"T": 7, "Z": 3}


@dataclass(frozen=True)
class VolumesFilter:
    stack: StackFilter

    def __call__(self, tile: Tile) -> Outputs:
        """The tile's axes are T, Z, Y and X."""
        times, levels = (np.arange(part.start, part.stop) for part in tile.core[:2])
        over_time = [
            self.stack.neighbours(tile.at(1, level), times, REACH["T"])
            for level in range(tile.pixels.shape[1])
        ]
        found: list[Outputs] = []
        for number, time in enumerate(times.tolist()):
            volume = tile.at(0, time)
            around = [one.of(slice(number, number + 1)) for one in over_time]
            means, variances_left = self._means(volume, around)
            for level in levels.tolist():
                guess = self._guess(volume, means, variances_left, level)
                own = volume.planes(np.array([level]))
                found.append(self.stack.filtered(own, around[level], guess))
        return {
            name: np.concatenate([one[name] for one in found]).reshape(tile.core_shape)
            for name in found[0]
        }

    def _means(self, volume: Tile, around: list[Neighbours]) -> tuple[Tile, Array]:
        """Each plane's along time, with the share of the variance that is left in each pixel."""
        stack, there = self.stack, Area.of_pixels(volume)
        area = Area.of_core(volume).grown(stack.reach + stack.guess_reach, stack.cell, there)
        inside = area.grown(0, 1, there)
        means, variances = [], []
        for level, neighbours in enumerate(around):
            one, missing = plane.with_rims_bridged(volume.planes(np.array([level])))
            noise = stack.alone.noise_map(one, area, missing)
            found = blending.blend(*stack.gathered(one, area, neighbours), noise, stack.shared)
            mean = inside.cut_from(found.mean, area)
            if missing is not None:
                mean[inside.cut_from(missing, there)] = np.nan
            means.append(mean)
            variances.append(inside.cut_from(doubled(found.variance_left), area))
        tile = Tile(np.concatenate(means), (0, *inside.corner), volume.core)
        return Area.of_core(volume).as_core_of(tile), np.concatenate(variances)

    def _guess(self, volume: Tile, means: Tile, variances_left: Array, level: int) -> Guess:
        levels = np.arange(len(means.pixels))
        others = np.flatnonzero((levels != level) & (np.abs(levels - level) <= REACH["Z"]))
        beside = Neighbours.unmoved(means.pixels, 1, np.zeros_like(others), others - level, others)
        at = np.array([level])
        return self.stack.guess(volume.planes(at), means.planes(at), variances_left[at], beside)
