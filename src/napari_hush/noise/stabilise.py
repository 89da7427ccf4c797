"""Letting a filter for even noise work on noise that grows with brightness."""

from napari_hush.aliases import Array
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.kernels.vectors import Vector, elementwise
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.tiling.tile import Tile, TileFilter

_RADIUS = 6
_LEFT_RADIUS = 2
#: How many pixels the halo grows by.
REACH = _RADIUS + _LEFT_RADIUS
#: A change beyond this many σ is a defect that was removed, not noise.
_LARGEST_CHANGE = 6


def filtered(inner: TileFilter, tile: Tile, noise: PoissonGaussian) -> Array:
    """Runs a filter on values whose noise is `noise.typical` everywhere.

    The transform is a square root, so plain inversion loses a quarter of the gain times the
    variance removed. That variance is measured, which holds for any detector and any strength.
    """
    unit, stable, wide = noise.typical, noise.stabilised(tile.pixels), tile.widened(REACH)
    found = inner(wide.holding(stable * unit)) / unit
    variance = _removed_variance(stable[wide.core], found, box_mean(found, _LEFT_RADIUS))
    lost = triangle_mean(variance, _RADIUS) * (noise.gain / 4)
    core = tile.core_within(wide)
    result: Array = noise.unstabilised(found[core]) + lost[core]
    return result


@elementwise
def _removed_variance(noisy: Vector, filtered: Vector, local_mean: Vector) -> Vector:
    removed = (noisy - filtered).clip(-_LARGEST_CHANGE, _LARGEST_CHANGE)
    # A step of more than σ is an edge, not noise that was left.
    left = (filtered - local_mean).clip(-1, 1)
    return removed * (removed + 2 * left)
