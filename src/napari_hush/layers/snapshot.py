"""Reading a napari layer: its image, and the look and place that a result takes over."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.aliases import AnyArray, Index, Window
from napari_hush.errors import HushError
from napari_hush.image import named
from napari_hush.image.arrays import as_blocks, checked_pixels
from napari_hush.image.axes import resolve_axes
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image
from napari_hush.image.no_data import NoData
from napari_hush.layers import geometry, placing, visibility
from napari_hush.layers.axes import axes_of
from napari_hush.layers.files import require_whole
from napari_hush.layers.lazy import strided_levels
from napari_hush.layers.origin import Origin, family_of
from napari_hush.layers.tracing import origin_of, paths_of
from napari_hush.layers.viewers import lists_of
from napari_hush.layers.views import finest_data
from napari_hush.tiling.graph import in_bulk


@dataclass(frozen=True)
class Snapshot:
    """A layer at one moment, which unlike the layer is safe to use off the main thread."""

    #: Its finest level.
    image: Image
    coarse_levels: tuple[AnyArray, ...]
    #: The keywords that make such a layer.
    state: dict[str, Any]
    contrast_range: tuple[float, ...]
    origin: Origin
    identity: str

    @classmethod
    def of(cls, layer: Layer, axes: str | None = None) -> Self:
        if not isinstance(layer, ImageLayer):
            raise HushError(f"{layer.name!r} is not an Image layer. Choose one that is.")
        require_whole(layer)
        data, *coarse = map(checked_pixels, layer.data if layer.multiscale else [layer.data])
        if coarse:
            # A pyramid is for browsing, so its result is lazy even if it is in memory.
            data = as_blocks(data, data.shape)
        origin = replace(origin_of(layer), family=family_of(layer))
        if (stated := NoData.parsed(named.fill_value(finest_data(layer)))).text:
            origin = replace(origin, described=origin.described.declaring(stated))
        # Whatever is made of it may be added to its viewer, by a panel or from the console.
        for layers in lists_of(layer):
            visibility.watch(layers)
        if axes is None:
            axes = axes_of(layer, origin)
        state = layer.as_layer_data_tuple()[1]
        state = {**deepcopy({**state, "metadata": None, "units": None}), "units": state["units"]}
        state["metadata"] = dict(layer.metadata)
        image = _placed(data, resolve_axes(axes, data.shape), state, origin)
        shown = tuple(layer.contrast_limits_range)
        return cls(image, tuple(coarse), state, shown, origin, str(layer.unique_id))

    @property
    def name(self) -> str:
        return str(self.state["name"])

    def also_from(self, layers: Iterable[Layer]) -> Self:
        """With the files of these layers, such as a mask, among its inputs."""
        origin = self.origin.also_from(path for layer in layers for path in paths_of(layer))
        return replace(self, image=replace(self.image, paths=origin.described.paths), origin=origin)

    def part(self, window: Window | None) -> Self:
        if window is None:
            return self
        whole, spans = self.image, self.image.spans(window)
        corner = tuple(span.start for span in spans[: len(self.state["scale"])])
        state = self.state | {"translate": list(geometry.without_affine(self.state)(corner))}
        origin = self.origin.part(whole.axes, spans, corner)
        return replace(
            self,
            image=_placed(whole.data[window], whole.axes, state, origin),
            coarse_levels=tuple(_same_part(one, whole.shape, spans) for one in self.coarse_levels),
            state=state,
            origin=origin,
        )

    def for_saving(self) -> Image:
        """With names for the axes that have a place, and with the layer's own colour."""
        axes = geometry.named_by_place(self.state, self.image.axes, self.origin.corner)
        image = _placed(in_bulk(self.image.data), axes, self.state, self.origin)
        if image.rgb or image.length("C") > 1:
            return image
        return replace(image, calibration=self._with_own_colormap(image.calibration))

    def _with_own_colormap(self, known: Calibration) -> Calibration:
        """What napari chose by itself, grey above all, does not replace the file's colour."""
        colormap = self.state["colormap"]
        channel = dict(known.channels[0]) if len(known.channels) == 1 else {}
        name, color = colormap["name"], _single_color(colormap)
        has_colour = "color" in channel or "inverted" in known.values
        if has_colour and name == self.origin.split_colormap:
            return known
        if color == "FFFFFF" and not (has_colour and self.origin.opened_as):
            return known
        channel.pop("colormap", None)
        channel |= {"color": color} if color else {"colormap": name}
        return replace(known, channels=[channel])

    def overviews(self) -> list[Image]:
        """The coarser levels that a lazy result needs."""
        levels = [self.image.data, *self.coarse_levels]
        levels += strided_levels(levels[-1], self.image.axes)
        return [self._overview(level) for level in levels[1:]]

    def _overview(self, level: AnyArray) -> Image:
        image = self.image
        factors = dict(zip(image.axes, np.divide(image.shape, level.shape), strict=True))
        sizes = {a: image.calibration.sizes.get(a, 1) * factors.get(a, 1) for a in "ZYX"}
        return replace(image, data=level, calibration=replace(image.calibration, sizes=sizes))


def _placed(data: AnyArray, axes: str, state: dict[str, Any], origin: Origin) -> Image:
    of_file = origin.described
    if origin.borrows_depth and axes.rstrip("S").endswith("ZYX"):
        unplaced = placing.state_for(of_file.calibration, "ZYX", (1, 1, 1))
        state = placing.with_depth_of(unplaced, state)
    if origin.opened_as:
        state = placing.as_in_file(state, axes, of_file.calibration)
    known = geometry.calibration_of(state, axes, of_file.calibration, origin.corner)
    return replace(of_file, data=data, axes=axes, calibration=known)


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
