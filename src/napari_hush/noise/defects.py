"""Hot and dead pixels: far from their neighbours, and without the rim that a lens gives a spot."""

from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.profile import Profile
from napari_hush.noise.quantiles import median

REACH = 2
_STEPS = np.indices((5, 5)).reshape(2, -1) - REACH
_DISTANCES = np.abs(_STEPS).max(0)
_MIDDLE = len(_DISTANCES) // 2
_SIDES = np.abs(_STEPS).sum(0) == 1
#: In σ, how far a lone pixel lies beyond the second of its neighbours, and that one by chance.
_LEAST_RISE, _BY_CHANCE = 4, 1.2
#: In photons. An EMCCD makes a pulse this large of one photon in a hundred thousand.
_LARGEST_PULSE = 6
#: A spot of 0.6 pixels or wider rises less than this many times as far as its neighbours do.
_SHARPNESS = 3.2
#: Of its height, what a side gets of a spot of 0.25 pixels that hits the middle of one.
_LEAST_RIM = 0.025
#: In σ. Skewed noise has lone pixels too, but hardly this high.
_UNMISTAKABLE = 9
_FEWEST_TO_NAME = 5


class LonePixels(NamedTuple):
    #: Their flat indices, and the medians of their neighbours.
    places: Array
    medians: Array
    #: In σ, how far they and the mean of their four sides lie from their surroundings.
    heights: Array
    rims: Array

    @property
    def are_defects(self) -> bool:
        """Whether they prove to have no rims. Spots on a binned camera are lone too, but have."""
        is_high = self.heights > _UNMISTAKABLE
        if not len(heights := self.heights[is_high]):
            return False
        # A defect beside another has a rim, which counts no more than a spot's usual one.
        limits = 2 + 4 * _LEAST_RIM * heights
        rims, power = self.rims[is_high].clip(-limits, limits), heights @ heights
        share = heights @ rims / power
        error = max(0.6 * power**0.5, np.linalg.norm(heights * (rims - share * heights)))
        return bool(max(share + 2 * error / power, -share) < _LEAST_RIM)

    @property
    def are_many(self) -> bool:
        return int(np.count_nonzero(self.heights > _UNMISTAKABLE)) >= _FEWEST_TO_NAME


def without_defects(planes: Array, noise: Profile) -> Array:
    """Lone pixels get their neighbours' median. If there are none, it is the same array."""
    lone = lone_pixels(planes, noise)
    if not len(lone.places):
        return planes
    mended = planes.copy()
    mended.put(lone.places, lone.medians)
    return mended


def lone_pixels(planes: Array, noise: Profile) -> LonePixels:
    """Those beside a missing pixel are not judged."""
    margins = [(0, 0)] * (planes.ndim - 2) + [(REACH, REACH)] * 2
    padded = np.pad(planes, margins, "reflect")
    found = [_beyond(padded, sign, noise) for sign in (1, -1)]
    return LonePixels(*(np.concatenate(columns) for columns in zip(*found, strict=True)))


def _beyond(padded: Array, sign: int, noise: Profile) -> LonePixels:
    """Those that are too bright, or with a sign of -1 too dark."""
    values = padded if sign > 0 else -padded
    own = values[..., 2:-2, 2:-2]
    above, below = values[..., 1:-3, 2:-2], values[..., 3:-1, 2:-2]
    left, right = values[..., 2:-2, 1:-3], values[..., 2:-2, 3:-1]
    # One of the four may be a defect too. This is at most the second of them.
    beside = np.maximum(np.minimum(above, below), np.minimum(left, right))
    places = np.flatnonzero(own - beside > _LEAST_RISE * noise.deviation(sign * beside))
    *leading, rows, columns = (one[:, None] for one in np.unravel_index(places, own.shape))
    windows = values[*leading, rows + REACH + _STEPS[0], columns + REACH + _STEPS[1]]
    near, far = (np.sort(windows[:, distance == _DISTANCES]) for distance in (1, 2))
    ground = (far[:, 7] + far[:, 8]) / 2
    # One neighbour may be a defect too, unless they go on as a line.
    highest = np.where(_DISTANCES == 1, windows, -np.inf).argmax(1)
    onwards = windows[np.arange(len(windows)), 2 * highest - _MIDDLE]
    second = np.maximum(near[:, -2], np.minimum(near[:, -1], onwards))
    medians, own = sign * (near[:, 3] + near[:, 4]) / 2, windows[:, _MIDDLE]
    sigmas = np.maximum(noise.deviation(medians), _unrest(windows))
    least = _LEAST_RISE * sigmas + _LARGEST_PULSE * max(sign * noise.gain, 0)
    least += _SHARPNESS * np.maximum(second - ground - _BY_CHANCE * sigmas, 0)
    is_lone = (own - second > least) & np.isfinite(near[:, -1])
    heights, rims = ((one - ground) / sigmas for one in (own, windows[:, _SIDES].mean(1)))
    return LonePixels(*(one[is_lone] for one in (places, medians, heights, rims)))


def _unrest(windows: Array) -> Array:
    """The σ that a pixel's surroundings show, be it of noise or of detail, but not of a slope."""
    opposites = (windows + windows[:, ::-1])[:, :_MIDDLE]
    # The median of a normal variable's size is 0.675 σ.
    return median(np.abs(opposites - median(opposites)[:, None])) / (0.675 * 2**0.5)
