"""An image as one layer for each channel, with its name, colour, contrast and place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

from napari_hush.aliases import AnyArray
from napari_hush.image.arrays import is_lazy
from napari_hush.image.axes import UNNAMED
from napari_hush.image.cross_sections import Y_STANDS_FOR
from napari_hush.image.image import Image
from napari_hush.io.samples import with_values
from napari_hush.layers import derived, looks, placing, visibility
from napari_hush.layers.lazy import lazy_image, strided_levels
from napari_hush.layers.origin import Origin

#: In a layer's name, between its channel and its image.
SEPARATOR = " · "
_ORDER = f"C{UNNAMED}TZYXS"
#: Beyond this, the coarsest level is too large for the window to wait for.
_MOST_SHOWN_AT_ONCE = 8192**2

#: Contrast limits and the range of values, by a channel's number, its label and its type.
Contrasts = dict[tuple[Any, ...], tuple[looks.Limits, looks.Limits]]


@dataclass(frozen=True)
class Channel:
    """All that a layer is made from. Finding it reads pixels, which any thread may do."""

    levels: Sequence[AnyArray]
    state: dict[str, Any]
    contrast_range: looks.Limits

    def layer(self) -> ImageLayer:
        """Only the main thread may make one."""
        levels, coarsest = list(self.levels), self.levels[-1]
        plane = coarsest.shape[-3:-1] if self.state["rgb"] else coarsest.shape[-2:]
        if is_lazy(coarsest) and np.prod(plane) > _MOST_SHOWN_AT_ONCE:
            axes = ("YXS" if self.state["rgb"] else "YX").rjust(coarsest.ndim, UNNAMED)
            layer = lazy_image([*levels, *strided_levels(coarsest, axes)], self.state)
        else:
            multiscale = len(levels) > 1
            layer = ImageLayer(
                levels if multiscale else coarsest, multiscale=multiscale, **self.state
            )
        layer.contrast_limits_range = self.contrast_range
        layer.contrast_limits = self.state["contrast_limits"]
        visibility.listen_to(layer)
        return layer


def channels_of(
    origin: Origin,
    coarse: Sequence[AnyArray],
    name: str,
    contrasts: Contrasts,
    depth: dict[str, Any] | None = None,
) -> Iterator[Channel]:
    """Of an origin that holds its image's pixels. `contrasts` has those that are known already.

    `depth` is the place of a Z stack in the same file. napari lines axes up from the last, so a
    time-lapse gets a Z of one plane there, or its frames would share that stack's slider.
    """
    image = origin.described.as_worked_on()
    if image.length("C") > 1 and not image.rgb:
        image = with_values(image, samples=None)
    levels = [replace(image, data=level).in_order(_ORDER) for level in _pyramid(image, coarse)]
    if depth and "T" in image.axes and "Z" not in image.axes:
        levels = [replace(one, data=one.data[None], axes=f"Z{one.axes}") for one in levels]
        levels = [one.in_order(_ORDER) for one in levels]
        origin = replace(origin, borrows_depth=True)
    image, count = levels[0], image.length("C")
    origin = replace(origin, described=image)
    for number, stated in enumerate(looks.stated_colormaps(image)):
        own, arrays = origin, [level.data for level in levels]
        if "C" in image.axes:
            own, arrays = derived.split_off(origin, {0: number}), [one[number] for one in arrays]
        one = replace(own.described, data=arrays[0])
        label = (one.channels or [{}])[0].get("label")
        if not label and count > 1:
            label = f"channel {number + 1}"
        own_name = f"{label}{SEPARATOR}{name}" if label else name
        own = replace(
            own,
            family=f"{origin.scene and origin.scene[1:]} {number}",
            opened_as=own_name,
            split_colormap=stated.name if stated else None,
        )
        key = (number, label, one.data.dtype.name)
        if key not in contrasts:
            contrasts[key] = _contrast(one, arrays[-1])
        sampled, (lowest, highest) = contrasts[key]
        low, high = looks.stated_limits(one) or sampled
        state = placing.state_for(image.calibration, one.axes.replace("S", ""), one.shape) | {
            "name": own_name,
            "rgb": one.rgb,
            "contrast_limits": (low, high),
            "blending": "translucent" if one.rgb and count == 1 else "additive",
            "metadata": own.as_metadata(),
        }
        if depth and origin.borrows_depth:
            state = placing.with_depth_of(depth, state)
        if not one.rgb:
            state["colormap"] = stated or _spare_colormap(number, count)
        yield Channel(arrays, state, (min(lowest, low), max(highest, high)))


def _spare_colormap(number: int, count: int) -> str:
    return "gray" if count == 1 else looks.given_colormap(number, count)


def _contrast(channel: Image, coarsest: AnyArray) -> tuple[looks.Limits, looks.Limits]:
    """The range leaves room for brighter pixels than the sample has."""
    dtype = channel.data.dtype
    if channel.rgb and dtype == np.uint8:
        return (0, 255), (0, 255)
    coarsest = channel.no_data.as_nan(coarsest)
    if channel.rgb:
        coarsest = coarsest[..., :3].max(axis=-1)
    limits, (lowest, highest) = looks.sampled_limits(coarsest)
    lowest, highest = min(lowest, 0), highest + (highest - lowest)
    if dtype.kind != "f":
        highest = min(highest, np.iinfo(dtype).max)
    return limits, (lowest, highest)


def _pyramid(image: Image, coarse: Sequence[AnyArray]) -> list[AnyArray]:
    """napari needs each level to be smaller than the last, and Hush needs all channels in it."""
    levels = [image.data]
    if Y_STANDS_FOR in image.calibration.values:
        # Its file halves the Y that it stores, and not the rows that are shown.
        return levels
    for level in coarse:
        if level.ndim == len(image.axes) and level.size < levels[-1].size:
            one = replace(image, data=level)
            if all(one.length(axis) == image.length(axis) for axis in "CS"):
                levels.append(level)
    return levels
