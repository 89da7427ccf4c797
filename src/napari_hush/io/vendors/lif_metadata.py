"""Channels, optics, times and places in Leica's XML, which differs by instrument and release."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from napari_hush.aliases import Array
from napari_hush.io.vendors.series import channel, number
from napari_hush.optics.metadata import CAMERA, POINT_SCAN, SHORTEST_PULSED, index_of, with_optics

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


class _Detection(NamedTuple):
    """What the hardware's settings say of one channel. Wavelengths are in nanometres."""

    name: str = ""
    excitation: float | None = None
    emission: float | None = None
    mode: str | None = None
    pinhole: float | None = None


def channels(image: Element, elements: list[Element]) -> list[dict[str, Any]]:
    """A channel without a dye is named for its look-up table, as in LAS."""
    fitting = (listed for listed in _detection_lists(image) if len(listed) == len(elements))
    detections = next(fitting, [_Detection()] * len(elements))
    described, objective = [], _objective(image)
    for element, one in zip(elements, detections, strict=True):
        dye = element.findtext("ChannelProperty[Key='DyeName']/Value") or one.name
        table = element.get("LUTName", "")
        label = dye.removeprefix("Leica/") or element.get("NameOfMeasuredQuantity")
        if not label and table.lower() in _COLORS:
            label = table
        known = channel(label, _color(table), one.excitation, one.emission, one.mode)
        described.append(with_optics(known, **objective, pinhole=one.pinhole))
    return described


def _objective(image: Element) -> dict[str, Any]:
    """LAS X has attributes where older releases have a list of records."""
    records = image.iterfind("Attachment//FilterSettingRecord")
    stated = {one.get("Attribute"): one.get("Variant") for one in records}
    if (setting := image.find("Attachment//*[@NumericalAperture]")) is not None:
        stated.update(setting.items())
    immersion = number(stated.get("RefractionIndex")) or index_of(stated.get("Immersion"))
    return {"na": stated.get("NumericalAperture"), "immersion": immersion}


def _detection_lists(image: Element) -> Iterator[list[_Detection]]:
    """Each is right if it has an entry for every channel."""
    steps = image.findall(f"Attachment//LDM_Block_Sequential_List/{_CONFOCAL}")
    current = image.findall(f"Attachment/{_CONFOCAL}")
    master = image.findall(f"Attachment//LDM_Block_Sequential_Master/{_CONFOCAL}")
    yield [one for step in steps for one in _active_detectors(step, [*master, *current])]
    for setting in current:
        yield list(_active_detectors(setting, []))
    for setting in image.iter(_CAMERA):
        yield list(map(_cube, setting.iter("WideFieldChannelInfo")))


def _cube(cube: Element) -> _Detection:
    name = cube.get("UserDefName") or cube.get("FluoCubeName", "")
    if cube.get("ContrastingMethodName") != "FLUO":
        return _Detection(name)
    return _Detection(name, emission=number(cube.get("EmissionWavelength")), mode=CAMERA)


def _active_detectors(setting: Element, shared: list[Element]) -> Iterator[_Detection]:
    """A step of a sequence may leave the dyes, bands and pinhole to what all steps share."""
    bands = [band for one in (*shared, setting) for band in one.iter("MultiBand")]
    dyes = {band.get("Channel"): band.attrib["DyeName"] for band in bands if band.get("DyeName")}
    ends = {b.get("Channel"): (b.get("LeftWorld"), b.get("RightWorld")) for b in bands}
    stated = {key: value for one in (*shared, setting) for key, value in one.items()}
    # LAS states the pinhole's Airy units for one wavelength, whatever is detected.
    airy_units = number(stated.get("PinholeAiry"))
    reference = number(stated.get("EmissionWavelengthForPinholeAiryCalculation"))
    lines = _lit_lines(setting)
    sources = setting.iter("Aotf")
    is_sted = any("STED" in one.get("LightSourceName", "") and _lit_lines(one) for one in sources)
    for detector in setting.iterfind(".//Detector[@IsActive='1']"):
        name = dyes.get(detector.get("Channel")) or detector.get("Name", "")
        low, high = map(number, ends.get(detector.get("Channel"), (None, None)))
        # A detector of transmitted light has no band.
        if not 0 < low < high:
            yield _Detection(name)
            continue
        emission = (low + high) / 2
        if is_sted:
            yield _Detection(name, emission=emission)
            continue
        exciting = [line for line in lines if line < low or line >= SHORTEST_PULSED]
        laser = exciting[0] if len(exciting) == 1 else None
        # With an infrared line beside others, either may have excited the dye.
        mode = POINT_SCAN if laser or max(exciting, default=0) < high else None
        yield _Detection(name, laser, emission, mode, airy_units * reference / emission)


def _lit_lines(parent: Element) -> set[float]:
    lines = parent.iter("LaserLineSetting")
    return {number(one.get("LaserLine")) for one in lines if number(one.get("IntensityDev")) > 0}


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
