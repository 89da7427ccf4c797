"""Products of small matrices. BLAS spends a third of its time repacking matrices of this size."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Row,
    Variable,
    Vector,
    has_avx512,
    loop,
    minimum,
    when,
)


class RegisterBlock(NamedTuple):
    """The part of a product whose sums fill the processor's registers."""

    rows: int
    vectors: int


@cache
def block() -> RegisterBlock:
    return RegisterBlock(8, 3) if has_avx512() else RegisterBlock(6, 1)


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start on a cache line, so that fewer vector loads straddle two."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.__array_interface__["data"][0] % (LANES * buffer.itemsize) // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def whole_vectors(count: int) -> int:
    """The count, rounded up to a multiple of `LANES`."""
    return -(-count // LANES) * LANES


def packed(matrices: Array) -> Array:
    """Right-hand matrices in the order in which `multiply` reads them: a panel after a panel.

    The shape stays, except that columns of zeros fill up the last vector.
    """
    *leading, depth, columns = matrices.shape
    padded = np.zeros((*leading, depth, whole_vectors(columns)), np.float32)
    padded[..., :columns] = matrices
    edges = range(block().vectors * LANES, columns, block().vectors * LANES)
    panels = [panel.reshape(*leading, -1) for panel in np.split(padded, edges, axis=-1)]
    result = aligned_zeros(*padded.shape)
    np.concatenate(panels, axis=-1, out=result.reshape(*leading, -1))
    return result


class Shape(NamedTuple):
    """Of a product. Its rows are rounded up to whole blocks, so both ends need room for that."""

    rows: Integer | int
    depth: Integer | int
    columns: Integer | int


def multiply(
    left: Callable[[Integer], Row], right: Row, out: Callable[[Integer], Row], shape: Shape
) -> None:
    """Within a vector kernel. `left` and `out` give rows by number, and `right` is `packed`."""
    widest = block().vectors * LANES
    for column in loop(0, shape.columns, widest):
        width, panel = minimum(shape.columns - column, widest), right + column * shape.depth
        for vectors in range(1, block().vectors + 1):
            with when(width.equals(vectors * LANES)):
                for first in loop(0, shape.rows, block().rows):
                    rows = [first + n for n in range(block().rows)]
                    sums = block_sums([left(row) for row in rows], panel, shape.depth, vectors)
                    for row, totals in zip(rows, sums, strict=True):
                        target = out(row) + column
                        for n, total in enumerate(totals):
                            target[n * LANES] = total.value


def block_sums(
    rows: list[Row], panel: Row, depth: Integer | int, vectors: int
) -> list[list[Variable[Vector]]]:
    """The product of these rows with a panel that is so many vectors wide, in registers."""
    zero = Vector.of(0)
    sums = [[Variable(zero) for _ in range(vectors)] for _ in rows]
    for k in loop(0, depth):
        weights = panel + k * (vectors * LANES)
        factors = [weights[n * LANES] for n in range(vectors)]
        for row, totals in zip(rows, sums, strict=True):
            value = row.one(k)
            for total, factor in zip(totals, factors, strict=True):
                total.value += value * factor
    return sums
