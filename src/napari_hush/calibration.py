"""What is known of an image's place and channels, in one form for all formats and for layers."""

from dataclasses import dataclass, field
from typing import Any

#: OME-Zarr's name for each unit, with its size in micrometres and its spellings, OME-TIFF's first.
_UNITS: dict[str, tuple[float | None, tuple[str, ...]]] = {
    "picometer": (1e-6, ("pm",)),
    "angstrom": (1e-4, ("Å", "Å", "A")),
    "nanometer": (1e-3, ("nm",)),
    "micrometer": (1, ("µm", "μm", "um", "micron", "microns", "micrometre")),
    "millimeter": (1e3, ("mm",)),
    "centimeter": (1e4, ("cm",)),
    "inch": (25_400, ("in", "inches")),
    "meter": (1e6, ("m",)),
    "nanosecond": (None, ("ns",)),
    "microsecond": (None, ("µs", "μs", "us", "usec")),
    "millisecond": (None, ("ms", "msec")),
    "second": (None, ("s", "sec", "seconds")),
    "minute": (None, ("min", "minutes")),
    "hour": (None, ("h", "hr", "hours")),
    "day": (None, ("d", "days")),
}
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
    #: As in OME-Zarr, each may have a label, a color and a window. It may also have the name of a
    #: colormap that is more than one colour, and OME's attributes on its acquisition.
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
        return _UNITS.get(self.units.get(axis, ""), (None,))[0] or 0


def calibrated(stated: dict[str, tuple[float, str | None]], **more: Any) -> Calibration:
    """From each axis's size and its unit, however that is spelt."""
    known = {axis: pair for axis, pair in stated.items() if 0 < abs(pair[0]) < float("inf")}
    units = {
        a: _NAMES.get(unit, unit) for a, (_, unit) in known.items() if unit and unit not in _NO_UNIT
    }
    if not units and all(size == 1 for size, _ in known.values()):
        known = {}
    return Calibration({axis: abs(float(size)) for axis, (size, _) in known.items()}, units, **more)


def unit_symbol(name: str) -> str | None:
    return _UNITS[name][1][0] if name in _UNITS else None
