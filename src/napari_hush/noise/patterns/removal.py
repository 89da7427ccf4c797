"""Taking stripes and ripple out of a plane."""

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.noise.flats import in_constant_boxes
from napari_hush.noise.patterns.model import EACH_LINE, Patterns
from napari_hush.noise.patterns.offsets import (
    BAND_SHARES,
    Variances,
    band_shares_of_wave,
    column_offsets,
)
from napari_hush.noise.patterns.waves import line_waves, plane_wave

_BLOCKS_AROUND = 13
#: Noise does not leave so many pixels of a line equal.
_CONSTANT_RUN = 12
#: How much more than white offsets' share a band may hold: alternating offsets lie all in the
#: finest band, and correlated ones more in the coarse bands.
_EXCESS = np.array([1.3, 1.6, 2.2, 2.2, 1.8])


def without_patterns(plane: Array, patterns: Patterns, origin: Index) -> Array:
    """A float32 plane less its stripes and ripple, with its random noise left in.

    `origin` is the place of its first pixel in the image. Missing pixels, padding and saturated
    areas stay as they are.
    """
    if not patterns:
        return plane
    live = _live(np.ascontiguousarray(plane, np.float32))
    top, left = origin[-2:]
    # All are estimated from the same pixels, since one after the other would add their reaches.
    found = np.zeros_like(live)
    # Stripes take a ripple that runs along them with them.
    in_columns = bool(patterns.column_stripes) and patterns.ripple_along_columns
    in_rows = bool(patterns.row_stripes) and patterns.ripple_along_rows
    if patterns.column_stripes:
        wave = (patterns.ripple if in_columns else 0, patterns.ripple_x)
        found += _column_stripes(live, patterns.column_stripes, wave, top)
    if patterns.row_stripes:
        wave = (patterns.ripple if in_rows else 0, patterns.ripple_y)
        found += _column_stripes(np.ascontiguousarray(live.T), patterns.row_stripes, wave, left).T
    if patterns.ripple and not (in_columns or in_rows):
        found += _ripple(live, patterns, (top, left))
    return np.where(np.isnan(live), plane, plane - found)


def _column_stripes(plane: Array, strength: float, wave: tuple[float, float], top: int) -> Array:
    """`wave` is the amplitude and frequency of a ripple among the stripes."""
    amplitude, frequency = wave
    of_wave = (amplitude / strength) ** 2 / 2 * band_shares_of_wave(frequency)
    least, most = BAND_SHARES / 4 + of_wave, BAND_SHARES * _EXCESS + of_wave
    expected = Variances(least, most, may_alternate=not amplitude)
    unit = np.float32(strength)
    return column_offsets(plane / unit, top, expected, _BLOCKS_AROUND) * unit


def _ripple(plane: Array, patterns: Patterns, origin: Index) -> Array:
    if patterns.ripple_y == EACH_LINE:
        return line_waves(plane, patterns.ripple, patterns.ripple_x, origin)
    return plane_wave(plane, patterns.ripple, (patterns.ripple_y, patterns.ripple_x), origin)


def _live(plane: Array) -> Array:
    """With NaN for pixels in a constant square of three, or in a long constant run."""
    constant = in_constant_boxes(plane, [(3, 3), (1, _CONSTANT_RUN), (_CONSTANT_RUN, 1)])
    return plane if constant is None else np.where(constant, np.nan, plane)
