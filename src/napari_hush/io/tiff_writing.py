"""Writing TIFF files: ImageJ's or OME's as the source was, and with a pyramid for a slide."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_hush.aliases import AnyArray, Array, Progress
from napari_hush.io import ome_xml
from napari_hush.io.image_file import ImageFile
from napari_hush.io.tiff_layout import NOTE_TAG
from napari_hush.stack import UNNAMED, with_every_axis_named

#: A plane with a longer side is tiled and gets a pyramid, unless it is ImageJ's.
_LARGEST_FLAT = 4096
_TILE = 512
#: Offsets in a classic TIFF end at 4 GiB.
_LARGEST_CLASSIC = 2**32 - 2**27
_IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
_OME_TYPES = (*_IMAGEJ_TYPES, "int8", "int32", "uint32", "float64")


def arranged(image: ImageFile, name: str) -> ImageFile:
    """The image as it will be stored, with the kind of TIFF in its calibration."""
    source, dtype = image.calibration.tiff, image.data.dtype.name
    named_ome = ".ome." in name.lower()
    kept = {key: value for key, value in source.items() if key not in ("ome", "imagej")}
    if named_ome or "S" in image.axes:
        image = image if re.search("(S?YX|YXS)$", image.axes) else image.in_order("TCZYXS")
    axes = with_every_axis_named(image.axes, "ZTC") if named_ome else image.axes
    fits_ome = re.fullmatch("[TCZ]*(S?YX|YXS)", axes) and dtype in _OME_TYPES
    fits_imagej = re.fullmatch("T?Z?C?YXS?", image.axes) and dtype in _IMAGEJ_TYPES
    if named_ome and not fits_ome:
        raise ValueError(
            f"An OME-TIFF cannot hold {dtype} with the axes {image.axes}. Leave "
            ".ome out of the name."
        )
    if "imagej" in source and fits_imagej and not named_ome:
        kept["imagej"] = source["imagej"]
        if "S" in image.axes and (dtype != "uint8" or image.length("S") > 3):
            # ImageJ's colour is 8-bit only, so anything deeper becomes channels.
            image = image.samples_as_channels("TZCYX")
            kept["imagej"] = {**source["imagej"], "mode": "composite"}
    elif fits_ome and (
        named_ome or "ome" in source or _is_slide(image) or ome_xml.is_needed(image)
    ):
        kept["ome"] = True
    return replace(image, calibration=replace(image.calibration, tiff=kept))


def has_pyramid(image: ImageFile) -> bool:
    plane_is_last = image.axes.endswith(("YX", "YXS"))
    return _is_slide(image) and plane_is_last and "imagej" not in image.calibration.tiff


def write(
    path: Path, image: ImageFile, levels: Sequence[AnyArray], note: dict[str, Any], tick: Progress
) -> None:
    """`levels` hold the pixels of the arranged image, and can be read in any order."""
    kind = image.calibration.tiff
    imagej, large = "imagej" in kind, 1.5 * image.data.nbytes > _LARGEST_CLASSIC
    common: dict[str, Any] = {"photometric": kind.get("photometric", "minisblack")}
    if "S" in image.axes:
        layout = "contig" if image.axes[-1] == "S" else "separate"
        common = {"photometric": "rgb", "planarconfig": layout}
    elif image.axes.endswith("YXC"):
        common["planarconfig"] = "contig"
    rows = min(map(image.axes.index, "YX"))
    if tiled := has_pyramid(image):
        common["tile"] = (_TILE, _TILE)
    stated = with_every_axis_named(image.axes, "ZTC") if "ome" in kind else image.axes
    axes = {"axes": stated.replace(UNNAMED, "Q")}
    first = {
        **_resolution(image),
        "metadata": _metadata(image) | axes,
        "extratags": [(NOTE_TAG, "s", 0, image.note_text(note), True)],
        "subifds": len(levels) - 1,
        # ImageJ reads larger files by the first page's tags alone.
        "truncate": imagej and image.data.nbytes > _LARGEST_CLASSIC,
    }
    with tifffile.TiffWriter(
        path, bigtiff=large and not imagej, imagej=imagej, ome="ome" in kind
    ) as file:
        for number, level in enumerate(levels):
            pieces = (_tiles if tiled else _bands)(level, rows, tick)
            own = (
                {"subfiletype": 1, "metadata": None if "ome" in kind else axes} if number else first
            )
            file.write(pieces, shape=level.shape, dtype=image.data.dtype.name, **common, **own)


def _is_slide(image: ImageFile) -> bool:
    return max(image.length("Y"), image.length("X")) > _LARGEST_FLAT


def _bands(level: AnyArray, rows: int, tick: Progress) -> Iterator[bytes]:
    """As bytes, since NumPy's own writing does not tell why it failed."""
    for plane, top in product(np.ndindex(level.shape[:rows]), range(0, level.shape[rows], _TILE)):
        tick(1, 1)
        yield np.asarray(level[*plane, top : top + _TILE], level.dtype.name).tobytes()


def _tiles(level: AnyArray, rows: int, tick: Progress) -> Iterator[Array]:
    tops, lefts = (range(0, length, _TILE) for length in level.shape[rows : rows + 2])
    for plane, top, left in product(np.ndindex(level.shape[:rows]), tops, lefts):
        tick(1, 1)
        yield np.asarray(level[*plane, top : top + _TILE, left : left + _TILE])


def _resolution(image: ImageFile) -> dict[str, Any]:
    known = image.calibration
    if "resolution" in known.tiff and ("imagej" in known.tiff or not ome_xml.is_needed(image)):
        return {key: known.tiff[key] for key in ("resolution", "resolutionunit")}
    if not all(microns := [known.microns(axis) for axis in "XY"]):
        return {}
    return {"resolution": [1e4 / size for size in microns], "resolutionunit": "CENTIMETER"}


def _metadata(image: ImageFile) -> dict[str, Any]:
    known = image.calibration
    if (header := known.tiff.get("imagej")) is not None:
        tables = [np.array(table, np.uint8) for table in header.get("LUTs", ())]
        return {**header, "LUTs": tables} if tables else dict(header)
    return ome_xml.metadata(image) if "ome" in known.tiff else {}
