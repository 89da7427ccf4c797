"""Spots of known height, added to a sample of an image as its own camera would have seen them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: A spot's Gaussian width, in pixels and in planes along Z. Its light is summed over three widths.
WIDTH = 1.5
_APERTURE = 3 * WIDTH
_REACH, _SPACING = 6, 20
#: Beyond this, Poisson's distribution cannot be drawn, and its noise is nothing beside the spot.
_MOST_PHOTONS = 1e12


@dataclass(frozen=True)
class Spots:
    """Spots of several levels, whose heights are not set yet. Arrays are planes, Y and X."""

    #: With a peak of 1.
    shapes: Array
    #: The level of the spot in whose aperture a pixel lies, or else -1.
    apertures: Array
    levels: int
    count: int

    @classmethod
    def of(cls, live: Array, levels: int, rng: np.random.Generator, *, in_depth: bool) -> Self:
        """In the middle plane, and with `in_depth` in those around it too."""
        middle = len(live) // 2
        planes = (np.arange(len(live)) - middle)[:, None, None]
        depths = planes**2 if in_depth else np.where(planes, np.inf, 0)
        shapes, apertures = np.zeros(live.shape), np.full(live.shape, -1)
        centres = _centres(live[middle], rng)
        in_turn = (rng.integers(levels) + np.arange(len(centres))) % levels
        steps = np.arange(-_REACH, _REACH + 1)
        own_levels = rng.permutation(in_turn)[:, None, None]
        # Along planes, spots, and the rows and columns of each spot's box.
        rows, columns = centres.T[..., None] + steps
        boxes = np.s_[:, rows[:, :, None], columns[:, None, :]]
        down, across = (steps - rng.uniform(-0.5, 0.5, (len(centres), 2, 1))).swapaxes(0, 1)
        squares = depths[:, None] + down[:, :, None] ** 2 + across[:, None, :] ** 2
        inside = (squares <= _APERTURE**2) & live[boxes]
        shapes[boxes] = np.where(inside, np.exp(-squares / (2 * WIDTH**2)), 0)
        apertures[boxes] = np.where(inside, own_levels, -1)
        return cls(shapes, apertures, levels, len(centres))

    def seen(self, heights: Array, noise: PoissonGaussian, rng: np.random.Generator) -> Array:
        """What they add to the pixels. They are dark where noise falls with brightness."""
        return _photographed(self.shapes * heights[self.apertures], noise, rng)

    def light(self, values: Array) -> Array:
        """For each sample along the last axis of some values, their sums over each level."""
        inside = self.apertures >= 0
        levels = self.apertures[inside]
        return np.array([np.bincount(levels, one, self.levels) for one in values[inside].T])


def _centres(live: Array, rng: np.random.Generator) -> Array:
    """On a grid, wherever a whole spot has room."""
    has_room = minimum_filter(live, 2 * _REACH + 1, mode="constant")
    on_grid = np.zeros_like(has_room)
    top, left = _REACH + rng.integers(np.clip(np.subtract(live.shape, 2 * _REACH), 1, _SPACING))
    on_grid[top::_SPACING, left::_SPACING] = True
    return np.argwhere(has_room & on_grid)


def _photographed(light: Array, noise: PoissonGaussian, rng: np.random.Generator) -> Array:
    gain = abs(noise.gain)
    sign = -1 if noise.gain < 0 else 1
    if light.max() >= _MOST_PHOTONS * gain:
        return sign * light
    shot = gain * rng.poisson(light / gain) - light
    if not noise.white:
        # White noise that is blurred by a width w has neighbours correlated by exp(-1 / 4w²).
        correlations = (noise.correlation_y, noise.correlation_x)
        widths = [math.sqrt(-0.25 / math.log(one)) if one else 0 for one in correlations]
        blurred = gaussian_filter(shot, (0, *widths))
        shot = blurred * shot.std() / (blurred.std() or 1)
    seen: Array = sign * (light + shot)
    return seen
