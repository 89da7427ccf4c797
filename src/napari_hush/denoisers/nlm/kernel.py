"""Non-local means, a whole row of patches and four offsets of the search window at a time.

Each row is cut into as many runs as a vector has lanes, and a vector holds one pixel of each run
(Henretty et al., 2011). A step along X is then a whole vector, so no load straddles a cache line,
which would cost four times as much. What runs over a row's end only spoils the margin.

Arrays are flat, and unsigned indices let plain loops vectorise. Loops over tuples unroll.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import halvings, inner_loop
from napari_hush.kernels.vectors import LANES, load, splat, store

Taps = tuple[np.float32, ...]
#: Spare places before and after a scratch row, for the taps and offsets that hang over its ends.
GUARD = 34 * LANES
#: Offsets that differ only along X share their loads and stores in groups of this many.
GROUP = 4


class Layout(NamedTuple):
    height: int
    #: A row's length with and without the pixels of the next runs on both sides.
    pitch: int
    width: int


class Patch(NamedTuple):
    """How patches are compared, and how a weight is spread over its patch."""

    window: Taps
    #: The window again, scaled so that it yields halvings of the weight.
    exponent: Taps
    floor: np.float32
    depth: int
    #: Each pixel's share of the weight, along X and along Y.
    across: Taps
    down: Taps
    #: Patches lie on one row in this many.
    stride: int
    #: Whether a weight also serves the opposite offset.
    paired: bool


@inner_loop
def interleave(rows: Array, margin: int, out: Array) -> None:
    """Fill rows of vectors, each with `margin` pixels of the next runs on both sides."""
    run = out.shape[1] - 2 * margin
    for y in range(len(rows)):
        for lane in range(LANES):
            first = lane * run - margin
            for i in range(max(-first, 0), min(out.shape[1], rows.shape[1] - first)):
                out[y, uint64(i), lane] = rows[y, uint64(first + i)]


@inner_loop
def _extend(row: Array, width: int, before: int, after: int) -> None:
    """Go on with each run into its neighbours, which are one lane away."""
    for x in range(GUARD - LANES, GUARD - LANES - before * LANES, -LANES):
        store(row, x, load(row, x + width - 1))
    for x in range(GUARD, GUARD + after * LANES, LANES):
        store(row, x + width, load(row, x + 1))


@inner_loop
def _column_distances(
    pixels: Array, start: int, shift: int, at: Layout, taps: Taps, out: Array
) -> None:
    for x in range(0, at.width, LANES):
        total = splat(0)
        for k in range(len(taps)):
            here = start + k * at.pitch + x
            difference = load(pixels, here + shift) - load(pixels, here)
            total = total + taps[k] * difference * difference
        store(out, GUARD + x, total)


@inner_loop
def _similarities(row: Array, width: int, taps: Taps, floor: np.float32, out: Array) -> None:
    for x in range(uint64(width)):
        distance = -floor
        for k in range(len(taps)):
            distance += taps[k] * row[uint64(GUARD + (k - len(taps) // 2) * LANES) + x]
        out[uint64(GUARD) + x] = halvings(max(distance, np.float32(0)))


@inner_loop
def _spread(row: Array, width: int, taps: Taps, out: Array) -> None:
    for x in range(GUARD, GUARD + width, LANES):
        total = splat(0)
        for k in range(len(taps)):
            total = total + taps[k] * load(row, x + (k - len(taps) // 2) * LANES)
        store(out, x, total)


@inner_loop
def _weigh(
    pixels: Array, row: int, shift: int, at: Layout, patch: Patch, scratch: Array, out: Array
) -> None:
    """The weights of a row of patches for one offset, spread along X."""
    reach = len(patch.window) // 2
    corner = row - (reach + patch.depth // 2 * at.height) * at.pitch
    distances, more = scratch[GROUP], scratch[GROUP + 1]
    _column_distances(pixels, corner, shift, at, patch.window, distances)
    for _ in range(1, patch.depth):
        corner += at.height * at.pitch
        _column_distances(pixels, corner, shift, at, patch.window, more)
        for x in range(GUARD, GUARD + at.width, LANES):
            store(distances, x, load(distances, x) + load(more, x))
    _extend(distances, at.width, reach, reach)
    _similarities(distances, at.width, patch.exponent, patch.floor, more)
    _extend(more, at.width, len(patch.across) // 2, len(patch.across) // 2)
    _spread(more, at.width, patch.across, out)


@inner_loop
def _pull(
    pixels: Array,
    row: int,
    at: Layout,
    count: int,
    shifts: tuple[int, int, int, int],
    weights: Array,
    places: tuple[int, int, int, int],
    down: Taps,
    sums: Array,
) -> None:
    """Pull the pixels of a row of patches towards their partners."""
    first, totals = row - len(down) // 2 * at.pitch, sums.shape[1]
    for x in range(0, at.width, LANES):
        a, b = load(weights, places[0] + x), load(weights, places[1] + x)
        c, d = load(weights, places[2] + x), load(weights, places[3] + x)
        store(sums, totals + row + x, load(sums, totals + row + x) + (a + b) + (c + d))
        for k in range(len(down)):
            here = first + k * at.pitch + x
            own = load(pixels, here)
            pull = a * (load(pixels, here + shifts[0]) - own)
            pull = pull + b * (load(pixels, here + shifts[1]) - own)
            pull = pull + c * (load(pixels, here + shifts[2]) - own)
            if count == GROUP:
                pull = pull + d * (load(pixels, here + shifts[3]) - own)
            store(sums, here, load(sums, here) + down[k] * pull)


@inner_loop
def accumulate(
    pixels: Array,
    at: Layout,
    core: tuple[int, int, int, int],
    first_row: int,
    groups: Array,
    patch: Patch,
    sums: Array,
    scratch: Array,
) -> None:
    """Add to `sums` each pixel's weighted differences to its partners, and each patch's weights.

    `core` gives the first and last-plus-one plane and row of interest, and `first_row` the place
    of the block's row 0 in the image. A row of `groups` holds dz, dy, the row of a band on which
    its patches lie, its number of offsets, and their dx.
    """
    height, pitch, width = at
    front, back, top, bottom = core
    reach, length = len(patch.down) // 2, scratch.shape[1]
    own = (GUARD, GUARD + length, GUARD + 2 * length, GUARD + 3 * length)
    # All offsets take their turn on a band of rows while it is in the cache.
    for band in range(-(first_row % patch.stride), height, patch.stride):
        for z in range(len(pixels) // (height * pitch)):
            for group in groups:
                dz, dy, centre, count = group[0], group[1], band + group[2], group[3]
                if not front - max(dz, 0) <= z < back - min(dz, 0):
                    continue
                if not top - max(dy, 0) - reach <= centre < bottom - min(dy, 0) + reach:
                    continue
                row = (z * height + centre) * pitch + (pitch - width) // 2
                rise = (dz * height + dy) * pitch
                for n in range(count):
                    dx = group[4 + n]
                    _weigh(pixels, row, rise + dx * LANES, at, patch, scratch, scratch[n])
                    _extend(scratch[n], width, max(dx, 0), max(-dx, 0))
                for n in range(count, GROUP):
                    for x in range(own[n], own[n] + width, LANES):
                        store(scratch, x, splat(0))
                a, b, c, d = group[4] * LANES, group[5] * LANES, group[6] * LANES, group[7] * LANES
                ahead = (rise + a, rise + b, rise + c, rise + d)
                _pull(pixels, row, at, count, ahead, scratch, own, patch.down, sums)
                if patch.paired:
                    behind = (-ahead[0], -ahead[1], -ahead[2], -ahead[3])
                    theirs = (own[0] - a, own[1] - b, own[2] - c, own[3] - d)
                    _pull(pixels, row + rise, at, count, behind, scratch, theirs, patch.down, sums)


@inner_loop
def finish(pixels: Array, sums: Array, first_row: int, at: Layout, down: Taps, out: Array) -> None:
    """Rows of the result, with their runs end to end again."""
    pulls, weights = sums[0], sums[1]
    for y in range(len(out)):
        start = (first_row + y) * at.pitch + (at.pitch - at.width) // 2
        for here in range(uint64(start), uint64(start + at.width)):
            total = np.float32(1)
            for k in range(len(down)):
                total += down[k] * weights[here + uint64((len(down) // 2 - k) * at.pitch)]
            pulls[here] = pixels[here] + pulls[here] / total
        for lane in range(LANES):
            for i in range(out.shape[2]):
                out[y, lane, i] = pulls[uint64(start + i * LANES + lane)]
