"""Hot and dead pixels: far from their neighbours, and without the rim that a lens gives a spot."""

from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import PoissonGaussian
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
#: In σ, the error of the mean of four sides less the median of the ring around them.
_RIM_ERROR = 0.6
#: In standard errors. At 3, some defects on edges showed such a rim, and stayed.
_CLEAR_RIM = 4
#: In standard errors too. Defects alone outvote themselves in about one image of a hundred.
_SURE_VOTE = 2.7


class LonePixels(NamedTuple):
    #: Their flat indices, and the medians of their neighbours.
    places: Array
    medians: Array
    #: In σ, how far they and the mean of their four sides lie from their surroundings.
    heights: Array
    rims: Array

    @property
    def errors(self) -> Array:
        """Of the rims. A defect may leak a little, so that not even the tallest is sure of its."""
        errors: Array = np.hypot(_RIM_ERROR, _LEAST_RIM / 4 * self.heights)
        return errors

    @property
    def rimless(self) -> "LonePixels":
        """Without those whose own rims prove them to be spots."""
        return self._where(self.rims < _CLEAR_RIM * self.errors)

    @property
    def are_defects(self) -> bool:
        """Whether they prove to have no rims. Spots on a binned camera are lone too, but have."""
        if not self.rimless._high._lack_rims:
            return False
        # Dim spots would go with the defects, so the pixels up to each height vote by themselves.
        votes = (self.rims / self.errors).clip(-_CLEAR_RIM, _CLEAR_RIM)[np.argsort(self.heights)]
        counts = np.arange(1, len(votes) + 1)
        least_rims = votes.cumsum() / counts - _SURE_VOTE / counts**0.5
        return bool(least_rims.max() < _LEAST_RIM * _UNMISTAKABLE)

    @property
    def may_be_defects(self) -> bool:
        high = self.rimless._high
        return len(high.places) >= _FEWEST_TO_NAME or high._lack_rims

    @property
    def _high(self) -> "LonePixels":
        return self._where(self.heights > _UNMISTAKABLE)

    @property
    def _lack_rims(self) -> bool:
        """Whether their rims, taken together, are surely less than the sharpest spot's."""
        if not len(self.places):
            return False
        heights, rims = self.heights / self.errors, self.rims / self.errors
        power = float(heights @ heights)
        share = float(heights @ rims) / power
        error = max(power**0.5, float(np.linalg.norm(heights * (rims - share * heights))))
        return bool(max(share + 2 * error / power, -share) < _LEAST_RIM)

    def _where(self, is_chosen: Array) -> "LonePixels":
        return LonePixels(*(one[is_chosen] for one in self))


def without_defects(planes: Array, noise: PoissonGaussian) -> Array:
    """Rimless lone pixels get their neighbours' median. If there are none, it is the same array."""
    lone = lone_pixels(planes, noise).rimless
    if not len(lone.places):
        return planes
    mended = planes.copy()
    mended.put(lone.places, lone.medians)
    return mended


def without_spikes(planes: Array, noise: PoissonGaussian) -> Array:
    """For pictures that only guide. Unlike `without_defects`, it cuts clusters and spots too."""
    padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(REACH, REACH)] * 2, "reflect")
    beside = _beside(padded)
    is_spike = planes - beside > _LEAST_RISE * noise.deviation(beside) + _LARGEST_PULSE * noise.gain
    return np.where(is_spike, beside, planes)


def _beside(padded: Array) -> Array:
    """One of a pixel's four sides may be a defect too. This is at most the second of them."""
    above, below = padded[..., 1:-3, 2:-2], padded[..., 3:-1, 2:-2]
    left, right = padded[..., 2:-2, 1:-3], padded[..., 2:-2, 3:-1]
    beside: Array = np.maximum(np.minimum(above, below), np.minimum(left, right))
    return beside


def lone_pixels(planes: Array, noise: PoissonGaussian) -> LonePixels:
    """Those beside a missing pixel are not judged."""
    margins = [(0, 0)] * (planes.ndim - 2) + [(REACH, REACH)] * 2
    padded = np.pad(planes, margins, "reflect")
    found = [_beyond(padded, sign, noise) for sign in (1, -1)]
    return LonePixels(*(np.concatenate(columns) for columns in zip(*found, strict=True)))


def _beyond(padded: Array, sign: int, noise: PoissonGaussian) -> LonePixels:
    """Those that are too bright, or with a sign of -1 too dark."""
    values = padded if sign > 0 else -padded
    own = values[..., 2:-2, 2:-2]
    beside = _beside(values)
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
    # A second defect on one side is no rim.
    sides = np.sort(windows[:, _SIDES])
    sides[:, -1] = np.minimum(sides[:, -1], sides[:, -2] + _CLEAR_RIM * sigmas)
    heights, rims = ((one - ground) / sigmas for one in (own, sides.mean(1)))
    return LonePixels(*(one[is_lone] for one in (places, medians, heights, rims)))


def _unrest(windows: Array) -> Array:
    """The σ that a pixel's surroundings show, be it of noise or of detail, but not of a slope."""
    opposites = (windows + windows[:, ::-1])[:, :_MIDDLE]
    # The median of a normal variable's size is 0.675 σ.
    return median(np.abs(opposites - median(opposites)[:, None])) / (0.675 * 2**0.5)
