"""How unlike noise each cell's detail is shaped: lopsided, gathered in few pixels, or periodic.

Filtered noise can have any spectrum, but it stays about normal, and never repeats itself.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft2

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.kernels.vectors import Vector, elementwise
from napari_hush.noise.spectra import CELL, cell_means

#: The detail lies between the pixels and their means within these radii.
_RADII = (1, 4)
_TAPER = np.outer(*[np.hanning(2 * CELL + 2)[1:-1]] * 2).astype(np.float32)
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
    margins = [(0, 0)] * (detail.ndim - 2) + [(CELL // 2, CELL // 2)] * 2
    padded = np.pad(detail[..., ::2, ::2], margins)
    windows = sliding_window_view(padded, _TAPER.shape, (-2, -1))[..., ::CELL, ::CELL, :, :]
    spectra = rfft2(windows * _TAPER).reshape(*windows.shape[:-2], -1)
    powers = np.square(spectra.real) + np.square(spectra.imag) + _TINY
    powers /= powers.mean(-1, keepdims=True)
    few: Array = np.log(np.vecdot(powers, powers) / (2 * powers.shape[-1]))
    return few.repeat(2, -1).repeat(2, -2)
