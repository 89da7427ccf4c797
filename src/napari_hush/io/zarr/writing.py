"""What makes a pyramid of Zarr arrays an OME-Zarr 0.5 image."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from yaozarrs import v05

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED, with_every_axis_named
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.io.note import NOTE, full_note
from napari_hush.io.zarr.folders import open_draft

_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
_LARGEST_SINGLE_MIRRORED = 2048


def arranged(image: Image) -> Image:
    """The image in the standard's order of axes."""
    image = image.samples_as_channels(f"{UNNAMED}TCZYX")
    if UNNAMED in _slots(image.axes):
        raise HushError(f"OME-Zarr holds five axes, not the axes {image.axes}. Write a TIFF.")
    places = np.argsort(["TCZYX".index(slot) for slot in _slots(image.axes)])
    axes = "".join(image.axes[place] for place in places)
    return Image(image.data.transpose(places.tolist()), axes, image.calibration)


def has_pyramid(image: Image) -> bool:
    """Many readers find a mirrored axis only if there is one level, so small planes get one."""
    is_small = max(image.length("Y"), image.length("X")) <= _LARGEST_SINGLE_MIRRORED
    return not (image.calibration.mirrored and is_small)


def axis_names(axes: str) -> list[str]:
    slots = enumerate(_slots(axes))
    return [f"unnamed_{n}" if slot == UNNAMED else slot.lower() for n, slot in slots]


def describe(store: Path, image: Image, levels: list[Any], note: dict[str, Any]) -> None:
    known = image.calibration
    place = _place(image, len(levels))
    axes = [
        {"name": name, "type": _TYPES[slot], "unit": known.units.get(axis)}
        for name, axis, slot in zip(
            axis_names(image.axes), image.axes, _slots(image.axes), strict=True
        )
    ]
    stated: dict[str, Any] = {"multiscales": [{"axes": axes, "type": "mean", **place}]}
    if image.channels:
        stated["omero"] = {"channels": _channels(image, levels[-1])}
    with warnings.catch_warnings(action="ignore"):
        # A unit that the standard does not list is still a unit.
        checked = v05.Image.model_validate(stated).model_dump(mode="json", exclude_none=True)
    open_draft(store).attrs.update({"ome": checked, NOTE: full_note(image, note)})


def _place(image: Image, level_count: int) -> dict[str, Any]:
    """The datasets of a multiscale, with the transformations that put them in the world."""
    known = image.calibration
    steps = np.array([known.step(axis) for axis in image.axes], float)
    origins = np.array([known.origins.get(axis, 0) for axis in image.axes], float)
    place: dict[str, Any] = {"datasets": []}
    if known.mirrored and level_count > 1:
        # Validators want scales that grow with the level, so the pyramid is mirrored as a whole.
        signs = np.sign(steps)
        place["coordinateTransformations"] = _transformations(signs, origins - signs * origins)
        steps = abs(steps)
    for number in range(level_count):
        scale = steps * [2**number if axis in "YX" else 1 for axis in image.axes]
        # A coarse pixel's centre lies between those of the pixels that it averages.
        transformations = _transformations(scale, origins + (scale - steps) / 2)
        place["datasets"].append(
            {"path": str(number), "coordinateTransformations": transformations}
        )
    return place


def _transformations(scale: Array, translation: Array) -> list[dict[str, Any]]:
    return [
        {"type": "scale", "scale": scale.tolist()},
        {"type": "translation", "translation": translation.tolist()},
    ]


def _slots(axes: str) -> str:
    """Readers know only TCZYX, so an unnamed axis takes a free one's name. The note has the truth.

    C comes last, since viewers make a layer of each channel.
    """
    return with_every_axis_named(axes, "ZTC")


def _channels(image: Image, coarsest: Any) -> list[dict[str, Any]]:
    """The standard wants a colour and a display range beside each name."""
    channels = []
    slots = _slots(image.axes)
    for number, channel in enumerate(image.channels_as(slots)):
        leading = zip(slots[:-2], coarsest.shape, strict=False)
        plane = coarsest[tuple(number if axis == "C" else length // 2 for axis, length in leading)]
        values = plane[is_known(image.no_data.as_nan(plane))]
        low, high = (float(values.min()), float(values.max())) if values.size else (0, 1)
        window = {"min": low, "start": low, "max": high, "end": high, **channel.get("window", {})}
        label, color = channel.get("label"), channel.get("color", "FFFFFF")
        channels.append({"label": label, "color": color, "active": True, "window": window})
    return channels
