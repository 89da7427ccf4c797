"""The header of ImageJ's own TIFF files, read and written."""

import re
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import tifffile

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.image.calibration import Calibration, calibrated, unit_name, unit_symbol
from napari_hush.image.image import Image
from napari_hush.io import channel_recipes, luts
from napari_hush.io.density import SIGNED_OFFSET, DensityFunction
from napari_hush.io.private_paths import without_folders

#: The order of a hyperstack's axes.
ORDER = "TZCYXS"
#: What has no place in a calibration, and is handed from header to header.
_HANDED_ON = ("unit", "yunit", "zunit", "tunit", "fps", "loop", "mode")
#: The selection, which limits what ImageJ measures, and the overlay.
_DRAWINGS = ("ROI", "Overlays")
_LARGEST_TERM = 2**32 - 1
_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})")
_UNIT_KEYS = {"X": "unit", "Y": "yunit", "Z": "zunit", "T": "tunit"}
_READABLE_COMPRESSIONS = ("NONE", "LZW", "PACKBITS", "DEFLATE", "ADOBE_DEFLATE")


def can_open(page: tifffile.TiffPage) -> bool:
    """Whether ImageJ opens this file by itself, without Bio-Formats."""
    depths = {1: (8, 12, 16, 32), 3: (8, 16), 4: (8, 16)}.get(page.samplesperpixel, ())
    return (
        page.bitspersample in depths
        and not (page.is_tiled or page.parent.is_bigtiff)
        and page.compression in [tifffile.COMPRESSION[name] for name in _READABLE_COMPRESSIONS]
    )


def read_header(file: tifffile.TiffFile) -> dict[str, Any]:
    """In one form, whichever release of tifffile parsed it. It is empty for other files."""
    header = dict(file.imagej_metadata or {})
    for key in header.keys() & {*_UNIT_KEYS.values(), "vunit"}:
        header[key] = _unescaped(str(header[key]))
    for key in header.keys() & {"Labels", "LUTs", *_DRAWINGS}:
        if not isinstance(header[key], list):
            header[key] = [header[key]]
    return header


def stated_pages(file: tifffile.TiffFile) -> int:
    """How many planes the header promises, where a plane's samples may count as channels."""
    header = read_header(file)
    channels, slices, frames = (int(header.get(k, 1)) for k in ("channels", "slices", "frames"))
    if channels * slices * frames == 1:
        return int(header.get("images", 1))
    return slices * frames * (1 if channels == file.pages.first.samplesperpixel else channels)


def read_place(header: dict[str, Any], page: tifffile.TiffPage, axes: str) -> Calibration:
    """Sizes, units and origins."""
    units = {axis: header[key] for axis, key in _UNIT_KEYS.items() if key in header}
    across, down = (1 / count if count else 1 for count in page.resolution)
    unit = units.get("X")
    if unit == "um" and page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        across, down = across * 1e4, down * 1e4
    # ImageJ leaves a spacing of 1 out.
    spacing = abs(header.get("spacing", 1 if unit and "Z" in axes else 0))
    stated: dict[str, tuple[float, str | None]] = {
        "Z": (spacing, units.get("Z", unit)),
        "T": (abs(header.get("finterval", 0)), units.get("T", "s")),
    }
    if unit or spacing or (across, down) != (1, 1):
        stated |= {"X": (across, unit), "Y": (down, units.get("Y", unit))}
    found = calibrated(stated)
    origins = {
        axis: -shift * found.sizes.get(axis, 1)
        for axis in "ZYX"
        if (shift := header.get(f"{axis.lower()}origin")) and np.isfinite(shift)
    }
    return replace(found, origins=origins)


