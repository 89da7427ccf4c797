"""What a TIFF file says about an image's axes and calibration."""

import json
import re
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import tifffile

from napari_hush.aliases import AnyArray
from napari_hush.calibration import Calibration, calibrated
from napari_hush.io import ome_xml
from napari_hush.io.image_file import ImageFile
from napari_hush.stack import UNNAMED

#: A private tag, which holds Hush's note as JSON.
NOTE_TAG = 65_327
_IMAGEJ_KEYS = {
    *("unit", "yunit", "zunit", "tunit", "spacing", "finterval", "fps", "xorigin", "yorigin"),
    *("zorigin", "mode", "min", "max", "Ranges", "LUTs", "Labels", "Info"),
    *("cf", "c0", "c1", "c2", "c3", "c4", "vunit"),
}
#: Micrometres in each unit of the resolution tags.
_RESOLUTION_UNITS = {2: 25_400, 3: 1e4, 4: 1e3, 5: 1}
_COLOUR = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
#: Programs write these for pictures that have no size.
_SCREEN_DPI = (72, 96)


def interpreted(
    data: AnyArray, stored_axes: str, page: tifffile.TiffPage, ome: Element | None
) -> ImageFile:
    """What stored pixels mean, going by their first page's tags and their OME Image element.

    `stored_axes` are in tifffile's letters. No pixel is read.
    """
    if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
        raise ValueError("it is in CMYK. Save it as grey or RGB.")
    axes = _axes(stored_axes, page)
    return ImageFile(data, axes, _calibration(page, axes, ome))


def _axes(stored: str, page: tifffile.TiffPage) -> str:
    if UNNAMED in (noted := note_of(page.parent).get("axes", "")) and len(noted) == len(stored):
        return str(noted)
    axes = "".join(name if name in "TCZYXS" else UNNAMED for name in stored)
    if page.photometric in _COLOUR and page.samplesperpixel in (3, 4):
        return axes
    return axes.replace("S", UNNAMED if "C" in axes else "C")


def note_of(file: tifffile.TiffFile) -> dict[str, Any]:
    note: dict[str, Any] = json.loads(file.pages.first.tags.valueof(NOTE_TAG, "{}"))
    return note


def _calibration(page: tifffile.TiffPage, axes: str, ome: Element | None) -> Calibration:
    file = page.parent
    tags: dict[str, Any] = {}
    if "XResolution" in page.tags and all(page.resolution):
        tags = {"resolution": page.resolution, "resolutionunit": int(page.resolutionunit)}
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        tags["photometric"] = "miniswhite"
    noted = note_of(file).get("calibration", {})
    if ome is not None:
        return replace(ome_xml.read_calibration(ome, noted), tiff={**tags, "ome": True})
    if file.imagej_metadata:
        return _from_imagej(file.imagej_metadata, tags, axes)
    if noted:
        return replace(Calibration(**noted), tiff=tags)
    return calibrated(_from_tags(tags), tiff=tags)


def _from_tags(tags: dict[str, Any]) -> dict[str, tuple[float, str | None]]:
    microns = _RESOLUTION_UNITS.get(tags.get("resolutionunit", 1))
    if microns is None or round(tags["resolution"][0] * 25_400 / microns) in _SCREEN_DPI:
        return {}
    return {a: (microns / count, "µm") for a, count in zip("XY", tags["resolution"], strict=True)}


def _from_imagej(header: dict[str, Any], tags: dict[str, Any], axes: str) -> Calibration:
    kept = {key: value for key, value in header.items() if key in _IMAGEJ_KEYS}
    # The header is ASCII, and spells µm with an escape.
    units = {
        key: re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(value))
        for key, value in kept.items()
        if key.endswith("unit")
    }
    kept |= {key: json.dumps(str(kept[key]))[1:-1].replace("\\\\", "\\") for key in units}
    stated = _from_tags(tags)
    if unit := units.get("unit"):
        across, down = tags.get("resolution", (1, 1))
        stated = {"X": (1 / across, unit), "Y": (1 / down, units.get("yunit", unit))}
        # ImageJ leaves a spacing of 1 out.
        stated["Z"] = (kept.get("spacing", int("Z" in axes)), units.get("zunit", unit))
    elif "spacing" in kept and "resolution" in tags:
        steps = (kept["spacing"], *(1 / count for count in tags["resolution"]))
        stated = {axis: (step, None) for axis, step in zip("ZXY", steps, strict=True)}
    stated["T"] = (kept.get("finterval", 0), units.get("tunit", "s"))
    if "LUTs" in kept:
        tables = kept["LUTs"] if isinstance(kept["LUTs"], list) else [kept["LUTs"]]
        kept["LUTs"] = [table.tolist() for table in tables]
    found = calibrated(stated, tiff={**tags, "imagej": kept})
    origins = {a: -kept.get(f"{a.lower()}origin", 0) * size for a, size in found.sizes.items()}
    channels = _imagej_channels(kept, header.get("channels", 1))
    return replace(found, origins={a: at for a, at in origins.items() if at}, channels=channels)


def _imagej_channels(header: dict[str, Any], count: int) -> list[dict[str, Any]]:
    channels: list[dict[str, Any]] = [{} for _ in range(count)]
    for channel, table in zip(channels, header.get("LUTs", ()), strict=False):
        channel["color"] = "".join(f"{ramp[-1]:02X}" for ramp in table)
    # Each plane has a label, and channels change fastest.
    if count > 1 and isinstance(labels := header.get("Labels"), list):
        for channel, label in zip(channels, labels, strict=False):
            channel["label"] = label.partition("\n")[0]
    return channels if any(channels) else []
