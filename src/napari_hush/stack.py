"""An image's axes: what they mean, and one order for all."""

from dataclasses import dataclass
from typing import Self

from napari_hush.aliases import AnyArray, Index

UNNAMED = "?"
_NAMES = "TCZYXS"
#: Noise is measured across these axes. Any other axis may separate channels.
_POOLED = "TZ"
#: napari takes a last axis of 3 or 4 for colour if both sides of the plane exceed this.
_SMALLEST_RGB_SIDE = 30


def resolve_axes(axes: str | None, shape: Index) -> str:
    """One upper-case letter for each axis, with ? for those that have no name."""
    if axes is None:
        rgb = len(shape) > 2 and shape[-1] in (3, 4) and min(shape[-3:-1]) > _SMALLEST_RGB_SIDE
        return ("YXS" if rgb else "YX").rjust(len(shape), UNNAMED)
    if not isinstance(axes, str):
        raise ValueError(f"axes must be a string such as 'ZYX', not {axes!r}.")
    axes = "".join(axes.upper().replace(",", " ").split())
    if unknown := sorted(set(axes) - set(_NAMES + UNNAMED)):
        raise ValueError(
            f"axes {axes!r} has the unknown letter {unknown[0]!r}. "
            f"Use {', '.join(_NAMES)}, or {UNNAMED} for an axis without a name."
        )
    if len(axes) != len(shape):
        raise ValueError(
            f"axes {axes!r} names {len(axes)} axes, but the image has {len(shape)} "
            f"(shape {shape}). Give one letter for each."
        )
    if repeated := [name for name in _NAMES if axes.count(name) > 1]:
        raise ValueError(f"axes {axes!r} names {repeated[0]} twice. Use each letter once.")
    if "Y" not in axes or "X" not in axes:
        raise ValueError(f"axes {axes!r} must include Y and X, the image's plane.")
    if "S" in axes and shape[axes.index("S")] not in (3, 4):
        raise ValueError(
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
    _order: Index

    @classmethod
    def of(cls, image: AnyArray, axes: str | None) -> Self:
        axes = resolve_axes(axes, image.shape)
        if "S" not in axes:
            image, axes = image[..., None], axes + "S"
        order = tuple(sorted(range(len(axes)), key=lambda axis: "ZYXS".find(axes[axis])))
        return cls(image.transpose(order), "".join(axes[axis] for axis in order), order)

    @property
    def input_axes(self) -> str:
        axes = "".join(self.axes[self._order.index(axis)] for axis in range(len(self.axes)))
        return axes if self.rgb else axes[:-1]

    @property
    def rgb(self) -> bool:
        return bool(self.data.shape[-1] > 1)

    @property
    def samples(self) -> int:
        """The samples that hold intensities, so not alpha."""
        return int(min(self.data.shape[-1], 3))

    @property
    def _channel_axes(self) -> list[int]:
        return [axis for axis, name in enumerate(self.axes[:-3]) if name not in _POOLED]

    @property
    def group_shape(self) -> Index:
        """A group is the set of planes whose noise is measured together."""
        return tuple(self.data.shape[axis] for axis in self._channel_axes)

    @property
    def channel_shape(self) -> Index:
        return (*self.group_shape, self.samples) if self.rgb else self.group_shape

    def group_at(self, position: Index) -> Index:
        return tuple(position[axis] for axis in self._channel_axes)

    def group(self, index: Index) -> AnyArray:
        """A group's planes, without alpha."""
        chosen = dict(zip(self._channel_axes, index, strict=True))
        leading = (chosen.get(axis, slice(None)) for axis in range(self.data.ndim - 1))
        return self.data[*leading, : self.samples]

    def like_input(self, result: AnyArray) -> AnyArray:
        result = result.transpose([self._order.index(axis) for axis in range(result.ndim)])
        return result if self.rgb else result[..., 0]
