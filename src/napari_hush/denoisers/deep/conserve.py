"""Giving back what the raw pixels prove and a result lacks: sharp detail, dim light and sums."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import objects
from napari_hush.denoisers.deep.objects.evidence import Neighbourhood
from napari_hush.kernels.means import triangle_mean
from napari_hush.kernels.vectors import Vector, elementwise, maximum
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
    removed = within_the_noise(raw - result, noise.deviation(np.maximum(raw, result)))
    if keep_light:
        removed -= objects.lost_light(raw, raw - removed, noise, noise.area.corner, stack)
    # Noise has no mean, so any mean that was taken for noise was light.
    removed -= triangle_mean(removed, _RADIUS)
    kept: Array = np.subtract(raw, removed, out=removed)
    return kept


def within_the_noise(removed: Array, deviation: Array) -> Array:
    """What has more power than noise can was mostly specimen, so less of it goes."""
    power = _power(removed, deviation)
    near, far = (triangle_mean(power, radius) for radius in _MOST_POWER)
    shrunk: Array = _shrunk(removed, near, far, out=(power,))
    return shrunk


@elementwise
def _power(removed: Vector, deviation: Vector) -> Vector:
    in_sigmas = (removed / deviation).clip(-1e6, 1e6)
    return in_sigmas * in_sigmas


@elementwise
def _shrunk(removed: Vector, near: Vector, far: Vector) -> Vector:
    most_near, most_far = _MOST_POWER.values()
    return removed / maximum(maximum(near / most_near, far / most_far), 1)
