"""Products of small matrices. BLAS spends a third of its time repacking matrices of this size."""

import math

import numpy as np

from napari_hush.aliases import Array
from napari_hush.compiled import inner_loop
from napari_hush.vectors import LANES, load, load_one, splat, store

#: A product's rows and columns come in multiples of these, which fills twelve registers.
ROWS = 6
COLUMNS = 2 * LANES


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
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = e0 = e1 = f0 = f1 = splat(0)
            for k in range(depth):
                place = (panel * depth + k) * COLUMNS
                low, high = load(panels, place), load(panels, place + LANES)
                at = row * pitch + k
                factor = load_one(left, at)
                a0, a1 = a0 + factor * low, a1 + factor * high
                factor = load_one(left, at + pitch)
                b0, b1 = b0 + factor * low, b1 + factor * high
                factor = load_one(left, at + 2 * pitch)
                c0, c1 = c0 + factor * low, c1 + factor * high
                factor = load_one(left, at + 3 * pitch)
                d0, d1 = d0 + factor * low, d1 + factor * high
                factor = load_one(left, at + 4 * pitch)
                e0, e1 = e0 + factor * low, e1 + factor * high
                factor = load_one(left, at + 5 * pitch)
                f0, f1 = f0 + factor * low, f1 + factor * high
            sums = (a0, a1), (b0, b1), (c0, c1), (d0, d1), (e0, e1), (f0, f1)
            for n in range(ROWS):
                store(out, (row + n) * width + panel * COLUMNS, sums[n][0])
                store(out, (row + n) * width + panel * COLUMNS + LANES, sums[n][1])
