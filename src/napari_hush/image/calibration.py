"""What is known of an image's place and channels, in one form for all formats and for layers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_hush.aliases import Array

#: OME-Zarr's name for each unit, with its size in micrometres and its spellings, OME-TIFF's first.
_LENGTHS: dict[str, tuple[float, tuple[str, ...]]] = {
    "picometer": (1e-6, ("pm",)),
    "angstrom": (1e-4, ("Å", "Å", "A")),
    "nanometer": (1e-3, ("nm",)),
    "micrometer": (1, ("µm", "μm", "um", "micron", "microns", "micrometre")),
    "millimeter": (1e3, ("mm",)),
    "centimeter": (1e4, ("cm",)),
    "inch": (25_400, ("in", "inches")),
    "meter": (1e6, ("m",)),
}
#: The same, in seconds.
_TIMES: dict[str, tuple[float, tuple[str, ...]]] = {
    "nanosecond": (1e-9, ("ns",)),
    "microsecond": (1e-6, ("µs", "μs", "us", "usec")),
    "millisecond": (1e-3, ("ms", "msec")),
    "second": (1, ("s", "sec", "seconds")),
    "minute": (60, ("min", "minutes")),
    "hour": (3600, ("h", "hr", "hours")),
    "day": (86_400, ("d", "days")),
}
_UNITS = _LENGTHS | _TIMES
_NAMES = {spelling: name for name, (_, spellings) in _UNITS.items() for spelling in spellings}
_NO_UNIT = ("", "pixel", "pixels", "dimensionless", "reference frame")


@dataclass(frozen=True)
class Calibration:
    """All is by axis letter and in plain values, and only what is known is there.

    A pixel's centre lies at `origins` plus, for each axis, its index * size * direction.
    """

    #: Always positive. A mirrored axis shows in `directions`.
    sizes: dict[str, float] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    origins: dict[str, float] = field(default_factory=dict)
    #: As in OME-Zarr, each may have a label, a color and a window. It may also have the name of
    #: a "colormap" that is more than one colour, and OME's attributes on its "acquisition".
    #: It may have further "optics", and in a composite a "recipe" of its own.
    channels: list[dict[str, Any]] = field(default_factory=list)
    #: How stored values are to be read and shown, whatever the image's place.
    values: dict[str, Any] = field(default_factory=dict)
    #: What tifffile needs to write the same kind of TIFF again.
    tiff: dict[str, Any] = field(default_factory=dict)
    #: Where an axis points, if not along the world's axis of its name. {"Y": {"Y": -1}} is a
    #: mirrored Y, and more entries come from a rotation or a shear.
    directions: dict[str, dict[str, float]] = field(default_factory=dict)
    #: What was recorded for each plane, under OME's names such as DeltaT. See `planes.Record`.
    planes: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def is_oblique(self) -> bool:
        """Whether it is rotated or sheared, which a scale and a translation cannot express."""
        return any(towards.keys() != {axis} for axis, towards in self.directions.items())

    @property
    def mirrored(self) -> str:
        """The axes that run backwards, in an image that is not oblique."""
        if self.is_oblique:
            return ""
        return "".join(axis for axis, towards in self.directions.items() if towards[axis] < 0)

    def matrix(self, axes: str) -> Array:
        """What takes indices along `axes` to distances from the origin along them."""
        shares = [[self.directions.get(a, {a: 1}).get(name, 0) for a in axes] for name in axes]
        matrix: Array = np.array(shares, float) * [self.sizes.get(axis, 1) for axis in axes]
        return matrix

    def step(self, axis: str) -> float:
        """From one pixel to the next: the size, which is negative along a mirrored axis."""
        size = self.sizes.get(axis, 1)
        return -size if axis in self.mirrored else size

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """A voxel's size along Z, Y and X, in the unit of X."""
        if not self.sizes.keys() >= set("ZYX"):
            return None
        lengths = [self._unit_in_microns(axis) for axis in "ZYX"]
        factors = [length / lengths[-1] for length in lengths] if all(lengths) else [1.0] * 3
        return tuple(self.sizes[axis] * factor for axis, factor in zip("ZYX", factors, strict=True))

    def microns(self, axis: str) -> float:
        """A pixel's size, or zero if it is not known."""
        return self.sizes.get(axis, 0) * self._unit_in_microns(axis)

    def _unit_in_microns(self, axis: str) -> float:
        return unit_factor(self.units.get(axis), "micrometer") or 0


def calibrated(stated: dict[str, tuple[float, str | None]], **more: Any) -> Calibration:
    """From each axis's step and its unit, however that is spelt. A negative step is mirrored."""
    steps = {axis: step for axis, (step, _) in stated.items() if 0 < abs(step) < float("inf")}
    units = {axis: name for axis in steps if (name := unit_name(stated[axis][1]))}
    sizes = {axis: abs(float(step)) for axis, step in steps.items()}
    # A size of 1 without a unit is what programs state when they know none.
    if sizes.get("T") == 1 and "T" not in units:
        del sizes["T"]
    if not units and all(size == 1 for size in sizes.values()):
        sizes = {}
    directions = {axis: {axis: -1.0} for axis, step in steps.items() if step < 0}
    return Calibration(sizes, units, **{"directions": directions, **more})


def unit_name(spelling: str | None) -> str | None:
    return _NAMES.get(spelling, spelling) if spelling and spelling not in _NO_UNIT else None


def unit_symbol(name: str | None) -> str | None:
    return _UNITS[name][1][0] if name in _UNITS else None


def unit_factor(unit: str | None, wanted: str | None) -> float | None:
    """What turns a value in `unit` into one in `wanted`, if anything does."""
    if unit == wanted:
        return 1
    for table in (_LENGTHS, _TIMES):
        if unit in table and wanted in table:
            return table[unit][0] / table[wanted][0]
    return None
