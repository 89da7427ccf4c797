"""How one plane of a sequence lies to another: its drift or jitter, and its brightness."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array
from napari_hush.kernels.compiled import kernel, summing_loop
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.profile import Profile
from napari_hush.noise.sampling import live_pixels

#: In pixels, along each axis.
LARGEST_SHIFT = 32
_BIN = 4
#: A shift or a change of brightness counts only if it leaves less than this share of what differs.
_LEFT_OVER = 0.6
#: And only if the planes' structures then correlate by this much, or the match may be chance.
_LEAST_LIKENESS = 0.8
_LARGEST_GAIN = 1.5
#: An overlap of fewer pixels gets this mismatch.
_FEWEST_PIXELS, _NO_MATCH = 9, 1e30
_SMALLEST_SIDE, _MOST_MISSING = 16, 0.7


class Match(NamedTuple):
    """At a pixel, a plane shows `gain` times what the other does at this shift, plus `offset`."""

    down: int = 0
    across: int = 0
    gain: float = 1
    offset: float = 0


class _Picture(NamedTuple):
    values: Array
    #: 1 where no missing pixel has gone into a value, and 0 elsewhere.
    known: Array


class Landmarks:
    """What matching needs of a plane, from a window of it that is the same for the whole stack."""

    def __init__(self, window: Array, noise: Profile) -> None:
        self.is_blank = bool(np.isnan(window).all() or np.nanmin(window) == np.nanmax(window))
        #: Equal for copies of a plane.
        self.fingerprint = hash(window.tobytes())
        # The edge of padding would outweigh the specimen.
        missing = np.isnan(live_pixels(window))
        self.is_usable = bool(noise.typical and missing.mean() < _MOST_MISSING)
        self.is_usable &= min(window.shape) >= _SMALLEST_SIDE
        if not self.is_usable:
            return
        pixels = np.where(missing, window[~missing].mean(), window) if missing.any() else window
        known = (triangle_mean(missing, 3) == 0 if missing.any() else ~missing).astype(np.float32)
        fine = triangle_mean(noise.stabilised(pixels), 1)
        self.smooth, self.fine = _Picture(triangle_mean(pixels, 3), known), _Picture(fine, known)
        self.coarse = _Picture(
            triangle_mean(fine, 2)[::_BIN, ::_BIN].copy(), known[::_BIN, ::_BIN].copy()
        )
        #: The noise's variance in `fine` and in `smooth`.
        self.fine_noise, smoothed = _variances_left(noise)
        #: About three standard errors of a mismatch of that noise alone.
        self.doubt = (
            24 * self.fine_noise * math.sqrt(max(noise.grain_area / 2, 1) / (known.sum() + 1))
        )
        self.smooth_noise = smoothed * float(np.mean(noise.deviation(self.smooth.values) ** 2))


@lru_cache(maxsize=16)
def _variances_left(noise: Profile) -> tuple[float, float]:
    return noise.filtered_variance(triangle_taps(1)), noise.filtered_variance(triangle_taps(3))


def match(own: Landmarks, other: Landmarks) -> Match:
    """Anything that is not clearly there is taken to be absent, or still scenes would suffer."""
    if not (own.is_usable and other.is_usable):
        return Match()
    planes = own.fine, other.fine, own.coarse, other.coarse
    down, across = _shift(*planes, 2 * own.fine_noise, own.doubt)
    noise = own.smooth_noise + other.smooth_noise
    gain, offset, are_alike = _brightness(own.smooth, other.smooth, down, across, noise)
    return Match(down, across, gain, offset) if are_alike else Match()


def moved(plane: Array, found: Match) -> Array:
    """The other plane as it would be in the first one's place, with NaN where it has no pixels."""
    result = np.full_like(plane, np.nan)
    spans = [(max(-by, 0), n - max(by, 0), by) for n, by in zip(plane.shape, found, strict=False)]
    shown = plane[*(slice(start + by, stop + by) for start, stop, by in spans)]
    result[*(slice(start, stop) for start, stop, _ in spans)] = shown * found.gain + found.offset
    return result


