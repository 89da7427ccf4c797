"""A user's PSFs as plain data, which a recipe holds whole."""

import base64
import math
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibrated import image_from
from napari_hush.image.image import Image
from napari_hush.optics.diffraction import LARGEST_RADII
from napari_hush.optics.preparation import prepared_psf

#: Its "shape" along Z, Y and X, its "spacing" in µm with 0 for what is not known, and its "values":
#: little-endian 16-bit floats, deflated, in base 64.
StoredPsf: TypeAlias = Mapping[str, Any]
#: The brightest value. Half precision then reaches down to a trillionth of it.
_PEAK = 2**15
_MOST_VOXELS, _MOST_CHANNELS = 2**27, 64
#: More channels than this, without another axis, are the planes of one PSF.
_MOST_COLOURS = 4


def stored_psfs(given: Any) -> list[StoredPsf] | None:
    """One for all channels or one for each, from arrays, images, or what this gave before."""
    if given is None:
        return None
    is_several = isinstance(given, list | tuple) and not any(
        isinstance(one, list | tuple | int | float) for one in given
    )
    stored = [psf for one in (given if is_several else [given]) for psf in _stored(one)]
    if not stored:
        raise HushError("The PSF is empty. Give an image of a single point of light.")
    return stored


def values_of(stored: StoredPsf) -> Array:
    return _decoded(stored["values"], tuple(stored["shape"]))


def _stored(given: Any) -> list[StoredPsf]:
    if isinstance(given, Mapping):
        return [_checked(given)]
    image = given if isinstance(given, Image) else image_from(given, None, "PSF")
    spacing = [image.calibration.microns(axis) for axis in "ZYX"]
    return [_encoded(prepared_psf(one, None, None), spacing) for one in _channels(image)]


def _channels(image: Image) -> Array:
    """Along channels, Z, Y and X. Files of PSFs often take their planes for frames or channels."""
    if image.data.size > _MOST_VOXELS:
        raise HushError(
            f"The PSF has over {_MOST_VOXELS:,} voxels. Crop it around its centre, or check that "
            "it and the image are not swapped."
        )
    # A narrow array without names may have passed for RGB.
    image = image if image.rgb else image.in_order(f"CT{UNNAMED}ZYX")
    values = np.asarray(image.masked.data)
    leading = [length for length in values.shape[:-2] if length > 1]
    if len(leading) > 2 or math.prod(leading[:-1]) > _MOST_CHANNELS:
        raise HushError(f"The PSF has the shape {values.shape}. Give one stack for each channel.")
    if leading == [image.length("C")] and leading[0] <= _MOST_COLOURS:
        leading.append(1)
    return values.reshape(-1, *(leading or [1])[-1:], *values.shape[-2:])


def _encoded(psf: Array, spacing: list[float]) -> StoredPsf:
    halves = (psf / psf.max() * _PEAK).astype("<f2")
    text = base64.b64encode(zlib.compress(halves.tobytes())).decode()
    return {"shape": list(psf.shape), "spacing": spacing, "values": text}


def _checked(stored: StoredPsf) -> StoredPsf:
    try:
        sizes = zip(stored["shape"], LARGEST_RADII, stored["spacing"], strict=True)
        if not all(n in range(1, 2 * most + 2, 2) and size >= 0 for n, most, size in sizes):
            raise ValueError("its sizes are out of range")
        values_of(stored)
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise HushError(f"The recipe's PSF is damaged ({error}). Give the PSF again.") from None
    return stored


@lru_cache(maxsize=8)
def _decoded(text: str, shape: Index) -> Array:
    data = zlib.decompressobj().decompress(base64.b64decode(text), 2 * math.prod(shape))
    psf = np.frombuffer(data, "<f2").reshape(shape).astype(np.float32)
    if not 0 <= psf.min() <= psf.max() == _PEAK:
        raise ValueError("its values are out of range")
    normalised: Array = psf / psf.sum()
    return normalised
