"""Channels, times and places in Leica's XML, which differs between instruments and releases."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from napari_hush.aliases import Array
from napari_hush.io.vendors.series import channel, number

_COLORS = {
    "red": "FF0000",
    "green": "00FF00",
    "blue": "0000FF",
    "gray": "FFFFFF",
    "grey": "FFFFFF",
    "cyan": "00FFFF",
    "magenta": "FF00FF",
    "yellow": "FFFF00",
}
_CONFOCAL, _CAMERA = "ATLConfocalSettingDefinition", "ATLCameraSettingDefinition"


def channels(image: Element, elements: list[Element]) -> list[dict[str, Any]]:
    """A channel without a dye is named for its look-up table, as in LAS."""
    fitting = (names for names in _name_lists(image) if len(names) == len(elements))
    described = []
    for element, name in zip(elements, next(fitting, [""] * len(elements)), strict=True):
        dye = element.findtext("ChannelProperty[Key='DyeName']/Value") or name
        table = element.get("LUTName", "")
        label = dye.removeprefix("Leica/") or element.get("NameOfMeasuredQuantity")
        if not label and table.lower() in _COLORS:
            label = table
        described.append(channel(label, _color(table)))
    return described


def _name_lists(image: Element) -> Iterator[list[str]]:
    """Each is right if it has a name for every channel."""
    steps = image.findall(f"Attachment//LDM_Block_Sequential_List/{_CONFOCAL}")
    current = image.findall(f"Attachment/{_CONFOCAL}")
    master = image.findall(f"Attachment//LDM_Block_Sequential_Master/{_CONFOCAL}")
    yield [name for step in steps for name in _active_dyes(step, [*master, *current])]
    for setting in current:
        yield _active_dyes(setting, [])
    for setting in image.iter(_CAMERA):
        cubes = setting.iter("WideFieldChannelInfo")
        yield [cube.get("UserDefName") or cube.get("FluoCubeName", "") for cube in cubes]


def _active_dyes(setting: Element, shared: list[Element]) -> list[str]:
    """A step of a sequence may leave the dyes to the settings that all steps share."""
    bands = (band for one in (*shared, setting) for band in one.iter("MultiBand"))
    dyes = {band.get("Channel"): band.attrib["DyeName"] for band in bands if band.get("DyeName")}
    active = setting.iterfind(".//Detector[@IsActive='1']")
    return [dyes.get(one.get("Channel")) or one.get("Name", "") for one in active]


def _color(table: str) -> str | None:
    if own := re.fullmatch(r"Gradient ?\((\d+), ?(\d+), ?(\d+)\)", table):
        blue, green, red = (min(int(share), 255) for share in own.groups())
        return f"{red:02X}{green:02X}{blue:02X}"
    return _COLORS.get(table.lower())


def time_stamps(stored: Any) -> Array:
    """In seconds. Garbled ones are no reason to refuse the pixels."""
    try:
        stamps = stored.timestamps
    except (KeyError, ValueError, OverflowError):
        stamps = None
    return np.empty(0) if stamps is None else (stamps - stamps[:1]) / np.timedelta64(1, "s")


def stage_position(image: Element) -> dict[str, float]:
    for setting in image.iterfind("Attachment/*[@StagePosX]"):
        return _along_image(setting, setting.get("StagePosX"), setting.get("StagePosY"))
    return {}


def tile_positions(image: Element) -> list[dict[str, float]]:
    scans = image.iterfind("Attachment[@Name='TileScanInfo']")
    tiles = ((scan, tile) for scan in scans for tile in scan.iterfind("Tile"))
    return [_along_image(scan, tile.get("PosX"), tile.get("PosY")) for scan, tile in tiles]


def _along_image(stage: Element, x: str | None, y: str | None) -> dict[str, float]:
    """In micrometres. The stage's axes are swapped first and then flipped, as in Bio-Formats."""
    metres = zip("YX" if stage.get("SwapXY") == "1" else "XY", map(number, (x, y)), strict=True)
    return {axis: at * (-1e6 if stage.get(f"Flip{axis}") == "1" else 1e6) for axis, at in metres}
