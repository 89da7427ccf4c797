"""Finding a point of light to a fraction of a voxel, and moving it. Arrays are along Z, Y and X."""

from collections.abc import Sequence

import numpy as np
import scipy
from scipy import ndimage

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
    """On a grid about `centre`, with steps in old voxels. Beyond the array there is no light."""
    # Z comes last, since only its spline can give negative values.
    for axis in (2, 1, 0):
        length, at, step, radius = light.shape[axis], centre[axis], steps[axis], radii[axis]
        places = at + step * np.arange(-radius, radius + 1)
        lines = np.moveaxis(light, axis, 0)
        if length == 1 or (step == 1 and at % 1 == 0):
            moved = lines[places.clip(0, length - 1).astype(int)]
            moved[np.abs(places - (length - 1) / 2) > length / 2] = 0
        elif axis == 0:
            # A plane is a sample at one focus, while a pixel sums the light over its area.
            moved = scipy.interpolate.CubicSpline(np.arange(length), lines)(
                places.clip(0, length - 1)
            )
            moved[np.abs(places - (length - 1) / 2) > length / 2] = 0
        else:
            moved = _summed(lines, np.append(places - step / 2, places[-1] + step / 2))
        light = np.moveaxis(moved, 0, axis)
    return light


def _summed(lines: Array, edges: Array) -> Array:
    """Along the first axis, the light between the edges, from a spline through its running sum."""
    knots = np.arange(len(lines) + 1) - 0.5
    padded = np.pad(lines, ((1, 1), (0, 0), (0, 0)), "edge")
    sums = padded[:-1].cumsum(0, dtype=float)
    slopes = scipy.interpolate.CubicSpline(knots, sums)(knots, 1)
    if is_positive := lines.min() >= 0:
        # Within these limits the sum never falls, so a sharp peak gets no dark ring.
        slopes = slopes.clip(0, 3 * np.minimum(padded[:-1], padded[1:]))
    spline = scipy.interpolate.CubicHermiteSpline(knots, sums, slopes)
    light: Array = np.diff(spline(edges.clip(knots[0], knots[-1])), axis=0)
    return light.clip(0) if is_positive else light
