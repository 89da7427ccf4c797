"""What a microscope records for each plane: its time, its exposure and the stage's position."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.image.calibration import Calibration, unit_factor, unit_symbol

#: OME's names for a plane's place along each axis.
PLACES = {"T": "DeltaT", "Z": "PositionZ", "Y": "PositionY", "X": "PositionX"}
EXPOSURE = "ExposureTime"
#: The axes of a record's values.
AXES = "TCZ"
#: Planes count as evenly spaced if none is off by more than this share of a step.
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Record:
    """One quantity for all planes. `Calibration.planes` holds it in its plain form."""

    #: Along T, C and Z, with a length of 1 where it does not vary. NaN was not recorded.
    values: Array
    unit: str | None

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return cls(np.array(plain["values"], float), plain["unit"])

    def plain(self) -> dict[str, Any]:
        values = self.values
        for axis in range(values.ndim):
            first = values.take([0], axis)
            if np.array_equal(values, np.broadcast_to(first, values.shape), equal_nan=True):
                values = first
        # JSON has no NaN.
        listed = np.where(np.isfinite(values), values, np.array(None)).tolist()
        return {"values": listed, "unit": self.unit}

    def fits(self, lengths: dict[str, int]) -> bool:
        """It does not if the image's axes were renamed since."""
        return all(n in (1, lengths[axis]) for axis, n in zip(AXES, self.values.shape, strict=True))

    def varies_along(self, axis: str) -> bool:
        return axis in AXES and self.values.shape[AXES.index(axis)] > 1

    def in_unit(self, unit: str | None) -> Array | None:
        factor = unit_factor(self.unit, unit)
        return None if factor is None else self.values * factor

    def moved(self, distance: float, unit: str | None) -> Self:
        """It stays where it is if the units cannot be compared."""
        return replace(self, values=self.values + distance * (unit_factor(unit, self.unit) or 0))

    def cut(self, spans: dict[str, range]) -> Self:
        values = self.values
        for number, axis in enumerate(AXES):
            if axis in spans and self.varies_along(axis):
                values = values.take(spans[axis], number)
        return replace(self, values=values)


def records_of(known: Calibration) -> dict[str, Record]:
    return {name: Record.from_plain(plain) for name, plain in known.planes.items()}


def with_records(known: Calibration, records: dict[str, Record]) -> Calibration:
    return replace(known, planes={name: record.plain() for name, record in records.items()})


def on_grid(known: Calibration, axis: str, length: int) -> Record:
    """Where the planes lie along an axis, going by its origin and its step."""
    values = np.full((1, 1, 1), float(known.origins.get(axis, 0)))
    if axis in AXES:
        shape = [length if other == axis else 1 for other in AXES]
        values = values + known.step(axis) * np.arange(length).reshape(shape)
    return Record(values, known.units.get(axis))


def has_standard_unit(known: Calibration, axis: str) -> bool:
    """Whether OME can state a place along an axis. A position needs no unit, but a time does."""
    if axis not in known.units:
        return axis != "T"
    return unit_symbol(known.units[axis]) is not None


def is_on_grid(record: Record, known: Calibration, axis: str, length: int) -> bool:
    """Whether an origin and a step say all that the record of a place does."""
    recorded, expected = record.in_unit(known.units.get(axis)), on_grid(known, axis, length).values
    if recorded is None or (axis in AXES and recorded.shape[AXES.index(axis)] not in (1, length)):
        return False
    return not (abs(recorded - expected) > _TOLERANCE * known.sizes.get(axis, 1)).any()


def placed_by_records(known: Calibration) -> Calibration:
    """The first plane's place becomes the origin, and even steps fill in a missing size."""
    records = records_of(known)
    sizes, units, origins = dict(known.sizes), dict(known.units), dict(known.origins)
    for axis, name in PLACES.items():
        if name not in records:
            continue
        record = records[name]
        if axis not in sizes and record.unit and (step := _even_step(record, axis)):
            sizes[axis], units[axis] = step, record.unit
        places = record.in_unit(units.get(axis))
        if places is not None and np.isfinite(places[0, 0, 0]):
            origins[axis] = float(places[0, 0, 0])
    origins = {axis: origin for axis, origin in origins.items() if origin}
    return replace(known, sizes=sizes, units=units, origins=origins)


def _even_step(record: Record, axis: str) -> float | None:
    if axis not in AXES:
        return None
    places = np.moveaxis(record.values, AXES.index(axis), 0)[:, 0, 0]
    if len(places) < 2:
        return None
    even, step = np.linspace(places[0], places[-1], len(places), retstep=True)
    return float(step) if step > 0 and (abs(places - even) <= _TOLERANCE * step).all() else None
