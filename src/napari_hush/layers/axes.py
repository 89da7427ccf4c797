"""What a layer's axes are, from its labels, its file, and the way in which the viewer shows it."""

import math

from napari.layers import Image as ImageLayer

from napari_hush.aliases import Index
from napari_hush.image.axes import UNNAMED, axes_from_labels
from napari_hush.layers.origin import Origin
from napari_hush.layers.viewers import lists_of, viewer_of

#: How many times more oblong, or shorter, the last two axes must be than the plane on the screen,
#: to give way to it.
_MARGIN = 3


def axes_of(layer: ImageLayer, origin: Origin) -> str:
    """The layer's labels come first, then the file's names, and the plane is last by default."""
    of_file, names = origin.described.axes, list(axes_from_labels(layer.axis_labels))
    if layer.rgb:
        names.append(_last_axis(of_file, names))
    last = ("YX" + names[-1] if layer.rgb else "YX").rjust(len(names), UNNAMED)
    is_plane_stated = bool({"Y", "X"} & set(names)) or _states_its_plane(origin)
    rolled = "" if is_plane_stated else _rolled_upright(layer)
    for fallback in [rolled] if rolled else [of_file, last]:
        for axis, name in enumerate(fallback):
            if names[axis] == UNNAMED and name not in names:
                names[axis] = name
    return "".join(names)


def shown_plane(layer: ImageLayer) -> Index:
    """The layer's two axes that lie in the screen, in stored order, or () if it has not both."""
    for viewer in filter(None, map(viewer_of, lists_of(layer))):
        first = viewer.dims.ndim - layer.ndim
        shown = sorted(axis - first for axis in viewer.dims.order[-2:])
        if min(shown) >= 0:
            return tuple(shown)
    return ()


def _last_axis(of_file: str, names: list[str]) -> str:
    """napari shows any fourth sample as alpha, but the file may say that it holds data."""
    if of_file.endswith("YXC") and "C" not in names:
        return "C"
    return UNNAMED if of_file.endswith(("YXC", f"YX{UNNAMED}")) else "S"


def _states_its_plane(origin: Origin) -> bool:
    """A plain TIFF or Zarr only holds an array, in whatever order a program had it."""
    stated = origin.described
    return bool(origin.made_by or stated.calibration.sizes or set(stated.axes) & set("TCZ"))


def _rolled_upright(layer: ImageLayer) -> str:
    """The axes with the plane on the screen as YX, if the user rolled the view to see the plane.

    Users more often roll a stack to see it from the side, so the shape must speak for the view.
    """
    shown, shape = shown_plane(layer), layer.level_shapes[0].tolist()[: layer.ndim]
    if not shown or not math.isclose(*layer.scale[list(shown)], rel_tol=0.05):
        return ""
    last, seen = shape[-2:], [shape[axis] for axis in shown]
    if _oblong(*last) < _MARGIN * _oblong(*seen) and _MARGIN * max(last) > min(seen):
        return ""
    letters = dict(zip(shown, "YX", strict=True))
    return "".join(letters.get(axis, UNNAMED) for axis in range(layer.ndim))


def _oblong(height: int, width: int) -> float:
    return max(height, width) / max(min(height, width), 1)
