"""Following local motion from one plane to the next, by matching blocks."""

from itertools import product

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import kernel
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.profile import Profile

#: Each square of this edge moves as one, by up to `_FURTHEST` pixels along each axis.
_BLOCK = 4
_FURTHEST = 5
#: Blocks are matched together with those up to this many blocks away.
_CONTEXT = 3
#: How far beyond whole blocks the result looks.
REACH = _BLOCK * _CONTEXT + _FURTHEST + 1
#: By this share of the noise's own mismatch a move must win, or it would only follow the noise.
_RELUCTANCE = 0.25
_MOVES = np.array(list(product(range(-_FURTHEST, _FURTHEST + 1), repeat=2)))
_NOISE_MISMATCH = 2 * _BLOCK**2 * float(np.sum(triangle_taps(1) ** 2)) ** 2


def followed(own: Array, others: Array, noise: Profile) -> Array:
    """Each of `others` with its parts moved to where they are in `own`.

    Moves of whole pixels keep the noise as it is.
    """
    smooth, result = triangle_mean(noise.stabilised(own), 1), np.empty_like(others)
    unexplained = _NOISE_MISMATCH * min(noise.grain_area, 4)
    for other, out in zip(others, result, strict=True):
        padded = np.pad(triangle_mean(noise.stabilised(other), 1), _FURTHEST, "symmetric")
        mismatches = triangle_mean(_mismatches(smooth, padded), _CONTEXT)
        mismatches[len(_MOVES) // 2] -= np.float32(_RELUCTANCE * unexplained)
        out[:] = _moved(np.pad(other, _FURTHEST, "symmetric"), mismatches, _MOVES)
    return result


@kernel
def _mismatches(own: Array, padded: Array) -> Array:
    """For each move and block, the sum of squared differences."""
    height, width = own.shape
    span = 2 * _FURTHEST + 1
    sums = np.empty((span * span, height // _BLOCK, width // _BLOCK), np.float32)
    columns = np.empty(width, np.float32)
    for row in range(height // _BLOCK):
        for move in range(span * span):
            top, down, across = uint64(row * _BLOCK), uint64(move // span), uint64(move % span)
            for x in range(uint64(width)):
                total = np.float32(0)
                for y in range(uint64(_BLOCK)):
                    step = own[top + y, x] - padded[top + y + down, x + across]
                    total += step * step
                columns[x] = total
            for block in range(width // _BLOCK):
                total = np.float32(0)
                for x in range(_BLOCK):
                    total += columns[uint64(block * _BLOCK + x)]
                sums[move, row, block] = total
    return sums


@kernel
def _moved(padded: Array, mismatches: Array, moves: Array) -> Array:
    _, rows, columns = mismatches.shape
    moved = np.empty((rows * _BLOCK, columns * _BLOCK), np.float32)
    best = np.empty(columns, np.int32)
    for row in range(rows):
        # Staying wins a tie.
        best[:], lowest = len(moves) // 2, mismatches[len(moves) // 2, row].copy()
        for move in range(len(moves)):
            for block in range(columns):
                mismatch = mismatches[move, row, block]
                best[block] = np.int32(move) if mismatch < lowest[block] else best[block]
                lowest[block] = min(mismatch, lowest[block])
        for block in range(columns):
            down, across = moves[best[block], 0] + _FURTHEST, moves[best[block], 1] + _FURTHEST
            for y in range(row * _BLOCK, (row + 1) * _BLOCK):
                for x in range(block * _BLOCK, (block + 1) * _BLOCK):
                    moved[y, x] = padded[uint64(y + down), uint64(x + across)]
    return moved
