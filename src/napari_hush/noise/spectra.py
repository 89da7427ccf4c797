"""Local spectra: a plane's bands of spatial frequency, at four places in each cell of 8 × 8 pixels.

Each band is a binomial filter. The finest is a difference of order 11, which passes the corner of
the spectrum and nothing that a lens can draw, however bright. Cosines would leak into it.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.matrices import whole_vectors
from napari_hush.kernels.means import mirrored
from napari_hush.kernels.vectors import (
    LANES,
    Lanes,
    Memory,
    Row,
    Vector,
    as_planes,
    evens_and_odds,
    loop,
    sum_of_products,
    vector_kernel,
)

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
    (*leading, height, width), flat = planes.shape, as_planes(planes)
    taps, count, cells = _taps(tuple(bands)), len(bands), (height // CELL, width // CELL)
    found = aligned_empty(count, count, len(_PLACES) ** 2, len(flat), *cells)
    scratch = aligned_zeros(count, len(_PLACES), CELL * whole_vectors(cells[1]) + 2 * LANES)
    _filter(flat, taps, mirrored(height, MARGIN), scratch[..., LANES:], found)
    found[0, 0] /= taps[0].sum() ** 2
    return found.reshape(*found.shape[:3], *leading, *cells)


@vector_kernel
def _filter(planes: Memory, taps: Memory, rows: Memory, scratch: Memory, found: Memory) -> None:
    """`scratch` takes a row of cells that is filtered along Y, and has room before and after it."""
    (depth, height, width), bands = planes.shape, taps.shape[0]
    for z in loop(0, depth):
        for y in loop(0, height // CELL):
            around = [planes.row(z, rows.first.integer(y * CELL + n)) for n in range(2 * CELL)]
            for x in loop(0, width, LANES):
                pixels = [row[Lanes(x, width - x)] for row in around]
                for band in loop(0, bands):
                    for place, values in enumerate(_at_places(pixels, taps.row(band))):
                        scratch.row(band, place)[x] = values
            for number in loop(0, bands * len(_PLACES)):
                down, upper = number // len(_PLACES), number % len(_PLACES)
                row = scratch.row(down, upper)
                for n in range(MARGIN):
                    row.set_one(-1 - n, row.one(n))
                    row.set_one(width + n, row.one(width - 1 - n))
                for x in loop(0, width // CELL, LANES):
                    pixels = _by_column(row + (x * CELL - MARGIN))
                    pixels += _by_column(row + (x * CELL + MARGIN))
                    for band in loop(0, bands):
                        for place, values in enumerate(_at_places(pixels, taps.row(band))):
                            target = found.row(down, band, upper * len(_PLACES) + place, z, y)
                            target[Lanes(x, width // CELL - x)] = values


def _at_places(pixels: list[Vector], taps: Row) -> list[Vector]:
    weights = [taps.one(k) for k in range(_ORDER + 1)]
    return [sum_of_products(weights, pixels[at : at + len(weights)]) for at in _PLACES]


def _by_column(row: Row) -> list[Vector]:
    """For each column within a cell, a vector with a cell in each lane."""
    vectors = [row[n * LANES] for n in range(CELL)]
    for _ in range(CELL.bit_length() - 1):
        evens, odds = zip(*map(evens_and_odds, vectors[::2], vectors[1::2]), strict=True)
        vectors = [*evens, *odds]
    return vectors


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
def _taps(bands: tuple[int, ...]) -> Array:
    return np.array([band_filter(band) for band in bands], np.float32)


def finest_power(coefficients: Array) -> Array:
    """At each place, in the two finest bands of both axes. White noise's variance is its mean."""
    corner = coefficients[-2:, -2:]
    power: Array = np.einsum("ij...,ij...->...", corner, corner) / np.float32(4)
    return power


def whole_cells(missing: Array) -> Array:
    """Those that have so few holes that they show their noise."""
    is_whole: Array = cell_means(missing.astype(np.float32)) < _MOST_MISSING
    return is_whole
