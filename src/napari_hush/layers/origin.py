"""What is known of a layer's axes and calibration: from itself, its file, or the step before."""

import warnings
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.image import planes
from napari_hush.image.axes import UNNAMED, axes_from_labels
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import NewerNoteError
from napari_hush.io.reading import read_layout, read_note
from napari_hush.layers import files as layer_files
from napari_hush.layers import splits

_KEY = "hush"


@dataclass(frozen=True)
class Facts:
    """What a layer does not show. A result keeps them in its metadata, as plain values."""

    shape: Index = ()
    axes: str = ""
    #: As in the file, before the layer's own scale. It lists only the layer's channels and planes.
    calibration: Calibration = field(default_factory=Calibration)
    #: Every file that it was read from, or may have been.
    paths: tuple[Path, ...] = ()
    made_by: str | None = None
    #: The unique_id of the layer that it came from.
    made_from: str | None = None
    recipe: dict[str, Any] | None = None
    #: Where a part's first pixel lay in the whole.
    corner: Index = ()
    #: The colormap that napari chose when it split the layer off.
    split_colormap: str | None = None

    def as_metadata(self) -> dict[str, Any]:
        plain = {"calibration": asdict(self.calibration), "paths": list(map(str, self.paths))}
        return {_KEY: vars(self) | plain}

    def part(self, axes: str, spans: list[range], corner: Index) -> Self:
        """Of the indices `spans` along `axes`, which start at `corner` in the layer."""
        lengths = dict(zip(axes, self.shape, strict=False))
        calibration = _cut(self.calibration, dict(zip(axes, spans, strict=True)), lengths)
        corner = tuple(np.add(self.corner or 0, corner).tolist())
        return replace(self, shape=tuple(map(len, spans)), calibration=calibration, corner=corner)


def made_by(layer: Layer) -> str | None:
    """The label of the step that made this layer, if Hush did."""
    label: str | None = layer.metadata.get(_KEY, {}).get("made_by")
    return label


def facts_of(layer: ImageLayer, shape: Index) -> Facts:
    if stored := layer.metadata.get(_KEY):
        parsed = {
            "calibration": Calibration(**stored["calibration"]),
            "paths": tuple(map(Path, stored["paths"])),
            "shape": tuple(stored["shape"]),
        }
        facts = Facts(**stored | parsed)
    else:
        files, facts = layer_files.files_of(layer), Facts()
        if files.first and files.first.exists():
            facts = _file_facts(files.first, files.first.stat().st_mtime_ns)
        facts = replace(facts, paths=files.paths)
        if files.stacked > 1 and facts.shape:
            facts = _stacked(facts, files.stacked)
    if facts.shape == shape:
        return facts
    if facts.shape and shape[1:] == facts.shape:
        return _stacked(facts, shape[0])
    if shape and (picks := splits.picks(layer, facts.shape, facts.axes)):
        return _split_off(facts, picks)
    return replace(facts, axes="", calibration=Calibration(), corner=())


def _stacked(facts: Facts, count: int) -> Facts:
    """For several files opened as a stack. What the first records for its planes is its own."""
    calibration = replace(_without_labels(facts.calibration), planes={})
    shape, axes = (count, *facts.shape), UNNAMED + facts.axes
    return replace(facts, shape=shape, axes=axes, calibration=calibration, corner=())


def _split_off(facts: Facts, picks: dict[int, int | None]) -> Facts:
    """For a layer that napari took from a larger one, at an index along some axes."""
    known = facts.calibration
    lengths = dict(zip(facts.axes, facts.shape, strict=True))
    for axis, index in picks.items():
        name = facts.axes[axis]
        if index is None:
            known = _at_unknown_index(known, name, lengths)
        else:
            start = index + (facts.corner[axis] if axis < len(facts.corner) else 0)
            known = _at_index(_cut(known, {name: range(index, index + 1)}, lengths), name, start)
    last, index = max(picks.items())
    kept = [axis for axis in range(len(facts.shape)) if axis not in picks]
    return replace(
        facts,
        shape=tuple(facts.shape[axis] for axis in kept),
        axes="".join(facts.axes[axis] for axis in kept),
        calibration=known,
        corner=tuple(facts.corner[axis] for axis in kept if axis < len(facts.corner)),
        split_colormap=splits.given_colormap(index or 0, facts.shape[last]),
    )


