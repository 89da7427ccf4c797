"""Masks, and the largest hole that can be filled."""

import hashlib
from dataclasses import replace
from itertools import dropwhile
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
#: What a stored recipe has in place of its mask.
UNSAVED_MASK = "(a mask that was not saved)"


class Mask:
    """True where pixels are known. Like a model, it is equal only to itself."""

    def __init__(self, known: Any) -> None:
        self.known = as_array(known)

    def digest(self) -> str:
        known = np.asarray(self._is_known())
        return hashlib.sha256(ascii(known.shape).encode() + known.tobytes()).hexdigest()

    def applied_to(self, image: Image) -> Image:
        """With NaN wherever the mask is zero or NaN. Alpha is left as it is."""
        lengths = list(zip(image.axes, image.shape, strict=True))
        for names in (image.axes, image.axes.replace("S", ""), "YX"):
            shape = tuple(n for name, n in lengths if name in names)
            # Formats differ in the axes of length one that they put before a plane.
            fits = _without_leading_ones(self.known.shape) == _without_leading_ones(shape)
            if fits and self.known.dtype.kind in "buif":
                break
        else:
            raise HushError(
                f"The mask is {self.known.dtype} of shape {self.known.shape}, but the image has "
                f"shape {image.shape}. Give true or false for each of its pixels, or for one plane."
            )
        known = self._is_known().reshape(shape)
        known = known[*(slice(None) if name in names else None for name in image.axes)]
        if image.rgb:
            is_alpha = np.arange(image.length("S")) >= image.samples
            known = known | is_alpha.reshape([-1 if name == "S" else 1 for name in image.axes])
        return replace(image, data=np.where(known, as_floats(image.data), np.nan))

    def _is_known(self) -> Any:
        return (self.known != 0) & np.isfinite(self.known)


def _without_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(dropwhile(lambda length: length == 1, shape))


def require_mask(mask: Mask | str | None) -> None:
    """A recipe whose mask was not saved can be read, but not run."""
    if mask == UNSAVED_MASK:
        raise HushError(
            "The recipe fills in a mask, which a recipe does not store. Restore with the mask "
            "given again: as mask in Python, --mask in the command, or Labels in the panel."
        )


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
