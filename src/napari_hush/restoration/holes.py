"""Masks, and the largest hole that can be filled."""

import numpy as np
from scipy.ndimage import minimum_filter

from napari_hush.aliases import AnyArray, Array
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_floats, is_lazy
from napari_hush.image.axes import Stack
from napari_hush.image.missing import is_known

#: No missing pixel may be further than this from a known one.
DEEPEST = 24
LARGEST_HOLE = 2 * DEEPEST


def without_unknown(stack: Stack, given: AnyArray) -> AnyArray:
    """The stack's data, with NaN wherever the mask is zero or NaN. Alpha is left as it is."""
    shape = stack.input_shape
    axes = stack.input_axes
    grey = tuple(length for name, length in zip(axes, shape, strict=True) if name != "S")
    plane = tuple(length for name, length in zip(axes, shape, strict=True) if name in "YX")
    if given.dtype.kind not in "buif" or given.shape not in (shape, grey, plane):
        raise HushError(
            f"The mask is {given.dtype} of shape {given.shape}, but the image has shape {shape}. "
            "Give true or false for each of its pixels, or for one plane."
        )
    names = {shape: axes, grey: axes.replace("S", "")}.get(given.shape)
    known = Stack.of(
        (given != 0) & np.isfinite(given), names or "".join(name for name in axes if name in "YX")
    ).data
    known = known | (np.arange(stack.data.shape[-1]) >= stack.samples)
    return np.where(known, as_floats(stack.data), np.nan)


def may_have_holes(stack: Stack) -> bool:
    floats = stack.data.dtype.kind == "f"
    return floats and (is_lazy(stack.data) or not is_known(stack.data).all())


def check_in_memory(stack: Stack) -> None:
    """Refuse before any work starts. A lazy image is checked tile by tile instead."""
    if not is_lazy(stack.data):
        for *plane, sample in np.ndindex(*stack.data.shape[:-3], stack.samples):
            check_holes(~is_known(stack.data[*plane, :, :, sample]))


def check_holes(missing: Array, core: tuple[slice, ...] = ()) -> None:
    """Refuse a plane with a hole so large that filling it would be invention."""
    if missing.any() and minimum_filter(missing, 2 * DEEPEST + 1, mode="nearest")[core].any():
        raise HushError(
            f"A hole is more than {LARGEST_HOLE} pixels across, or {DEEPEST} deep at the border, "
            "which is too large to fill. Mark less, or check that the mask is not inverted."
        )
