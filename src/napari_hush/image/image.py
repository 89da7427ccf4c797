"""An image on its way from a file or to one."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from napari_hush.aliases import AnyArray
from napari_hush.errors import HushError
from napari_hush.image.calibration import Calibration

#: What Hush stores with a result is kept under this name, in every format.
NOTE = "hush"
#: Version 2 added directions, planes and values to the calibration, and the calibration to a Zarr.
NOTE_VERSION = 2


class NewerNoteError(HushError):
    """What a later Hush noted may change the meaning of the rest, so it is not guessed at."""


def checked_note(note: dict[str, Any]) -> dict[str, Any]:
    """Every reader passes a stored note through this."""
    if note.get("version", NOTE_VERSION) > NOTE_VERSION:
        raise NewerNoteError("it was written by a newer Hush. Upgrade napari-hush to open it.")
    return note


@dataclass(frozen=True)
class Image:
    data: AnyArray
    axes: str
    calibration: Calibration = field(default_factory=Calibration)

    def in_order(self, order: str) -> Self:
        """Axes that `order` does not name come first."""
        places = sorted(range(len(self.axes)), key=lambda axis: order.find(self.axes[axis]))
        axes = "".join(self.axes[axis] for axis in places)
        return replace(self, data=self.data.transpose(places), axes=axes)

    def samples_as_channels(self, order: str) -> Self:
        """For formats without colour. `order` must hold C."""
        image = self.in_order(order.replace("C", "CS"))
        if "S" not in image.axes:
            return image
        if "C" not in image.axes:
            colors = {"red": "FF0000", "green": "00FF00", "blue": "0000FF", "alpha": "FFFFFF"}
            channels = [{"label": label, "color": color} for label, color in colors.items()]
            named = replace(self.calibration, channels=channels[: self.length("S")])
            return replace(image, axes=image.axes.replace("S", "C"), calibration=named)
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

    def full_note(self, note: dict[str, Any]) -> dict[str, Any]:
        """No format holds all of the axes and the calibration."""
        calibration = asdict(replace(self.calibration, tiff={}))
        return {**note, "axes": self.axes, "calibration": calibration}

    def note_text(self, note: dict[str, Any]) -> str:
        return json.dumps(self.full_note(note))


@dataclass(frozen=True)
class StoredImage:
    """One image of a file, which is not opened yet."""

    open: Callable[[], Image]
    #: The files or folders that hold its pixels.
    paths: tuple[Path, ...]
    #: Tells it from the file's other images, if there are any.
    part: str = ""
