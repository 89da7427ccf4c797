"""Products of small matrices. BLAS spends a third of its time repacking matrices of this size."""

import math

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import inner_loop
from napari_hush.kernels.vectors import LANES, load, load_one, splat, store

#: A product's rows and columns come in multiples of these, which fills twelve registers of AVX2.
ROWS = 6
COLUMNS = LANES


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start on a cache line, so that fewer vector loads straddle two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, np.float32)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def packed(matrices: Array) -> Array:
    """Right-hand matrices as panels of `COLUMNS` columns, filled up with zeros."""
    *leading, depth, columns = matrices.shape
    panels = aligned_zeros(*leading, -(-columns // COLUMNS), depth, COLUMNS)
    for start in range(0, columns, COLUMNS):
        part = matrices[..., start : start + COLUMNS]
        panels[..., start // COLUMNS, :, : part.shape[-1]] = part
    return panels


@inner_loop
def multiply(left: Array, rows: int, panels: Array, out: Array) -> None:
    """Fill the first rows of `out`, rounded up to a multiple of `ROWS`, with left @ panels."""
    count, depth, _ = panels.shape
    pitch, width = left.shape[1], out.shape[1]
    for panel in range(count):
        for row in range(0, rows, ROWS):
            a = b = c = d = e = f = splat(0)
            for k in range(depth):
                right, at = load(panels, (panel * depth + k) * COLUMNS), row * pitch + k
                a = a + load_one(left, at) * right
                b = b + load_one(left, at + pitch) * right
                c = c + load_one(left, at + 2 * pitch) * right
                d = d + load_one(left, at + 3 * pitch) * right
                e = e + load_one(left, at + 4 * pitch) * right
                f = f + load_one(left, at + 5 * pitch) * right
            sums = a, b, c, d, e, f
            for n in range(ROWS):
                store(out, (row + n) * width + panel * COLUMNS, sums[n])
