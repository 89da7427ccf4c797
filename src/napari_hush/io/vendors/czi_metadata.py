"""Sizes, times, channels and scenes in the XML of a CZI."""

import re
from collections.abc import Sequence
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from napari_hush.io.vendors.czi_segments import Block, parts_of
from napari_hush.io.vendors.pixels import read_at
from napari_hush.io.vendors.series import channel, number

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
    described = []
    for place, one in enumerate(acquired or shown):
        in_order = shown[place] if place < len(shown) else one
        described.append(_channel(one, shown_by_id.get(one.get("Id"), in_order)))
    # A subset of a file's channels may keep their old indices.
    if len(described) == len(indices):
        return dict(zip(indices, described, strict=True))
    return {index: described[index] if 0 <= index < len(described) else {} for index in indices}


def _channel(acquired: Element, shown: Element) -> dict[str, Any]:
    name = acquired.get("Name") or shown.get("Name") or acquired.findtext("Fluor")
    stated = shown.findtext("Color") or acquired.findtext("Color") or ""
    # Alpha may come first.
    color = re.fullmatch(r"#(?:[0-9a-f]{2})?([0-9a-f]{6})", stated.strip(), re.IGNORECASE)
    wavelengths = (number(acquired.findtext(f"{k}Wavelength")) for k in ("Excitation", "Emission"))
    return channel(name, color[1] if color else None, *wavelengths)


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
