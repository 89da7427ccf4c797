"""Products of small matrices. BLAS spends a third of its time repacking matrices of this size."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Memory,
    Row,
    Variable,
    Vector,
    has_avx512,
    loop,
    minimum,
    vector_kernel,
    when,
)

#: So many rows are multiplied at once.
ROWS = 6


def panel_width() -> int:
    """The columns whose sums for `ROWS` rows fill the processor's registers."""
    return 4 * LANES if has_avx512() else LANES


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
    edges = range(panel_width(), columns, panel_width())
    panels = [one.reshape(*leading, depth * one.shape[-1]) for one in np.split(padded, edges, -1)]
    result = aligned_zeros(*padded.shape)
    result[...] = np.concatenate(panels, axis=-1).reshape(result.shape)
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
    for column in loop(0, shape.columns, panel_width()):
        width, panel = minimum(shape.columns - column, panel_width()), right + column * shape.depth
        for possible in range(LANES, panel_width() + 1, LANES):
            with when(width.equals(possible)):
                for first in loop(0, shape.rows, ROWS):
                    block = block_from(first)
                    targets = [out(row) + column for row in block]
                    multiply_panel(list(map(left, block)), panel, shape.depth, possible, targets)


def product(left: Array, right: Array) -> Array:
    """Of two matrices, of which the second is `packed`. Columns of zeros may end the result."""
    out = aligned_empty(len(left), right.shape[1])
    _product(np.ascontiguousarray(left, np.float32), right, out)
    return out


@vector_kernel
def _product(left: Memory, right: Memory, out: Memory) -> None:
    def row_of(matrix: Memory, number: Integer) -> Row:
        """The last one fills up the last block."""
        return matrix.row(minimum(number, matrix.shape[0] - 1))

    shape = Shape(left.shape[0], *right.shape)
    multiply(partial(row_of, left), right.first, partial(row_of, out), shape)


def block_from(first: Integer) -> list[Integer]:
    return [first + n for n in range(ROWS)]


def multiply_panel(
    rows: Sequence[Row], panel: Row, depth: Integer | int, width: int, out: Sequence[Row]
) -> None:
    """The product of these rows with a panel of this width. It is summed in registers."""
    zero, columns = Vector.of(0), range(0, width, LANES)
    sums = [[Variable(zero) for _ in columns] for _ in rows]
    for k in loop(0, depth):
        weights = panel + k * width
        factors = [weights[column] for column in columns]
        for row, totals in zip(rows, sums, strict=True):
            value = row.one(k)
            for total, factor in zip(totals, factors, strict=True):
                total.value += value * factor
    for target, totals in zip(out, sums, strict=True):
        for column, total in zip(columns, totals, strict=True):
            target[column] = total.value
