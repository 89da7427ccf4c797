"""The lone sharp peak that a ripple leaves in the spectrum of every region."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from napari_hush.aliases import Array
from napari_hush.noise.patterns.model import EACH_LINE
from napari_hush.noise.patterns.regions import centred, taper
from napari_hush.noise.quantiles import median

#: A peak is compared with the bins this far from it, which the taper does not spread it to.
_NEAR, _FAR = 3, 6
_LOWEST_FREQUENCY = 1 / 50
#: A second peak counts if the logarithm of its power is within this of the first's.
_RIVAL = 3


@dataclass(frozen=True)
class Peak:
    along_y: float
    along_x: float

    @property
    def frequency(self) -> float:
        return math.hypot(0 if self.along_y == EACH_LINE else self.along_y, self.along_x)


def lone_peak(regions: Array) -> Peak | None:
    """The one wave that all regions hold, if there is exactly one."""
    count, height, width = regions.shape
    window = taper(height)[:, None] * taper(width)
    shape = [2 * fft.next_fast_len((length + 1) // 2, real=True) for length in (height, width)]
    tapered = centred(regions)
    tapered *= window
    power = np.abs(fft.rfft2(tapered, shape)) ** 2
    # The mean of the logarithms is high only where every region's is.
    logarithms = np.log(power + np.float32(1e-12 * power.max() + 1e-30))
    half = logarithms.mean(axis=0)
    spectrum = _whole(half)
    heights = _heights(np.pad(spectrum, _FAR, "wrap"), half.shape[1])
    along_y, along_x = fft.fftfreq(shape[0]), fft.rfftfreq(shape[1])
    # Odd and even lines are stripes or a mosaic.
    down, across = (np.minimum(abs(f), 0.5 - abs(f)) for f in (along_y, along_x))
    from_corners = np.hypot(down[:, None], across)
    # In a small sample, a few objects in a row pass for a wave.
    fewest_cycles = 2.4 if regions.size >= 128**2 else 5
    lowest = max(_LOWEST_FREQUENCY, fewest_cycles / max(shape))
    heights[from_corners < lowest] = 0
    row, column = (int(n) for n in np.unravel_index(heights.argmax(), heights.shape))
    needed = 1.0 + 2.0 / math.sqrt(count)

    if _has_rival(half, heights, row, column, needed):
        return None
    ridge = _ridge(spectrum, count)
    if ridge is not None and _share_outside_peak(spectrum, ridge) > 0.1:
        return Peak(EACH_LINE, _ridge_frequency(spectrum, ridge))
    if heights[row, column] < 1.0 + 2.0 / math.sqrt(_witnesses(logarithms, row, column)):
        return None
    row, column = _highest_near(spectrum, row, column)
    peak = Peak(_summit(spectrum[:, column], row), _summit(spectrum[row], column))
    if math.hypot(peak.along_y, peak.along_x) < lowest:
        return None
    return None if _has_harmonic(spectrum, peak, spectrum[row, column], needed) else peak


def _witnesses(logarithms: Array, row: int, column: int) -> float:
    """How many independent regions these are worth around a bin of their spectra.

    A mosaic's colours, or frames of one field, all show the same chance peaks of the specimen.
    """
    count = len(logarithms)
    if count == 1:
        return 1.0
    near = logarithms.take(row + np.arange(-_FAR, _FAR + 1), axis=1, mode="wrap")
    near = near[..., max(column - _FAR, 0) : column + _FAR + 1]
    near = near - near.mean(axis=(1, 2), keepdims=True)
    # The logarithm of a random power has the variance π² / 6.
    unshared = min(float(near.var(axis=0, ddof=1).mean()) / (math.pi**2 / 6), 1.0)
    return 1 / (1 - unshared + unshared / count)


def _whole(half: Array) -> Array:
    """A real plane's spectrum, from the half without negative frequencies along x."""
    return np.hstack([half, np.roll(half[::-1, -2:0:-1], 1, axis=0)])


def _heights(padded: Array, columns: int) -> Array:
    """How far each bin lies above the highest of four lines through it.

    An edge or a stripe makes a whole line of the spectrum bright, and so has no height.
    """
    rows, width = len(padded) - 2 * _FAR, padded.shape[1]
    # As one long row, a step along any line is a shift.
    values, first, count = padded.ravel(), _FAR * width + _FAR, (rows - 1) * width + columns
    distances = [way * distance for distance in range(_NEAR, _FAR + 1) for way in (1, -1)]
    highest = np.full(count, -np.inf, np.float32)
    for step in (1, width, width + 1, width - 1):
        line = sum(values[first + step * distance :][:count] for distance in distances)
        np.maximum(highest, line, out=highest)
    heights = np.empty((rows, width), np.float32)
    heights.ravel()[:count] = values[first:][:count] - highest / len(distances)
    return heights[:, :columns]


