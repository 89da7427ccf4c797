"""Finding a point of light to a fraction of a voxel, and moving it. Arrays are along Z, Y and X."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline

from napari_hush.aliases import Array, Index, Window

#: In voxels. A narrower window would pull the centre towards the middle of a voxel.
_NARROWEST = 0.8


def brightest(light: Array) -> Index:
    return tuple(map(int, np.unravel_index(light.argmax(), light.shape)))


def around(place: Index, radii: Sequence[int]) -> Window:
    pairs = zip(place, radii, strict=True)
    return tuple(slice(max(at - radius, 0), at + radius + 1) for at, radius in pairs)


def centre_of(light: Array, peak: Index) -> Array:
    """Where a Gaussian window, about half as wide as the spot, has the light's centroid."""
    parts, _ = ndimage.label(light >= light[peak] / 2)
    core = np.argwhere(parts == parts[peak])
    window, centre = np.maximum(core.std(0), _NARROWEST), core.mean(0)
    z, y, x = places = [np.arange(length) for length in light.shape]
    for _ in range(100):
        deep, down, across = (
            np.exp(-0.5 * ((one - at) / width) ** 2)
            for one, at, width in zip(places, centre, window, strict=True)
        )
        rows, columns = light @ across, deep @ (down @ light)
        sums = [(z * deep) @ rows @ down, deep @ rows @ (y * down), columns @ (x * across)]
        centre, before = np.array(sums) / (deep @ rows @ down), centre
        if np.abs(centre - before).max() < 1e-4:
            break
    found: Array = centre
    return found


def resampled(light: Array, centre: Array, steps: Array, radii: Sequence[int]) -> Array:
    """On a grid about `centre` whose steps are in old voxels. Beyond the array there is no light."""
    for axis, (length, at, step, radius) in enumerate(
        zip(light.shape, centre, steps, radii, strict=True)
    ):
        places = at + step * np.arange(-radius, radius + 1)
        if length == 1 or (step == 1 and at % 1 == 0):
            weights = (places[:, None] == np.arange(length)).astype(float)
        elif axis == 0:
            # A plane is a sample at one focus, while a pixel sums the light over its area.
            weights = CubicSpline(np.arange(length), np.eye(length))(places.clip(0, length - 1))
            weights[np.abs(places - (length - 1) / 2) > length / 2] = 0
        else:
            sums = CubicSpline(np.arange(length + 1) - 0.5, np.tri(length + 1, length, -1))
            edges = np.append(places - step / 2, places[-1] + step / 2)
            weights = np.diff(sums(edges.clip(-0.5, length - 0.5)), axis=0)
        light = np.moveaxis(np.tensordot(weights, light, (1, axis)), 0, axis)
    return light
