"""An image's calibration in OME-XML, read and written."""

import math
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from napari_hush.image import planes
from napari_hush.image.axes import with_every_axis_named
from napari_hush.image.calibration import (
    Calibration,
    calibrated,
    unit_factor,
    unit_name,
    unit_symbol,
)
from napari_hush.image.image import Image
from napari_hush.image.planes import Record
from napari_hush.io import channel_recipes
from napari_hush.optics.metadata import index_of, with_optics

#: For each axis, OME's attribute for its step, and the unit that is meant if none is given.
_STEPS = {"T": ("TimeIncrement", "s"), **{a: (f"PhysicalSize{a}", "µm") for a in "ZYX"}}
#: The same for a Plane's attributes.
_RECORDED = {
    "DeltaT": "s",
    planes.EXPOSURE: "s",
    **{f"Position{axis}": "reference frame" for axis in "XYZ"},
}
#: A description that was copied from another file may state any size.
_MOST_UNLISTED_PLANES = 2**20
#: A Channel's attributes on how it was acquired, which are handed on as they are.
_ACQUISITION = (
    *("ExcitationWavelength", "ExcitationWavelengthUnit", "PinholeSize", "PinholeSizeUnit"),
    *("EmissionWavelength", "EmissionWavelengthUnit", "Fluor", "NDFilter", "PockelCellSetting"),
    *("AcquisitionMode", "ContrastMethod", "IlluminationType"),
)


def read_calibration(image: Element, noted: dict[str, Any]) -> Calibration:
    """From an Image element, and from the calibration in Hush's own note, if there is one."""
    (pixels,) = image.findall("{*}Pixels")
    note = Calibration(**noted)
    stated: dict[str, tuple[float, str | None]] = {}
    for axis, (key, default_unit) in _STEPS.items():
        size, unit = float(pixels.get(key, 0)), pixels.get(f"{key}Unit", default_unit)
        if size == note.sizes.get(axis) and not _symbol(note, axis):
            # OME has no word for this unit, or for a time without one.
            stated[axis] = size, note.units.get(axis)
        else:
            stated[axis] = size, unit
    objective = _read_objective(image)
    channels = [with_optics(_read_channel(c), **objective) for c in pixels.iterfind("{*}Channel")]
    if len(note.channels) == len(channels):
        channels = [more | own for more, own in zip(note.channels, channels, strict=True)]
    found = calibrated(stated)
    known = replace(
        note,
        sizes=found.sizes,
        units=found.units,
        channels=channels if any(any(c.values()) for c in channels) else [],
    )
    records = planes.records_of(note) | _read_records(pixels)
    return planes.placed_by_records(planes.with_records(known, records))


def _read_channel(channel: Element) -> dict[str, Any]:
    known: dict[str, Any] = {"label": channel.get("Name")}
    if color := channel.get("Color"):
        known["color"] = f"{int(color) % 2**32 >> 8:06X}"
    if acquisition := {key: channel.get(key) for key in _ACQUISITION if channel.get(key)}:
        known["acquisition"] = acquisition
    return known


def _read_objective(image: Element) -> dict[str, Any]:
    """PinholeSize is of no use: programs differ on whether it is projected into the sample."""
    parts = (*image.iterfind("{*}Objective"), *image.iterfind("{*}ObjectiveSettings"))
    stated = {key: value for part in parts for key, value in part.items()}
    named = index_of(stated.get("Medium")) or index_of(stated.get("Immersion"))
    return {"na": stated.get("LensNA"), "immersion": stated.get("RefractiveIndex") or named}


