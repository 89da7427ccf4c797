"""A dataset's axes and calibration. HDF5 has no standard for them, only programs' habits."""

import json
import math
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from napari_hush.image import named
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibration import Calibration, calibrated, unit_factor
from napari_hush.image.image import Image
from napari_hush.image.no_data import NoData
from napari_hush.io.note import NOTE, checked_note, note_text

#: Fiji's HDF5 plugin states a voxel's size along Z, Y and X in this, and 1 where it knows none.
_VOXEL = "element_size_um"
#: CaImAn's frames per second, and its name for a movie.
_RATE, _MOVIE = "fr", "mov"
#: ilastik's description of the axes, with its code for each kind of axis.
_TAGS, _TAG_TYPES = "axistags", {"c": 1, "z": 2, "y": 2, "x": 2, "t": 8}
_CHANNELS = "channel_names"

_Steps = dict[str, tuple[float, str | None]]


def note_of(dataset: Any) -> dict[str, Any]:
    """Scripts copy attributes to datasets of other shapes, where the note does not hold."""
    note = checked_note(json.loads(dataset.attrs.get(NOTE, "{}")))
    return note if tuple(note.get("shape", ())) == getattr(dataset, "shape", None) else {}


def names_its_plane(dataset: Any) -> bool:
    return {"y", "x"} <= {label.lower() for label in _labels(dataset)}


def described(dataset: Any) -> Image:
    """All but its pixels."""
    if note := note_of(dataset):
        known = Calibration(**note["calibration"])
        # Fiji can correct the sizes in a file.
        changed = {
            axis: step
            for axis, step in _voxel(dataset, note["axes"]).items()
            if not math.isclose(step[0], known.microns(axis) or 1, rel_tol=1e-6)
        }
        return Image(None, note["axes"], _with_steps(known, changed), recipe=note.get("recipe"))
    labels = _labels(dataset)
    scales = {label: axis[0] for label, axis in zip(labels, dataset.dims, strict=True) if len(axis)}
    labelled = SimpleNamespace(dims=labels, coords=scales, shape=dataset.shape, dtype=dataset.dtype)
    axes, known = named.described(labelled, _completed(named.axes_of(labelled), dataset))
    tags = zip(axes, _tags(dataset), strict=False)
    steps: _Steps = {a: (tag.get("resolution", 0), None) for a, tag in tags if a in "TZYX"}
    if "T" in axes and (rates := _positive(dataset, _RATE)):
        steps["T"] = 1 / rates[0], "s"
    known = _with_steps(known, steps | _voxel(dataset, axes))
    if "C" in axes and (names := _texts(dataset, _CHANNELS)):
        known = replace(known, channels=[{"label": name} for name in names])
    return Image(None, axes, known).declaring(NoData.parsed(named.fill_value(dataset)))


def describe(dataset: Any, image: Image, note: dict[str, Any]) -> None:
    known, stated = image.calibration, dataset.attrs
    stated[NOTE] = note_text(image, note | {"shape": image.shape})
    for axis, name in zip(dataset.dims, image.axes, strict=True):
        axis.label = name.lower().replace(UNNAMED, "")
    keys = image.axes.lower().replace("s", "c")
    if UNNAMED not in keys and keys.count("c") < 2:
        blank = {"resolution": 0, "description": ""}
        tags = [{"key": key, "typeFlags": _TAG_TYPES[key], **blank} for key in keys]
        stated[_TAGS] = json.dumps({"axes": tags})
    if known.microns("Y") and known.microns("X"):
        stated[_VOXEL] = [known.microns(axis) or 1.0 for axis in "ZYX"]
    if "T" in image.axes and (seconds := unit_factor(known.units.get("T"), "second")):
        stated[_RATE] = 1 / (known.sizes.get("T", 1) * seconds)
    if any(names := [channel.get("label") or "" for channel in image.channels]):
        stated[_CHANNELS] = names
    if image.no_data.may_be_in(dataset.dtype):
        stated["_FillValue"] = image.no_data.value_in(dataset.dtype)


def _labels(dataset: Any) -> list[str]:
    if len(keys := [str(tag["key"]) for tag in _tags(dataset)]) == dataset.ndim:
        return keys
    letters = "".join(_texts(dataset, "axes"))
    if len(letters) == dataset.ndim and {"Y", "X"} <= set(letters.upper()):
        return list(letters)
    # netCDF names an axis by the scale that it attaches.
    return [
        axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else "")
        for axis in dataset.dims
    ]


def _tags(dataset: Any) -> list[dict[str, Any]]:
    """Garbled tags are no reason to refuse the pixels."""
    try:
        tags = json.loads("".join(_texts(dataset, _TAGS)))["axes"]
        return tags if len([tag["key"] for tag in tags]) == dataset.ndim else []
    except (ValueError, LookupError, TypeError):
        return []


def _completed(axes: str, dataset: Any) -> str:
    """CaImAn's movies start with their frames, and Fiji's stacks with their slices."""
    if axes[0] != UNNAMED:
        return axes
    if dataset.name.endswith(f"/{_MOVIE}") or _positive(dataset, _RATE):
        return axes if "T" in axes else f"T{axes[1:]}"
    is_stack = axes in ("?YX", "?YXS") and len(_positive(dataset, _VOXEL)) == 3
    return f"Z{axes[1:]}" if is_stack else axes


def _voxel(dataset: Any, axes: str) -> _Steps:
    sizes = _positive(dataset, _VOXEL)
    if len(sizes) not in (2, 3) or set(sizes) == {1}:
        return {}
    return {a: (size, "µm") for a, size in zip("XYZ", sizes[::-1], strict=False) if a in axes}


def _with_steps(known: Calibration, steps: _Steps) -> Calibration:
    more = calibrated(steps)
    return replace(known, sizes=known.sizes | more.sizes, units=known.units | more.units)


def _positive(dataset: Any, attribute: str) -> list[float]:
    values = np.ravel(dataset.attrs.get(attribute, ()))
    if values.dtype.kind not in "uif" or not (values > 0).all():
        return []
    # By way of text, a 32-bit 0.2 stays 0.2.
    return [float(str(value)) for value in values]


def _texts(dataset: Any, attribute: str) -> list[str]:
    values = np.ravel(dataset.attrs.get(attribute, ()))
    return [one.decode(errors="replace") if isinstance(one, bytes) else str(one) for one in values]
