"""The offset, the noise and the hot pixels around points of light. Arrays are along Z, Y and X."""

import math
from typing import NamedTuple

import numpy as np
import scipy
from scipy import ndimage

from napari_hush.aliases import Array, Index
from napari_hush.optics.centring import around, brightest

#: In standard deviations, what noise reaches in one of a billion voxels, and in one of 30,000.
CERTAIN, _LIKELY = 6, 4
#: In voxels, the blurs under which ever fainter haze is looked for.
_SCALES = (0, 1, 2, 4)
#: A lens leaves more than this share of a point's light in the next pixels, unless those are huge.
_LEAST_SPREAD = 0.05
#: A smaller plane has no border that could show a background.
_LEAST_PIXELS = 25
#: Over its outer bands, the light of a PSF falls threefold or more, and an offset not at all.
_LEAST_FALL = 1.5
#: In a small plane a tail lies on the offset, which is at least this share of the outer band.
_MOSTLY_OFFSET = 0.7
#: Of the peak. The tail of a computed PSF that was cut out can level off too, but under this.
_HIGHEST_TAIL = 0.01
#: Of the whole fall from the peak, so much lies in those bands if only a PSF's core was cut out.
_OF_A_CORE = 0.25


class Background(NamedTuple):
    level: float
    sigma: float
    #: Whether the light levels off far from the point, as on an offset and unlike a PSF's own.
    is_even: bool


def background_of(values: Array, peak: Index | None = None) -> Background:
    """From far beside the brightest point, where even a wide-field PSF's cones of haze are not."""
    z, y, x = peak or brightest(without_hot_pixels(values - np.median(values), 0))
    depth, height, width = values.shape
    # Measured around the edges, for a PSF that is stored with its peak in a corner.
    down, across = (
        (np.arange(n) - at + n // 2) % n - n // 2 for n, at in ((height, y), (width, x))
    )
    outwards = np.argsort(np.hypot(down[:, None], across), None, kind="stable")
    if len(outwards) < _LEAST_PIXELS:
        return Background(0, 0, False)
    bands = np.array_split(outwards, 5)[2:]
    levels = [_without_outliers(values[z].flat[band]).mean() for band in bands]
    slab = values[around((z,), (depth // 16,))].reshape(-1, height * width)
    rim = _without_outliers(slab[:, bands[-1]])
    level, (high, low) = float(rim.mean()), (max(levels), min(levels))
    is_even = high < _LEAST_FALL * low
    limit = _limit_of(*levels)
    if not is_even and limit > max(_MOSTLY_OFFSET * low, _HIGHEST_TAIL * values[z].max()):
        level, is_even = limit, True
    is_core = high - low >= _OF_A_CORE * np.ptp(values[z])
    return Background(level, float(rim.std()), bool(is_even and not is_core))


def _limit_of(inner: float, middle: float, outer: float) -> float:
    """The level that a falling tail tends to, by Aitken's extrapolation. Without one it is 0."""
    first, second = inner - middle, middle - outer
    return float(outer - second**2 / (first - second)) if first > 2 * second > 0 else 0


def _without_outliers(samples: Array) -> Array:
    """Such as hot pixels and other beads. A median would be too coarse for whole numbers."""
    kept: Array = scipy.stats.sigmaclip(samples.astype(float), _LIKELY, _LIKELY).clipped
    return kept if kept.size else samples


def without_hot_pixels(light: Array, sigma: float) -> Array:
    """The background is at zero. A hot pixel is in every plane, so only its own plane tells."""
    beside = sum(np.roll(light, step, axis) for step in (-1, 1) for axis in (1, 2)) / 4
    is_hot = (light > CERTAIN * sigma) & (beside - sigma < _LEAST_SPREAD * light)
    mended = np.where(is_hot, beside, light)
    # If no spot is left, it was one that fits into a pixel.
    return mended if mended.max() > CERTAIN * sigma else light


def without_noise(light: Array, sigma: float | Array) -> Array:
    """Each voxel under the least blur that proves its light, if that is joined to the brightest.

    Clipping would turn the noise into haze, and a threshold would remove the true haze.
    """
    found, left = np.zeros(light.shape), np.ones(light.shape, bool)
    _, y, x = peak = brightest(light)
    radii = [min(at, length - 1 - at) for at, length in zip((y, x), light.shape[1:], strict=True)]
    for scale in _SCALES:
        blur = [scale * (length > 1) for length in light.shape]
        mean, share = (
            ndimage.gaussian_filter(one, blur, mode="constant")
            for one in (light * left, left.astype(float))
        )
        white = sigma / math.prod(math.sqrt(2 * math.sqrt(math.pi) * one) for one in blur if one)
        # Haze is alike on opposite sides of the point. Patterns and an uneven ground are not.
        near = mean[:, *around((y, x), radii)]
        seen = np.median(np.abs(near - near[:, ::-1, ::-1])) / (0.6745 * math.sqrt(2))
        proven = left & (mean > _LIKELY * np.maximum(white, seen))
        found[proven] = mean[proven] / share[proven]
        left &= ~proven
    found[peak], left[peak] = light[peak], False
    parts, _ = ndimage.label(~left, np.ones((3, 3, 3)))
    lit = np.argwhere(joined := parts == parts[peak])
    return np.where(joined, found, 0)[*map(slice, (lit.min(0) - 1).clip(0), lit.max(0) + 2)]
