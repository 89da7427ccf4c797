"""Writing TIFF files, with a pyramid for a slide."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_hush.aliases import AnyArray, Array, Progress
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image
from napari_hush.io import luts, samples
from napari_hush.io.bands import bands
from napari_hush.io.note import note_text
from napari_hush.io.tiff import imagej, ome_xml
from napari_hush.io.tiff import kinds as tiff_kinds
from napari_hush.io.tiff.colours import COLOR_MAP_TAG, NO_DATA_TAG, ORIENTATION_TAG
from napari_hush.io.tiff.kinds import arranged
from napari_hush.io.tiff.layout import NOTE_TAG, sizes_in_tags

__all__ = ["arranged", "has_pyramid", "write"]

_TILE = 512


def has_pyramid(image: Image) -> bool:
    return tiff_kinds.is_slide(image) and image.axes.endswith(("YX", "YXS"))


def write(
    path: Path, image: Image, levels: Sequence[AnyArray], note: dict[str, Any], tick: Progress
) -> None:
    """`levels` hold the pixels of the arranged image, and can be read in any order."""
    kind, tiled = image.calibration.tiff, has_pyramid(image)
    rows = min(map(image.axes.index, "YX"))
    is_large = sum(level.nbytes for level in levels) > tiff_kinds.LARGEST_CLASSIC
    if tiled:
        # Tiles at the edges are padded.
        is_large = 1.5 * image.data.nbytes > tiff_kinds.LARGEST_CLASSIC
    common, tags = _colour_options(image), _colour_tags(image)
    if tiled:
        common["tile"] = (_TILE, _TILE)
    axes = {"axes": image.axes.replace(UNNAMED, "Q")}
    bigtiff = is_large and "imagej" not in kind
    with tifffile.TiffWriter(path, bigtiff=bigtiff, ome="ome" in kind) as file:
        if "imagej" in kind:
            first = imagej.tiff_options(image, tiff_kinds.stated_axes(image), file.tiff.byteorder)
            # ImageJ reads larger files by the first page's tags alone.
            first["truncate"] = is_large
        elif "ome" in kind:
            stated = ome_xml.metadata(image) | {"axes": tiff_kinds.stated_axes(image)}
            first = {**_resolution(image), "metadata": stated}
        else:
            first = {**_resolution(image), "metadata": axes}
        note_tag = (NOTE_TAG, "s", 0, note_text(image, note), True)
        first["extratags"] = [*first.get("extratags", ()), *tags, note_tag]
        first["subifds"] = len(levels) - 1
        overview = {
            "subfiletype": 1,
            "metadata": None if "ome" in kind else axes,
            "extratags": tags,
        }
        for number, level in enumerate(levels):
            pieces = (_tiles if tiled else _bands)(level, rows, tick)
            own = overview if number else first
            file.write(pieces, shape=level.shape, dtype=image.data.dtype.name, **common, **own)


def _colour_options(image: Image) -> dict[str, Any]:
    values = image.calibration.values
    grey = "miniswhite" if values.get("inverted") else "minisblack"
    if "S" in image.axes:
        return {
            "photometric": grey if samples.is_grey_with_alpha(image) else "rgb",
            "planarconfig": "contig" if image.axes[-1] == "S" else "separate",
            "extrasamples": values.get("samples", {}).get("extras"),
        }
    if image.axes.endswith("YXC"):
        return {"photometric": grey, "planarconfig": "contig"}
    if image.data.dtype.name == "uint8" and (table := _color_map(image)) is not None:
        return {"photometric": "palette", "colormap": table}
    return {"photometric": grey}


def _colour_tags(image: Image) -> list[tuple[Any, ...]]:
    """Those that tifffile has no option for."""
    tags: list[tuple[Any, ...]] = []
    if orientation := image.calibration.values.get("orientation"):
        tags.append((ORIENTATION_TAG, "H", 1, orientation, False))
    if (no_data := image.no_data.value_in(image.data.dtype)) is not None:
        tags.append((NO_DATA_TAG, "s", 0, str(no_data.item()).removesuffix(".0"), False))
    # Beyond the standard, ImageJ takes a map of 256 colours for the LUT of any type.
    if image.data.dtype.name != "uint8" and (table := _color_map(image)) is not None:
        tags.append((COLOR_MAP_TAG, "H", table.size, table.ravel(), True))
    return tags


def _color_map(image: Image) -> Array | None:
    """A single channel's LUT, unless MinIsWhite or OME's colour of the channel says as much."""
    values, tables = image.calibration.values, luts.of_channels(image)
    if len(tables) != 1 or (values.get("inverted") and luts.is_inverting(tables[0])):
        return None
    if "luts" not in values and "imagej" not in image.calibration.tiff:
        return None
    return tables[0].astype(np.uint16) * 257


def _bands(level: AnyArray, rows: int, tick: Progress) -> Iterator[bytes]:
    """As bytes, since NumPy's own writing does not tell why it failed."""
    return (band.tobytes() for band in bands(level, rows, tick))


def _tiles(level: AnyArray, rows: int, tick: Progress) -> Iterator[Array]:
    tops, lefts = (range(0, length, _TILE) for length in level.shape[rows : rows + 2])
    for plane, top, left in product(np.ndindex(level.shape[:rows]), tops, lefts):
        tick(1, 1)
        yield np.asarray(level[*plane, top : top + _TILE, left : left + _TILE])


def _resolution(image: Image) -> dict[str, Any]:
    """The source's own tags, while they still state the pixel size."""
    tags = image.calibration.tiff
    microns = [image.calibration.microns(axis) for axis in "XY"]
    if "resolution" in tags and np.allclose(
        [sizes_in_tags(tags).microns(a) for a in "XY"], microns
    ):
        return {key: tags[key] for key in ("resolution", "resolutionunit")}
    # The tags hold fractions of 32-bit integers. A finer size stands in the OME header or the note.
    if not all(size and 2**-32 < 1e4 / size < 2**32 - 1 for size in microns):
        return {}
    return {"resolution": [1e4 / size for size in microns], "resolutionunit": "CENTIMETER"}
