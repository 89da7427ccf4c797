"""Sizes, times, channels, optics and scenes in the XML of a CZI."""

import re
from collections.abc import Sequence
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from napari_hush.io.vendors.czi_segments import Block, parts_of
from napari_hush.io.vendors.pixels import read_at
from napari_hush.io.vendors.series import channel, number
from napari_hush.optics.metadata import index_of, with_optics

_DIMENSIONS = "Metadata/Information/Image/Dimensions"
_STAGE_TAGS = {"X": "StageXPosition", "Y": "StageYPosition", "Z": "FocusPosition"}


def pixel_sizes(root: Element) -> dict[str, float]:
    """In micrometres."""
    path = "Metadata/Scaling/Items/Distance[@Id='{}']/Value"
    return {axis: 1e6 * number(root.findtext(path.format(axis))) for axis in "ZYX"}


def times(root: Element, stamps: Sequence[float], indices: Sequence[int]) -> dict[int, float]:
    """In seconds, by index along T: as they were measured, or else as they were planned."""
    offsets = (root.findtext(f"{_DIMENSIONS}/T/Positions/List/Offsets") or "").split()
    for listed in (list(stamps), list(map(number, offsets))):
        if len(listed) == len(indices) and listed == sorted(set(listed)):
            return dict(zip(indices, listed, strict=True))
    step = number(root.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment"))
    # A run that was stopped early may lack the last time point's stamp.
    if not step and 1 < len(stamps) < len(indices):
        step = (stamps[-1] - stamps[0]) / (len(stamps) - 1)
    return {index: index * step for index in indices}


def channels(root: Element, indices: Sequence[int]) -> dict[int, dict[str, Any]]:
    """By index along C."""
    acquired = root.findall(f"{_DIMENSIONS}/Channels/Channel")
    shown = root.findall("Metadata/DisplaySetting/Channels/Channel")
    shown_by_id = {one.get("Id"): one for one in shown if one.get("Id")}
    described, objective = [], _objective(root)
    for place, one in enumerate(acquired or shown):
        in_order = shown[place] if place < len(shown) else one
        known = _channel(one, shown_by_id.get(one.get("Id"), in_order))
        described.append(with_optics(known, **objective, **_scan(one)))
    # A subset of a file's channels may keep their old indices.
    if len(described) == len(indices):
        return dict(zip(indices, described, strict=True))
    return {index: described[index] if 0 <= index < len(described) else {} for index in indices}


def _channel(acquired: Element, shown: Element) -> dict[str, Any]:
    name = acquired.get("Name") or shown.get("Name") or acquired.findtext("Fluor")
    stated = shown.findtext("Color") or acquired.findtext("Color") or ""
    # Alpha may come first.
    color = re.fullmatch(r"#(?:[0-9a-f]{2})?([0-9a-f]{6})", stated.strip(), re.IGNORECASE)
    excitation = number(acquired.findtext("ExcitationWavelength"))
    emission = number(acquired.findtext("EmissionWavelength"))
    is_transmitted = acquired.findtext("IlluminationType") == "Transmitted"
    mode = (
        None if is_transmitted or _is_airyscan(acquired) else acquired.findtext("AcquisitionMode")
    )
    return channel(name, color[1] if color else None, excitation, emission, mode)


def _is_airyscan(acquired: Element) -> bool:
    """ZEN calls it confocal, but its PSF is not that of its wide-open pinhole."""
    return "airyscan" in acquired.findtext("ChannelType", "").lower()


def _scan(acquired: Element) -> dict[str, Any]:
    """The laser's own line, since ExcitationWavelength may be the dye's peak, and the pinhole."""
    lines = {number(one.text) for one in acquired.iterfind("LightSourcesSettings/*/Wavelength")}
    pinhole = None if _is_airyscan(acquired) else acquired.findtext("PinholeSizeAiry")
    return {"excitation": lines.pop() if len(lines) == 1 else None, "pinhole": pinhole}


def _objective(root: Element) -> dict[str, Any]:
    settings = "Metadata/Information/Image/ObjectiveSettings"
    listed = root.findall("Metadata/Information/Instrument/Objectives/Objective")
    if (used := root.find(f"{settings}/ObjectiveRef")) is not None:
        listed = [one for one in listed if one.get("Id") == used.get("Id")]
    lens = listed[0] if len(listed) == 1 else Element("")
    immersion = (
        number(root.findtext(f"{settings}/RefractiveIndex"))
        or number(lens.findtext("ImmersionRefractiveIndex"))
        or index_of(root.findtext(f"{settings}/Medium") or lens.findtext("Immersion"))
    )
    return {"na": lens.findtext("LensNA"), "immersion": immersion}


def scenes(root: Element) -> dict[int, Element]:
    listed = enumerate(root.iterfind(f"{_DIMENSIONS}/S/Scenes/Scene"))
    return {int(number(scene.get("Index", str(place)))): scene for place, scene in listed}


def scene_name(scene: Element | None, index: int) -> str:
    """With its well, since the positions of every well may be named alike."""
    if scene is None:
        return f"scene{index}"
    name = scene.get("Name") or f"scene{index}"
    shape = scene.find("Shape")
    well = scene.findtext("ArrayName") or ("" if shape is None else shape.get("Name"))
    return f"{well}_{name}" if well and well not in name else name


def block_centre(file: BinaryIO, block: Block) -> dict[str, float]:
    """In micrometres: the stage's position, and how far off the axis a crop or a scan lies."""
    parts = parts_of(file, block)
    text = read_at(file, parts.metadata, parts.pixels - parts.metadata).decode("latin-1")
    tags = dict(re.findall(r"<(\w+)>([^<]+)", text))
    return {
        axis: number(tags[tag]) + number(tags.get(f"RoiCenterOffset{axis}"))
        for axis, tag in _STAGE_TAGS.items()
        if tag in tags
    }


def scene_centre(scene: Element | None) -> dict[str, float]:
    """In micrometres."""
    if scene is None:
        return {}
    if (position := scene.find("Positions/Position")) is not None:
        return {axis: number(position.get(axis)) for axis in "XYZ"}
    centre = scene.findtext("CenterPosition")
    return dict(zip("XY", map(number, centre.split(",")), strict=False)) if centre else {}
