"""The network's layers, on feature maps of rows, columns and channels.

A 3 × 3 convolution is Winograd's F(4 × 4, 3 × 3) (Lavin and Gray, 2016), which needs a quarter of
the multiplications. Each row of a map has a border of zeros: one cell before it, and `SPARE` after.

A layer works on strips of rows, and along each on pieces: 4 × 4 cells for a convolution, and one
coarse cell for a change of scale. It gathers a group of pieces, multiplies, and puts them back.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_zeros
from napari_hush.kernels.matrices import Shape, multiply, packed
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Memory,
    Row,
    Vector,
    has_avx512,
    loop,
    maximum,
    minimum,
    vector_kernel,
    when,
    where,
)

SPARE = 5
#: Pieces that are multiplied together. Their transforms stay in the cache.
GROUP = 24
#: A convolution's piece has this edge, and reads a square of the second.
PIECE, SEEN = 4, 6
#: Cells this far along a row are fetched early, which pays where other work shares the cache.
_AHEAD = 2 * PIECE
#: What a layer does. The first three are convolutions.
SET, RECTIFY, ADD, DOWN, UP = range(5)

_KERNEL_TRANSFORM = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)


def transformed(kernel: Array) -> Array:
    """A 3 × 3 kernel as the 36 matrices that `run_layer` takes."""
    both_axes = np.kron(_KERNEL_TRANSFORM, _KERNEL_TRANSFORM)
    return packed(np.tensordot(both_axes, kernel.reshape(9, *kernel.shape[2:]), 1))


def scratch_for(kernel: Array) -> Array:
    """A group's rows for each matrix. Products replace the rows that were used just before."""
    # The spare row keeps the matrices' rows from sharing their places in the cache.
    return aligned_zeros(len(kernel) + 1, GROUP + 1, max(kernel.shape[1:]))


class _Piece(NamedTuple):
    """Its rows in the source and in the target, its first column, and its place in the group."""

    source: list[Row]
    target: list[Row]
    column: Integer
    slot: Integer


class _Ends(NamedTuple):
    """Results from the first of these columns on go to the second, which no piece reads."""

    right: Integer
    waste: Integer


