"""An image's axes: what they mean, and one order for all."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from napari_hush.aliases import AnyArray, Index, Window
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy

UNNAMED = "?"
_NAMES = "TCZYXS"
#: Noise is measured across these axes. Any other axis may separate channels.
_POOLED = "TZ"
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


def resolve_axes(axes: str | None, shape: Index) -> str:
    """One upper-case letter for each axis, with ? for those that have no name."""
    if axes is None:
        rgb = len(shape) > 2 and shape[-1] in (3, 4) and min(shape[-3:-1]) > _SMALLEST_RGB_SIDE
        return ("YXS" if rgb else "YX").rjust(len(shape), UNNAMED)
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


@dataclass(frozen=True)
class Stack:
    """A view of an image whose last axes are Y, X and samples, with Z before them if named.

    An image without colour has one sample.
    """

    data: AnyArray
    axes: str
    #: For each axis, its place in the input.
    order: Index

    @classmethod
    def of(cls, image: AnyArray, axes: str | None) -> Self:
        axes = resolve_axes(axes, image.shape)
        if "S" not in axes:
            image, axes = _with_sample_axis(image), axes + "S"
        order = tuple(sorted(range(len(axes)), key=lambda axis: "ZYXS".find(axes[axis])))
        return cls(image.transpose(order), "".join(axes[axis] for axis in order), order)

    @property
    def input_axes(self) -> str:
        return "".join(self.axes[place] for place in self.places)

    @property
    def input_shape(self) -> Index:
        return tuple(self.data.shape[place] for place in self.places)

    @property
    def rgb(self) -> bool:
        return bool(self.data.shape[-1] > 1)

    @property
    def samples(self) -> int:
        """The samples that hold intensities, so not alpha."""
        return int(min(self.data.shape[-1], 3))

    @staticmethod
    def channel_axes(axes: str) -> list[int]:
        return [axis for axis, name in enumerate(axes[:-3]) if name not in _POOLED]

    @property
    def group_shape(self) -> Index:
        """A group is the set of planes whose noise is measured together."""
        return tuple(self.data.shape[axis] for axis in self.channel_axes(self.axes))

    @property
    def channel_shape(self) -> Index:
        return (*self.group_shape, self.samples) if self.rgb else self.group_shape

    @property
    def pooled_shape(self) -> Index:
        """The shape of one group's planes."""
        apart = self.channel_axes(self.axes)
        return tuple(n for axis, n in enumerate(self.data.shape[:-1]) if axis not in apart)

    def groups(self, spans: Sequence[range]) -> list[Index]:
        return list(product(*self.group_spans(spans)))

    def group_spans(self, spans: Sequence[range]) -> list[range]:
        return [spans[axis] for axis in self.channel_axes(self.axes)]

    def group_number(self, group: Index) -> int:
        return int(np.ravel_multi_index(group, self.group_shape))

    def group(self, index: Index, window: Sequence[int | slice] = ()) -> AnyArray:
        """A group's planes, or a window of them, without alpha."""
        chosen = dict(zip(self.channel_axes(self.axes), index, strict=True))
        parts = iter(window)
        leading = (
            chosen[axis] if axis in chosen else next(parts, slice(None))
            for axis in range(self.data.ndim - 1)
        )
        return self.data[*leading, : self.samples]

    def group_window(self, index: Index, within: Sequence[int | slice]) -> Window:
        """The same part as `group` gives, as a window that keeps every axis."""
        chosen = dict(zip(self.channel_axes(self.axes), index, strict=True))
        inner = iter(within)
        parts = [chosen[n] if n in chosen else next(inner) for n in range(self.data.ndim - 1)]
        planes = (slice(part, part + 1) if isinstance(part, int) else part for part in parts)
        return (*planes, slice(0, self.samples))

    def spans(self, window: Window | None) -> list[range]:
        """The indices along each of the stack's axes that a window of the input covers."""
        parts = [*(window or ()), *[slice(None)] * len(self.axes)]
        lengths = zip(self.order, self.data.shape, strict=True)
        return [range(length)[parts[axis]] for axis, length in lengths]

    @property
    def places(self) -> Index:
        """For each of the input's axes, its place here."""
        return tuple(self.order.index(axis) for axis in range(len(self.axes) - (not self.rgb)))


def _with_sample_axis(image: AnyArray) -> AnyArray:
    if not is_lazy(image):
        return image[..., None]
    # Indexing would list every chunk of a slide at once, which takes seconds.
    meta = np.empty((0,) * (image.ndim + 1), image.dtype)
    return image.map_blocks(np.expand_dims, axis=-1, new_axis=image.ndim, meta=meta)
