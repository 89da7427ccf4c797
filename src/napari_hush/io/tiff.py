"""What a TIFF file says about its axes and calibration."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from napari_hush.aliases import Index
from napari_hush.stack import UNNAMED

SUFFIXES = (".tif", ".tiff")
_IMAGEJ_KEYS = {
    *("unit", "yunit", "zunit", "tunit", "spacing", "finterval", "fps", "xorigin", "yorigin"),
    *("zorigin", "mode", "min", "max", "Ranges", "LUTs", "Labels", "Info"),
    *("cf", "c0", "c1", "c2", "c3", "c4", "vunit"),
}
_MICRONS = {"nm": 1e-3, "µm": 1.0, "mm": 1e3}


@dataclass(frozen=True)
class TiffLayout:
    shape: Index
    axes: str
    #: A voxel's size along Z, Y and X, in any one unit.
    spacing: tuple[float, ...] | None


def read_layout(path: Path) -> TiffLayout:
    with tifffile.TiffFile(path) as file:
        return layout_of(file)


def layout_of(file: tifffile.TiffFile) -> TiffLayout:
    series = file.series[0]
    axes = "".join(
        "C" if name == "S" and length not in (3, 4) else name if name in "TCZYXS" else UNNAMED
        for name, length in zip(series.axes, series.shape, strict=True)
    )
    return TiffLayout(series.shape, axes, _spacing(file) if "Z" in axes else None)


def calibration(file: tifffile.TiffFile) -> dict[str, Any]:
    """The options with which tifffile writes this file's calibration to another."""
    page = file.pages.first
    options: dict[str, Any] = {}
    if all(page.resolution):
        options = {"resolution": page.resolution, "resolutionunit": page.resolutionunit}
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        options["photometric"] = "miniswhite"
    if file.ome_metadata:
        return {**options, "ome": True, "metadata": _ome_calibration(file.ome_metadata)}
    if file.imagej_metadata:
        kept = {key: value for key, value in file.imagej_metadata.items() if key in _IMAGEJ_KEYS}
        # ImageJ's header is ASCII, and it spells µm with an escape.
        for key in [key for key in kept if key.endswith("unit")]:
            kept[key] = json.dumps(str(kept[key]))[1:-1].replace("\\\\", "\\")
        return {**options, "imagej": True, "metadata": kept}
    return options


def _ome_calibration(xml: str) -> dict[str, Any]:
    pixels = ElementTree.fromstring(xml).find(".//{*}Pixels")
    if pixels is None:
        return {}
    stated: dict[str, Any] = {
        key: value for key, value in pixels.items() if key.startswith(("Physical", "TimeIncrement"))
    }
    names = [channel.get("Name") for channel in pixels.iterfind("{*}Channel")]
    return {**stated, "Channel": {"Name": names}} if names and all(names) else stated


def _spacing(file: tifffile.TiffFile) -> tuple[float, ...] | None:
    sizes: list[float] = []
    if file.ome_metadata:
        stated = _ome_calibration(file.ome_metadata)
        sizes = [
            float(stated.get(f"PhysicalSize{axis}", 0))
            * _MICRONS.get(stated.get(f"PhysicalSize{axis}Unit", "µm"), 0)
            for axis in "ZYX"
        ]
    elif file.imagej_metadata:
        per_unit = file.pages.first.resolution[::-1]
        sizes = [abs(file.imagej_metadata.get("spacing", 0)), *(n and 1 / n for n in per_unit)]
    return tuple(sizes) if sizes and all(sizes) else None
