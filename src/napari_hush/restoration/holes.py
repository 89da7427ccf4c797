"""Masks, and the largest hole that can be filled."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import minimum_filter

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_array, as_floats, is_lazy
from napari_hush.image.axes import planar
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known

#: No missing pixel may be further than this from a known one.
DEEPEST = 24
LARGEST_HOLE = 2 * DEEPEST


class Mask:
    """True where pixels are known. Like a model, it is equal only to itself."""

    def __init__(self, known: Any) -> None:
        if isinstance(known, str):
            raise HushError(f"mask must be an array or a Labels layer, not {known}. Give it.")
        self.known = as_array(known)

    def digest(self) -> str:
        known = np.asarray(self.known) != 0
        return hashlib.sha256(ascii(known.shape).encode() + known.tobytes()).hexdigest()

    def applied_to(self, image: Image) -> Image:
        """With NaN wherever the mask is zero or NaN. Alpha is left as it is."""
        lengths = list(zip(image.axes, image.shape, strict=True))
        for names in (image.axes, image.axes.replace("S", ""), "YX"):
            fits = self.known.shape == tuple(n for name, n in lengths if name in names)
            if fits and self.known.dtype.kind in "buif":
                break
        else:
            raise HushError(
                f"The mask is {self.known.dtype} of shape {self.known.shape}, but the image has "
                f"shape {image.shape}. Give true or false for each of its pixels, or for one plane."
            )
        known = (self.known != 0) & np.isfinite(self.known)
        known = known[*(slice(None) if name in names else None for name in image.axes)]
        if image.rgb:
            is_alpha = np.arange(image.length("S")) >= image.samples
            known = known | is_alpha.reshape([-1 if name == "S" else 1 for name in image.axes])
        return replace(image, data=np.where(known, as_floats(image.data), np.nan))


def may_have_holes(image: Image) -> bool:
    floats = image.data.dtype.kind == "f"
    return floats and (is_lazy(image.data) or not is_known(image.data).all())


def check_in_memory(image: Image) -> None:
    """Refuse before any work starts. A lazy image is checked tile by tile instead."""
    if not is_lazy(image.data):
        planes = planar(image.data, image.axes)
        for *plane, sample in np.ndindex(*planes.shape[:-3], image.samples):
            check_holes(~is_known(planes[*plane, :, :, sample]))


def check_holes(missing: Array, core: tuple[slice, ...] = ()) -> None:
    """Refuse a plane with a hole so large that filling it would be invention."""
    if missing.any() and minimum_filter(missing, 2 * DEEPEST + 1, mode="nearest")[core].any():
        raise HushError(
            f"A hole is more than {LARGEST_HOLE} pixels across, or {DEEPEST} deep at the border, "
            "which is too large to fill. Mark less, or check that the mask is not inverted."
        )
