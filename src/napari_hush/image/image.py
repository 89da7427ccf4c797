"""An array with its axes and its calibration, whether from Python, a layer or a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hush.aliases import AnyArray, Index, Window
from napari_hush.image import named
from napari_hush.image.arrays import checked_pixels
from napari_hush.image.axes import UNNAMED, resolve_axes
from napari_hush.image.calibration import Calibration
from napari_hush.image.cross_sections import SCANNED_ALONG, Y_STANDS_FOR, exchanged
from napari_hush.image.no_data import NO_DATA, NoData


@dataclass(frozen=True)
class Image:
    """Its planes fall into groups, one for each index along C and the unnamed axes.

    A group's planes, along T and Z, share their noise. It is one channel, or three if it is RGB.
    """

    data: AnyArray
    axes: str
    calibration: Calibration = field(default_factory=Calibration)
    #: The files that it came from, or that it is still being read from.
    paths: tuple[Path, ...] = ()
    #: How Hush made it, as plain data, if it is a result.
    recipe: dict[str, Any] | None = None

    @classmethod
    def of(cls, array: Any, axes: str | None = None, role: str = "image") -> Self:
        """From what a user gave. `role` names it in errors."""
        data = checked_pixels(array, role)
        if named.is_named(array):
            image = cls(data, *named.described(array, axes))
        else:
            image = cls(data, resolve_axes(axes, data.shape, data.dtype))
        return image.declaring(NoData.parsed(named.fill_value(array)))

    def checked(self, axes: str | None = None) -> Self:
        """Fit to be worked on, and with these axes in place of its own."""
        data = checked_pixels(self.data)
        axes = resolve_axes(self.axes if _is_left_out(axes) else axes, data.shape)
        # The same image keeps what `masked` has worked out.
        is_same = data is self.data and axes == self.axes
        return self if is_same else replace(self, data=data, axes=axes)

    @property
    def no_data(self) -> NoData:
        return NoData(self.calibration.values.get(NO_DATA))

    def declaring(self, no_data: NoData) -> Self:
        """With this in place of its own no-data value. No pixel changes."""
        values = {key: value for key, value in self.calibration.values.items() if key != NO_DATA}
        values |= {NO_DATA: no_data.text} if no_data.text else {}
        return replace(self, calibration=replace(self.calibration, values=values))

    @property
    def masked(self) -> Self:
        """For measuring: with NaN in place of its no-data value, which it then lacks."""
        return self._masked if self.no_data.text else self

    @cached_property
    def _masked(self) -> Self:
        return replace(self.declaring(NoData()), data=self.no_data.as_nan(self.data))

    @property
    def shape(self) -> Index:
        return tuple(self.data.shape)

    @property
    def rgb(self) -> bool:
        return "S" in self.axes

    @property
    def samples(self) -> int:
        """The samples that hold intensities, so not alpha."""
        return min(self.length("S"), 3)

    @property
    def group_axes(self) -> list[int]:
        return [axis for axis, name in enumerate(self.axes) if name in ("C", UNNAMED)]

    @property
    def group_shape(self) -> Index:
        return tuple(self.shape[axis] for axis in self.group_axes)

    @property
    def channel_shape(self) -> Index:
        return (*self.group_shape, self.samples) if self.rgb else self.group_shape

    @property
    def axes_in_group(self) -> str:
        return "".join(name for name in "TZYX" if name in self.axes)

    @property
    def shape_in_group(self) -> Index:
        return tuple(map(self.length, self.axes_in_group))

    def group_number(self, group: Index) -> int:
        return int(np.ravel_multi_index(group, self.group_shape))

    def is_alpha(self, group: Index) -> bool:
        """Whether it is the second of a grey picture's two samples, as napari opens those."""
        stated = self.calibration.values.get("samples", {})
        return stated.get("colour") == "grey" and self.group_shape[-1:] == (2,) and group[-1] == 1

    def window_in_group(self, group: Index, parts: Sequence[int | slice]) -> Window:
        """From a part along each of `axes_in_group`. It keeps every axis, and leaves out alpha."""
        chosen: dict[int, int | slice] = dict(zip(self.group_axes, group, strict=True))
        chosen |= zip(map(self.axes.index, self.axes_in_group), parts, strict=True)
        picks = (chosen.get(axis, slice(0, self.samples)) for axis in range(len(self.axes)))
        return tuple(pick if isinstance(pick, slice) else slice(pick, pick + 1) for pick in picks)

    def spans(self, window: Window | None) -> list[range]:
        """The indices that a window covers along each axis."""
        parts = [*(window or ()), *[slice(None)] * len(self.axes)]
        return [range(length)[part] for length, part in zip(self.shape, parts, strict=False)]

    def group_spans(self, window: Window | None) -> list[range]:
        spans = self.spans(window)
        return [spans[axis] for axis in self.group_axes]

    def groups(self, window: Window | None = None) -> list[Index]:
        return list(product(*self.group_spans(window)))

    def in_order(self, order: str) -> Self:
        """Axes that `order` does not name come first."""
        places = sorted(range(len(self.axes)), key=lambda axis: order.find(self.axes[axis]))
        axes = "".join(self.axes[axis] for axis in places)
        return replace(self, data=self.data.transpose(places), axes=axes)

    def as_scanned(self) -> Self:
        """An XZ or a line scan with its scanned plane named YX, and any other image as it is."""
        rows = self.calibration.values.get(SCANNED_ALONG)
        if rows not in ("Z", "T") or rows not in self.axes:
            return self
        axes, known = exchanged(self.axes, self.calibration, rows)
        image = replace(self, axes=axes, calibration=known).in_order("TCZYXS")
        if image.length(rows) > 1:
            return image
        data = image.data.squeeze(image.axes.index(rows))
        return replace(image, data=data, axes=image.axes.replace(rows, ""))

    def as_worked_on(self, axes: str | None = None) -> Self:
        """A file's image, checked. Unless axes are given, planes of one row each are a scan."""
        if not _is_left_out(axes):
            return self.checked(axes)
        known, swept = self.calibration, [axis for axis in "ZT" if self.length(axis) > 1]
        if swept and self.length("Y") == 1 and Y_STANDS_FOR not in known.values:
            known = replace(known, values=known.values | {SCANNED_ALONG: swept[0]})
        return replace(self, calibration=known).as_scanned().checked()

    def with_true_axes(self) -> Self:
        """The reverse of `as_scanned`."""
        if not (rows := self.calibration.values.get(Y_STANDS_FOR)):
            return self
        data, axes = self.data, self.axes
        if rows not in axes:
            data, axes = data[None], rows + axes
        axes, known = exchanged(axes, self.calibration, rows)
        return replace(self, data=data, axes=axes, calibration=known).in_order("TCZYXS")

    def samples_as_channels(self, order: str) -> Self:
        """For formats without colour. `order` must hold C."""
        image = self.in_order(order.replace("C", "CS"))
        if "S" not in image.axes:
            return image
        if "C" not in image.axes:
            colors = {"red": "FF0000", "green": "00FF00", "blue": "0000FF", "alpha": "FFFFFF"}
            channels = [{"label": label, "color": color} for label, color in colors.items()]
            known = replace(self.calibration, channels=channels[: self.length("S")])
            return replace(image, axes=image.axes.replace("S", "C"), calibration=known)
        at, shape = image.axes.index("C"), image.data.shape
        merged = image.data.reshape(*shape[:at], -1, *shape[at + 2 :])
        return replace(image, data=merged, axes=image.axes.replace("S", ""))

    def length(self, axis: str) -> int:
        return int(self.data.shape[self.axes.index(axis)]) if axis in self.axes else 1

    @property
    def channels(self) -> list[dict[str, Any]]:
        """What is known of each channel, unless the axes were renamed since."""
        known = self.calibration.channels
        return known if len(known) == self.length("C") else []

    def channels_as(self, axes: str) -> list[dict[str, Any]]:
        """The channels under other names for the axes, where an unnamed one may stand in for C."""
        if "C" in self.axes or "C" not in axes:
            return self.channels
        return self.channels * int(self.data.shape[axes.index("C")])

    @property
    def lengths(self) -> dict[str, int]:
        return {axis: self.length(axis) for axis in "TCZYX"}


def _is_left_out(axes: object) -> bool:
    """A user may pass anything, even an array, which is neither true nor false."""
    return axes is None or (isinstance(axes, str) and not axes)
