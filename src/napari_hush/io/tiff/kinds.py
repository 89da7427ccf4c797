"""Which kind of TIFF an image becomes: ImageJ's, OME's or a plain one.

What ImageJ opens as input, it must open as a result. It reads no tiles, no BigTIFF, and no
interleaved samples but three or four of 8 or 16 bits.
"""

import re
from dataclasses import replace

import numpy as np

from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED, with_every_axis_named
from napari_hush.image.image import Image
from napari_hush.io import samples, values
from napari_hush.io.tiff import imagej, ome_xml

#: A plane with a longer side is tiled and gets a pyramid, unless it is meant for ImageJ.
LARGEST_FLAT = 4096
#: Offsets in a classic TIFF end at 4 GiB.
LARGEST_CLASSIC = 2**32 - 2**27
_IMAGEJ_TYPES = ("uint8", "uint16", "int16", "int32", "uint32", "float32", "float64")
_OME_TYPES = (*_IMAGEJ_TYPES, "int8")


def arranged(image: Image, name: str) -> Image:
    """The image as it will be stored, with the kind of TIFF in its calibration."""
    named_ome = ".ome." in name.lower()
    if not named_ome and _wants_imagej(image) and _fits_imagej(image):
        return _for_imagej(image)
    # Only ImageJ's header can state a function.
    image = values.measured(image)
    if _is_for_imagej(image) and not _imagej_reads_samples(image):
        image = samples.as_channels(image).in_order(imagej.ORDER)
    if (named_ome or "S" in image.axes) and not re.search("(S?YX|YXS)$", image.axes):
        image = image.in_order("TCZYXS")
    dtype, source = image.data.dtype.name, image.calibration.tiff
    axes = stated_axes(image) if named_ome or ome_xml.is_needed(image) else image.axes
    fits_ome = re.fullmatch("[TCZ]*(S?YX|YXS)", axes) and dtype in _OME_TYPES
    if named_ome and not fits_ome:
        raise HushError(
            f"An OME-TIFF cannot hold {dtype} with the axes {image.axes}. Leave "
            ".ome out of the name."
        )
    wants_ome = named_ome or "ome" in source or is_slide(image) or ome_xml.is_needed(image)
    return _of_kind(image, {"ome": True} if fits_ome and wants_ome else {})


def stated_axes(image: Image) -> str:
    """For ImageJ and OME, which have no axis without a name."""
    return with_every_axis_named(image.axes, "ZTC")


def is_slide(image: Image) -> bool:
    is_wide = max(image.length("Y"), image.length("X")) > LARGEST_FLAT
    return is_wide and not (_is_for_imagej(image) and _plane_fits_classic(image))


def _is_for_imagej(image: Image) -> bool:
    return bool(image.calibration.tiff.keys() & {"imagej", "imagej_opens"})


def _wants_imagej(image: Image) -> bool:
    source, meaning = image.calibration.tiff, image.calibration.values
    if "imagej" in source or "function" in meaning:
        return True
    # ImageJ reads a stack beyond 4 GiB only by its own header.
    if _is_for_imagej(image) and image.data.nbytes > LARGEST_CLASSIC:
        return True
    if "ome" in source or is_slide(image):
        return False
    if meaning.keys() & {"unit", "luts", "invert_y"}:
        return True
    return _is_for_imagej(image) and not _imagej_reads_samples(image)


def _fits_imagej(image: Image) -> bool:
    return (
        image.data.dtype.name in _IMAGEJ_TYPES
        and UNNAMED not in stated_axes(_with_imagej_samples(image))
        and _plane_fits_classic(image)
    )


def _plane_fits_classic(image: Image) -> bool:
    pixels = image.length("Y") * image.length("X")
    size = pixels * image.length("S") * image.data.dtype.itemsize
    # ImageJ holds a plane in one Java array.
    return bool(size <= LARGEST_CLASSIC and pixels < 2**31)


def _imagej_reads_samples(image: Image) -> bool:
    """Or else they have to become channels."""
    if not image.axes.endswith("YXC") and "S" not in image.axes:
        return True
    count = image.length("S" if "S" in image.axes else "C")
    return count in (3, 4) and image.data.dtype.name in ("uint8", "uint16")


def _with_imagej_samples(image: Image) -> Image:
    """In a hyperstack, colour is 8-bit only, so anything deeper becomes channels."""
    if image.data.dtype.name == "uint8" and image.length("S") in (3, 4):
        return image
    return samples.as_channels(image)


def _for_imagej(image: Image) -> Image:
    header = dict(image.calibration.tiff.get("imagej", {}))
    stored = _with_imagej_samples(image)
    if stored.length("C") != image.length("C"):
        header.pop("Labels", None)
        header["mode"] = "composite"
    places = np.argsort([imagej.ORDER.index(name) for name in stated_axes(stored)]).tolist()
    axes = "".join(stored.axes[place] for place in places)
    stored = replace(stored, data=stored.data.transpose(places), axes=axes)
    return _of_kind(stored, {"imagej": header})


def _of_kind(image: Image, kind: dict[str, object]) -> Image:
    source = image.calibration.tiff
    kept = {key: value for key, value in source.items() if key not in ("ome", "imagej")}
    if _is_for_imagej(image):
        kept["imagej_opens"] = True
    return replace(image, calibration=replace(image.calibration, tiff=kept | kind))
