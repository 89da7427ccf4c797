"""A ripple of known frequency, with its phase followed across the plane."""

import math

import numpy as np
from numpy import float32
from scipy.ndimage import uniform_filter1d

from napari_hush.aliases import Array, Index
from napari_hush.kernels.compiled import kernel
from napari_hush.kernels.means import box_mean
from napari_hush.noise.patterns.offsets import BAND_SHARES, Variances, column_offsets

_CELL = 8
_CELLS_AROUND = 6
_LONGEST_RADIUS = 20


def carrier(frequency: float, first: int, length: int) -> Array:
    wave: Array = np.exp(2j * np.pi * frequency * np.arange(first, first + length))
    return wave.astype(np.complex64)


def without_background(planes: Array, along_y: float, along_x: float) -> Array:
    """What is left beside a local mean. It holds the wave at full strength, and 0 for NaN."""
    radius = _half_period(max(abs(along_y), abs(along_x)))
    known = ~np.isnan(planes)
    values = np.where(known, planes, float32(0))
    background = box_mean(values, radius)
    if not known.all():
        background /= np.maximum(box_mean(known, radius), float32(1e-6))
    gain = _gain(_box_response(along_y, radius) * _box_response(along_x, radius))
    rest: Array = (values - background) * known * gain
    return rest


def without_row_background(planes: Array, along_x: float) -> Array:
    """As `without_background`, but each row by itself."""
    radius = _half_period(abs(along_x))
    known = ~np.isnan(planes)
    values = np.where(known, planes, float32(0))
    background = uniform_filter1d(values, 2 * radius + 1)
    if not known.all():
        background /= np.maximum(uniform_filter1d(known.astype(float32), 2 * radius + 1), 1e-6)
    rest: Array = (values - background) * known * _gain(_box_response(along_x, radius))
    return rest


def _half_period(frequency: float) -> int:
    return max(int(0.5 / max(frequency, 0.5 / _LONGEST_RADIUS)), 1)


def _box_response(frequency: float, radius: int) -> float:
    return float(np.cos(2 * np.pi * frequency * np.arange(-radius, radius + 1)).mean())


def _gain(response: float) -> float32:
    return float32(1 / max(1 - response, 0.2))


def plane_wave(plane: Array, amplitude: float, frequency: tuple[float, float], at: Index) -> Array:
    """The ripple in a plane that begins at `at`, if neighbouring rows are in step."""
    down, across = map(carrier, frequency, at, plane.shape)
    top, left = (first % _CELL for first in at)
    rest = without_background(plane, *frequency) / float32(amplitude)
    cells, known = _cell_phasors(rest, ~np.isnan(plane), down, across, top, left)
    wave = _modulated(_agreed_phasors(cells, known), down, across, top, left)
    wave *= amplitude
    return wave


def line_waves(plane: Array, amplitude: float, along_x: float, at: Index) -> Array:
    """The ripple if each row has its own phase. Its cosine and sine are then offsets of rows."""
    rest = without_row_background(plane, along_x) / float32(amplitude)
    columns = np.ascontiguousarray(np.where(np.isnan(plane), plane, 2 * rest).T)
    across = carrier(along_x, at[1], len(columns))[:, None]
    least = np.append(BAND_SHARES, 0.02) / 8
    # A phase that drifts may put all the power into any one band.
    expected = Variances(least, np.full_like(least, 0.5), may_alternate=False)
    blocks_around = 11 if _half_period(abs(along_x)) <= 10 else 9
    wave = np.zeros_like(columns)
    for part in (across.real, across.imag):
        wave += part * column_offsets(columns * part, at[1], expected, blocks_around)
    wave *= amplitude
    return wave.T


def _cell_phasors(
    rest: Array, known: Array, down: Array, across: Array, top: int, left: int
) -> tuple[Array, Array]:
    """The wave's complex amplitude around the corners of a grid, and the share of known pixels."""
    strips = _around_corners(rest * np.conj(down)[:, None], top) * np.conj(across)
    sums = _around_corners(strips.T, left).T
    counts = _around_corners(_around_corners(known, top).T, left).T.astype(float, order="C")
    return 2 * np.ascontiguousarray(sums) / np.maximum(counts, 1e-6), counts / _CELL**2


def _around_corners(rows: Array, first: int) -> Array:
    """Their sums, where each row is shared between the cells' edges above and below it."""
    cells = (first + len(rows)) // _CELL + 1
    padded = np.pad(rows, [(first, cells * _CELL - first - len(rows)), (0, 0)])
    shares = np.arange(_CELL, dtype=float32) / _CELL
    parts = np.stack([1 - shares, shares]) @ padded.reshape(cells, _CELL, -1)
    sums = np.pad(parts[:, 0], [(0, 1), (0, 0)])
    sums[1:] += parts[:, 1]
    return sums


@kernel
def _agreed_phasors(cells: Array, known: Array) -> Array:
    """The mean of the cells around each, where those that the specimen disturbs count less."""
    rows, columns = cells.shape
    # The wave is the same in neighbouring cells, and the specimen is not.
    unrest = np.zeros(cells.shape)
    for y in range(rows):
        for x in range(columns):
            squares, count = 0.0, 1e-6
            for j in range(max(y - 1, 0), min(y + 2, rows)):
                for i in range(max(x - 1, 0), min(x + 2, columns)):
                    squares += known[j, i] * _power(cells[j, i] - cells[y, x])
                    count += known[j, i]
            too_strong = max(_power(cells[y, x]) - 2, 0.0)
            unrest[y, x] = squares / count + too_strong + 1e-3
    weights = known * known / unrest
    sums, totals = np.zeros_like(cells), np.full(cells.shape, 1e-9)
    for y in range(rows):
        for x in range(columns):
            for i in range(max(x - _CELLS_AROUND, 0), min(x + _CELLS_AROUND + 1, columns)):
                sums[y, x] += weights[y, i] * cells[y, i]
                totals[y, x] += weights[y, i]
    result = np.zeros(cells.shape, np.complex64)
    for y in range(rows):
        for x in range(columns):
            phasor, prior = 0j, 1.0
            # Ever fewer rows follow the phase's drift, as far as it stands out from their error.
            for around in (_CELLS_AROUND, 2, 0):
                summed, total = 0j, 0.0
                for j in range(max(y - around, 0), min(y + around + 1, rows)):
                    summed += sums[j, x]
                    total += totals[j, x]
                change, error = summed / total - phasor, 4 / total
                if around < _CELLS_AROUND:
                    prior = min(max(_power(change) - 2 * error, 0.0), 1.0)
                phasor += change * prior / (prior + error)
            result[y, x] = phasor / max(math.sqrt(_power(phasor)) / 1.3, 1.0)
    return result


@kernel
def _power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@kernel
def _modulated(phasors: Array, down: Array, across: Array, top: int, left: int) -> Array:
    strips = np.empty((len(phasors), len(across)), np.complex64)
    for row in range(len(phasors)):
        for x in range(len(across)):
            column, within = divmod(left + x, _CELL)
            before, after = phasors[row, column], phasors[row, column + 1]
            strips[row, x] = (before + (after - before) * float32(within / _CELL)) * across[x]
    wave = np.empty((len(down), len(across)), np.float32)
    for y in range(len(down)):
        row, within = divmod(top + y, _CELL)
        upper, lower = down[y] * float32(1 - within / _CELL), down[y] * float32(within / _CELL)
        for x in range(len(across)):
            wave[y, x] = (upper * strips[row, x] + lower * strips[row + 1, x]).real
    return wave
