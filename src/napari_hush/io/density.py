"""ImageJ's density calibration: a function from stored integers to the values that it measures."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.arrays import convert

_LINE, _OPTICAL_DENSITY = 0, 21
#: By ImageJ's number for each curve.
_COEFFICIENT_COUNTS = dict(enumerate((2, 3, 4, 5, 2, 2, 2, 4, 4, 3, 4, 3, 4, 3)))
#: ImageJ holds signed 16-bit pixels as unsigned ones that are this much higher.
SIGNED_OFFSET = 32_768


@dataclass(frozen=True)
class DensityFunction:
    number: int
    coefficients: list[float]
    #: The type of the pixels that it was stated for: uint8, uint16 or int16.
    stored_type: str
    zero_clip: bool = False
    #: Optical density rises towards the end of the range that is shown dark.
    inverting_lut: bool = False

    @classmethod
    def from_header(cls, header: dict[str, Any], stored_type: str, inverting: bool) -> Self | None:
        """None where ImageJ itself ignores what the header says."""
        number, is_byte = header.get("cf"), stored_type == "uint8"
        if "vunit" not in header or stored_type not in ("uint8", "uint16", "int16"):
            return None
        if number == _OPTICAL_DENSITY and is_byte:
            return cls(number, [], stored_type, inverting_lut=inverting)
        if number not in _COEFFICIENT_COUNTS or "c1" not in header:
            return None
        names = [f"c{n}" for n in range(_COEFFICIENT_COUNTS[number])]
        if lacking := [name for name in names if not isinstance(header.get(name), int | float)]:
            raise HushError(
                f"its calibration function lacks the coefficient {lacking[0]}. Calibrate it again "
                "in ImageJ."
            )
        zero_clip = is_byte and header.get("zeroclip") is True
        return cls(number, [float(header[name]) for name in names], stored_type, zero_clip)

    def as_header(self) -> dict[str, Any]:
        header: dict[str, Any] = {"cf": self.number}
        header |= {f"c{n}": value for n, value in enumerate(self.coefficients)}
        if self.zero_clip:
            header["zeroclip"] = True
        return header

    @property
    def is_line(self) -> bool:
        return self.number == _LINE and not self.zero_clip

    @property
    def only_signs(self) -> bool:
        """Whether it is just ImageJ's way to hold signed 16-bit pixels."""
        return self.is_line and self.coefficients == [-SIGNED_OFFSET, 1]

    def for_sum(self, count: int) -> Self:
        """Of a line: from a sum of `count` stored values to the sum of the measured ones."""
        offset, slope = self.coefficients
        at_zero = offset + slope * self._shift
        return replace(self, coefficients=[offset + (count - 1) * at_zero, slope])

    def for_spread(self) -> Self:
        """Of a line: for a standard deviation, which takes the slope and no offset."""
        slope = abs(self.coefficients[1])
        return replace(self, coefficients=[-slope * self._shift, slope])

    @property
    def _shift(self) -> int:
        return SIGNED_OFFSET if self.stored_type == "int16" else 0

    def __call__(self, stored: Array) -> Array:
        """Takes the fractions that denoising gives, and keeps missing pixels missing."""
        raw = stored.astype(np.float64) + self._shift
        if self.is_line:
            measured = self.coefficients[0] + self.coefficients[1] * raw
        else:
            # Between ImageJ's own entries, no curve leaves the range in which it is defined.
            measured = np.interp(raw, np.arange(self._table.size), self._table)
        measured = np.where(np.isfinite(raw), measured, raw)
        return convert(measured, np.promote_types(stored.dtype, np.float32))

    @cached_property
    def _table(self) -> Array:
        levels = np.arange(256 if self.stored_type == "uint8" else 65_536, dtype=np.float64)
        with np.errstate(all="ignore"):
            table = self._curve(levels)
        return np.asarray(np.maximum(table, 0) if self.zero_clip else table)

    def _curve(self, x: Array) -> Any:
        a, b, c, d, *_ = np.array([*self.coefficients, 0, 0, 0, 0], np.float64)
        match self.number:
            case 0 | 1 | 2 | 3:
                return np.polynomial.polynomial.polyval(x, self.coefficients)
            case 4:  # Exponential
                return a * np.exp(b * x)
            case 5:  # Power
                return a * x**b
            case 6:  # Log
                return np.where(x > 0, a * np.log(b * x), -1000 * a)
            case 7:  # Rodbard
                return d + (a - d) / (1 + (x / c) ** b)
            case 8:  # Gamma variate
                return np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0)
            case 9:  # Log with an offset
                return np.where(x > c, a + b * np.log(x - c), np.nan)
            case 10:  # Rodbard, as in NIH Image
                return np.where((a <= x) & (x < d), c * ((x - a) / (d - x)) ** (1 / b), 0)
            case 11:  # Exponential with an offset
                return a * np.exp(-b * x) + c
            case 12:  # Gaussian
                return a + (b - a) * np.exp(-((x - c) ** 2) / (2 * d**2))
            case 13:  # Exponential recovery
                return a * (1 - np.exp(-b * x)) + c
            case _:  # Uncalibrated optical density
                light = 255 - x if self.inverting_lut else x
                return np.log10(255 / np.maximum(light, 0.5))
