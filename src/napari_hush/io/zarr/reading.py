"""Reading plain Zarr, and OME-Zarr 0.1 to 0.5."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from yaozarrs import v04, v05

from napari_hush.aliases import AnyArray
from napari_hush.image.arrays import as_array
from napari_hush.image.axes import UNNAMED, axes_from_labels, resolve_axes
from napari_hush.image.calibration import Calibration, calibrated
from napari_hush.image.image import Image
from napari_hush.image.named import fill_value
from napari_hush.image.no_data import NoData
from napari_hush.io.note import NOTE, checked_note
from napari_hush.io.stored import reading
from napari_hush.io.zarr.folders import open_node, with_its_chunks

_BY_TYPE = {"time": "T", "channel": "C"}
_TYPES = {"t": "time", "c": "channel", **dict.fromkeys("zyx", "space")}


class _Chunks:
    """A stored array whose damaged chunks are reported with its name."""

    def __init__(self, array: Any) -> None:
        self._array, self.paths = with_its_chunks(array), (array.store.root,)
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim
        self.chunks = array.chunks

    def __getitem__(self, window: Any) -> Any:
        with reading(self.paths[0]):
            return self._array[window]


def read_note(path: Path) -> dict[str, Any]:
    note: Any = zarr.open(path, mode="r").attrs.get(NOTE, {})
    return checked_note(dict(note))


def ome_of(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


def open_array(path: Path, array: Any) -> Image:
    """A level of an OME-Zarr has its axes and calibration in the group around it."""
    # Naming the array is also the way into a store whose description Hush cannot read.
    with suppress(LookupError, TypeError, ValueError, OSError):
        group = open_node(path.parent)
        for index, multiscale in enumerate(ome_of(group)["multiscales"]):
            names = [dataset["path"] for dataset in multiscale["datasets"]]
            if path.name in names:
                return open_image(group, index, names.index(path.name))
    return open_image(array)


def open_image(node: Any, multiscale_index: int = 0, level: int = 0) -> Image:
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None)
        return _with_labels(node, names or node.attrs.get("_ARRAY_DIMENSIONS"))
    stated = ome_of(node)
    multiscale = stated["multiscales"][multiscale_index]
    array = _level(node, multiscale["datasets"][level])
    channels = list(map(_channel, stated.get("omero", {}).get("channels", [])))
    if str(multiscale.get("version", "")) < "0.4":
        # Before 0.3 it names no axes, and always has five.
        labels = multiscale.get("axes") or ("tczyx" if array.ndim == 5 else ())
        if "coordinateTransformations" not in multiscale["datasets"][level]:
            known = calibrated({}, channels=channels)
            return replace(_with_labels(array, labels), calibration=known)
        multiscale = _without_version(multiscale, labels)
    model = v05.Multiscale if "ome" in node.attrs else v04.Multiscale
    with warnings.catch_warnings(action="ignore"):
        # A unit that the standard does not list is still a unit.
        image = model.model_validate({**multiscale, "datasets": [multiscale["datasets"][level]]})
    (dataset,) = image.datasets
    note = checked_note(dict(node.attrs.get(NOTE, {})))
    axes = _axes(image.axes)
    if len(noted_axes := note.get("axes", "")) == len(axes):
        pairs = zip(noted_axes, axes, strict=True)
        axes = "".join(UNNAMED if noted == UNNAMED else name for noted, name in pairs)
    sizes, origins = np.ones(len(axes)), np.zeros(len(axes))
    for step in (*dataset.coordinateTransformations, *(image.coordinateTransformations or ())):
        factors = getattr(step, "scale", 1)
        sizes, origins = sizes * factors, origins * factors + getattr(step, "translation", 0)
    placed = [n for n, name in enumerate(axes) if name in "TZYX"]
    calibration = calibrated(
        {axes[n]: (sizes[n], image.axes[n].unit) for n in placed},
        origins={axes[n]: float(origins[n]) for n in placed if origins[n]},
        channels=channels,
    )
    noted = Calibration(**note.get("calibration", {}))
    data = as_array(_Chunks(array))
    return Image(data, axes, _completed(calibration, noted, axes), recipe=note.get("recipe"))


def coarser_levels(node: Any, multiscale_index: int) -> list[AnyArray]:
    if isinstance(node, zarr.Array):
        return []
    _, *coarser = ome_of(node)["multiscales"][multiscale_index]["datasets"]
    return [as_array(_Chunks(_level(node, dataset))) for dataset in coarser]


def _level(group: Any, dataset: dict[str, Any]) -> Any:
    return open_node(group.store.root / dataset["path"].lstrip("/"))


def _without_version(multiscale: dict[str, Any], labels: Any) -> dict[str, Any]:
    """Some programs state sizes as 0.4 does, under an older version and its bare names of axes."""
    axes = [{"name": a, "type": _TYPES.get(a)} if isinstance(a, str) else a for a in labels]
    return {key: value for key, value in multiscale.items() if key != "version"} | {"axes": axes}


def _with_labels(array: Any, labels: Any) -> Image:
    names = [str(one["name"] if isinstance(one, dict) else one) for one in labels or ()]
    named = axes_from_labels(names)
    axes = named if {"Y", "X"} <= set(named) else None
    image = Image(as_array(_Chunks(array)), resolve_axes(axes, array.shape, array.dtype))
    return image.declaring(NoData.parsed(fill_value(array)))


def _completed(stated: Calibration, noted: Calibration, axes: str) -> Calibration:
    """What the standard's fields state, with what only Hush's note can hold."""

    def of_other_axes(by_axis: dict[str, Any]) -> dict[str, Any]:
        return {axis: value for axis, value in by_axis.items() if axis not in axes}

    channels = stated.channels
    if len(noted.channels) == len(channels):
        channels = [more | own for more, own in zip(noted.channels, channels, strict=True)]
    return replace(
        noted,
        sizes=of_other_axes(noted.sizes) | stated.sizes,
        units=of_other_axes(noted.units) | stated.units,
        origins=of_other_axes(noted.origins) | stated.origins,
        directions=noted.directions if noted.is_oblique else stated.directions,
        channels=channels,
    )


def _channel(stated: dict[str, Any]) -> dict[str, Any]:
    """Its name, and its colour and display range if they are well formed."""
    color = re.match("#?([0-9A-Fa-f]{6})", str(stated.get("color")))
    window = {n: v for n, v in (stated.get("window") or {}).items() if isinstance(v, int | float)}
    label = stated.get("label")
    return {"label": label and str(label), "window": window} | (
        {"color": color[1]} if color else {}
    )


def _axes(axes: Any) -> str:
    by_name = axes_from_labels([axis.name for axis in axes])
    spatial = [axis.name for axis in axes if axis.type == "space"]
    by_place = dict(zip(reversed(spatial), "XYZ", strict=False))
    return "".join(
        UNNAMED
        if axis.name.startswith("unnamed")
        else name
        if {"Y", "X"} <= set(by_name) and name != UNNAMED
        else by_place.get(axis.name) or _BY_TYPE.get(axis.type, UNNAMED)
        for axis, name in zip(axes, by_name, strict=True)
    )
