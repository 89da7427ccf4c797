"""What still holds of an origin for a layer that was cut, split, projected or stacked of it.

If the file has an ImageJ calibration function, a sum or standard-deviation projection is written in
the calibrated values that ImageJ measures. That cannot be done if the function is a curve.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibration import Calibration
from napari_hush.io import values as stored_values
from napari_hush.io.channel_recipes import RECIPE
from napari_hush.layers import looks, parts, views
from napari_hush.layers.origin import Origin
from napari_hush.recipes.channels import of_channel


def fitted(origin: Origin, layer: ImageLayer) -> Origin:
    """For the data that the layer has now, which may be a part of what `origin` describes."""
    whole, data = origin.described, views.finest_data(layer)
    shape = tuple(data.shape)
    if whole.shape == shape:
        return origin
    if not whole.axes:
        return origin.describing(shape)
    if shape[1:] == whole.shape:
        return _with_first_axis(origin, shape[0])
    if picks := views.picks(data, whole.shape, whole.axes):
        return split_off(origin, picks)
    if spans := views.crop(data, whole.shape):
        return _cropped(layer, origin, spans, len(shape))
    return _reshaped(layer, replace(origin, corner=()), shape)


def _cropped(layer: ImageLayer, origin: Origin, spans: list[range], ndim: int) -> Origin:
    whole = origin.described
    by_axis = dict(zip(whole.axes, spans, strict=True))
    known = parts.cut(whole.calibration, by_axis, dict(zip(whole.axes, whole.shape, strict=True)))
    if any(layer.translate):
        # The layer says itself where it lies.
        by_axis = {axis: range(0, len(span), span.step) for axis, span in by_axis.items()}
    shape, known = tuple(map(len, spans[-ndim:])), parts.from_start_of(known, by_axis)
    origin = replace(origin, corner=origin.corner[len(spans) - ndim :])
    return origin.describing(shape, axes=whole.axes[-ndim:], calibration=known)


def _reshaped(layer: ImageLayer, origin: Origin, shape: Index) -> Origin:
    """For a copy of some of the file's pixels, or resampled ones. Values keep their meaning."""
    whole = origin.described
    known, axes = Calibration(values=stored_values.coding_of(whole.calibration)), ""
    lengths = dict(zip(whole.axes, whole.shape, strict=True))
    if len(shape) == len(whole.shape) and sorted(shape) != sorted(whole.shape):
        axes = whole.axes
        changed = [a for a, now, was in zip(axes, shape, whole.shape, strict=True) if now != was]
        known = parts.resized(whole.calibration, changed, lengths)
    lost = [axis for axis in whole.calibration.sizes if axis not in known.sizes]
    if lost and np.all(layer.scale == 1):
        origin = origin.having_lost(
            "The layer no longer has the shape of its file, and may have been resampled, so the "
            f"pixel size along {', '.join(lost)} is left out. Give the layer a scale to keep it."
        )
    return origin.describing(shape, axes=axes, calibration=known)


def projected(stack: Origin, mode: str) -> Origin:
    """Along the first axis, by the NumPy function of this name."""
    flat = replace(split_off(stack, {0: None}), split_colormap=None)
    image, holds = stored_values.projected(flat.described, mode, stack.described.shape[0])
    flat = replace(flat, described=image)
    if holds:
        return flat
    return flat.having_lost(
        f"What the file says of its values, such as ImageJ's calibration or a no-data value, does "
        f"not hold for a {mode} projection. These values come from the stored ones as they are."
    )


def stacked(origins: list[Origin], count: int) -> Origin:
    """`count` images along a new first axis, of which `origins` may be only a sample."""
    first = _in_common(origins)
    if not first.described.axes:
        return first.describing((count, *first.described.shape))
    return _with_first_axis(first, count)


def as_colours(origins: list[Origin]) -> Origin:
    """Grey images as the samples of an RGB one."""
    stack = stacked(origins, len(origins))
    count, *shape = stack.described.shape
    axes = stack.described.axes[1:]
    return stack.describing((*shape, count), axes=axes and axes + "S")


def _in_common(origins: list[Origin]) -> Origin:
    """The first, with the files of all, and without what the others contradict."""
    first = replace(
        origins[0].also_from(path for one in origins for path in one.described.paths),
        losses=tuple(dict.fromkeys(loss for one in origins for loss in one.losses)),
        has_unknown_files=any(one.has_unknown_files for one in origins),
    )
    known, others = first.described.calibration, [one.described.calibration for one in origins]
    if any((one.sizes, one.units) != (known.sizes, known.units) for one in others):
        known = replace(known, sizes={}, units={}, origins={}, directions={})
        first = first.having_lost("The stacked images differ in pixel size, so it is left out.")
    if not all(stored_values.are_coded_alike(one, known) for one in others):
        known = replace(known, values={}, channels=[])
        first = first.having_lost(
            "The stacked images differ in their calibration of values. These are the stored "
            "values, not those that ImageJ measures."
        )
    if any(one.channels != known.channels for one in others):
        values = {key: value for key, value in known.values.items() if key != "luts"}
        known = replace(known, channels=[], values=values)
    first = first.describing(calibration=known)
    if any(one.described.recipe != first.described.recipe for one in origins):
        first = first.describing(recipe=None)
    return first


def _with_first_axis(origin: Origin, count: int) -> Origin:
    """What one image records for its planes does not hold for a stack of such images."""
    one = origin.described
    known = replace(parts.without_labels(one.calibration), planes={})
    shape, axes = (count, *one.shape), UNNAMED + one.axes
    return replace(origin, corner=()).describing(shape, axes=axes, calibration=known)


def split_off(origin: Origin, picks: dict[int, int | None]) -> Origin:
    """For a layer that napari took from a larger one, at an index along some axes."""
    whole, corner = origin.described, origin.corner
    kept = [axis for axis in range(len(whole.shape)) if axis not in picks]
    shape = tuple(whole.shape[axis] for axis in kept)
    if not whole.axes:
        return origin.describing(shape)
    known, lengths = whole.calibration, dict(zip(whole.axes, whole.shape, strict=True))
    for axis, index in picks.items():
        name = whole.axes[axis]
        if index is None:
            known = parts.at_unknown_index(known, name, lengths)
        else:
            start = index + (corner[axis] if axis < len(corner) else 0)
            known = parts.at_index(
                parts.cut(known, {name: range(index, index + 1)}, lengths), name, start
            )
    channel, recipe = origin.channel, whole.recipe
    if "C" in whole.axes and (number := picks.get(whole.axes.index("C"))) is not None:
        channel, (known, recipe) = number, _with_own_recipe(known, recipe, number)
    last, index = max(picks.items())
    return replace(
        origin,
        corner=tuple(corner[axis] for axis in kept if axis < len(corner)),
        split_colormap=looks.given_colormap(index or 0, whole.shape[last]),
        channel=channel,
    ).describing(
        shape,
        axes="".join(whole.axes[axis] for axis in kept),
        calibration=known,
        recipe=recipe,
    )


def _with_own_recipe(
    known: Calibration, of_image: dict[str, Any] | None, number: int
) -> tuple[Calibration, dict[str, Any] | None]:
    """A channel's recipe leaves its calibration, and becomes the recipe of its layer."""
    channels = [dict(channel) for channel in known.channels]
    own = channels[0].pop(RECIPE, None) if channels else None
    try:
        recipe = of_channel(own, of_image, number)
    except HushError:
        # Whoever uses the recipe says what is wrong with it. The pixels can still be shown.
        recipe = of_image or own
    return replace(known, channels=channels), recipe