@vector_kernel
def run_layer(
    action: Integer,
    source: Memory,
    kernel: Memory,
    target: Memory,
    strips: Memory,
    columns: tuple[Integer, Integer],
    scratch: Memory,
) -> None:
    """A row of `strips` says where `SEEN` rows lie in the source, and `PIECE` in the target.

    A change of scale uses only the first one or two of each, and has its columns in coarse cells.
    """
    (left, right), is_convolution = columns, action < DOWN
    step = where(is_convolution, Integer.of(PIECE), 1)
    along = (right - left + step - 1) // step
    pieces = strips.shape[0] * along

    def piece(first: Integer, slot: Integer) -> _Piece:
        places = strips.row((first + slot) // along)
        return _Piece(
            [source.row(places.integer(n), 1) for n in range(SEEN)],
            [target.row(places.integer(SEEN + n), 1) for n in range(PIECE)],
            left + (first + slot) % along * step,
            slot,
        )

    inputs, outputs, ends = source.shape[2], target.shape[2], _Ends(right, target.shape[1] - 2)
    for first in loop(0, pieces, GROUP):
        count = minimum(pieces - first, GROUP)
        for slot in loop(0, count):
            one, gathered = piece(first, slot), scratch.row(1, slot)
            with when(is_convolution):
                _transform(one, inputs, gathered, scratch.steps[0])
            with when(~is_convolution):
                _gather_cells(one, inputs, where(action.equals(DOWN), Integer.of(2), 1), gathered)
        for n in loop(0, kernel.shape[0]):
            rows, products_of = partial(scratch.row, n + 1), partial(scratch.row, n)
            multiply(rows, kernel.row(n), products_of, Shape(count, *kernel.shape[1:]))
        for slot in loop(0, count):
            one, products = piece(first, slot), scratch.row(0, slot)
            with when(is_convolution):
                _transform_back(products, scratch.steps[0], one, outputs, ends, action)
            with when(action.equals(DOWN)):
                _copy(products, one.target[0] + one.column * outputs, outputs)
            with when(action.equals(UP)):
                _add_to_square(products, one, outputs)


def _into(values: Sequence[Vector]) -> list[Vector]:
    a, b, c, d, e, f = values
    even, odd, near, far = e - 4 * c, d - 4 * b, e - c, d - b
    first, last = 4 * a + (e - 5 * c), 4 * b + (f - 5 * d)
    return [first, even + odd, even - odd, near + 2 * far, near - 2 * far, last]


def _back(values: Sequence[Vector]) -> list[Vector]:
    a, b, c, d, e, f = values
    near_sum, near_step, far_sum, far_step = b + c, b - c, d + e, d - e
    return [
        a + near_sum + far_sum,
        near_step + 2 * far_step,
        near_sum + 4 * far_sum,
        near_step + 8 * far_step + f,
    ]


def _transform(piece: _Piece, channels: Integer, out: Row, pitch: Integer) -> None:
    for channel in loop(0, channels, LANES):
        places = [(piece.column + (n - 1)) * channels + channel for n in range(SEEN)]
        # The first two rows and columns were read for the pieces before.
        for source, place in product(piece.source[2:], places[2:]):
            source.prefetch(place + _AHEAD * channels)
        target, halfway = out + channel, Row.local(SEEN * SEEN)
        for column in _lines(SEEN):
            values = [row[places[0] + column * channels] for row in piece.source]
            for n, value in enumerate(_into(values)):
                halfway[(SEEN * n + column) * LANES] = value
        for y in _lines(SEEN):
            values = [halfway[(SEEN * y + n) * LANES] for n in range(SEEN)]
            for n, value in enumerate(_into(values)):
                target[(SEEN * y + n) * pitch] = value


def _lines(count: int) -> Iterable[Integer]:
    """Those of a square. They remain a loop where the whole square would not fit the registers."""
    return map(Integer.of, range(count)) if has_avx512() else loop(0, count)


def _transform_back(
    products: Row, pitch: Integer, piece: _Piece, channels: Integer, ends: _Ends, action: Integer
) -> None:
    floor = where(action.equals(RECTIFY), 0.0, -np.inf)
    for channel in loop(0, channels, LANES):
        square, halfway = products + channel, Row.local(SEEN * PIECE)
        for y in _lines(SEEN):
            for n, value in enumerate(_back([square[(SEEN * y + n) * pitch] for n in range(SEEN)])):
                halfway[(PIECE * y + n) * LANES] = value
        for x in _lines(PIECE):
            cell = where(piece.column + x < ends.right, piece.column + x, ends.waste)
            places = [row + (cell * channels + channel) for row in piece.target]
            column = _back([halfway[(PIECE * y + x) * LANES] for y in range(SEEN)])
            for place in places:
                place.prefetch(_AHEAD * channels)
            with when(action.equals(ADD)):
                for place, value in zip(places, column, strict=True):
                    place[0] += value
            with when(action < ADD):
                for place, value in zip(places, column, strict=True):
                    place[0] = maximum(value, floor)


def _gather_cells(piece: _Piece, channels: Integer, edge: Integer, out: Row) -> None:
    """A square of cells with an edge of one or two."""
    length = edge * channels
    _copy(piece.source[0] + piece.column * length, out, length)
    with when(edge > 1):
        _copy(piece.source[1] + piece.column * length, out + length, length)


def _copy(source: Row, target: Row, length: Integer) -> None:
    for x in loop(0, length, LANES):
        target[x] = source[x]


def _add_to_square(products: Row, piece: _Piece, channels: Integer) -> None:
    pair = 2 * channels
    for x in loop(0, pair, LANES):
        for half in range(2):
            piece.target[half][piece.column * pair + x] += products[half * pair + x]
