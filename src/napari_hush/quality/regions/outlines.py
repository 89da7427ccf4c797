"""Where regions lie in an image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import AnyArray, Array, Window
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image

#: Fewer frames than this give no baseline to speak of, and an unnamed axis may then be channels.
FEWEST_FRAMES = 8
#: A region's surroundings reach this many pixels beyond it.
SURROUNDINGS = 4


class RegionMask(NamedTuple):
    """Labels in a window of the image. Where their length is one, they hold all along it."""

    labels: AnyArray
    window: Window

    def overlap(self, window: Window) -> Window | None:
        both = zip(self.window, window, strict=True)
        shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in both)
        return shared if all(part.start < part.stop for part in shared) else None

    def within(self, overlap: Window) -> AnyArray:
        parts = zip(self.labels.shape, relative(overlap, self.window), strict=True)
        return self.labels[*(part if length > 1 else slice(None) for length, part in parts)]


@dataclass(frozen=True)
class Outlines:
    """Patches may overlap, as shapes do."""

    patches: Sequence[RegionMask]
    names: Mapping[int, str] = field(default_factory=dict)
    #: If Hush found the regions itself: their labels, along the image's Z, Y and X.
    found: Array | None = None
    #: Those that it drew around a response, and so partly around that response's noise.
    flattered: Sequence[int] = ()

    @classmethod
    def of_array(cls, labels: AnyArray, image: Image) -> Self:
        """Labels of the image's shape, or without its channels, its T or its Z."""
        lengths = [length for length in labels.shape if length > 1]
        every = [axis for axis, name in enumerate(image.axes) if name != "S"]
        by_name = (
            [axis for axis in every if image.axes[axis] in names]
            for names in ("YX", "ZYX", "TZYX", "TYX")
        )
        for axes in (*by_name, *(every[first:] for first in range(len(every) - 2))):
            if [image.shape[axis] for axis in axes if image.shape[axis] > 1] == lengths:
                shape = [length if axis in axes else 1 for axis, length in enumerate(image.shape)]
                return cls.of_patch(RegionMask(labels.reshape(shape), whole(image)), image)
        raise HushError(
            f"The labels have shape {labels.shape}, but the image has shape {image.shape} "
            f"({image.axes}). Give labels of its shape, or of its plane or volume."
        )

    @classmethod
    def of_patch(cls, patch: RegionMask, image: Image) -> Self:
        """Regions that were each painted on one frame of a movie hold for all its frames."""
        labels, time = patch.labels, time_axis(image)
        if labels.dtype.kind not in "buif":
            raise HushError(f"The labels hold {labels.dtype} values. Give whole numbers.")
        if time is None:
            return cls([patch])
        throughout = (*patch.window[:time], whole(image)[time], *patch.window[time + 1 :])
        if labels.shape[time] == 1:
            return cls([RegionMask(labels, throughout)])
        if not is_lazy(labels):
            painted = [one for one in np.split(labels, labels.shape[time], time) if one.any()]
            # If most frames have labels, they are a segmentation of each.
            if 2 * len(painted) <= labels.shape[time] and _share_no_label(painted):
                return cls([RegionMask(frame, throughout) for frame in painted])
        return cls([patch])

    def hold_along(self, axis: int) -> bool:
        return all(patch.labels.shape[axis] == 1 for patch in self.patches)


def time_axis(image: Image) -> int | None:
    """T, or else the first unnamed axis that is long enough to be it."""
    if "T" in image.axes:
        return image.axes.index("T")
    long = (axis for axis, length in enumerate(image.shape) if length >= FEWEST_FRAMES)
    return next((axis for axis in long if image.axes[axis] == UNNAMED), None)


def whole(image: Image) -> Window:
    return tuple(slice(0, length) for length in image.shape)


def relative(inner: Window, outer: Window) -> Window:
    both = zip(inner, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in both)


def _share_no_label(frames: Sequence[Array]) -> bool:
    labels = [label for frame in frames for label in np.unique(frame[frame > 0])]
    return len(set(labels)) == len(labels)