def _has_rival(half: Array, heights: Array, row: int, column: int, needed: float) -> bool:
    """Whether there is a second peak, such as a ruling's harmonic or a grid's other direction."""
    rows, columns = np.nonzero((heights > needed + 1) & (half > half[row, column] - _RIVAL))
    period = len(half)
    apart = np.abs((rows - row + period // 2) % period - period // 2) + abs(columns - column)
    mirrored = np.abs((rows + row + period // 2) % period - period // 2) + columns + column
    return bool((np.minimum(apart, mirrored) > 4).any())


def _highest_near(spectrum: Array, row: int, column: int) -> tuple[int, int]:
    """Where a peak lies on a ridge, the bins beside it stand out as much as it does."""
    near = np.arange(-1, 2)
    for _ in range(2):
        rows, columns = (row + near) % spectrum.shape[0], (column + near) % spectrum.shape[1]
        y, x = divmod(int(spectrum[np.ix_(rows, columns)].argmax()), len(near))
        row, column = int(rows[y]), int(columns[x])
    return row, column


def _has_harmonic(spectrum: Array, peak: Peak, power: float, needed: float) -> bool:
    """A coarse ruling's harmonics lie too close together to count as peaks of their own."""
    near = np.arange(-_FAR, _FAR + 1)
    frequency, shape = np.array([peak.along_y, peak.along_x]), np.array(spectrum.shape)
    for multiple in (2, 3):
        # The harmonic of a period of three or four pixels folds onto the peak, or onto zero.
        folded = np.outer([multiple - 1, multiple, multiple + 1], frequency)
        if (np.abs(folded - folded.round()) * shape).max(axis=1).min() < 2.3:
            continue
        bins = np.round(multiple * frequency * shape).astype(int)
        rows, columns = (bins[:, None] + near) % shape[:, None]
        around = spectrum[np.ix_(rows, columns)]
        harmonic = around[_FAR, _FAR]
        if harmonic > max(power - _RIVAL, median(around.ravel()) + needed + 0.5):
            return True
    return False


def _ridge(spectrum: Array, count: int) -> int | None:
    """The column of the spectrum that is bright along its length, if there is one."""
    profile = spectrum.mean(axis=0)
    columns = np.arange(_NEAR, len(profile) // 2 - 1)
    beside = np.maximum(profile[columns - _NEAR + (columns == _NEAR)], profile[columns + _NEAR])
    heights = profile[columns] - beside
    if heights.max() < 0.15 + 6 / math.sqrt(count * len(spectrum)):
        return None
    column = int(columns[heights.argmax()])
    rivals = (heights > 0.6 * heights.max()) & (np.abs(columns - column) > _NEAR)
    return None if rivals.any() else column


def _share_outside_peak(spectrum: Array, column: int) -> float:
    """How much of a ridge's power a wave of steady phase would leave."""
    power = np.exp(spectrum[:, column - _NEAR : column + _NEAR + 1].astype(float))
    excess = power[:, _NEAR] - np.minimum(power[:, 0], power[:, -1])
    inside = excess.take(np.arange(-2, 3) + excess.argmax(), mode="wrap").sum()
    return float(1 - inside / excess.sum()) if excess.sum() > 0 else 1.0


def _ridge_frequency(spectrum: Array, column: int) -> float:
    """A ridge's frequency, from the half of its rows in which it stands out most."""
    near = spectrum[:, column - _NEAR : column + _NEAR + 1]
    heights = near[:, _NEAR - 1 : _NEAR + 2].mean(axis=1) - near[:, -1]
    return _summit(spectrum[heights >= median(heights)].mean(axis=0), column)


def _summit(logarithms: Array, index: int) -> float:
    """The frequency at the top of a parabola through a bin and its neighbours."""
    before, here, after = logarithms.take([index - 1, index, index + 1], mode="wrap")
    shift = np.clip((after - before) / max(2 * (2 * here - before - after), 1e-6), -1, 1)
    return float(((index + shift) / len(logarithms) + 0.5) % 1 - 0.5)
