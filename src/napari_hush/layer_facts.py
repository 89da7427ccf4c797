"""What is known of a layer's axes and calibration: from itself, its file, or the step before."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from napari.layers import Image, Layer

from napari_hush.aliases import Index
from napari_hush.calibration import Calibration, calibrated
from napari_hush.io.reading import read_layout, read_note
from napari_hush.stack import UNNAMED, axes_from_labels

_KEY = "hush"


@dataclass(frozen=True)
class Facts:
    """What a layer does not show. A result keeps them in its metadata, as plain values."""

    shape: Index = ()
    axes: str = ""
    #: As in the file, before the layer's own scale.
    calibration: Calibration = field(default_factory=Calibration)
    paths: tuple[Path, ...] = ()
    made_by: str | None = None
    #: The unique_id of the layer that it came from.
    made_from: str | None = None
    recipe: dict[str, Any] | None = None

    def as_metadata(self) -> dict[str, Any]:
        plain = {"calibration": asdict(self.calibration), "paths": list(map(str, self.paths))}
        return {_KEY: vars(self) | plain}


def made_by(layer: Layer) -> str | None:
    """The label of the step that made this layer, if Hush did."""
    label: str | None = layer.metadata.get(_KEY, {}).get("made_by")
    return label


def facts_of(layer: Image, shape: Index) -> Facts:
    facts = Facts()
    if stored := layer.metadata.get(_KEY):
        parsed = {
            "calibration": Calibration(**stored["calibration"]),
            "paths": tuple(map(Path, stored["paths"])),
        }
        facts = Facts(**stored | parsed)
    elif layer.source.path and (path := Path(layer.source.path)).exists():
        facts = _file_facts(path.resolve(), path.stat().st_mtime_ns)
    if "C" in facts.axes and len(shape) < len(facts.shape):
        facts = _one_channel(facts)
    return (
        facts if tuple(facts.shape) == shape else replace(facts, axes="", calibration=Calibration())
    )


def _one_channel(facts: Facts) -> Facts:
    """For a layer that napari split off."""
    shape = tuple(n for name, n in zip(facts.axes, facts.shape, strict=True) if name != "C")
    calibration = replace(facts.calibration, channels=[], tiff={})
    return replace(facts, shape=shape, axes=facts.axes.replace("C", ""), calibration=calibration)


@lru_cache(maxsize=32)
def _file_facts(path: Path, _modified: int) -> Facts:
    """napari's own readers drop axes and calibration, so they are read from the file again."""
    # Another plugin may have opened what Hush cannot.
    with suppress(ValueError):
        if layout := read_layout(path):
            return Facts(*layout, (path,), recipe=read_note(path).get("recipe"))
    return Facts(paths=(path,))


def axes_of(layer: Image, facts: Facts) -> str:
    """The layer's labels come first, then the file's names, and the plane is last by default."""
    names = [*axes_from_labels(layer.axis_labels), *"S" * layer.rgb]
    plane = "YXS" if layer.rgb else "YX"
    for fallback in (facts.axes, plane.rjust(len(names), UNNAMED)):
        for axis, name in enumerate(fallback):
            if names[axis] == UNNAMED and name not in names:
                names[axis] = name
    return "".join(names)


def named_by_scale(state: dict[str, Any], axes: str) -> str:
    """An unnamed axis with a scale or a unit is taken for Z or T, so that a file can keep those."""
    names = list(axes)
    for axis, (size, unit) in reversed(
        list(enumerate(zip(state["scale"], state["units"], strict=True)))
    ):
        in_time = unit.is_compatible_with("second")
        free = [
            name
            for name in ("T" if in_time else "ZT" if unit.dimensionless else "Z")
            if name not in names
        ]
        if names[axis] == UNNAMED and free and (size != 1 or not unit.dimensionless):
            names[axis] = free[0]
    return "".join(names)


def calibration_of(state: dict[str, Any], axes: str, of_file: Calibration) -> Calibration:
    """The layer's own scale and units, or else its file's."""
    scale, units, translate = (state[name] for name in ("scale", "units", "translate"))
    placed = {name: axis for axis, name in enumerate(axes[: len(scale)]) if name in "TZYX"}
    own = calibrated({name: (scale[n], str(units[n])) for name, n in placed.items()})
    shifts = {name: float(translate[n]) for name, n in placed.items() if translate[n]}
    if own.sizes:
        return replace(own, origins=shifts, channels=of_file.channels)
    moved = {
        a: of_file.origins.get(a, 0) + by * of_file.sizes.get(a, 1) for a, by in shifts.items()
    }
    return replace(of_file, origins=of_file.origins | moved)
