"""Following local motion from one plane to the next, by matching blocks."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_zeros
from napari_hush.kernels.matrices import whole_vectors
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.kernels.triangles import filter_columns, mean_at, mirrored_rows, scratch_rows
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Lanes,
    Memory,
    Row,
    Variable,
    Vector,
    loop,
    minimum,
    vector_kernel,
    when,
    where,
)
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: Each square of this edge moves as one, by up to `_FURTHEST` pixels along each axis.
_BLOCK = 4
_FURTHEST = 5
#: Blocks are matched together with those up to this many blocks away.
_CONTEXT = 3
#: How far beyond whole blocks the result looks.
REACH = _BLOCK * _CONTEXT + _FURTHEST + 1
#: By this share of the noise's own mismatch a move must win, or it would only follow the noise.
_RELUCTANCE = 0.25
_NOISE_MISMATCH = 2 * _BLOCK**2 * float(np.sum(triangle_taps(1) ** 2)) ** 2
#: Moves are numbered in reading order.
_SPAN = 2 * _FURTHEST + 1
_MOVES, _STAYING = _SPAN**2, _SPAN**2 // 2
#: Mismatches are kept for this many rows of blocks.
_KEPT_ROWS = 8


def followed(own: Array, others: Array, noise: PoissonGaussian) -> Array:
    """Each of `others` with its parts moved to where they are in `own`, which is several planes.

    Moves of whole pixels keep the noise as it is.
    """
    rows, columns = (length // _BLOCK for length in own.shape[1:])
    reluctance = _RELUCTANCE * _NOISE_MISMATCH * min(noise.grain_area, 4)
    smooth = _by_column_in_block(triangle_mean(noise.stabilised(own), 1))
    work = aligned_zeros(_KEPT_ROWS, _MOVES, whole_vectors(columns)), scratch_rows(3, width=columns)
    context, result = mirrored_rows(rows, _CONTEXT), np.empty(others.shape, np.float32)
    for other, out in zip(others, result, strict=True):
        shown = _by_column_in_block(_padded(triangle_mean(noise.stabilised(other), 1)))
        _follow(smooth, shown, _padded(other), context, reluctance, work, out)
    return result


def _padded(planes: Array) -> Array:
    return np.pad(planes, [(0, 0), (_FURTHEST,) * 2, (_FURTHEST,) * 2], "symmetric")


def _by_column_in_block(planes: Array) -> Array:
    """Along planes, Y, a block's columns and blocks, so that each lane of a vector has a block."""
    blocks = whole_vectors(planes.shape[2] // _BLOCK + 1) + LANES
    split = aligned_zeros(*planes.shape[:2], _BLOCK, blocks)
    for column in range(_BLOCK):
        values = planes[..., column::_BLOCK]
        split[:, :, column, : values.shape[2]] = values
    return split


@vector_kernel
def _follow(
    own: Memory,
    other: Memory,
    pixels: Memory,
    context: Memory,
    reluctance: Vector,
    work: tuple[Memory, Memory],
    out: Memory,
) -> None:
    """`own` and `other` are compared, and `pixels` are moved. The last two are padded."""
    (mismatches, scratch), rows, columns = work, context.shape[0], out.shape[2] // _BLOCK
    for plane in loop(0, out.shape[0]):
        for ahead in loop(0, rows + _CONTEXT):
            with when(ahead < rows):
                _compare(own, other, plane, ahead, columns, mismatches)
            with when(ahead >= _CONTEXT):
                row = ahead - _CONTEXT
                best = _best_moves(mismatches, context.row(row), columns, reluctance, scratch)
                _move(pixels, plane, row, best, out)


def _compare(
    own: Memory, other: Memory, plane: Integer, row: Integer, columns: Integer, mismatches: Memory
) -> None:
    """For each move and each block of a row, the sum of squared differences."""
    for down in loop(0, _SPAN):
        for x in loop(0, columns, LANES):
            sums = [Variable(Vector.of(0)) for _ in range(_SPAN)]
            for y in loop(row * _BLOCK, (row + 1) * _BLOCK):
                here = [own.row(plane, y, n)[x] for n in range(_BLOCK)]
                there = [
                    other.row(plane, y + down, n % _BLOCK)[x + n // _BLOCK]
                    for n in range(_SPAN + _BLOCK - 1)
                ]
                for right, total in enumerate(sums):
                    steps = (one - there[right + n] for n, one in enumerate(here))
                    total.value = sum((step * step for step in steps), total.value)
            for right, total in enumerate(sums):
                mismatches.row(row % _KEPT_ROWS, down * _SPAN + right)[x] = total.value


def _best_moves(
    mismatches: Memory, context: Row, columns: Integer, reluctance: Vector, scratch: Memory
) -> Row:
    """For each block of the row whose context this is."""
    halfway, lowest, best = (scratch.row(n) for n in range(3))
    around = [context.integer(n) % _KEPT_ROWS for n in range(2 * _CONTEXT + 1)]
    # Staying comes first, and so wins a tie.
    for turn in loop(0, _MOVES):
        move, is_first = (turn + _STAYING) % _MOVES, turn.equals(0)
        filter_columns([mismatches.row(row, move) for row in around], columns, {_CONTEXT: halfway})
        for x in loop(0, columns, LANES):
            mismatch = mean_at(halfway, x, _CONTEXT)
            best[x] = where(
                is_first, _STAYING, where(mismatch < lowest[x], Vector.of(move), best[x])
            )
            lowest[x] = where(is_first, mismatch - reluctance, minimum(mismatch, lowest[x]))
    return best


def _move(pixels: Memory, plane: Integer, row: Integer, moves: Row, out: Memory) -> None:
    for block in loop(0, out.shape[2] // _BLOCK):
        move, x = moves.one(block).first_as_integer(), Lanes(block * _BLOCK, Integer.of(_BLOCK))
        for y in (row * _BLOCK + n for n in range(_BLOCK)):
            out.row(plane, y)[x] = pixels.row(plane, y + move // _SPAN)[x + move % _SPAN]
