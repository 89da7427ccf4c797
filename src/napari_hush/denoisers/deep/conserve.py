"""Giving back what the raw pixels prove and a result lacks: sharp detail, dim light and sums."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import objects
from napari_hush.denoisers.deep.objects.evidence import Neighbourhood
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.map import NoiseMap

#: Sums are kept over about this many pixels.
_RADIUS = 32
#: By radius, how many times its mean power noise can have there. Speckle sets the first.
_MOST_POWER = {2: 10, 10: 1.8}
POWER_REACH = max(_MOST_POWER)


def reach(*, keep_light: bool) -> int:
    return _RADIUS + POWER_REACH + (objects.REACH if keep_light else 0)


def conserved(
    raw: Array,
    result: Array,
    noise: NoiseMap,
    *,
    keep_light: bool,
    stack: Neighbourhood | None = None,
) -> Array:
    """All arrays cover the map's area."""
    result = raw - within_the_noise(raw - result, noise.deviation(np.maximum(raw, result)))
    if keep_light:
        result = result + objects.lost_light(raw, result, noise, noise.area.corner, stack)
    # Noise has no mean, so any mean that was taken for noise was light.
    kept: Array = result + triangle_mean(raw - result, _RADIUS)
    return kept


def within_the_noise(removed: Array, deviation: Array) -> Array:
    """What has more power than noise can was mostly specimen, so less of it goes."""
    power = np.square((removed / deviation).clip(-1e6, 1e6))
    excess = [triangle_mean(power, radius) / most for radius, most in _MOST_POWER.items()]
    shrunk: Array = removed / np.maximum.reduce(excess).clip(1)
    return shrunk