def _at_index(known: Calibration, axis: str, index: int) -> Calibration:
    """The axis is gone, so its origin is all that tells where the layer lies along it."""
    if axis not in known.sizes:
        return known
    origins = dict(known.origins)
    for name, distance in zip("TZYX", known.matrix("TZYX")[:, "TZYX".index(axis)], strict=True):
        if distance * index:
            origins[name] = origins.get(name, 0) + float(distance) * index
    return replace(known, origins=origins)


def _at_unknown_index(known: Calibration, axis: str, lengths: dict[str, int]) -> Calibration:
    """Only what is the same all along the axis is still known."""
    records = planes.records_of(known).items()
    constant = {name: one for name, one in records if not one.varies_along(axis)}
    known = planes.with_records(_without_labels(known), constant)
    origins = {name: origin for name, origin in known.origins.items() if name != axis}
    if axis == "C":
        known = _cut(known, {"C": range(0)}, lengths)
    return replace(known, origins=origins)


def _cut(known: Calibration, spans: dict[str, range], lengths: dict[str, int]) -> Calibration:
    """With the channels and planes in `spans` alone."""
    fitting = {axis: lengths.get(axis, 1) for axis in planes.AXES}
    records = planes.records_of(known).items()
    known = planes.with_records(known, {n: r.cut(spans) for n, r in records if r.fits(fitting)})
    if any(len(span) != lengths.get(axis) for axis, span in spans.items() if axis not in "YXS"):
        known = _without_labels(known)
    if "C" not in spans:
        return known

    def chosen(by_channel: list[Any]) -> list[Any]:
        return [by_channel[n] for n in spans["C"]] if len(by_channel) == lengths.get("C") else []

    values = {key: value for key, value in known.values.items() if key != "luts"}
    if tables := chosen(known.values.get("luts", [])):
        values["luts"] = tables
    return replace(known, channels=chosen(known.channels), values=values)


def _without_labels(known: Calibration) -> Calibration:
    """ImageJ's labels go by the number of a plane in the whole file."""
    if "imagej" not in known.tiff:
        return known
    header = {key: value for key, value in known.tiff["imagej"].items() if key != "Labels"}
    return replace(known, tiff=known.tiff | {"imagej": header})


@lru_cache(maxsize=32)
def _file_facts(path: Path, _modified: int) -> Facts:
    """napari's own readers drop axes and calibration, so they are read from the file again."""
    try:
        return Facts(*read_layout(path), recipe=read_note(path).get("recipe"))
    except HushError as error:
        # Another plugin may have opened what Hush cannot, which is no news.
        if isinstance(error.__cause__, NewerNoteError):
            warnings.warn(f"{error} Its axes and calibration are left out.", stacklevel=2)
        return Facts()


def axes_of(layer: ImageLayer, facts: Facts) -> str:
    """The layer's labels come first, then the file's names, and the plane is last by default."""
    names = list(axes_from_labels(layer.axis_labels))
    if layer.rgb:
        # napari takes any fourth sample for alpha, but the file may say that it holds data.
        names.append("C" if facts.axes.endswith("YXC") and "C" not in names else "S")
    plane = "YXS" if layer.rgb else "YX"
    for fallback in (facts.axes, plane.rjust(len(names), UNNAMED)):
        for axis, name in enumerate(fallback):
            if names[axis] == UNNAMED and name not in names:
                names[axis] = name
    return "".join(names)