def _read_records(pixels: Element) -> dict[str, Record]:
    lengths = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in planes.AXES}
    # SizeC counts an RGB plane three times.
    if (channel := pixels.find("{*}Channel")) is not None:
        lengths["C"] = max(lengths["C"] // max(int(channel.get("SamplesPerPixel", 1)), 1), 1)
    shape = tuple(lengths.values())
    records: dict[str, Record] = {}
    listed = pixels.findall("{*}Plane")
    if math.prod(shape) > max(len(listed), _MOST_UNLISTED_PLANES):
        return {}
    for plane in listed:
        index = tuple(int(plane.get(f"The{axis}", 0)) for axis in planes.AXES)
        if not all(0 <= at < length for at, length in zip(index, shape, strict=True)):
            continue
        for name, default_unit in _RECORDED.items():
            if not (value := plane.get(name)):
                continue
            unit = unit_name(plane.get(f"{name}Unit", default_unit))
            if name not in records:
                records[name] = Record(np.full(shape, np.nan), unit)
            factor = unit_factor(unit, records[name].unit) or np.nan
            records[name].values[index] = float(value) * factor
    return records


def is_needed(image: Image) -> bool:
    """Whether there is a calibration that did not come from a plain TIFF's resolution tags."""
    known = image.calibration
    from_tags = "resolution" in known.tiff and "imagej" not in known.tiff
    sized = known.sizes.keys() - set("YX" if from_tags else "")
    return bool(image.channels or sized or known.origins or known.planes)


def metadata(image: Image) -> dict[str, Any]:
    """What tifffile turns into OME-XML."""
    known = image.calibration
    stated: dict[str, Any] = {}
    for axis, size in known.sizes.items():
        key, _ = _STEPS[axis]
        stated[key] = size
        if (unit := _symbol(known, axis)) or axis != "T":
            stated[f"{key}Unit"] = unit or "pixel"
    if image.channels:
        channels = image.channels_as(with_every_axis_named(image.axes, "ZTC"))
        stated["Channel"] = [_channel(channel) for channel in channels]
    if recipes := channel_recipes.as_text(image):
        stated["Description"] = recipes
    if records := _records(image):
        stated["Plane"] = _planes(image, records)
    return stated


def _symbol(known: Calibration, axis: str) -> str | None:
    return unit_symbol(known.units.get(axis))


def _channel(channel: dict[str, Any]) -> dict[str, Any]:
    stated: dict[str, Any] = dict(channel.get("acquisition", {}))
    if channel.get("label"):
        stated["Name"] = channel["label"]
    if "color" in channel:
        stated["Color"] = int.from_bytes(bytes.fromhex(f"{channel['color']}FF"), signed=True)
    return stated


def _records(image: Image) -> dict[str, Record]:
    """What was recorded, and otherwise the places that follow from the origins."""
    known = image.calibration
    placed = set(known.origins) | (set(known.mirrored) & {"Z"})
    if placed & set("YX"):
        placed |= set("YX")
    placed = {axis for axis in placed if planes.has_standard_unit(known, axis)}
    derived = {planes.PLACES[a]: planes.on_grid(known, a, image.length(a)) for a in sorted(placed)}
    recorded = planes.records_of(known)
    return derived | {name: one for name, one in recorded.items() if one.fits(image.lengths)}


def _planes(image: Image, records: dict[str, Record]) -> list[dict[str, Any]]:
    """Each plane's attributes, in the order in which the planes are stored."""
    leading = {n: axis for n, axis in enumerate(image.axes) if axis not in "YXS"}
    shape = [image.length(axis) for axis in planes.AXES]
    values = {name: np.broadcast_to(record.values, shape) for name, record in records.items()}
    stated = []
    for place in np.ndindex(*(image.data.shape[n] for n in leading)):
        along = dict(zip(leading.values(), place, strict=True))
        index = tuple(along.get(axis, 0) for axis in planes.AXES)
        plane: dict[str, Any] = {}
        for name, record in records.items():
            if np.isfinite(value := values[name][index]):
                plane[name] = float(value)
                if record.unit:
                    plane[f"{name}Unit"] = unit_symbol(record.unit) or record.unit
        stated.append(plane)
    return stated
