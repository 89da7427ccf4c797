"""Arrays that name their dimensions, such as xarray's. xarray itself is never imported."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_hush.aliases import Index
from napari_hush.image.axes import UNNAMED, axes_from_labels, resolve_axes
from napari_hush.image.calibration import Calibration, calibrated
from napari_hush.image.cross_sections import exchanged

_SAMPLE_LABELS = ("s", "sample", "samples", "rgb", "rgba")
_SPECTRAL_LABELS = ("λ", "lambda", "wavelength", "band")
#: The attributes by which netCDF, Zarr and rasterio declare a no-data value.
_NO_DATA_NAMES = ("_FillValue", "nodata", "missing_value")
#: Coordinates count as evenly spaced if no step is off by more than this share.
_TOLERANCE = 0.01


def is_named(array: Any) -> bool:
    # HDF5's datasets have dims too, but no tuple of them.
    return isinstance(getattr(array, "dims", None), tuple) and hasattr(array, "data")


def states_axes(array: Any) -> bool:
    """xarray's own dim_0 and dim_1 say nothing."""
    return is_named(array) and set(_letters(array)) != {UNNAMED}


def in_order_of(first: Any, second: Any) -> Any:
    """The second array, transposed if it has the first one's dimensions in another order."""
    if is_named(first) and is_named(second) and set(first.dims) == set(second.dims):
        return second.transpose(*first.dims)
    return second


def described(array: Any, axes: str | None) -> tuple[str, Calibration]:
    """Its axes unless others are given, and what its coordinates say along them."""
    shape = tuple(array.shape)
    if axes is not None:
        axes = resolve_axes(axes, shape)
        return axes, _calibration(array, axes)
    letters = _letters(array)
    if rows := _rows_of_section(letters, shape):
        return exchanged(letters, _calibration(array, letters), rows)
    axes = axes_of(array)
    return axes, _calibration(array, axes)


def axes_of(array: Any) -> str:
    """By the names of its dimensions, as far as they tell, and else by its shape."""
    return _with_plane(_letters(array), resolve_axes(None, tuple(array.shape), array.dtype))


def fill_value(array: Any) -> Any:
    """What its attributes declare to stand for missing pixels, or None."""
    attributes = getattr(array, "attrs", {})
    stated = (one for name in _NO_DATA_NAMES for one in np.ravel(attributes.get(name, ())))
    return next((one for one in stated if one is not None), None)


def _letters(array: Any) -> str:
    labels = [str(name).strip().lower() for name in array.dims]
    letters = ""
    for label, letter, length in zip(labels, axes_from_labels(labels), array.shape, strict=True):
        # In front, S stands for scenes.
        if label in _SAMPLE_LABELS and length in (3, 4) and (label != "s" or "X" in letters):
            letter = "S"
        elif label in _SPECTRAL_LABELS:
            letter = "C"
        letters += UNNAMED if letter in letters else letter
    return letters


def _rows_of_section(letters: str, shape: Index) -> str:
    """Z for an XZ scan and T for a line scan. bioio gives those a Y of one row."""
    long = [letter for letter, length in zip(letters, shape, strict=True) if length > 1]
    if "X" not in letters or "Y" in long or ("Y" not in letters and UNNAMED in long):
        return ""
    return next((axis for axis in "ZT" if axis in long), "")


def _with_plane(letters: str, guess: str) -> str:
    """Where Y or X is not named, the last axes without a name stand in."""
    plane = guess.lstrip(UNNAMED)
    if not {"Y", "X", "S"} & set(letters) and letters.endswith(UNNAMED * len(plane)):
        return letters[: -len(plane)] + "".join(UNNAMED if a in letters else a for a in plane)
    for axis in "XY":
        if axis not in letters and UNNAMED in letters:
            before, _, after = letters.rpartition(UNNAMED)
            letters = before + axis + after
    return letters if {"Y", "X"} <= set(letters) else guess


def _calibration(array: Any, axes: str) -> Calibration:
    steps: dict[str, tuple[float, str | None]] = {}
    starts, channels = {}, []
    coordinates = getattr(array, "coords", {})
    for name, axis in zip(array.dims, axes, strict=True):
        if name not in coordinates:
            continue
        values = np.asarray(coordinates[name])
        attributes = getattr(coordinates[name], "attrs", {})
        unit = attributes.get("units") or attributes.get("unit")
        # HDF5 has text as bytes.
        unit = unit.decode(errors="replace") if isinstance(unit, bytes) else unit
        if values.dtype.kind in "mM":
            values, unit = (values - values[0]) / np.timedelta64(1, "s"), "s"
        if axis == "C" and values.dtype.kind in "UO":
            channels = [{"label": str(label)} for label in values]
        elif axis in "TZYX" and (step := _even_step(values)):
            steps[axis], starts[axis] = (step, unit and str(unit)), float(values[0])
    known = calibrated(steps, channels=channels)
    return replace(known, origins={a: at for a, at in starts.items() if at and a in known.sizes})


def _even_step(values: Any) -> float:
    if values.dtype.kind not in "uif" or values.ndim != 1 or len(values) < 2:
        return 0
    steps = np.diff(values.astype(float))
    step = float(steps.mean())
    return step if (abs(steps - step) <= _TOLERANCE * abs(step)).all() else 0
