"""Local spectra: a plane's bands of spatial frequency, at four places in each cell of 8 × 8 pixels.

Each band is a binomial filter. The finest is a difference of order 11, which passes the corner of
the spectrum and nothing that a lens can draw, however bright. Cosines would leak into it.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_hush.aliases import Array

CELL = 8
#: How far beyond a cell its filters look.
MARGIN = CELL // 2
_ORDER = 11
#: How many of a filter's steps are differences. The bands lie from 0 to 0.5 cycles a pixel.
ALL_BANDS = (0, 1, 2, 4, 6, 8, 10, 11)
#: Those that give the brightness and the finest detail.
OUTER_BANDS = (0, 10, 11)
#: An odd and an even place, since the noise of an enlarged image differs between them.
_PLACES = (1, 4)
_MOST_MISSING = 0.1


def band_coefficients(planes: Array, bands: Sequence[int] = ALL_BANDS) -> Array:
    """By band along Y, band along X, place, and then as the planes go, with a value for each cell.

    The planes must cover whole cells. White noise keeps its σ in every band, but for the first of
    both axes, which is the brightness.
    """
    *leading, height, width = planes.shape
    filters, count = _filters(tuple(bands)), len(bands)
    padded = np.pad(planes, [(0, 0)] * len(leading) + [(MARGIN, MARGIN)] * 2, "symmetric")
    strips = sliding_window_view(padded, 2 * CELL, axis=-2)[..., ::CELL, :, :].swapaxes(-1, -2)
    # The cells of all rows follow one another, so that one product filters them along X.
    blocks = np.moveaxis(filters @ strips, -2, 0).reshape(-1, CELL).T
    found = filters[:, :CELL] @ blocks
    found[:, :-1] += filters[:, CELL:] @ blocks[:, 1:]
    found = found.reshape(count, 2, count, 2, -1).transpose(2, 0, 3, 1, 4)
    found = found.reshape(count, count, 4, *leading, height // CELL, width // CELL + 1)[..., :-1]
    found[0, 0] /= filters[0].sum() ** 2
    coefficients: Array = found
    return coefficients


def cell_means(planes: Array) -> Array:
    *leading, height, width = planes.shape
    weights = np.full(CELL, 1 / CELL, np.float32)
    rows = weights @ planes.reshape(*leading, height // CELL, CELL, width)
    means: Array = rows.reshape(*leading, height // CELL, width // CELL, CELL) @ weights
    return means


def band_filter(band: int) -> Array:
    """Its taps, which leave white noise as strong as it is."""
    taps: Array = np.poly([1] * band + [-1] * (_ORDER - band))
    return taps / math.sqrt(taps @ taps)


@cache
def _filters(bands: tuple[int, ...]) -> Array:
    """A row for each band and place."""
    filters = np.zeros((len(bands), len(_PLACES), 2 * CELL), np.float32)
    for rows, band in zip(filters, bands, strict=True):
        for row, start in zip(rows, _PLACES, strict=True):
            row[start : start + _ORDER + 1] = band_filter(band)
    return filters.reshape(-1, 2 * CELL)


def finest_power(coefficients: Array) -> Array:
    """At each place, in the two finest bands of both axes. White noise's variance is its mean."""
    corner = coefficients[-2:, -2:]
    power: Array = np.einsum("ij...,ij...->...", corner, corner) / np.float32(4)
    return power


def whole_cells(missing: Array) -> Array:
    """Those that have so few holes that they show their noise."""
    is_whole: Array = cell_means(missing.astype(np.float32)) < _MOST_MISSING
    return is_whole
