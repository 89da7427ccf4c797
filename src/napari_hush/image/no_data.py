"""A value that a file or an array declares to stand for missing pixels, such as -9999."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any, Self

import numpy as np

from napari_hush.aliases import AnyArray, Array
from napari_hush.image.arrays import as_floats, convert, is_lazy

#: Its key in `Calibration.values`.
NO_DATA = "no_data"
#: GDAL takes floats that are up to four steps apart for the same value.
_FLOAT_STEPS = 8


@dataclass(frozen=True)
class NoData:
    #: A number as text, since JSON has no NaN. None declares nothing, and so changes nothing.
    text: str | None = None

    @classmethod
    def parsed(cls, stated: object) -> Self:
        """What is no number declares nothing."""
        # Some programs write their language's decimal comma.
        text = str(stated).strip().replace(",", ".")
        try:
            float(Decimal(text))
        except (InvalidOperation, ValueError):
            return cls()
        return cls(text)

    def value_in(self, dtype: np.dtype[Any]) -> Any:
        """As a pixel of that type holds it, or None if none can."""
        if self.text is None:
            return None
        number = Decimal(self.text)
        if dtype.kind == "f":
            return convert(np.array([float(number)]), dtype)[0]
        if dtype.kind not in "ui" or not number.is_finite():
            return None
        fits = np.iinfo(dtype).min <= number <= np.iinfo(dtype).max and number == int(number)
        return dtype.type(int(number)) if fits else None

    def may_be_in(self, dtype: np.dtype[Any]) -> bool:
        """Whether pixels of that type can be missing although they are finite."""
        value = self.value_in(dtype)
        return value is not None and bool(np.isfinite(value))

    def as_nan(self, pixels: AnyArray) -> AnyArray:
        """Floats with NaN in its place, which is how all else knows a missing pixel."""
        if not self.may_be_in(pixels.dtype):
            return pixels
        if is_lazy(pixels):
            meta = as_floats(np.empty((0,) * pixels.ndim, pixels.dtype))
            return pixels.map_blocks(self.as_nan, meta=meta)
        values = as_floats(pixels)
        values[pixels == self.value_in(pixels.dtype)] = np.nan
        return values

    def put_back(self, values: Array, stored: Array, dtype: np.dtype[Any]) -> Array:
        """The reverse, for `values` that were made from `stored` pixels, converted to a type.

        A pixel that was filled in stays filled, and a valid one never takes the value.
        """
        if not self.may_be_in(dtype):
            return convert(values, dtype)
        value, missing = self.value_in(dtype), np.isnan(values)
        if dtype.kind == "f":
            # What was NaN stays NaN.
            missing &= stored == self.value_in(stored.dtype)
        pixels = convert(np.where(missing, 0, values), dtype)
        below, above = _beside(value)
        hits = pixels == value
        pixels[hits] = np.where(values[hits] < value, below, above)
        pixels[missing] = value
        return pixels


def _beside(value: Any) -> Array:
    """The valid values on either side. At an end of the type's range, both lie inside it."""
    if value.dtype.kind == "f":
        limits: Any = np.finfo(value.dtype)
        step = max(abs(float(value)) * float(limits.eps) * _FLOAT_STEPS, float(limits.tiny))
    else:
        limits, step = np.iinfo(value.dtype), 1
    below, above = value.item() - step, value.item() + step
    lowest, highest = np.array([limits.min, limits.max], value.dtype).tolist()
    pair = [below if below >= lowest else above, above if above <= highest else below]
    return np.array(pair, value.dtype)
