"""The calibration of a stack, from those of the files that hold its planes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.image import planes
from napari_hush.image.calibration import Calibration
from napari_hush.image.planes import Record


def stacked(
    each: Sequence[Calibration], axis: str, lengths: Sequence[int], *, has_gaps: bool
) -> Calibration:
    """The files agree on their pixel size, as far as they state one. `lengths` are along `axis`."""
    known = next((one for one in each if "X" in one.sizes), each[0])
    records = _joined_records(each, axis, lengths)
    sizes, origins = dict(known.sizes), dict(known.origins)
    # Of every second plane, the step that each file states is not the stack's.
    if has_gaps or _moves_along(records.get(planes.PLACES[axis]), axis):
        measured = planes.placed_by_records(planes.with_records(Calibration(), records))
        if has_gaps or _moves_unlike_stated(known, measured, axis):
            sizes.pop(axis, None)
    units = {name: unit for name, unit in known.units.items() if name in sizes or name in origins}
    known = replace(
        known, sizes=sizes, units=units, channels=_channels(each), tiff=_tiff(each, known)
    )
    return planes.placed_by_records(planes.with_records(known, records))


def _joined_records(
    each: Sequence[Calibration], axis: str, lengths: Sequence[int]
) -> dict[str, Record]:
    found = [_records(known, axis, length) for known, length in zip(each, lengths, strict=True)]
    joined = {}
    for name, first in {name: one for records in found for name, one in records.items()}.items():
        values = [
            records[name].in_unit(first.unit) if name in records else None for records in found
        ]
        joined[name] = Record(_end_to_end(values, planes.AXES.index(axis), lengths), first.unit)
    # Some programs note the stack's own start in every plane, or restart the clock in every part.
    place = planes.PLACES[axis]
    if record := joined.get(place):
        restarts = max(lengths) > 1 and (np.diff(record.values, axis=0) <= 0).any()
        if restarts or not _moves_along(record, axis):
            del joined[place]
    return joined


def _end_to_end(values: Sequence[Array | None], along: int, lengths: Sequence[int]) -> Array:
    """With NaN for a file that has no record of its planes."""
    filled = [
        np.moveaxis(one, along, 0)
        if one is not None and one.shape[along] in (1, length)
        else np.full((1, 1, 1), np.nan)
        for one, length in zip(values, lengths, strict=True)
    ]
    across = np.broadcast_shapes(*{one.shape[1:] for one in filled})
    whole = [np.broadcast_to(one, (n, *across)) for one, n in zip(filled, lengths, strict=True)]
    return np.moveaxis(np.concatenate(whole), 0, along)


def _records(known: Calibration, axis: str, length: int) -> dict[str, Record]:
    """Where a format has no record of a plane's place, its origin tells it."""
    records = planes.records_of(known)
    if axis in known.sizes or axis in known.origins:
        records.setdefault(planes.PLACES[axis], planes.on_grid(known, axis, length))
    return records


def _moves_along(record: Record | None, axis: str) -> bool:
    return record is not None and Record.from_plain(record.plain()).varies_along(axis)


def _moves_unlike_stated(known: Calibration, measured: Calibration, axis: str) -> bool:
    if axis not in measured.sizes or axis not in known.sizes:
        return False
    step = Record(np.array(measured.sizes[axis]), measured.units[axis])
    in_stated_unit = step.in_unit(known.units.get(axis))
    return in_stated_unit is not None and not np.isclose(in_stated_unit, known.sizes[axis], 0.01)


def _channels(each: Sequence[Calibration]) -> list[dict[str, Any]]:
    """What the planes agree on. One plane's display range, say, would not suit the others."""
    described = [known.channels for known in each if known.channels]
    channels = [
        {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}
        for first, *others in zip(*described, strict=False)
    ]
    return channels if any(channels) else []


def _tiff(each: Sequence[Calibration], known: Calibration) -> dict[str, Any]:
    if "imagej" not in known.tiff:
        return known.tiff
    header = dict(known.tiff["imagej"])
    labels = [one.tiff.get("imagej", {}).get("Labels", []) for one in each]
    header.pop("Labels", None)
    # Files with slices or frames of their own would not give them in the hyperstack's order.
    if all(len(own) == max(len(known.channels), 1) for own in labels):
        header["Labels"] = [label for own in labels for label in own]
    return known.tiff | {"imagej": header}
