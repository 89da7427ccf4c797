"""What makes a pyramid of Zarr arrays an OME-Zarr 0.5 image."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from yaozarrs import v05

from napari_hush.io.image_file import NOTE, ImageFile
from napari_hush.stack import UNNAMED, with_every_axis_named

_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}


def arranged(image: ImageFile) -> ImageFile:
    """The image in the standard's order of axes."""
    image = image.samples_as_channels(f"{UNNAMED}TCZYX")
    if UNNAMED in _slots(image.axes):
        raise ValueError(f"OME-Zarr holds five axes, not the axes {image.axes}. Write a TIFF.")
    places = np.argsort(["TCZYX".index(slot) for slot in _slots(image.axes)])
    axes = "".join(image.axes[place] for place in places)
    return ImageFile(image.data.transpose(places.tolist()), axes, image.calibration)


def axis_names(axes: str) -> list[str]:
    return [f"unnamed_{n}" if name == UNNAMED else name.lower() for n, name in enumerate(axes)]


def describe(store: Path, image: ImageFile, levels: list[Any], note: dict[str, Any]) -> None:
    known = image.calibration
    sizes = np.array([known.sizes.get(axis, 1) for axis in image.axes], float)
    origins = np.array([known.origins.get(axis, 0) for axis in image.axes], float)
    datasets = []
    for number in range(len(levels)):
        scale = sizes * [2**number if axis in "YX" else 1 for axis in image.axes]
        # A coarse pixel's centre lies between those of the pixels that it averages.
        shift = origins + (scale - sizes) / 2
        steps = [
            {"type": "scale", "scale": scale.tolist()},
            {"type": "translation", "translation": shift.tolist()},
        ]
        datasets.append({"path": str(number), "coordinateTransformations": steps})
    axes = [
        {"name": name, "type": _TYPES[slot], "unit": known.units.get(axis)}
        for name, axis, slot in zip(
            axis_names(image.axes), image.axes, _slots(image.axes), strict=True
        )
    ]
    stated: dict[str, Any] = {"multiscales": [{"axes": axes, "datasets": datasets, "type": "mean"}]}
    if image.channels:
        stated["omero"] = {"channels": _channels(image, levels[-1])}
    with warnings.catch_warnings(action="ignore"):
        # A unit that the standard does not list is still a unit.
        checked = v05.Image.model_validate(stated).model_dump(mode="json", exclude_none=True)
    zarr.open_group(store, mode="a").attrs.update({"ome": checked, NOTE: note})


def _slots(axes: str) -> str:
    """The standard has no axis without a type, so an unnamed one takes a free one's place."""
    return with_every_axis_named(axes, "CZT")


def _channels(image: ImageFile, coarsest: Any) -> list[dict[str, Any]]:
    """The standard wants a colour and a display range beside each name."""
    channels = []
    for number, channel in enumerate(image.channels):
        leading = zip(image.axes[:-2], coarsest.shape, strict=False)
        plane = coarsest[tuple(number if axis == "C" else length // 2 for axis, length in leading)]
        values = plane[np.isfinite(plane)]
        low, high = (float(values.min()), float(values.max())) if values.size else (0, 1)
        window = {"min": low, "start": low, "max": high, "end": high, **channel.get("window", {})}
        channels.append({"color": "FFFFFF", "active": True, **channel, "window": window})
    return channels
