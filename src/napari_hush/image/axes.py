"""An image's axes: what their letters mean, and the order in which planes are worked on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from napari_hush.aliases import AnyArray, Index
from napari_hush.errors import HushError

UNNAMED = "?"
_NAMES = "TCZYXS"
#: napari takes a last axis of 3 or 4 for colour if both sides of the plane exceed this.
_SMALLEST_RGB_SIDE = 30
_LABELS = {
    **dict.fromkeys(("t", "time", "frame", "frames", "timepoint"), "T"),
    **dict.fromkeys(("c", "ch", "channel", "channels"), "C"),
    **dict.fromkeys(("z", "depth", "slice", "slices", "plane"), "Z"),
    **dict.fromkeys(("y", "row", "rows"), "Y"),
    **dict.fromkeys(("x", "col", "column", "columns"), "X"),
}


def axes_from_labels(labels: Sequence[str]) -> str:
    return "".join(_LABELS.get(label.strip().lower(), UNNAMED) for label in labels)


def with_every_axis_named(axes: str, spare: str) -> str:
    """For formats that insist. The first `spare` letters that are free go in TCZ order."""
    free = [name for name in spare if name not in axes][: axes.count(UNNAMED)]
    for name in sorted(free, key=_NAMES.index):
        axes = axes.replace(UNNAMED, name, 1)
    return axes


def resolve_axes(axes: str | None, shape: Index, dtype: DTypeLike = np.uint8) -> str:
    """One upper-case letter for each axis, with ? for those that have no name.

    Without `axes`, they are guessed from the shape and the type.
    """
    if axes is None:
        plane = "YX"
        if len(shape) > 2 and shape[-1] in (3, 4) and min(shape[-3:-1]) > _SMALLEST_RGB_SIDE:
            # The fourth sample along S is alpha, and is not denoised. Only bytes are likely RGBA.
            plane += "S" if shape[-1] == 3 or np.dtype(dtype) == np.uint8 else "C"
        return plane.rjust(len(shape), UNNAMED)
    if not isinstance(axes, str):
        raise HushError(f"axes must be a string such as 'ZYX', not {axes!r}.")
    axes = "".join(axes.upper().replace(",", " ").split())
    if unknown := sorted(set(axes) - set(_NAMES + UNNAMED)):
        raise HushError(
            f"axes {axes!r} has the unknown letter {unknown[0]!r}. "
            f"Use {', '.join(_NAMES)}, or {UNNAMED} for an axis without a name."
        )
    if len(axes) != len(shape):
        raise HushError(
            f"axes {axes!r} names {len(axes)} axes, but the image has {len(shape)} "
            f"(shape {shape}). Give one letter for each."
        )
    if repeated := [name for name in _NAMES if axes.count(name) > 1]:
        raise HushError(f"axes {axes!r} names {repeated[0]} twice. Use each letter once.")
    if "Y" not in axes or "X" not in axes:
        raise HushError(f"axes {axes!r} must include Y and X, the image's plane.")
    if "S" in axes and shape[axes.index("S")] not in (3, 4):
        raise HushError(
            f"S stands for 3 or 4 colour samples, but that axis has {shape[axes.index('S')]}. "
            "Name it C."
        )
    return axes


def planar_order(axes: str, together: str = "YX") -> Index:
    """The axes in the order in which planes are worked on: any others, `together`, and samples."""
    last = ("" if "Z" in together else "Z") + together + "S"
    return tuple(sorted(range(len(axes)), key=lambda axis: last.find(axes[axis])))


def planar(pixels: AnyArray, axes: str, together: str = "YX") -> AnyArray:
    """A view in `planar_order`. An image without colour gets a last axis of one sample."""
    ordered = pixels.transpose(planar_order(axes, together))
    return ordered if "S" in axes else ordered[..., None]


def from_planar(pixels: AnyArray, axes: str, together: str = "YX") -> AnyArray:
    """The reverse of `planar`."""
    ordered = pixels if "S" in axes else pixels[..., 0]
    return ordered.transpose(np.argsort(planar_order(axes, together)).tolist())
