"""The mean of a plane and its runs of neighbours, each as far as it agrees with those before it.

Weights are worked out for squares of 2 × 2 pixels.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.stack import motion
from napari_hush.denoisers.deep.stack.runs import RUNS, SIDES, Runs
from napari_hush.kernels.aligned import aligned_empty
from napari_hush.kernels.corners import corners, mean_of
from napari_hush.kernels.means import box_mean, triangle_mean, triangle_taps
from napari_hush.kernels.vectors import (
    Memory,
    Variable,
    Vector,
    across,
    as_planes,
    elementwise,
    evens_and_odds,
    interleaved,
    loop,
    maximum,
    vector_kernel,
    where,
)
from napari_hush.networks.squares import halved
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: For each run, the disagreement that halves its weight, in units of the noise's variance.
_TOLERANCES = (0.7, 0.3, 0.2, 0.2)
#: The radius, in squares, within which disagreement is averaged.
_WINDOW = 6
#: What fine and coarse differences count for. Noise alone gives each an average of 1.
_FINE, _COARSE = 0.5, 0.125
#: A blob whose squared significance exceeds the first is an event, and counts for the second.
_EVENT, _EVENT_WEIGHT = 8, 0.2
#: How far beyond whole blocks of motion the mean looks.
REACH = motion.REACH + 2 * (_WINDOW + 4)


class Blend(NamedTuple):
    mean: Array
    #: For each square, the share of one plane's noise variance that is left in the mean.
    variance_left: Array
    #: The nearest plane on each side, with its local motion undone.
    followed: Array


def blend(own: Array, runs: Runs, noise: PoissonGaussian, shared: float) -> Blend:
    """Of several planes. `shared` is the part of the noise's variance that all have in common."""
    followed, own_squares = motion.followed(own, runs.means[:, 0], noise), halved(own)
    excess = np.zeros((len(SIDES), len(RUNS), *own_squares.shape), np.float32)
    middle, step, variance = aligned_empty(3, *own_squares.shape)
    for side, nearest in enumerate(followed):
        inner = own_squares.copy(), np.ones_like(own_squares)
        for run, mean in enumerate([nearest, *runs.means[side, 1:]]):
            counts = runs.counts[side, run]
            # The first pixel nearly always tells, which saves a pass over the plane.
            is_there = np.array([bool(one[0, 0] or one.any()) for one in counts])
            if is_there.any():
                _compare(mean, counts, inner, (middle, step, variance))
                spread = noise.deviation(box_mean(middle, 2))
                step /= spread * np.sqrt(variance * np.float32(1 - shared))
                differences = step.clip(-1e4, 1e4, out=step)
                excess[side, run] = _disagreement(differences, noise) / _TOLERANCES[run]
                # A run that is not there is no reason to distrust those beyond it.
                excess[side, run, ~is_there] = 0
    mean, variance_left = aligned_empty(*own.shape), aligned_empty(*own_squares.shape)
    _weigh(as_planes(own), followed, runs, excess, float(shared), mean, variance_left)
    return Blend(mean, variance_left, followed)


@vector_kernel
def _compare(
    mean: Memory, counts: Memory, inner: tuple[Memory, Memory], out: tuple[Memory, ...]
) -> None:
    """For each square, a run against the sum and count of the planes before it, which it joins.

    It gives their middle, their difference, and that one's variance over a single plane's.
    """
    planes, height, width = out[0].shape
    for plane in loop(0, planes):
        for y in loop(0, height):
            totals, numbers = (one.row(plane, y) for one in inner)
            middle, step, variance = (one.row(plane, y) for one in out)
            for x in across(width):
                outer, count = (mean_of(corners(one, plane, y, x=x)) for one in (mean, counts))
                total, number = totals[x], numbers[x]
                middle[x], step[x] = (total / number + outer) / 2, outer - total / number
                variance[x] = 1 / number + 1 / maximum(count, 1)
                totals[x], numbers[x] = total + outer * count, number + count


