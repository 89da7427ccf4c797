"""The frames of a recording, aligned on one canvas, and in σ about their mean."""

from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.denoisers.deep.recording import blocks
from napari_hush.denoisers.deep.recording.jitter import shifts_of
from napari_hush.image.missing import SHORT_BRIDGE, bridged
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.sequences import corner

#: The steps between frames correct the noise's variance, within these factors. More is change.
_LEAST_NOISE, MOST_NOISE = 0.02, 1.1
_MOST_PAIRS, _ENOUGH_PAIRS = 200, 16


class Canvas(NamedTuple):
    """It holds every frame whole, and whole blocks."""

    shape: Index
    frame_shape: Index
    #: For each frame, the row and column of its first pixel.
    shifts: Array

    @classmethod
    def of(cls, frames: Array, noise: PoissonGaussian) -> Self:
        shifts = shifts_of(frames, noise)
        shape = tuple(map(blocks.whole_length, (frames.shape[1:] + shifts.max(0)).tolist()))
        return cls(shape, frames.shape[1:], shifts)

    def placed(self, frames: Array, numbers: Array | slice = slice(None)) -> Array:
        """With NaN around them. If they fill the canvas, it is the same array."""
        if self.shape == self.frame_shape:
            return frames
        placed = np.full((len(frames), *self.shape), np.nan, np.float32)
        for target, frame in zip(self._windows(placed, numbers), frames, strict=True):
            target[:] = frame
        return placed

    def frames(self, placed: Array, numbers: Array) -> Array:
        return np.stack(self._windows(placed, numbers))

    def _windows(self, placed: Array, numbers: Array | slice) -> list[Array]:
        (height, width), pairs = self.frame_shape, zip(placed, self.shifts[numbers], strict=True)
        return [one[y : y + height, x : x + width] for one, (y, x) in pairs]


def take_mean_off(frames: Array, missing: Array) -> tuple[Array, Array]:
    """Missing pixels become 0. It gives the mean, and how many frames each pixel is known in."""
    frames[missing] = 0
    counts = len(frames) - missing.sum(0, dtype=np.float32)
    mean = (frames.sum(0, dtype=float) / counts.clip(1)).astype(np.float32)
    mean = bridged(mean, counts == 0, SHORT_BRIDGE)
    np.subtract(frames, mean, out=frames, where=~missing)
    return mean, counts


def noise_ratios(frames: Array, missing: Array, expected: Array) -> Array:
    """At each place, the variance between pairs of frames over the square of the expected σ."""
    every = 2 * max(len(frames) // (2 * _MOST_PAIRS), 1)
    are_known = ~(missing[:-1:every] | missing[1::every])
    steps = (frames[:-1:every] - frames[1::every]) * are_known
    powers = np.einsum("tyx,tyx->yx", steps, steps) / (2 * expected**2)
    radius = 2 if len(steps) >= _ENOUGH_PAIRS else 4
    sums, counts = (triangle_mean(one, radius) + 1e-3 for one in (powers, are_known.sum(0)))
    ratios: Array = (sums / counts).clip(_LEAST_NOISE, MOST_NOISE)
    return ratios


def grain_share(mean: Array, noise: PoissonGaussian) -> float:
    """The share of a frame's variance that the mean's finest detail typically has.

    A camera's pattern is all over the mean, whereas sharp edges are in few places.
    """
    detail = corner(mean) / noise.deviation(mean)[2:-2, 2:-2]
    taps = np.array([1, -4, 6, -4, 1]) / 70**0.5
    # The median of a normal variable's square is 0.455 of its variance.
    return float(np.median(detail**2)) / 0.455 / noise.filtered_variance(taps)


def fill_from_neighbours(frames: Array, missing: Array) -> None:
    """A hole takes the mean of the frames before and after it, or a response would shrink."""
    frame, *place = np.nonzero(missing & ~missing.all(0))
    sums, counts = np.zeros((2, len(frame)), np.float32)
    for step in (-2, -1, 1, 2):
        other = (frame + step).clip(0, len(frames) - 1), *place
        sums += frames[other]
        counts += ~missing[other]
    frames[frame, *place] = sums / counts.clip(1)
