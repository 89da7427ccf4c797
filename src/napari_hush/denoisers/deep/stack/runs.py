"""A plane's neighbours, aligned with it and averaged in runs that grow longer with distance."""

from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.stack.neighbours import REACH, Neighbours, gain_and_offset, overlap
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.matrices import whole_vectors
from napari_hush.kernels.vectors import Memory, across, as_planes, loop, vector_kernel, where

#: On each side, the distances of the planes in each run.
RUNS = (range(1, 2), range(2, 4), range(4, 8), range(8, REACH + 1))
SIDES = (-1, 1)
#: By side and run, the first and the last of the signed distances.
_SPANS = np.array([[sorted((side * run[0], side * run[-1])) for run in RUNS] for side in SIDES])


class Runs(NamedTuple):
    """Along sides, runs, planes, Y and X. Where a run has no pixel, its mean is the plane's own."""

    means: Array
    #: How many planes' worth each mean holds.
    counts: Array


def gather(own: Array, neighbours: Neighbours) -> Runs:
    """`own` lies along planes, Y and X. Missing pixels of their neighbours are left out."""
    found = Runs(*(aligned_empty(len(SIDES), len(RUNS), *own.shape) for _ in range(2)))
    sums = aligned_zeros(2, whole_vectors(own.shape[-1]))
    _gather(as_planes(own), neighbours, _SPANS, sums, *found)
    return found


@vector_kernel
def _gather(
    own: Memory,
    neighbours: tuple[Memory, ...],
    spans: Memory,
    sums: Memory,
    means: Memory,
    counts: Memory,
) -> None:
    """`sums` takes a row of totals and one of counts, and is left as zeros."""
    (planes, height, width), totals, weights = own.shape, sums.row(0), sums.row(1)
    for number in loop(0, len(SIDES) * len(RUNS)):
        side, run = number // len(RUNS), number % len(RUNS)
        first, last = (spans.row(side, run).integer(k) for k in range(2))
        for plane in loop(0, planes):
            for y in loop(0, height):
                for distance in loop(first, last + 1):
                    gain, offset = gain_and_offset(neighbours, plane, distance)
                    # A dimmer plane holds fewer photons, and so counts for less.
                    weight = 1 / gain
                    for x, value in overlap(neighbours, plane, distance, y, width):
                        totals[x] += where(value.equals(value), value + weight * offset, 0)
                        weights[x] += where(value.equals(value), weight, 0)
                for x in across(width):
                    total, count = totals[x.start], weights[x.start]
                    mean = where(count > 0, total / count, own.row(plane, y)[x])
                    means.row(side, run, plane, y)[x] = mean
                    counts.row(side, run, plane, y)[x] = count
                    totals[x.start] = weights[x.start] = 0
