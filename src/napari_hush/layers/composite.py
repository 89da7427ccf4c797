"""Channel layers as one image, with each one's name, colour, display range and recipe."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from napari.layers import Layer

from napari_hush.aliases import AnyArray, Array
from napari_hush.errors import HushError
from napari_hush.image import planes
from napari_hush.image.arrays import as_blocks, is_lazy
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibration import Calibration, unit_factor
from napari_hush.image.image import Image
from napari_hush.io import luts, values
from napari_hush.io.channel_recipes import RECIPE
from napari_hush.layers import geometry, looks
from napari_hush.layers.channels import SEPARATOR
from napari_hush.layers.lineage import ancestry
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.viewers import layers_beside

_ORDER = f"{UNNAMED}TCZYX"
#: Layers in memory are written in blocks of this edge.
_EDGE = 1024
#: What napari adds to keep names apart.
_NUMBERED = r"( \[\d+\])?"


def in_channel_order(layers: Iterable[Layer], axes: str | None = None) -> list[Snapshot]:
    """That of their file, or else that of their sources in the layer list. For the main thread."""
    given = list(dict.fromkeys(layers))
    listed: Sequence[Layer] = layers_beside(given[0])
    if all(layer in listed for layer in given):
        given.sort(key=lambda one: list(map(listed.index, ancestry(one, listed)[::-1])))
    channels = [Snapshot.of(layer, axes) for layer in given]
    files = {one.origin.described.paths[:1] for one in channels}
    if len(files) == 1 and all(one.origin.channel is not None for one in channels):
        channels.sort(key=lambda one: one.origin.channel or 0)
    return channels


def composite(channels: Sequence[Snapshot], target: Path) -> tuple[Image, list[str]]:
    """The lazy image, and sentences on what it lacks of its layers."""
    images = [_as_one_channel(one) for one in channels]
    for one, image in zip(channels[1:], images[1:], strict=True):
        _require_alike(channels[0], images[0], one, image)
    images = list(map(_with_look, channels, images, _labels(channels)))
    remarks = list(dict.fromkeys(loss for one in channels for loss in one.origin.losses))
    known = [image.calibration for image in images]
    if not all(values.are_coded_alike(known[0], one) for one in known):
        images = [values.measured(image).masked for image in images]
    if len({one.values.get("unit") for one in known}) > 1:
        remarks.append("The layers' values differ in their unit, so it is left out.")
    paths = tuple(dict.fromkeys(path for image in images for path in image.paths))
    data = _stacked(channels, images)
    joined = Image(data, f"C{images[0].axes}", _calibration(images, target), paths)
    return joined.in_order(_ORDER), remarks


def _as_one_channel(channel: Snapshot) -> Image:
    image = channel.for_saving()
    if image.rgb or image.length("C") > 1:
        raise HushError(
            f"{channel.name!r} has several channels of its own, so it cannot be one channel of a "
            "composite. Save it by itself, or open its file with Hush's Open as channels."
        )
    if "C" in image.axes:
        data = image.data.squeeze(image.axes.index("C"))
        image = replace(image, data=data, axes=image.axes.replace("C", ""))
    return image


def _require_alike(first: Snapshot, image: Image, other: Snapshot, other_image: Image) -> None:
    def refuse(difference: str, remedy: str) -> HushError:
        return HushError(
            f"{first.name!r} and {other.name!r} cannot be channels of one image: {difference}. "
            f"{remedy}, or save them one by one."
        )

    if first.image.shape != other.image.shape:
        shapes = f"{first.image.shape} and {other.image.shape}"
        raise refuse(f"their shapes are {shapes}", "Select layers of one shape")
    if not _lie_together(first, other):
        raise refuse(
            "they differ in scale, translation, rotation or units", "Give them the same ones"
        )
    if image.axes != other_image.axes:
        raise refuse(
            f"their axes are {image.axes} and {other_image.axes}", "Give them the same axis labels"
        )
    one, two = image.calibration, other_image.calibration
    for axis in set(image.axes) & one.sizes.keys() & two.sizes.keys():
        factor = unit_factor(two.units.get(axis), one.units.get(axis)) or np.nan
        if not np.isclose(one.sizes[axis], two.sizes[axis] * factor, rtol=1e-3, atol=0):
            raise refuse(f"their files differ in the step along {axis}", "Select layers that agree")


def _lie_together(first: Snapshot, other: Snapshot) -> bool:
    """Whether each corner of one lies within half a pixel of the other's."""
    units = list(zip(other.state["units"], first.state["units"], strict=True))
    if any(own.dimensionality != wanted.dimensionality for own, wanted in units):
        return False
    factors = [(1 * own).m_as(wanted) for own, wanted in units]
    corners = np.array(list(product(*((0, length - 1) for length in first.image.shape))))
    (linear, shift), (own_linear, own_shift) = map(geometry.transform, (first.state, other.state))
    places = (corners @ own_linear.T + own_shift) * factors
    return bool(np.abs((places - shift) @ np.linalg.pinv(linear).T - corners).max() < 0.5)


