"""napari layers in and out, without Qt."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from napari.layers import Image, Layer

from napari_hush.aliases import AnyArray
from napari_hush.arrays import as_image, is_lazy
from napari_hush.io import tiff
from napari_hush.source import Source
from napari_hush.stack import UNNAMED, resolve_axes

#: A result's metadata keeps what was known of its source under this key, for the next step.
_KEY = "hush"
_AXIS_LABELS = {
    **dict.fromkeys(("t", "time", "frame", "frames", "timepoint"), "T"),
    **dict.fromkeys(("c", "ch", "channel", "channels"), "C"),
    **dict.fromkeys(("z", "depth", "slice", "slices", "plane"), "Z"),
    **dict.fromkeys(("y", "row", "rows"), "Y"),
    **dict.fromkeys(("x", "col", "column", "columns"), "X"),
}


@dataclass(frozen=True)
class LayerSource(Source):
    """A snapshot of a layer, which is safe to use off the main thread."""

    coarse_levels: tuple[AnyArray, ...] = ()
    state: dict[str, Any] = field(default_factory=dict)
    contrast_range: tuple[float, ...] = (0, 1)

    @classmethod
    def of(cls, layer: Layer, axes: str | None = None) -> Self:
        if not isinstance(layer, Image):
            raise ValueError(f"{layer.name!r} is not an Image layer. Choose one that is.")
        data, *coarse = map(as_image, layer.data if layer.multiscale else [layer.data])
        known = _known_layout(layer, data)
        axes = resolve_axes(_axes(layer, known) if axes is None else axes, data.shape)
        state = layer.as_layer_data_tuple()[1]
        state = {**deepcopy({**state, "metadata": None, "units": None}), "units": state["units"]}
        spacing = _spacing(layer, axes) or (known.spacing if known else None)
        state["metadata"] = dict(layer.metadata)
        return cls(data, axes, spacing, tuple(coarse), state, tuple(layer.contrast_limits_range))

    @property
    def name(self) -> str:
        return str(self.state["name"])

    def deliver(
        self, result: AnyArray, label: str, overview: Callable[[AnyArray], AnyArray] | None = None
    ) -> Image:
        # Showing a thinned lazy result would compute all of it.
        coarse = [
            overview(level) if overview and is_lazy(result) else _thinned(result, level.shape)
            for level in self.coarse_levels
        ]
        facts = {
            "made_by": label,
            "shape": result.shape,
            "axes": self.axes,
            "spacing": self.spacing,
        }
        changes = {
            "name": f"{self.name} ({label})",
            "visible": True,
            "metadata": {**self.state["metadata"], _KEY: facts},
        }
        layer = Image(
            [result, *coarse] if self.state["multiscale"] else result, **self.state | changes
        )
        layer.contrast_limits_range = self.contrast_range
        layer.contrast_limits = self.state["contrast_limits"]
        return layer


def made_by(layer: Layer) -> str | None:
    """The label of the step that made this layer, if Hush did."""
    label: str | None = layer.metadata.get(_KEY, {}).get("made_by")
    return label


def _thinned(array: AnyArray, shape: tuple[int, ...]) -> AnyArray:
    for axis, (length, wanted) in enumerate(zip(array.shape, shape, strict=True)):
        if length != wanted:
            array = np.take(array, ((np.arange(wanted) + 0.5) * length / wanted).astype(int), axis)
    return array


def _known_layout(layer: Image, data: AnyArray) -> tiff.TiffLayout | None:
    """napari's TIFF reader drops axes and calibration, so they are read from the file again."""
    path = Path(layer.source.path or "")
    if _KEY in layer.metadata:
        facts = layer.metadata[_KEY]
        layout = tiff.TiffLayout(facts["shape"], facts["axes"], facts["spacing"])
    elif path.suffix.lower() in tiff.SUFFIXES:
        try:
            layout = tiff.read_layout(path)
        except (OSError, ValueError):
            # The file has gone or changed since it was opened.
            return None
    else:
        return None
    return layout if layout.shape == data.shape else None


def _axes(layer: Image, known: tiff.TiffLayout | None) -> str:
    """The layer's labels come first, then the file's names, and the plane is last by default."""
    names = [_AXIS_LABELS.get(label.strip().lower(), UNNAMED) for label in layer.axis_labels]
    names += ["S"] * layer.rgb
    plane = "YXS" if layer.rgb else "YX"
    for fallback in (known.axes if known else "", plane.rjust(len(names), UNNAMED)):
        for axis, name in enumerate(fallback):
            if names[axis] == UNNAMED and name not in names:
                names[axis] = name
    return "".join(names)


def _spacing(layer: Image, axes: str) -> tuple[float, ...] | None:
    if "Z" not in axes:
        return None
    indices = [axes.index(name) for name in "ZYX"]
    sizes = [abs(layer.scale[index]) * layer.units[index] for index in indices]
    if all(size.magnitude == 1 for size in sizes):
        return None
    if all(size.is_compatible_with(sizes[-1]) for size in sizes):
        sizes = [size.to(sizes[-1].units) for size in sizes]
    return tuple(float(size.magnitude) for size in sizes)
