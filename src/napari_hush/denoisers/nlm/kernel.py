"""Non-local means on planes of vectors, a row of patches and a few offsets at a time.

Loads limit it. So a group's offsets are evenly spaced along X, and so is a comb of columns that
are worked on together: each pixel that is loaded then serves several pairs.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Memory,
    Row,
    Variable,
    Vector,
    exp2_negative,
    loop,
    maximum,
    minimum,
    vector_kernel,
    when,
    where,
)


class KernelForm(NamedTuple):
    """What the kernel is compiled for."""

    #: The planes of a patch.
    depth: int
    #: Patches lie on one row in this many.
    stride: int
    #: The offsets and the columns that are worked on together, and how far apart both lie.
    group: int
    columns: int
    spacing: int
    #: Whether a weight also serves the opposite offset.
    paired: bool


class Taps(NamedTuple):
    #: From the window's ends to its middle, each tap over the next one.
    ratios: Sequence[Vector]
    #: The whole window, scaled so that a weight is 2 to the minus of its sum.
    exponent: Sequence[Vector]
    floor: Vector
    #: Each pixel's share of the weight, along X and along Y.
    across: Sequence[Vector]
    down: Memory


class _Pair(NamedTuple):
    """The numbers of a column in its comb, and of an offset in its group."""

    column: int
    offset: int


class _Sweep(NamedTuple):
    """A row of patches with a group of offsets. Places count floats, in pixels and sums alike."""

    #: Of the first pixel of the patches' middle row, and from a pixel to its first partner.
    start: Integer
    shift: Integer
    #: How many columns need weights, and how many of the group's offsets count.
    length: Integer
    offsets: Integer


@vector_kernel
def accumulate(
    arrays: tuple[Memory, Memory, Memory],
    core: tuple[Integer, Integer, Integer],
    phases: tuple[Integer, Integer],
    groups: Memory,
    taps: tuple[Sequence[Vector], Sequence[Vector], Vector, Sequence[Vector], Memory],
    scratch: Memory,
    *,
    form: KernelForm,
) -> None:
    """Sum up each pixel's weighted differences to its partners, and each patch's weights.

    `arrays` are the pixels and those two sums. `core` gives their halo in planes and in pixels, and
    the width within that. `phases` places their row 0 within a stride, and the core's first column
    within a set of combs. A row of `groups` holds dz, dy, the row of a band on which its patches
    lie, the first dx, and a count.
    """
    pixels, (planes, margin, width), named = arrays[0], core, Taps(*taps)
    (depth, height, _, _), reach = pixels.shape, len(named.across) // 2
    (first_row, first_column), period = phases, form.columns * form.spacing
    # All offsets take their turn on a band of rows while it is in the cache.
    for band in loop(-first_row, height, form.stride):
        for z in loop(0, depth):
            for number in loop(0, groups.shape[0]):
                dz, dy, row, dx, count = (groups.row(number).integer(k) for k in range(5))
                y = band + row
                is_near = (z >= planes - maximum(dz, 0)) & (z < depth - planes - minimum(dz, 0))
                is_near &= y >= margin - maximum(dy, 0) - reach
                is_near &= y < height - margin - minimum(dy, 0) + reach
                with when(is_near):
                    # A patch outside the core counts too, if its partner lies inside.
                    before = maximum(dx + (count - 1) * form.spacing, 0)
                    # Back to where a set of combs starts, so that sums round alike in any tile.
                    before += (first_column + (period - 1) * before) % period
                    sweep = _Sweep(
                        z * pixels.steps[0] + y * pixels.steps[1] + (margin - before) * LANES,
                        dz * pixels.steps[0] + dy * pixels.steps[1] + dx * LANES,
                        before + width - minimum(dx, 0),
                        count,
                    )
                    _column_distances(pixels, sweep, named, form, scratch)
                    _weights(scratch, sweep, named, form)
                    _pull(arrays, sweep, named.down, form, scratch)


def _combs(length: Integer, form: KernelForm) -> Iterator[Integer]:
    """Each comb's first column. Together they cover the length."""
    for first in loop(0, length, form.columns * form.spacing):
        for column in loop(first, first + form.spacing):
            yield column * LANES


def _differences(row: Row, shift: Integer, form: KernelForm) -> Iterator[dict[_Pair, Vector]]:
    """Partner after partner, its difference to each column of a comb that it is paired with."""
    step, partners = form.spacing * LANES, row + shift
    own = [row[column * step] for column in range(form.columns)]
    for number, pairs in enumerate(_pairs_by_partner(form)):
        partner = partners[number * step]
        yield {pair: partner - own[pair.column] for pair in pairs}