def _labels(channels: Sequence[Snapshot]) -> list[str]:
    """A channel that is there twice, as before and after, goes by its layers' names."""
    keys = [(_label(one), one.origin.channel) for one in channels]
    pairs = zip(channels, keys, strict=True)
    return [one.name if keys.count(key) > 1 else key[0] for one, key in pairs]


def _label(channel: Snapshot) -> str:
    """The name that its file gave it, unless the user has named its layer since."""
    origin, name = channel.origin, channel.name
    if origin.made_by:
        name = re.sub(rf" \({re.escape(origin.made_by)}\){_NUMBERED}$", "", name)
    stated: str | None = (channel.image.channels or [{}])[0].get("label")
    if origin.opened_as is None:
        return stated or name
    if not name.startswith(origin.opened_as):
        return name
    return stated or origin.opened_as.partition(SEPARATOR)[0]


def _with_look(channel: Snapshot, image: Image, label: str) -> Image:
    """It looks as its layer does, but a colour that napari chose gives way to its file's."""
    stated = dict((channel.image.channels or [{}])[0])
    table = looks.table_of(channel.state["colormap"])
    unchosen = (channel.origin.split_colormap, None if channel.origin.opened_as else "gray")
    if channel.state["colormap"]["name"] in unchosen:
        table = next(iter(luts.of_channels(channel.image)), table)
    start, end = map(float, channel.state["contrast_limits"])
    stated.pop("colormap", None)
    stated |= {"label": label, "color": luts.color_of(table), RECIPE: image.recipe}
    stated["window"] = {"start": start, "end": end}
    known = image.calibration
    own = {key: value for key, value in known.values.items() if key not in ("inverted", "samples")}
    own["luts"] = [luts.as_text(table)]
    return replace(image, calibration=replace(known, channels=[stated], values=own))


def _calibration(images: Sequence[Image], target: Path) -> Calibration:
    """The place is that of the first layer that knows it best."""
    each = [image.calibration for image in images]
    known = max(each, key=lambda one: len(one.units))
    shared = {
        key: value
        for key, value in known.values.items()
        if key != "luts" and all(one.values.get(key) == value for one in each)
    }
    tables = [one.values["luts"][0] for one in each]
    if not all(looks.is_ramp(luts.from_text(table)) for table in tables):
        shared["luts"] = tables
    tiff = dict(known.tiff)
    if ".ome." not in target.name.lower():
        # Only ImageJ's own header has display ranges, and makes Fiji show the channels together.
        header = {key: one for key, one in tiff.get("imagej", {}).items() if key != "Labels"}
        is_grey = set(tables) == {luts.as_text(luts.ramp(luts.WHITE))}
        tiff["imagej"] = header | {"mode": "grayscale" if is_grey else "composite"}
    channels = [one.channels[0] for one in each]
    known = replace(known, channels=channels, values=shared, tiff=tiff)
    return planes.with_records(known, _records(images))


def _records(images: Sequence[Image]) -> dict[str, planes.Record]:
    """Each channel keeps its own planes' times, exposures and positions."""
    each = [planes.records_of(image.calibration) for image in images]
    shape = [images[0].length(axis) for axis in planes.AXES]
    joined = {}
    for name, like in {name: one for records in each for name, one in records.items()}.items():
        columns: list[Array] = []
        for records, image in zip(each, images, strict=True):
            own = records.get(name)
            found = own.in_unit(like.unit) if own and own.fits(image.lengths) else None
            columns.append(np.broadcast_to(np.nan if found is None else found, shape))
        joined[name] = planes.Record(np.concatenate(columns, planes.AXES.index("C")), like.unit)
    return joined


def _stacked(channels: Sequence[Snapshot], images: Sequence[Image]) -> AnyArray:
    dtype = _common_type(channels, images)
    # A lazy result's tiles are costly, so the others are cut to fit them, and none is made twice.
    lazy = [
        (bool(one.origin.made_by), np.prod(image.data.chunksize), image.data.chunks)
        for one, image in zip(channels, images, strict=True)
        if is_lazy(image.data)
    ]
    chunks: Any = tuple(_EDGE if axis in "YX" else 1 for axis in images[0].axes)
    if lazy:
        chunks = max(lazy)[-1]
    blocks = [as_blocks(image.data, chunks).rechunk(chunks).astype(dtype) for image in images]
    return da.stack(blocks)


def _common_type(channels: Sequence[Snapshot], images: Sequence[Image]) -> np.dtype[Any]:
    """One that holds every layer's values exactly, and that Fiji reads if there is such a one."""
    dtype = np.result_type(*(image.data.dtype for image in images))
    for one, image in zip(channels, images, strict=True):
        own = image.data.dtype
        if dtype.kind == "f" and own.kind != "f" and own.itemsize == 8:
            others = sorted({other.data.dtype.name for other in images} - {own.name})
            raise HushError(
                f"{one.name!r} holds {own.name} values, and no type holds both those and "
                f"{' and '.join(others)} exactly. Convert the layer, or save them one by one."
            )
    return np.dtype({"int8": "int16", "float16": "float32"}.get(dtype.name, dtype.name))