def read_values(
    header: dict[str, Any], image: Image, stored_type: str
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The channels and values of `image`'s calibration, with what the header adds to them."""
    values, count = dict(image.calibration.values), image.length("C")
    if header.get("inverty") is True:
        values["invert_y"] = True
    if "S" in image.axes:
        return [], values
    channels = [dict(channel) for channel in image.channels or [{}] * count]
    tables = [table for table in header.get("LUTs", []) if table.shape == (3, 256)]
    if count > 1 and len(tables) == count:
        values["luts"] = [luts.as_text(table) for table in tables]
        for channel, table in zip(channels, tables, strict=True):
            channel["color"] = luts.color_of(table)
    for channel, window in zip(channels, _windows(header, count, stored_type), strict=False):
        channel["window"] = window
    # Each plane has a label, and channels change fastest.
    if count > 1:
        for channel, label in zip(channels, _labels(header, image), strict=False):
            channel["label"] = channel.get("label") or label.partition("\n")[0]
    if "vunit" in header:
        values["unit"] = header["vunit"]
    inverting = values.get("inverted", False)
    if "luts" in values:
        inverting = luts.is_inverting(luts.from_text(values["luts"][0]))
    if function := DensityFunction.from_header(header, stored_type, inverting):
        values["function"] = asdict(function)
    return channels if any(channels) else [], values


def handed_on(header: dict[str, Any], image: Image) -> dict[str, Any]:
    kept = {key: header[key] for key in _HANDED_ON if key in header}
    if "mode" not in kept and image.length("C") > 1:
        # As ImageJ shows channels when the header does not say how.
        is_coloured = header.get("hyperstack") or "luts" in image.calibration.values
        kept["mode"] = "color" if is_coloured else "grayscale"
    if isinstance(info := header.get("Info"), str):
        kept["Info"] = without_folders(info)
    if labels := _labels(header, image):
        kept["Labels"] = labels
    if isinstance(properties := header.get("Properties"), dict):
        kept["Properties"] = {key: without_folders(str(text)) for key, text in properties.items()}
    for key in _DRAWINGS:
        if shapes := [one.hex() for one in header.get(key, []) if not _names_a_path(one)]:
            kept |= {key: shapes, "drawn_on": [image.length("Y"), image.length("X")]}
    return kept


def _names_a_path(shape: bytes) -> bool:
    """A selection's name and text are in UTF-16."""
    texts = (run.decode("utf-16-be") for run in re.findall(rb"(?:\0[ -~]){8,}", shape))
    return any(without_folders(text) != text for text in texts)


def _windows(header: dict[str, Any], count: int, stored_type: str) -> list[dict[str, float]]:
    limits = list(header.get("Ranges", ()))
    if len(limits) != 2 * count:
        limits = [header.get("min", 0), header.get("max", 0)] * count
    if not any(limits) or not np.isfinite(limits).all():
        # Other types are shown from their lowest to their highest value.
        limits = [0, 255] * count if stored_type == "uint8" else []
    offset = SIGNED_OFFSET if stored_type == "int16" else 0
    pairs = np.reshape(limits, (-1, 2)) - float(offset)
    return [{"start": start, "end": end} for start, end in pairs.tolist()]


def _labels(header: dict[str, Any], image: Image) -> list[str]:
    """In a hyperstack's order, whatever the file's."""
    labels = [without_folders(label) for label in header.get("Labels", [])]
    leading = image.axes[: image.axes.index("Y")]
    shape = image.data.shape[: len(leading)]
    if len(labels) != np.prod(shape):
        return labels
    places = Image(np.arange(len(labels)).reshape(shape), leading).in_order(ORDER).data
    return [labels[place] for place in places.ravel()]


def _unescaped(text: str) -> str:
    """The header is ASCII, and spells µm with an escape. Some programs escape that again."""
    for _ in range(2):
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)
    # A rare letter takes two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escaped(text: str) -> str:
    def codes(letter: re.Match[str]) -> str:
        return "".join(
            f"\\u{code}" for code in letter[0].encode("utf-16-be").hex(" ", 2).upper().split()
        )

    return re.sub(r"[^ -~]|\\", codes, text)


