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
from napari_hush.noise.spectra import CELL, cell_means

#: The detail lies between the means within these radii.
_RADII = (0, 1, 4)
_TAPER = np.outer(*[np.hanning(2 * CELL + 2)[1:-1]] * 2).astype(np.float32)
_TINY = np.float32(1e-6)


def shapes(planes: Array, roughness: Array) -> Iterator[Array]:
    """For two sizes of detail: its strength, skewness, kurtosis and periodicity in each cell."""
    unit = roughness.repeat(CELL, -1).repeat(CELL, -2)
    for finer, coarser in pairwise(triangle_mean(planes, radius) for radius in _RADII):
        detail = ((finer - coarser) / unit).clip(-1e6, 1e6)
        squares = detail * detail
        power = cell_means(squares) + _TINY
        yield np.log(power) / 4
        yield cell_means(squares * detail) / power**1.5
        yield np.log(cell_means(squares * squares) / power**2 / 3 + np.float32(0.1))
        yield _periodicity(detail)


def _periodicity(detail: Array) -> Array:
    """The logarithm of how few frequencies hold the power, around each square of 2 × 2 cells."""
    # Taking every second pixel moves a spectrum's peaks, but keeps them.
    margins = [(0, 0)] * (detail.ndim - 2) + [(CELL // 2, CELL // 2)] * 2
    padded = np.pad(detail[..., ::2, ::2], margins)
    windows = sliding_window_view(padded, _TAPER.shape, (-2, -1))[..., ::CELL, ::CELL, :, :]
    powers = np.abs(rfft2(windows * _TAPER)) ** 2 + _TINY
    powers /= powers.mean((-2, -1), keepdims=True)
    few: Array = np.log(np.mean(powers * powers, (-2, -1)) / 2)
    return few.repeat(2, -1).repeat(2, -2)
