"""How one plane of a sequence lies to another: its drift or jitter, and its brightness.

Many pairs of planes are matched at once. A row of `pairs` holds the numbers of a plane and of the
other, and then how far down and across the other is shifted.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Lanes,
    Memory,
    Variable,
    Vector,
    across,
    loop,
    maximum,
    vector_kernel,
    where,
)
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.sampling import live_pixels

#: In pixels, along each axis.
LARGEST_SHIFT = 32
_BIN = 4
#: A shift counts only if it leaves less than this share of what differs. A change of brightness
#: must leave far less, or a response of some cells would pass for one, and reach the others.
_LEFT_OVER, _LEFT_OF_FLICKER = 0.6, 0.27
#: And only if the planes' structures then correlate by this much, or the match may be chance.
_LEAST_LIKENESS = 0.8
_LARGEST_GAIN = 1.5
#: An overlap of fewer pixels gets this mismatch.
_FEWEST_PIXELS, _NO_MATCH = 9, 1e30
_SMALLEST_SIDE, _MOST_MISSING = 16, 0.7
_SHIFT = np.s_[:, 2:]


class Match(NamedTuple):
    """At a pixel, a plane shows `gain` times what the other does at this shift, plus `offset`."""

    down: int = 0
    across: int = 0
    gain: float = 1
    offset: float = 0


class Landmarks:
    """What matching needs of planes, from a window of them that is the same for the whole stack."""

    def __init__(self, windows: Array, noise: PoissonGaussian) -> None:
        # The edge of padding would outweigh the specimen.
        missing = np.isnan([live_pixels(window) for window in windows])
        lacking = np.array([np.count_nonzero(one) for one in missing]) / missing[0].size
        self.is_usable = lacking < _MOST_MISSING
        self.is_usable &= bool(noise.typical) and min(windows.shape[1:]) >= _SMALLEST_SIDE
        if not self.is_usable.any():
            return
        pixels, with_holes = windows.astype(np.float32), np.flatnonzero(lacking)
        for n in with_holes:
            pixels[n, missing[n]] = pixels[n, ~missing[n]].mean() if self.is_usable[n] else 0
        #: These three pictures are NaN where a missing pixel has gone into a value.
        self.smooth = triangle_mean(pixels, 3)
        self.fine = triangle_mean(noise.stabilised(pixels), 1)
        self.coarse = triangle_mean(self.fine, 2)[:, ::_BIN, ::_BIN].copy()
        #: Taken off `smooth`, so that its variances keep their digits.
        self.levels = self.smooth.mean((1, 2))
        #: The noise's variance in `fine`, and in each plane of `smooth`.
        self.fine_noise = noise.filtered_variance(triangle_taps(1))
        variances = np.square(noise.deviation(self.smooth)).mean((1, 2)).astype(float)
        self.smooth_noise = noise.filtered_variance(triangle_taps(3)) * variances
        self.smooth -= self.levels[:, None, None]

        known = np.full(len(windows), missing[0].size)
        for n in with_holes:
            unknown = triangle_mean(missing[n], 3) > 0
            self.smooth[n, unknown] = self.fine[n, unknown] = np.nan
            self.coarse[n, unknown[::_BIN, ::_BIN]] = np.nan
            known[n] -= np.count_nonzero(unknown)
        #: About three standard errors of a mismatch of the fine noise alone.
        self.doubt = 24 * self.fine_noise * np.sqrt(max(noise.grain_area / 2, 1) / (known + 1))


def match(landmarks: Landmarks, own: Array, others: Array) -> tuple[Array, Array]:
    """For planes by their numbers, the two halves of a `Match`: rows of shifts, and of brightness.

    Anything that is not clearly there is taken to be absent, or still scenes would suffer.
    """
    shifts, brightness = np.zeros((len(own), 2), np.int64), np.tile([1.0, 0.0], (len(own), 1))
    usable = np.flatnonzero(landmarks.is_usable[own] & landmarks.is_usable[others])
    if len(usable):
        pairs = np.column_stack([own, others, shifts])[usable].astype(np.int64, order="C")
        pairs[_SHIFT] = _shifts(landmarks, pairs)
        found, are_alike = _brightness(landmarks, pairs)
        alike = usable[are_alike]
        shifts[alike], brightness[alike] = pairs[_SHIFT][are_alike], found[are_alike]
    return shifts, brightness


def moved(plane: Array, found: Match) -> Array:
    """The other plane as it would be in the first one's place, with NaN where it has no pixels."""
    result = np.full_like(plane, np.nan)
    spans = [(max(-by, 0), n - max(by, 0), by) for n, by in zip(plane.shape, found, strict=False)]
    shown = plane[*(slice(start + by, stop + by) for start, stop, by in spans)]
    result[*(slice(start, stop) for start, stop, _ in spans)] = shown * found.gain + found.offset
    return result


def _moves(down: int, sideways: int) -> Array:
    """All up to these. Staying comes first, so that it wins a tie."""
    moves = product(range(-down, down + 1), range(-sideways, sideways + 1))
    return np.array(sorted(moves, key=any), np.int64)


_STAYING, _NEXT = _moves(0, 0), _moves(1, 1)


