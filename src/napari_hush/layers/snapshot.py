"""napari layers in and out, without Qt."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from napari.utils.colormaps import Colormap

from napari_hush.aliases import AnyArray, Index, Progress, Window
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_image, fits_in_memory, is_lazy
from napari_hush.image.axes import resolve_axes
from napari_hush.image.calibration import Calibration
from napari_hush.layers import geometry, origin
from napari_hush.layers.lazy import lazy_image, strided_levels
from napari_hush.layers.origin import Facts
from napari_hush.run.result import Result, Source

RESIDUAL, STRUCTURE = "residual", "structure"
#: The keys of `Calibration.values` that tell how an image is turned.
_ORIENTING = ("orientation", "invert_y")
_MAP_LOOKS: dict[str, dict[str, Any]] = {
    RESIDUAL: {
        "colormap": Colormap(["#2166ac", "#f7f7f7", "#b2182b"], name="blue-white-red"),
        "contrast_limits": (-4, 4),
    },
    STRUCTURE: {
        "colormap": Colormap(["#ffd00000", "#ffd00070"], name="clear-yellow"),
        "contrast_limits": (0.95, 1.05),
    },
}


@dataclass(frozen=True)
class LayerSource(Source):
    """A snapshot of a layer, which is safe to use off the main thread. Only delivering is not."""

    coarse_levels: tuple[AnyArray, ...] = ()
    state: dict[str, Any] = field(default_factory=dict)
    contrast_range: tuple[float, ...] = (0, 1)
    facts: Facts = field(default_factory=Facts)
    identity: str | None = None

    @classmethod
    def of(cls, layer: Layer, axes: str | None = None) -> Self:
        if not isinstance(layer, ImageLayer):
            raise HushError(f"{layer.name!r} is not an Image layer. Choose one that is.")
        data, *coarse = map(as_image, layer.data if layer.multiscale else [layer.data])
        facts = origin.facts_of(layer, data.shape)
        axes = resolve_axes(origin.axes_of(layer, facts) if axes is None else axes, data.shape)
        state = layer.as_layer_data_tuple()[1]
        state = {**deepcopy({**state, "metadata": None, "units": None}), "units": state["units"]}
        state["metadata"] = dict(layer.metadata)
        calibration = geometry.calibration_of(state, axes, facts.calibration, facts.corner)
        shown = tuple(coarse), state, tuple(layer.contrast_limits_range)
        return cls(
            data, axes, calibration, facts.paths, facts.recipe, *shown, facts, str(layer.unique_id)
        )

    @property
    def name(self) -> str:
        return str(self.state["name"])

    @property
    def carries_metadata(self) -> bool:
        return True

    def stays_lazy(self, result: AnyArray) -> bool:
        return is_lazy(self.data) or bool(self.coarse_levels) or not fits_in_memory(result)

    def part(self, window: Window | None) -> Self:
        if window is None:
            return self
        spans = [range(length)[part] for length, part in zip(self.data.shape, window, strict=True)]
        corner = tuple(span.start for span in spans[: len(self.state["scale"])])
        axes = self.stack.input_axes
        state = self.state | {"translate": list(geometry.without_affine(self.state)(corner))}
        facts = replace(self.facts, shape=self.data.shape).part(axes, spans, corner)
        return replace(
            self,
            data=self.data[window],
            coarse_levels=tuple(
                _same_part(one, self.data.shape, spans) for one in self.coarse_levels
            ),
            calibration=geometry.calibration_of(state, axes, facts.calibration, facts.corner),
            state=state,
            facts=facts,
        )

    def for_saving(self) -> Self:
        of_file, corner = self.facts.calibration, self.facts.corner
        axes = geometry.named_by_place(self.state, self.stack.input_axes, corner)
        calibration = geometry.calibration_of(self.state, axes, of_file, corner)
        lengths = dict(zip(axes, self.data.shape, strict=True))
        if "S" not in axes and lengths.get("C", 1) == 1:
            calibration = self._with_own_colormap(calibration)
        return replace(self, axes=axes, calibration=calibration)

    def _with_own_colormap(self, known: Calibration) -> Calibration:
        """What napari chose by itself, grey above all, does not replace the file's colour."""
        colormap = self.state["colormap"]
        channel = dict(known.channels[0]) if len(known.channels) == 1 else {}
        name, color = colormap["name"], _single_color(colormap)
        if color == "FFFFFF" or ("color" in channel and name == self.facts.split_colormap):
            return known
        channel.pop("colormap", None)
        channel |= {"color": color} if color else {"colormap": name}
        return replace(known, channels=[channel])

    def overviews(self) -> list[Source]:
        levels = [self.data, *self.coarse_levels]
        levels += strided_levels(levels[-1], self.stack.input_axes)
        return [self._overview(level) for level in levels[1:]]

    def _overview(self, level: AnyArray) -> Source:
        factors = dict(
            zip(self.stack.input_axes, np.divide(self.data.shape, level.shape), strict=True)
        )
        sizes = {axis: self.calibration.sizes.get(axis, 1) * factors.get(axis, 1) for axis in "ZYX"}
        return Source(level, self.axes, replace(self.calibration, sizes=sizes))

    def deliver(self, result: Result) -> ImageLayer:
        data, recipe = result.data, result.recipe.to_dict() if result.recipe else None
        facts = replace(self.facts, shape=data.shape, axes=self.axes or "", made_by=result.label)
        metadata = (
            self.state["metadata"]
            | replace(facts, made_from=self.identity, recipe=recipe).as_metadata()
        )
        name = f"{self.name} ({result.label})"
        state = self.state | {"name": name, "visible": True, "metadata": metadata}
        if is_lazy(data):
            coarse = result.coarse or strided_levels(data, self.stack.input_axes)
            layer = lazy_image([data, *coarse], state)
        else:
            levels = [data, *(_thinned(data, level.shape) for level in self.coarse_levels)]
            layer = ImageLayer(
                levels if levels[1:] else data, **state | {"multiscale": len(levels) > 1}
            )
        layer.contrast_limits_range = self.contrast_range
        layer.contrast_limits = self.state["contrast_limits"]
        return layer

    def finish_maps(
        self, residual: AnyArray, structure: AnyArray, progress: Progress | None
    ) -> tuple[ImageLayer, ImageLayer]:
        maps = self.maps(residual, structure)
        return self.deliver_maps(*(self.settled(one, progress) for one in maps))

    def maps(self, residual: AnyArray, structure: AnyArray) -> tuple[Result, Result]:
        """A colormap takes one value for each pixel, so colour samples are joined."""
        if self.state["rgb"]:
            residual, structure = residual.sum(-1) / np.float32(np.sqrt(3)), structure.max(-1)
        return Result(residual, RESIDUAL), Result(structure, STRUCTURE)

    def deliver_maps(self, residual: Result, structure: Result) -> tuple[ImageLayer, ImageLayer]:
        plain = {"rgb": False, "gamma": 1, "opacity": 1, "blending": "translucent"}
        axes = self.stack.input_axes[: residual.data.ndim]
        # A map lies where the image does, but its values and colours are its own.
        known = self.facts.calibration
        turned = {key: value for key, value in known.values.items() if key in _ORIENTING}
        channels = [{"label": one["label"]} for one in known.channels if one.get("label")]
        facts = replace(self.facts, calibration=replace(known, values=turned, channels=channels))
        first, second = (
            replace(
                self,
                facts=facts,
                data=one.data,
                axes=axes,
                coarse_levels=(),
                state=self.state | plain | _MAP_LOOKS[one.label],
                contrast_range=(-10, 10),
            ).deliver(one)
            for one in (residual, structure)
        )
        return first, second


def _single_color(colormap: dict[str, Any]) -> str | None:
    """As RRGGBB, if the colormap runs evenly from black to one colour."""
    colors = np.asarray(colormap["colors"])[:, :3]
    ramp = np.outer(np.linspace(0, 1, len(colors)), colors[-1])
    if not np.allclose(colors, ramp, atol=0.02):
        return None
    return bytes(np.rint(255 * colors[-1]).astype(np.uint8)).hex().upper()


def _same_part(level: AnyArray, finest: Index, spans: list[range]) -> AnyArray:
    lengths = zip(spans, finest, level.shape, strict=True)
    return level[
        *(slice(s.start * own // full, -(-s.stop * own // full)) for s, full, own in lengths)
    ]


def _thinned(array: AnyArray, shape: Index) -> AnyArray:
    for axis, (length, wanted) in enumerate(zip(array.shape, shape, strict=True)):
        if length != wanted:
            array = np.take(array, ((np.arange(wanted) + 0.5) * length / wanted).astype(int), axis)
    return array
