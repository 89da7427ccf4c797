"""What an image's stored values mean, and how each format keeps that meaning.

Pixels are denoised as they are stored, which is also how napari's own reader shows them. Their
meaning travels beside them in `Calibration.values`, and is applied where a file cannot state it:

function      a `DensityFunction` that has not been applied to the pixels
no_data       the value that stands for missing pixels, as text
unit          the unit of the measured values
ycbcr         the luma weights and the reference black and white of samples that are not yet RGB
samples       the "colour" of a pixel's samples, "rgb" or "grey", and TIFF's codes for its "extras"
inverted      zero is shown white
luts          a table for each channel, as in `luts`
invert_y      ImageJ counts Y from the bottom
orientation   TIFF's and EXIF's code for how a viewer should turn the image
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from napari_hush.aliases import AnyArray, Array
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_blocks, convert
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image
from napari_hush.image.no_data import NO_DATA, NoData
from napari_hush.io import formats, luts, samples
from napari_hush.io.density import DensityFunction
from napari_hush.io.private_paths import without_folders
from napari_hush.io.samples import with_values

#: Pixels in memory are converted in blocks of this edge, so that no whole copy is made.
_EDGE = 1024
#: The entries that make stored values differ from measured ones.
_CODINGS = ("function", "ycbcr")


def for_writing(image: Image, kind: str) -> Image:
    """The image with values that mean the same in a file of the format `kind`."""
    # A PNG has no names for its axes.
    if kind != formats.PNG:
        image = image.with_true_axes()
    image = samples.as_stored(_as_rgb(_with_plain_labels(image)))
    function = function_of(image)
    if function and kind == formats.PNG:
        values = "signed" if function.only_signs else "calibrated"
        raise HushError(f"A PNG cannot hold ImageJ's {values} values. Write a TIFF.")
    if kind == formats.ZARR or (kind == formats.HDF5 and samples.are_more_than_colour(image)):
        return samples.as_channels(measured(image))
    # ImageJ applies a function only to the type that it was stated for.
    if function and (kind != formats.TIFF or image.data.dtype.name != function.stored_type):
        return measured(image)
    return image


def function_of(image: Image) -> DensityFunction | None:
    stated = image.calibration.values.get("function")
    return DensityFunction(**stated) if stated else None


def measured(image: Image) -> Image:
    """The image with the values that a user measures in place of the stored ones."""
    image = _as_rgb(image)
    if (function := function_of(image)) is None:
        return image
    convert_block: Callable[[Array], Array] = function
    if function.only_signs and image.data.dtype.name == function.stored_type:
        convert_block = partial(_as_signed, function)
    image = with_values(_shown_through(function, image), function=None)
    no_data = image.no_data
    if no_data.may_be_in(image.data.dtype):
        no_data = NoData.parsed(
            convert_block(np.array([no_data.value_in(image.data.dtype)])).item()
        )
    return replace(image, data=_converted(image, convert_block)).declaring(no_data)


def measured_error(image: Image, stored: Array, error: Array) -> Array:
    """From the standard errors of a block of stored values to those of the measured ones."""
    coding, function = image.calibration.values.get("ycbcr"), function_of(image)
    if coding and "S" in image.axes:
        slopes = _decoded(coding, 1, np.eye(3)) - _decoded(coding, 1, np.zeros((3, 3)))
        squares = np.moveaxis(np.square(error, dtype=np.float64), image.axes.index("S"), -1)
        squares[..., :3] = squares[..., :3] @ np.square(slopes)
        return np.moveaxis(np.sqrt(squares), -1, image.axes.index("S")).astype(error.dtype)
    if function is None:
        return error
    centre = stored.astype(np.float64)
    spread: Array = np.abs(function(centre + error) - function(centre - error)) / 2
    return spread.astype(error.dtype)


def as_spread(image: Image) -> Image:
    """For errors that are measured already. No display range or table of intensities suits them."""
    # A missing pixel's error is NaN.
    image = _without_windows(image).declaring(NoData(image.no_data.text and "nan"))
    return with_values(image, function=None, ycbcr=None, inverted=None, luts=None)


def comparable(first: Image, second: Image) -> tuple[Image, Image]:
    """In the same units: as they are stored if one function holds for both, and else measured."""
    if are_coded_alike(first.calibration, second.calibration):
        return first, second
    return measured(first), measured(second)


def coding_of(known: Calibration) -> dict[str, Any]:
    """The entries that say what any one pixel measures."""
    return {key: known.values[key] for key in ("function", "unit", NO_DATA) if key in known.values}


def is_coded(image: Image) -> bool:
    """Whether its stored values differ from the measured ones."""
    return any(key in image.calibration.values for key in _CODINGS)


def are_coded_alike(first: Calibration, second: Calibration) -> bool:
    return all(first.values.get(key) == second.values.get(key) for key in (*_CODINGS, NO_DATA))


def projected(image: Image, mode: str, count: int) -> tuple[Image, bool]:
    """What a projection of `count` planes' stored values means, and whether nothing was lost."""
    if mode not in ("sum", "std"):
        return image, True
    # napari adds the no-data value up like any other, so it marks nothing afterwards.
    is_whole = not image.no_data.may_be_in(np.dtype(float))
    image = _without_windows(image).declaring(NoData())
    function = function_of(image)
    if function and function.is_line:
        function = function.for_sum(count) if mode == "sum" else function.for_spread()
        return with_values(image, function=asdict(function)), is_whole
    if is_coded(image):
        return with_values(image, function=None, unit=None, ycbcr=None), False
    return image, is_whole