def _shifts(landmarks: Landmarks, pairs: Array) -> Array:
    noise, doubt = 2 * landmarks.fine_noise, landmarks.doubt[pairs[:, 0]]
    unmoved = _mismatches(landmarks.fine, pairs, _STAYING, 2)[:, 0]
    shifts, lowest = np.zeros_like(pairs[_SHIFT]), unmoved.copy()
    if (differ := unmoved - noise >= doubt).any():
        shifts[differ], lowest[differ] = _best_shifts(landmarks, pairs[differ])
    is_clear = (unmoved - lowest > doubt) & (lowest - noise < _LEFT_OVER * (unmoved - noise))
    return np.where(is_clear[:, None], shifts, 0)


def _best_shifts(landmarks: Landmarks, pairs: Array) -> tuple[Array, Array]:
    """With their mismatches. All are tried on the coarse planes, and the best refined downhill."""
    most = np.minimum(np.array(landmarks.fine.shape[1:]) // 4, LARGEST_SHIFT)
    moves, pairs = _moves(*most // _BIN), pairs.copy()
    pairs[_SHIFT] = _BIN * moves[_mismatches(landmarks.coarse, pairs, moves, 1).argmin(1)]
    lowest, going = np.empty(len(pairs)), np.arange(len(pairs))
    for _ in range(_BIN):
        shifts = pairs[going][_SHIFT]
        tried = _mismatches(landmarks.fine, pairs[going], _NEXT, 2)
        tried[(np.abs(shifts[:, None] + _NEXT) > most).any(2)] = np.inf
        best = tried.argmin(1)
        pairs[_SHIFT][going], lowest[going] = shifts + _NEXT[best], tried.min(1)
        going = going[best > 0]
    return pairs[_SHIFT], lowest


def _brightness(landmarks: Landmarks, pairs: Array) -> tuple[Array, Array]:
    """Rows of gain and offset, and whether the planes are alike. A few smooth pixels will do."""
    own, other = pairs.T[:2]
    noise = landmarks.smooth_noise[own] + landmarks.smooth_noise[other]
    (count, a, aa), (_, b, bb), (_, _, apart) = (
        _moments(landmarks.smooth, pairs, _STAYING, (_BIN, _BIN), factors)[..., 0]
        for factors in ((1.0, 0.0), (0.0, 1.0), (1.0, -1.0))
    )
    a, b, ab = a + landmarks.levels[own], b + landmarks.levels[other], (aa + bb - apart) / 2
    has_structure = np.minimum(aa, bb) - noise / 2 > noise
    signal, other_signal = np.where(has_structure, [aa - noise / 2, bb - noise / 2], 1)
    gain = np.sqrt(signal / other_signal)
    before = apart + (a - b) ** 2 - noise
    after = aa + gain**2 * bb - 2 * gain * ab - noise * (1 + gain**2) / 2
    is_clear = (count * (before - after) > 16 * noise) & (after < _LEFT_OF_FLICKER * before)
    is_clear &= (gain > 1 / _LARGEST_GAIN) & (gain < _LARGEST_GAIN)
    are_alike = ~has_structure | (ab > _LEAST_LIKENESS * np.sqrt(signal * other_signal))
    found = np.where(is_clear[:, None], np.column_stack([gain, a - gain * b]), [1, 0])
    return found, are_alike & (count >= _FEWEST_PIXELS)


def _mismatches(pictures: Array, pairs: Array, moves: Array, row_step: int) -> Array:
    """For each pair and further move, the variance of the difference."""
    count, _, variance = _moments(pictures, pairs, moves, (row_step, 1), (1.0, -1.0))
    return np.where(count >= _FEWEST_PIXELS, variance, _NO_MATCH)


def _moments(
    pictures: Array,
    pairs: Array,
    moves: Array,
    steps: tuple[int, int],
    factors: tuple[float, float],
) -> Array:
    """The count, mean and variance of a weighted sum of both planes, where both are known.

    `steps` lie between the rows and the columns that are looked at.
    """
    sums = np.empty((3, len(pairs), len(moves)), np.float32)
    columns = (np.arange(LANES) % steps[1] == 0).astype(np.float32)
    _sums(pictures, pairs, moves, steps[0], columns, factors, sums)
    count, total, squares = sums.astype(float)
    mean = total / np.maximum(count, 1)
    return np.array([count, mean, squares / np.maximum(count, 1) - mean**2])


@vector_kernel
def _sums(
    pictures: Memory,
    pairs: Memory,
    moves: Memory,
    row_step: Integer,
    columns: Memory,
    factors: tuple[Vector, Vector],
    sums: Memory,
) -> None:
    _, height, width = pictures.shape
    for n in loop(0, pairs.shape[0]):
        own, other, *shift = (pairs.row(n).integer(k) for k in range(4))
        for move in loop(0, moves.shape[0]):
            down, right = (by + moves.row(move).integer(k) for k, by in enumerate(shift))
            count, total, squares = (Variable(Vector.of(0)) for _ in range(3))
            for y in loop(maximum(-down, 0), height - maximum(down, 0), row_step):
                here = pictures.row(own, y) + maximum(-right, 0)
                there = pictures.row(other, y + down) + maximum(right, 0)
                for x in across(width - maximum(right, -right)):
                    value = factors[0] * here[x] + factors[1] * there[x]
                    counted = columns.first[Lanes(Integer.of(0), x.count)]
                    is_counted = value.equals(value) & (counted > 0)
                    value = where(is_counted, value, 0)
                    count.value += where(is_counted, 1.0, 0)
                    total.value += value
                    squares.value += value * value
            for k, found in enumerate((count, total, squares)):
                sums.row(k, n).set_one(move, found.value.total())
