"""What a TIFF file says about an image's axes and calibration."""

import json
import math
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from napari_hush.aliases import AnyArray
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_blocks
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibration import Calibration, calibrated
from napari_hush.image.image import Image
from napari_hush.io import luts, samples
from napari_hush.io.note import checked_note
from napari_hush.io.tiff import colours as tiff_colours
from napari_hush.io.tiff import imagej, ome_xml, scanimage_header, vendor_headers

#: A private tag, which holds Hush's note as JSON.
NOTE_TAG = 65_327
#: Micrometres in each unit of the resolution tags.
_RESOLUTION_UNITS = {2: 25_400, 3: 1e4, 4: 1e3, 5: 1}
#: Programs write these for pictures that have no size.
_SCREEN_DPI = (72, 96)
#: No pixel is this large in any unit, or as small as its inverse.
_LARGEST_SIZE = 1e30


def interpreted(
    data: AnyArray, stored_axes: str, page: tifffile.TiffPage, ome: Element | None
) -> Image:
    """What stored pixels mean, going by their first page's tags and their OME Image element.

    `stored_axes` are in tifffile's letters. No pixel is read.
    """
    image = described(data, stored_axes, page, ome)
    if tiff_colours.names_colours(page):
        return _in_palette_colours(image, page)
    if samples.is_grey_with_alpha(image):
        interleaved = page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        axis = len(image.axes) - 1 if interleaved else image.axes.index("Y") - 1
        return samples.grey_as_rgba(image, axis)
    return image


def described(
    data: AnyArray, stored_axes: str, page: tifffile.TiffPage, ome: Element | None
) -> Image:
    """The same, but always in the stored shape, which is how napari's own reader shows it."""
    tiff_colours.require_known_space(page)
    note, header = note_of(page.parent), imagej.read_header(page.parent)
    axes = _axes(stored_axes, page, note.get("axes", ""))
    known = _place_and_channels(page, axes, ome, note.get("calibration", {}))
    _require_sound(known)
    image = Image(data, axes, known)
    image = _with_lut(samples.with_values(image, **tiff_colours.read_values(page)), page)
    if not header:
        return image
    stored_type = data.dtype.name
    if note and data.dtype.kind == "f" and "cf" in header:
        # Hush 0.2.0 left a function unapplied in its float results, where ImageJ ignores it.
        stored_type = "uint16"
    channels, values = imagej.read_values(header, image, stored_type)
    tiff = known.tiff | ({"imagej": imagej.handed_on(header, image)} if ome is None else {})
    return replace(image, calibration=replace(known, channels=channels, values=values, tiff=tiff))


def note_of(file: tifffile.TiffFile) -> dict[str, Any]:
    return checked_note(json.loads(file.pages.first.tags.valueof(NOTE_TAG, "{}")))


def sizes_in_tags(tags: dict[str, Any]) -> Calibration:
    """From the resolution and its unit."""
    microns = _RESOLUTION_UNITS.get(tags.get("resolutionunit", 1))
    if microns is None or round(tags["resolution"][0] * 25_400 / microns) in _SCREEN_DPI:
        return Calibration()
    counts = zip("XY", tags["resolution"], strict=True)
    return calibrated({axis: (microns / count, "µm") for axis, count in counts})


def _axes(stored: str, page: tifffile.TiffPage, noted: str) -> str:
    axes = "".join(name if name in "TCZYXS" else UNNAMED for name in stored)
    if UNNAMED in noted and len(noted) == len(stored):
        axes = noted
    if tiff_colours.is_rgb(page):
        return axes
    return axes.replace("S", UNNAMED if "C" in axes else "C")


def _place_and_channels(
    page: tifffile.TiffPage, axes: str, ome: Element | None, noted: dict[str, Any]
) -> Calibration:
    kind: dict[str, Any] = {"imagej_opens": True} if imagej.can_open(page) else {}
    tags: dict[str, Any] = {}
    has_resolution = "XResolution" in page.tags and all(page.resolution)
    if has_resolution and page.resolutionunit in (tifffile.RESUNIT.NONE, *_RESOLUTION_UNITS):
        tags = {"resolution": page.resolution, "resolutionunit": int(page.resolutionunit)}
    if ome is not None:
        return replace(ome_xml.read_calibration(ome, noted), tiff=kind | tags | {"ome": True})
    if noted:
        return replace(Calibration(**noted), tiff=kind | tags)
    if header := imagej.read_header(page.parent):
        stated = imagej.read_place(header, page, axes)
        if "unit" in header or not sizes_in_tags(tags).sizes:
            return replace(stated, tiff=kind | tags)
        # Programs other than ImageJ state the unit in the tags alone.
        return replace(_with_sizes_in(tags, stated), tiff=kind | tags)
    if (first := page.parent.pages.first).is_scanimage:
        stated = scanimage_header.read_calibration(first, axes)
        return replace(_with_sizes_in(tags, stated), tiff=kind | {"imagej": {}})
    if vendors := vendor_headers.read_calibration(page, axes):
        # Fiji opens a microscope's stack calibrated, and a .tif only by ImageJ's own header.
        is_slide = page.is_svs or page.is_ndpi
        return replace(vendors, tiff=kind if is_slide else kind | {"imagej": {}})
    return replace(sizes_in_tags(tags), tiff=kind | tags)


def _require_sound(known: Calibration) -> None:
    """A damaged header or note would otherwise be found out only when the result is written."""
    try:
        are_sizes = all(1 / _LARGEST_SIZE < size < _LARGEST_SIZE for size in known.sizes.values())
        are_origins = all(map(math.isfinite, known.origins.values()))
        for table in known.values.get("luts", ()):
            luts.from_text(table)
    except (TypeError, ValueError):
        are_sizes = are_origins = False
    if not (are_sizes and are_origins):
        raise HushError("its calibration is damaged. Copy it again, or calibrate it anew.")


def _with_sizes_in(tags: dict[str, Any], stated: Calibration) -> Calibration:
    plane = sizes_in_tags(tags)
    return replace(stated, sizes=stated.sizes | plane.sizes, units=stated.units | plane.units)


def _with_lut(image: Image, page: tifffile.TiffPage) -> Image:
    palette = tiff_colours.palette(page)
    if palette is None or tiff_colours.names_colours(page):
        return image
    # In other files, each channel's pages may have a palette of their own.
    if image.length("C") > 1 and not page.parent.is_imagej:
        return image
    last = palette.shape[1] - 1
    table = palette[:, np.rint(np.linspace(0, last, 256)).astype(int)]
    # On other pages, ImageJ stretches the table over a display range.
    is_indexed = page.photometric == tifffile.PHOTOMETRIC.PALETTE
    return luts.shown_by(table, image, last if is_indexed else None)


def _in_palette_colours(image: Image, page: tifffile.TiffPage) -> Image:
    colours = np.transpose(tiff_colours.palette(page))  # type: ignore[arg-type]
    indices = as_blocks(image.data, image.data.shape)
    data = indices.map_blocks(
        partial(np.take, colours, axis=0),
        new_axis=indices.ndim,
        chunks=(*indices.chunks, (3,)),
        meta=np.empty((0,) * (indices.ndim + 1), np.uint8),
    )
    return Image(data, image.axes + "S", replace(image.calibration, channels=[]))