def _without_windows(image: Image) -> Image:
    channels = [
        {key: value for key, value in channel.items() if key != "window"}
        for channel in image.calibration.channels
    ]
    return replace(image, calibration=replace(image.calibration, channels=channels))


def _as_signed(function: DensityFunction, stored: Array) -> Array:
    return function(stored).astype(np.int16)


def _shown_through(function: DensityFunction, image: Image) -> Image:
    """With the display ranges and tables that give measured values the look of the stored ones."""
    tables = luts.of_channels(image) or [luts.ramp(luts.WHITE)] * image.length("C")
    channels = [dict(channel) for channel in image.channels]
    bent = False
    lowest, highest = function(np.array([0, np.iinfo(function.stored_type).max]))
    if lowest > highest and not any("window" in channel for channel in channels):
        # ImageJ chooses the range by itself, and a falling function swaps its ends.
        tables, bent = [table[:, ::-1] for table in tables], True
    for number, channel in enumerate(channels):
        if not (window := channel.pop("window", None)):
            continue
        shown = function(np.linspace(window["start"], window["end"], 256))
        if not np.isfinite(shown).all():
            continue
        low, high = float(shown.min()), float(shown.max())
        channel["window"] = {"start": low, "end": high}
        nearest = np.abs(np.linspace(low, high, 256)[:, None] - shown).argmin(axis=1)
        tables[number] = tables[number][:, nearest]
        bent |= not np.array_equal(nearest, np.arange(256))
        if "color" in channel:
            channel["color"] = luts.color_of(tables[number])
    image = replace(image, calibration=replace(image.calibration, channels=channels))
    if bent:
        return with_values(image, luts=list(map(luts.as_text, tables)), inverted=None)
    return image


def _as_rgb(image: Image) -> Image:
    coding = image.calibration.values.get("ycbcr")
    if not coding or "S" not in image.axes:
        return image
    data = _converted(image, partial(_decoded, coding, image.axes.index("S")))
    return with_values(replace(image, data=data), ycbcr=None)


def _decoded(coding: dict[str, Any], axis: int, block: Array) -> Array:
    """By section 21 of TIFF 6.0."""
    pixels = np.moveaxis(block, axis, -1).astype(np.float64)
    black, white = np.reshape(coding["reference"], (3, 2)).T
    coded = (pixels[..., :3] - black) * (255, 127, 127) / (white - black)
    luma, blue_chroma, red_chroma = np.moveaxis(coded, -1, 0)
    red_weight, green_weight, blue_weight = coding["weights"]
    red = luma + red_chroma * (2 - 2 * red_weight)
    blue = luma + blue_chroma * (2 - 2 * blue_weight)
    green = (luma - red_weight * red - blue_weight * blue) / green_weight
    pixels[..., :3] = np.stack([red, green, blue], -1)
    return convert(np.moveaxis(pixels, -1, axis), block.dtype)


def _converted(image: Image, convert_block: Callable[[Array], Array]) -> AnyArray:
    blocks = as_blocks(image.data, tuple(_EDGE if axis in "YXS" else 1 for axis in image.axes))
    if "S" in image.axes:
        blocks = blocks.rechunk({image.axes.index("S"): -1})
    one_pixel = np.zeros([3 if axis == "S" else 1 for axis in image.axes], blocks.dtype)
    meta = np.empty((0,) * blocks.ndim, convert_block(one_pixel).dtype)
    return blocks.map_blocks(convert_block, meta=meta)


def _with_plain_labels(image: Image) -> Image:
    channels = [
        {**channel, "label": without_folders(channel["label"])} if channel.get("label") else channel
        for channel in image.calibration.channels
    ]
    return replace(image, calibration=replace(image.calibration, channels=channels))
