"""Non-local means, one offset of the search window at a time, a whole row at once.

Arrays are flat and indexed by unsigned integers, which lets every inner loop vectorise. A row
that runs over its end only spoils the margin, which is cropped. Taps are tuples, so the loops
over them unroll.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array
from napari_hush.compiled import halvings, inner_loop

Taps = tuple[np.float32, ...]
#: Spare places before and after a scratch row, for the taps that hang over its ends.
GUARD = 32


class Patch(NamedTuple):
    """How patches are compared, and how a weight is spread over its patch."""

    window: Taps
    #: The window again, scaled so that it yields halvings of the weight.
    exponent: Taps
    floor: np.float32
    depth: int
    spread: Taps
    #: Patches lie on one row in this many. For each row in between, its patches' shares.
    spread_by_phase: tuple[Taps, ...]


@inner_loop
def _column_distances(
    pixels: Array, start: int, shift: int, pitch: int, taps: Taps, out: Array, at: int
) -> None:
    for x in range(uint64(pitch)):
        total = np.float32(0)
        for k in range(len(taps)):
            here = uint64(start + k * pitch) + x
            difference = pixels[here + uint64(shift)] - pixels[here]
            total += taps[k] * difference * difference
        out[uint64(at) + x] = total


@inner_loop
def _filter_row(row: Array, start: int, pitch: int, taps: Taps, out: Array, at: int) -> None:
    for x in range(uint64(pitch)):
        total = np.float32(0)
        for k in range(len(taps)):
            total += taps[k] * row[uint64(start + k) + x]
        out[uint64(at) + x] = total


@inner_loop
def _add_row(row: Array, start: int, pitch: int, out: Array, at: int) -> None:
    for x in range(uint64(pitch)):
        out[uint64(at) + x] += row[uint64(start) + x]


@inner_loop
def _similarities(
    row: Array, at: int, pitch: int, taps: Taps, floor: np.float32, out: Array
) -> None:
    for x in range(uint64(pitch)):
        distance = -floor
        for k in range(len(taps)):
            distance += taps[k] * row[uint64(at - len(taps) // 2 + k) + x]
        out[uint64(at) + x] = halvings(max(distance, np.float32(0)))


@inner_loop
def _pull(
    pixels: Array,
    start: int,
    shift: int,
    pitch: int,
    ring: Array,
    newest: int,
    taps: Taps,
    forward: Array,
    backward: Array,
) -> None:
    """Pull each pixel and its partner towards each other, by the patches that cover them."""
    for x in range(uint64(pitch)):
        weight = np.float32(0)
        for k in range(len(taps)):
            weight += taps[k] * ring[uint64((newest + len(taps) - k) % len(taps) * pitch) + x]
        here = uint64(start) + x
        there = here + uint64(shift)
        pull = weight * (pixels[there] - pixels[here])
        forward[here] += pull
        backward[there] += pull


@inner_loop
def spread_weights(weights: Array, pitch: int, spread: Taps, scratch: Array) -> None:
    """Spread weights over their patches in place, except in the outermost rows."""
    reach = len(spread) // 2
    _filter_row(weights, 0, len(weights) - 2 * reach, spread, scratch, reach)
    for i in range(uint64(len(weights) - 2 * reach * pitch)):
        total = np.float32(0)
        for k in range(len(spread)):
            total += spread[k] * scratch[uint64(k * pitch) + i]
        weights[uint64(reach * pitch) + i] = total


@inner_loop
def accumulate(
    pixels: Array,
    plane: tuple[int, int],
    core: tuple[int, int, int, int],
    first_row: int,
    offsets: Array,
    patch: Patch,
    sums: Array,
    scratch: Array,
) -> None:
    """Add to `sums` each pixel's weighted differences to its partners, and the unspread weights.

    `core` gives the first and last-plus-one plane and row of interest, and `first_row` the place
    of the block's row 0 in the image. Each row of `offsets` is (dz, dy, dx). The rows of `sums`
    are the differences and the weights for the offsets, then the same for their opposites.
    """
    height, pitch = plane
    front, back, top, bottom = core
    pulls, weights, opposite_pulls, opposite_weights = sums[0], sums[1], sums[2], sums[3]
    distances, more_distances, similarities, ring = scratch[0], scratch[1], scratch[2], scratch[3]
    window, exponent, floor, depth, spread, spread_by_phase = patch
    stride, slots, reach = len(spread_by_phase), len(spread_by_phase[0]), len(spread) // 2

    for index in range(len(offsets)):
        dz, dy, dx = offsets[index, 0], offsets[index, 1], offsets[index, 2]
        shift = (dz * height + dy) * pitch + dx
        first, end = top - max(dy, 0), bottom - min(dy, 0)
        for z in range(front - max(dz, 0), back - min(dz, 0)):
            # The rows that are compared change with the offset, so that none stands out.
            start = first - reach + (dx + dy - first_row - first + reach) % stride
            for count, centre in enumerate(range(start, end + reach, stride)):
                row = (z * height + centre) * pitch
                corner = row - (len(window) // 2 + depth // 2 * height) * pitch
                _column_distances(pixels, corner, shift, pitch, window, distances, GUARD)
                for _ in range(1, depth):
                    corner += height * pitch
                    _column_distances(pixels, corner, shift, pitch, window, more_distances, 0)
                    _add_row(more_distances, 0, pitch, distances, GUARD)
                _similarities(distances, GUARD, pitch, exponent, floor, similarities)
                _add_row(similarities, GUARD, pitch, weights, row)
                _add_row(similarities, GUARD, pitch, opposite_weights, row + shift)
                newest = count % slots
                _filter_row(similarities, GUARD - reach, pitch, spread, ring, newest * pitch)
                # No later patch reaches these rows.
                for y in range(max(centre - reach, first), min(centre - reach + stride, end)):
                    taps = spread_by_phase[y - centre + reach]
                    row = (z * height + y) * pitch
                    _pull(pixels, row, shift, pitch, ring, newest, taps, pulls, opposite_pulls)