def tiff_options(image: Image, axes: str, byte_order: Any) -> dict[str, Any]:
    """What makes tifffile write ImageJ's header. Its own ImageJ mode holds fewer types and LUTs."""
    known, source = image.calibration, image.calibration.tiff["imagej"]
    header = {key: source[key] for key in ("fps", "loop", "mode") if key in source}
    header |= _place_header(known, source) | _value_header(image)
    extra = {"Properties": source["Properties"]} if "Properties" in source else {}
    if info := channel_recipes.as_text(image, source.get("Info", "")):
        extra["Info"] = info
    if source.get("drawn_on") == [image.length("Y"), image.length("X")]:
        if "ROI" in source:
            extra["ROI"] = bytes.fromhex(source["ROI"][0])
        if "Overlays" in source:
            extra["Overlays"] = list(map(bytes.fromhex, source["Overlays"]))
    planes = int(np.prod(image.data.shape[: axes.index("Y")]))
    if 0 < len(source.get("Labels", ())) <= planes:
        extra["Labels"] = source["Labels"]
    elif any(names := [channel.get("label") or "" for channel in image.channels]):
        extra["Labels"] = names * (planes // len(names))
    if limits := _limits(image):
        header |= {"min": limits[0], "max": limits[1]}
    if image.length("C") > 1:
        if limits:
            extra["Ranges"] = limits
        if (tables := luts.of_channels(image)) and not _has_default_colours(image, header):
            extra["LUTs"] = tables
            header.setdefault("mode", "composite")
            # That mode would ignore the tables.
            if header["mode"] == "grayscale" and all(map(luts.is_grey, tables)):
                header["mode"] = "color"
    return {
        "description": _description(image.data.shape, axes, header),
        "metadata": None,
        "resolution": _resolution(known),
        "resolutionunit": tifffile.RESUNIT.NONE,
        "extratags": list(tifffile.imagej_metadata_tag(extra, byte_order)),
    }


def _resolution(known: Calibration) -> list[float]:
    sizes = [known.sizes.get(axis, 1) for axis in "XY"]
    # It is stored as a fraction of two 32-bit numbers.
    if not all(1 / _LARGEST_TERM <= size <= _LARGEST_TERM for size in sizes):
        raise HushError(
            f"An ImageJ TIFF cannot hold a pixel size of {sizes[0]:g} × {sizes[1]:g}. Give it in "
            "another unit, or put .ome into the name."
        )
    return [1 / size for size in sizes]


def _has_default_colours(image: Image, header: dict[str, Any]) -> bool:
    """Without tables, ImageJ shows such channels in red, green and blue, even inverted ones."""
    is_chosen = "luts" in image.calibration.values or any("color" in c for c in image.channels)
    return header.get("mode") in ("composite", "color") and not is_chosen


def _description(shape: Index, axes: str, header: dict[str, Any]) -> str:
    """Releases of tifffile differ in their default mode, and in whether they escape text."""
    is_rgb = "S" in axes
    stated = header if is_rgb else {"mode": "grayscale"} | header
    texts = {key: stated[key] for key in stated if isinstance(stated[key], str)}
    others: dict[str, Any] = {key: stated[key] for key in stated if key not in texts}
    lines = tifffile.imagej_description(shape, axes, rgb=is_rgb, mode="", **others)
    return lines + "".join(f"{key}={_escaped(text)}\n" for key, text in texts.items())


def _place_header(known: Calibration, source: dict[str, Any]) -> dict[str, Any]:
    spellings = {
        axis: _spelling(known.units.get(axis), source.get(key)) for axis, key in _UNIT_KEYS.items()
    }
    header: dict[str, Any] = {}
    if "X" in known.units:
        header["unit"] = spellings["X"]
    for axis in "YZ":
        if axis in known.sizes and known.units.get(axis) != known.units.get("X"):
            header[_UNIT_KEYS[axis]] = spellings[axis]
    if "Z" in known.sizes:
        header["spacing"] = known.sizes["Z"]
    if "T" in known.sizes:
        header["finterval"] = known.sizes["T"]
        header["tunit"] = spellings["T"] if "T" in known.units else "unit"
    for axis in "XYZ":
        if origin := known.origins.get(axis):
            header[f"{axis.lower()}origin"] = -origin / known.sizes.get(axis, 1)
    if "Y" in known.mirrored:
        header["inverty"] = True
        # At exactly zero, ImageJ would count from the bottom row.
        header["yorigin"] = -header.get("yorigin", 0) or 1e-12
    elif known.values.get("invert_y"):
        header["inverty"] = True
    return header


def _spelling(unit: str | None, in_source: str | None) -> str:
    """As in the source, if that is still the unit."""
    if in_source and unit_name(in_source) == unit:
        return in_source
    own_words = {None: "pixel", "second": "sec", "inch": "inch"}
    return own_words.get(unit) or unit_symbol(unit) or str(unit)


def _value_header(image: Image) -> dict[str, Any]:
    values, header = image.calibration.values, {}
    if "function" in values:
        header = DensityFunction(**values["function"]).as_header()
    if "unit" in values:
        header["vunit"] = values["unit"]
    return header


def _limits(image: Image) -> list[float]:
    """Both ends of each channel's display range."""
    windows = [channel.get("window") or {} for channel in image.channels]
    if not all(window.keys() >= {"start", "end"} for window in windows):
        return []
    offset = SIGNED_OFFSET if image.data.dtype.name == "int16" else 0
    return [float(window[end]) + offset for window in windows for end in ("start", "end")]
