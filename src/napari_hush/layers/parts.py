"""What still holds of a calibration for a part of its image."""

from dataclasses import replace
from typing import Any

from napari_hush.image import planes
from napari_hush.image.calibration import Calibration


def from_start_of(known: Calibration, spans: dict[str, range]) -> Calibration:
    """For a part that counts its pixels from its own first, and may skip some."""
    moved = known
    for axis, span in spans.items():
        moved = at_index(moved, axis, span.start)
    records = planes.records_of(known)
    for axis in "YX":
        if (name := planes.PLACES[axis]) in records:
            distance = moved.origins.get(axis, 0) - known.origins.get(axis, 0)
            records[name] = records[name].moved(distance, known.units.get(axis))
    steps = {axis: span.step for axis, span in spans.items()}
    sizes = {axis: size * steps.get(axis, 1) for axis, size in known.sizes.items()}
    return planes.with_records(replace(moved, sizes=sizes), records)


def resized(known: Calibration, axes: list[str], lengths: dict[str, int]) -> Calibration:
    """These axes changed their lengths, and nothing tells whether by cropping or resampling."""
    for axis in axes:
        known = at_unknown_index(known, axis, lengths)
    return replace(
        known,
        sizes={axis: size for axis, size in known.sizes.items() if axis not in axes},
        units={axis: unit for axis, unit in known.units.items() if axis not in axes},
    )


def at_index(known: Calibration, axis: str, index: int) -> Calibration:
    """The axis is gone, so its origin is all that tells where the layer lies along it."""
    if axis not in known.sizes:
        return known
    origins = dict(known.origins)
    for name, distance in zip("TZYX", known.matrix("TZYX")[:, "TZYX".index(axis)], strict=True):
        if distance * index:
            origins[name] = origins.get(name, 0) + float(distance) * index
    return replace(known, origins=origins)


def at_unknown_index(known: Calibration, axis: str, lengths: dict[str, int]) -> Calibration:
    """Only what is the same all along the axis is still known."""
    records = planes.records_of(known).items()
    constant = {name: one for name, one in records if not one.varies_along(axis)}
    known = planes.with_records(without_labels(known), constant)
    origins = {name: origin for name, origin in known.origins.items() if name != axis}
    if axis == "C":
        known = cut(known, {"C": range(0)}, lengths)
    return replace(known, origins=origins)


def cut(known: Calibration, spans: dict[str, range], lengths: dict[str, int]) -> Calibration:
    """With the channels and planes in `spans` alone."""
    fitting = {axis: lengths.get(axis, 1) for axis in planes.AXES}
    records = planes.records_of(known).items()
    known = planes.with_records(known, {n: r.cut(spans) for n, r in records if r.fits(fitting)})
    if any(len(span) != lengths.get(axis) for axis, span in spans.items() if axis not in "YXS"):
        known = without_labels(known)
    if "C" not in spans:
        return known

    def chosen(by_channel: list[Any]) -> list[Any]:
        return [by_channel[n] for n in spans["C"]] if len(by_channel) == lengths.get("C") else []

    values = {key: value for key, value in known.values.items() if key != "luts"}
    if tables := chosen(known.values.get("luts", [])):
        values["luts"] = tables
    return replace(known, channels=chosen(known.channels), values=values)


def without_labels(known: Calibration) -> Calibration:
    """ImageJ's labels go by the number of a plane in the whole file."""
    if "imagej" not in known.tiff:
        return known
    header = {key: value for key, value in known.tiff["imagej"].items() if key != "Labels"}
    return replace(known, tiff=known.tiff | {"imagej": header})