def _pairs_by_partner(form: KernelForm) -> list[list[_Pair]]:
    pairs = [_Pair(*one) for one in product(range(form.columns), range(form.group))]
    numbers = range(form.columns + form.group - 1)
    return [[pair for pair in pairs if pair.column + pair.offset == number] for number in numbers]


def _column_distances(
    pixels: Memory, sweep: _Sweep, taps: Taps, form: KernelForm, out: Memory
) -> None:
    """Over the window's middle tap. They start as far to the left as `_weights` looks."""
    size, (plane, pitch, _, _) = len(taps.exponent), pixels.steps
    before = size // 2 + len(taps.across) // 2
    for x in _combs(sweep.length + size + len(taps.across) - 2, form):
        middle = pixels.first + (sweep.start + x - before * LANES)
        sums: dict[_Pair, Vector] = defaultdict(lambda: Vector.of(0))
        # Horner's scheme, from the outermost rows inwards, takes one product for each row.
        for distance in reversed(range(size // 2 + 1)):
            for y in sorted({-distance, distance} - {size - size // 2}):
                for z in range(-(form.depth // 2), form.depth // 2 + 1):
                    row = middle + (z * plane + y * pitch)
                    for steps in _differences(row, sweep.shift, form):
                        for pair, step in steps.items():
                            sums[pair] += step * step
            if distance:
                for pair in sums:
                    sums[pair] *= taps.ratios[-distance]
        for (column, n), total in sums.items():
            (out.row(n) + x)[column * form.spacing * LANES] = total


def _weights(rows: Memory, sweep: _Sweep, taps: Taps, form: KernelForm) -> None:
    """Turn distances down columns into patches' weights, and then spread those along X."""
    is_symmetric, length = len(taps.exponent) % 2 == 1, sweep.length * LANES
    for n in loop(0, form.group):
        row = rows.row(n)
        for x in loop(0, length + (len(taps.across) - 1) * LANES, LANES):
            distance = _weighted(taps.exponent, row + x, is_symmetric=is_symmetric)
            row[x] = where(n < sweep.offsets, exp2_negative(distance - taps.floor), 0)
        for x in loop(0, length, LANES):
            row[x] = _weighted(taps.across, row + x, is_symmetric=is_symmetric)


def _weighted(taps: Sequence[Vector], row: Row, *, is_symmetric: bool) -> Vector:
    values = [row[n * LANES] for n in range(len(taps))]
    if is_symmetric:
        half = len(values) // 2
        values = [*(values[k] + values[-1 - k] for k in range(half)), values[half]]
    return _total([tap * value for tap, value in zip(taps, values, strict=False)])


def _total(values: list[Vector]) -> Vector:
    return sum(values[1:], values[0])


def _pull(
    arrays: tuple[Memory, Memory, Memory],
    sweep: _Sweep,
    down: Memory,
    form: KernelForm,
    rows: Memory,
) -> None:
    """Pull the pixels of each patch towards their partners, and those towards them."""
    (pixels, pulls, totals), step = arrays, form.spacing * LANES
    for x in _combs(sweep.length, form):
        by_partner, zeros = _pairs_by_partner(form), [Vector.of(0)] * form.columns
        weights = {
            pair: (rows.row(pair.offset) + x)[pair.column * step] for pair in chain(*by_partner)
        }
        own = totals.first + (sweep.start + x)
        for column in range(form.columns):
            own[column * step] += _total([weights[_Pair(column, n)] for n in range(form.group)])
        for number, pairs in enumerate(by_partner if form.paired else []):
            (own + sweep.shift)[number * step] += _total([weights[pair] for pair in pairs])

        for y in loop(0, down.shape[0]):
            place = sweep.start + x + (y - down.shape[0] // 2) * pixels.steps[1]
            own, share, towards = pulls.first + place, down.first.one(y), list(zeros)
            for number, steps in enumerate(_differences(pixels.first + place, sweep.shift, form)):
                back = Vector.of(0)
                for pair, difference in steps.items():
                    towards[pair.column] = towards[pair.column].plus_product(
                        weights[pair], difference
                    )
                    back = back.plus_product(weights[pair], difference)
                if form.paired:
                    (own + sweep.shift)[number * step] -= share * back
            for column, pull in enumerate(towards):
                own[column * step] += share * pull


@vector_kernel
def finish(pixels: Memory, pulls: Memory, weights: Memory, down: Memory) -> None:
    """Replace the pulls with the result. `weights` has rows before and after its own."""
    depth, height, width, _ = pixels.shape
    for z in loop(0, depth):
        for y in loop(0, height):
            for x in loop(0, width * LANES, LANES):
                total = Variable(Vector.of(1))
                for k in loop(0, down.shape[0]):
                    total.value += down.first.one(k) * weights.row(z, y + down.shape[0] // 2 - k)[x]
                pulls.row(z, y)[x] = pixels.row(z, y)[x] + pulls.row(z, y)[x] / total.value
