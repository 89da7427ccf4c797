"""Letting a network that knows only white noise work on correlated noise."""

from dataclasses import dataclass
from itertools import product

from scipy.ndimage import correlate1d

from napari_hush.aliases import Array, Index
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.tiling.tile import Tile, TileFilter

WIDEST_STEP = 3
#: Noise with less correlation than this passes for white.
_NEGLIGIBLE = 0.25


def steps_for(noise: PoissonGaussian) -> Index:
    """Along Y and X, the distance at which pixels have about independent noise."""
    return tuple((noise.correlations(WIDEST_STEP) > _NEGLIGIBLE).sum(1).tolist())


@dataclass(frozen=True)
class Interleaved:
    """Filters the images made of every n-th pixel, and evens out the weave that this leaves."""

    inner: TileFilter
    steps: Index

    def __call__(self, tile: Tile) -> Array:
        wide = tile.widened(1)
        woven = tile.pixels.copy()
        for phases in product(*map(range, self.steps)):
            picked, part = wide.every_nth(self.steps, phases)
            if min(part.core_shape):
                woven[picked][part.core] = self.inner(part)
        woven = woven[wide.core]
        for axis, step in enumerate(self.steps):
            side = (0, 1 / 4, 1 / 3)[step - 1]
            woven = correlate1d(woven, [side, 1 - 2 * side, side], axis)
        return woven[tile.core_within(wide)]
