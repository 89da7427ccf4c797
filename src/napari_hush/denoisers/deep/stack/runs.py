"""A plane's neighbours, aligned with it and averaged in runs that grow longer with distance."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array, Index
from napari_hush.kernels.compiled import careful_kernel
from napari_hush.noise.alignment import Match

#: On each side, the distances of the planes in each run.
RUNS = (range(1, 2), range(2, 4), range(4, 8), range(8, 16))
REACH = RUNS[-1][-1]
SIDES = (-1, 1)


class Runs(NamedTuple):
    """Along sides, runs, Y and X. Where a run has no pixel, its mean is the plane's own value."""

    means: Array
    #: How many planes' worth each mean holds.
    counts: Array


def gather(own: Array, corner: Index, neighbours: Mapping[int, tuple[Array, Match]]) -> Runs:
    """`neighbours` are by their distance, and `own` starts at `corner` in them. NaN is left out."""
    sums = np.zeros((len(SIDES), len(RUNS), *own.shape), np.float32)
    counts = np.zeros_like(sums)
    for side, number in np.ndindex(sums.shape[:2]):
        total, count = sums[side, number], counts[side, number]
        for distance in RUNS[number]:
            if neighbour := neighbours.get(SIDES[side] * distance):
                plane, (down, across, gain, offset) = neighbour
                top, left = corner[0] + down, corner[1] + across
                _add(plane, top, left, np.float32(gain), np.float32(offset), total, count)
        _average(total, count, own)
    return Runs(sums, counts)


@careful_kernel
def _add(
    plane: Array,
    top: int,
    left: int,
    gain: np.float32,
    offset: np.float32,
    sums: Array,
    counts: Array,
) -> None:
    # A dimmer plane holds fewer photons, and so counts for less.
    weight = np.float32(1) / gain
    first, last = max(-left, 0), min(sums.shape[1], plane.shape[1] - left)
    for y in range(max(-top, 0), min(sums.shape[0], plane.shape[0] - top)):
        source, total, count = plane[y + top], sums[y], counts[y]
        for n in range(uint64(max(last - first, 0))):
            value, x = source[uint64(first + left) + n], uint64(first) + n
            is_known = value == value
            total[x] += (value + weight * offset) if is_known else np.float32(0)
            count[x] += weight if is_known else np.float32(0)


@careful_kernel
def _average(sums: Array, counts: Array, own: Array) -> None:
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            sums[y, x] = sums[y, x] / counts[y, x] if counts[y, x] > 0 else own[y, x]