@summing_loop
def _mismatch(own: _Picture, other: _Picture, down: int, across: int, row_step: int) -> float:
    """The variance of the difference where both are known."""
    height, width = own.values.shape
    left, columns = uint64(max(-across, 0)), uint64(width - abs(across))
    other_left = uint64(max(across, 0))
    total = squares = count = 0.0
    for y in range(max(-down, 0), height - max(down, 0), row_step):
        here, there = uint64(y), uint64(y + down)
        row_total = row_squares = row_count = np.float32(0)
        for x in range(columns):
            known = own.known[here, left + x] * other.known[there, other_left + x]
            step = known * (own.values[here, left + x] - other.values[there, other_left + x])
            row_total += step
            row_squares += step * step
            row_count += known
        total += float(row_total)
        squares += float(row_squares)
        count += float(row_count)
    return squares / count - (total / count) ** 2 if count >= _FEWEST_PIXELS else _NO_MATCH


@kernel
def _shift(
    own: _Picture,
    other: _Picture,
    own_coarse: _Picture,
    other_coarse: _Picture,
    noise: float,
    doubt: float,
) -> tuple[int, int]:
    """Every shift is tried on the coarse planes, and the best one is refined downhill."""
    unmoved = _mismatch(own, other, 0, 0, 2)
    if unmoved - noise < doubt:
        return 0, 0
    most_down = min(LARGEST_SHIFT, own.values.shape[0] // 4)
    most_across = min(LARGEST_SHIFT, own.values.shape[1] // 4)
    down, across, lowest = 0, 0, _mismatch(own_coarse, other_coarse, 0, 0, 1)
    for y in range(-(most_down // _BIN), most_down // _BIN + 1):
        for x in range(-(most_across // _BIN), most_across // _BIN + 1):
            tried = _mismatch(own_coarse, other_coarse, y, x, 1)
            if tried < lowest:
                down, across, lowest = y * _BIN, x * _BIN, tried
    lowest = _mismatch(own, other, down, across, 2)
    for _ in range(_BIN):
        top, left, before = down, across, lowest
        for y in range(max(top - 1, -most_down), min(top + 1, most_down) + 1):
            for x in range(max(left - 1, -most_across), min(left + 1, most_across) + 1):
                tried = before if (y, x) == (top, left) else _mismatch(own, other, y, x, 2)
                if tried < lowest:
                    down, across, lowest = y, x, tried
        if lowest == before:
            break
    is_clear = unmoved - lowest > doubt and lowest - noise < _LEFT_OVER * (unmoved - noise)
    return (down, across) if is_clear else (0, 0)


@kernel
def _brightness(
    own: _Picture, other: _Picture, down: int, across: int, noise: float
) -> tuple[float, float, bool]:
    """The gain, the offset, and whether the planes are alike. A few smooth pixels will do."""
    height, width = own.values.shape
    count = a = b = aa = bb = ab = 0.0
    for y in range(max(-down, 0), height - max(down, 0), _BIN):
        for x in range(max(-across, 0), width - max(across, 0), _BIN):
            if not (own.known[y, x] and other.known[y + down, x + across]):
                continue
            first, second = float(own.values[y, x]), float(other.values[y + down, x + across])
            count, a, b = count + 1, a + first, b + second
            aa, bb, ab = aa + first * first, bb + second * second, ab + first * second
    if count < _FEWEST_PIXELS:
        return 1.0, 0.0, False
    a, b = a / count, b / count
    aa, bb, ab = aa / count - a * a, bb / count - b * b, ab / count - a * b
    signal, other_signal = aa - noise / 2, bb - noise / 2
    has_structure = min(signal, other_signal) > noise
    gain = math.sqrt(signal / other_signal) if has_structure else 1.0
    before = aa + bb - 2 * ab + (a - b) ** 2 - noise
    after = aa + gain * gain * bb - 2 * gain * ab - noise * (1 + gain * gain) / 2
    is_clear = before - after > 16 * noise / count and after < _LEFT_OVER * before
    are_alike = not has_structure or ab > _LEAST_LIKENESS * math.sqrt(signal * other_signal)
    if is_clear and 1 / _LARGEST_GAIN < gain < _LARGEST_GAIN:
        return gain, a - gain * b, are_alike
    return 1.0, 0.0, are_alike