def _disagreement(differences: Array, noise: PoissonGaussian) -> Array:
    """How far differences exceed noise, given in units of what that is for a single pixel."""
    smoothed = triangle_mean(differences, 1), triangle_mean(differences, 2)
    powers, events = _powers(differences, *smoothed, *_factors(noise.unit))
    excess: Array = np.maximum(triangle_mean(powers, _WINDOW), 0)
    excess += triangle_mean(events, 2)
    return excess


@elementwise
def _powers(
    fine: Vector,
    blobs: Vector,
    coarse: Vector,
    of_fine: Vector,
    of_blobs: Vector,
    of_coarse: Vector,
) -> tuple[Vector, Vector]:
    """Beyond what noise gives: the power of differences of any shape, and that of events."""
    powers = _FINE * (of_fine * fine * fine - 1) + _COARSE * (of_coarse * coarse * coarse - 1)
    return powers, _EVENT_WEIGHT * maximum(of_blobs * blobs * blobs - _EVENT, 0)


@lru_cache(maxsize=16)
def _factors(noise: PoissonGaussian) -> tuple[float, float, float]:
    """1 / the variance of unit noise: in a square's mean, and in two triangle means of those."""
    fine = noise.filtered_variance(np.full(2, 0.5))
    blobs = fine * float(np.sum(triangle_taps(1) ** 2)) ** 2
    return 1 / fine, 1 / blobs, 1 / noise.filtered_variance(np.repeat(triangle_taps(2), 2) / 2)


@vector_kernel
def _weigh(
    own: Memory,
    followed: Memory,
    runs: tuple[Memory, Memory],
    excess: Memory,
    shared: Vector,
    mean: Memory,
    variance_left: Memory,
) -> None:
    """`excess` is each run's disagreement, in units of its tolerance."""
    (planes, height, width), (means, counts) = variance_left.shape, runs
    for plane in loop(0, planes):
        for row in loop(0, height):
            for squares in across(width):
                places = [(2 * row + n, x) for n in (0, 1) for x in squares.doubled()]
                sums = [_Sums.of(own.row(plane, y)[x]) for y, x in places]
                for side in loop(0, len(SIDES)):
                    trust = Variable(Vector.of(1))
                    for run in loop(0, len(RUNS)):
                        disagreement = excess.row(side, run, plane, row)[squares]
                        # What lies beyond a change is trusted no more than the change itself.
                        lowered = trust.value / (1 + disagreement * disagreement)
                        trust.value = where(lowered < 1e-6, 0.0, lowered)
                        by_pixel = interleaved(trust.value, trust.value)
                        trusts = [*by_pixel, *by_pixel]
                        for (y, x), one, trusted in zip(places, sums, trusts, strict=True):
                            nearest, at = followed.row(side, plane, y)[x], (side, run, plane, y)
                            value = where(run.equals(0), nearest, means.row(*at)[x])
                            one.add(value, counts.row(*at)[x], trusted)
                for (y, x), one in zip(places, sums, strict=True):
                    mean.row(plane, y)[x] = one.total.value / one.weights.value
                shares = [one.variance_left() for one in sums]
                left = mean_of([*evens_and_odds(*shares[:2]), *evens_and_odds(*shares[2:])])
                variance_left.row(plane, row)[squares] = shared + (1 - shared) * left


class _Sums(NamedTuple):
    """Of a weighted mean of planes."""

    total: Variable[Vector]
    weights: Variable[Vector]
    squared_weights: Variable[Vector]

    @classmethod
    def of(cls, own: Vector) -> "_Sums":
        return cls(Variable(own), Variable(Vector.of(1)), Variable(Vector.of(1)))

    def add(self, mean: Vector, count: Vector, trust: Vector) -> None:
        weight = trust * count
        self.total.value += weight * mean
        self.weights.value += weight
        self.squared_weights.value += weight * trust

    def variance_left(self) -> Vector:
        return self.squared_weights.value / (self.weights.value * self.weights.value)
