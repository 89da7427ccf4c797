"""How unlike noise each cell's detail is shaped: lopsided, gathered in few pixels, or periodic.

Filtered noise can have any spectrum, but it stays about normal, and never repeats itself.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.kernels.vectors import (
    LANES,
    Memory,
    Row,
    Variable,
    Vector,
    as_planes,
    elementwise,
    loop,
    sum_of_products,
    vector_kernel,
)
from napari_hush.noise.spectra import CELL, cell_means

#: The detail lies between the pixels and their means within these radii.
_RADII = (1, 4)
#: A tapered Fourier transform as long as a vector: by place, its cosines and its sines.
_ANGLES = 2 * np.pi / LANES * np.outer(np.arange(LANES), np.arange(LANES))
_TAPER = np.hanning(LANES + 2)[1:-1, None, None]
_WAVES = (_TAPER * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)).astype(np.float32)
#: Along one axis, the others mirror these frequencies.
_HALF = LANES // 2 + 1
_TINY = np.float32(1e-6)


def shapes(planes: Array, roughness: Array) -> Iterator[Array]:
    """For two sizes of detail: its strength, skewness, kurtosis and periodicity in each cell."""
    unit = roughness.repeat(CELL, -1).repeat(CELL, -2)
    smoothed = (triangle_mean(planes, radius) for radius in _RADII)
    for finer, coarser in pairwise((planes, *smoothed)):
        detail, *moments = _powers(finer, coarser, unit)
        second, third, fourth = map(cell_means, moments)
        power = second + _TINY
        yield np.log(power) / 4
        yield third / (power * np.sqrt(power))
        yield np.log(fourth / power**2 / 3 + np.float32(0.1))
        yield _periodicity(detail)


@elementwise
def _powers(finer: Vector, coarser: Vector, unit: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    detail = ((finer - coarser) / unit).clip(-1e6, 1e6)
    square = detail * detail
    return detail, square, square * detail, square * square


def _periodicity(detail: Array) -> Array:
    """The logarithm of how few frequencies hold the power, around each square of 2 × 2 cells."""
    # Taking every second pixel moves a spectrum's peaks, but keeps them.
    thinned = as_planes(detail)[:, ::2, ::2].mT
    depth, width, height = thinned.shape
    padded = np.zeros((depth, width + CELL, height + CELL), np.float32)
    padded[:, CELL // 2 : -CELL // 2, CELL // 2 : -CELL // 2] = thinned
    few = np.empty((depth, height // CELL, width // CELL), np.float32)
    _concentration(padded, _WAVES, few)
    return np.log(few / 2).reshape(*detail.shape[:-2], *few.shape[1:]).repeat(2, -1).repeat(2, -2)


@vector_kernel
def _concentration(columns: Memory, waves: Memory, out: Memory) -> None:
    """In each window's spectrum, the mean of the squared powers over the squared mean power."""
    (depth, height, width), halfway = out.shape, Row.local(2)
    cosines, sines = ([waves.row(n, part) for n in range(LANES)] for part in (0, 1))
    for z in loop(0, depth):
        for window in loop(0, height * width):
            y, x = window % height, window // height
            pixels = [columns.row(z, x * CELL + n)[y * CELL] for n in range(LANES)]
            total, squares = Variable(Vector.of(0)), Variable(Vector.of(0))
            for k in loop(0, _HALF):
                halfway[0] = sum_of_products([row.one(k) for row in cosines], pixels)
                halfway[LANES] = sum_of_products([row.one(k) for row in sines], pixels)
                even, odd = ([halfway.one(at + n) for n in range(LANES)] for at in (0, LANES))
                of_cosines, of_sines = ([row[0] for row in rows] for rows in (cosines, sines))
                real = sum_of_products(even, of_cosines) - sum_of_products(odd, of_sines)
                imaginary = sum_of_products(even, of_sines) + sum_of_products(odd, of_cosines)
                power = real * real + imaginary * imaginary + float(_TINY)
                total.value += power
                squares.value += power * power
            mean, mean_square = (one.value.total() / (_HALF * LANES) for one in (total, squares))
            out.row(z, y).set_one(x, mean_square / (mean * mean))
