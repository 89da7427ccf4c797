"""An input image with what is known about it, and the way back to the kind of thing it was."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from napari_hush.aliases import AnyArray, Progress, Window
from napari_hush.image.arrays import as_array, as_image, is_lazy, require_room
from napari_hush.image.axes import Stack
from napari_hush.image.calibration import Calibration
from napari_hush.tiling.scheduling import compute

if TYPE_CHECKING:
    from napari_hush.recipes.recipe import Recipe


@dataclass(frozen=True)
class Result:
    data: AnyArray
    #: What a new layer gets after its source's name.
    label: str
    #: The coarser levels of a lazy result.
    coarse: Sequence[AnyArray] = ()
    recipe: "Recipe | None" = None

    def computed(self, progress: Progress | None) -> Self:
        require_room(self.data)
        return replace(self, data=compute(self.data, progress))


@dataclass(frozen=True)
class Source:
    data: AnyArray
    axes: str | None = None
    calibration: Calibration = field(default_factory=Calibration)
    #: The files that it came from, or that it is still being read from.
    paths: tuple[Path, ...] = ()
    #: How Hush made it, if it is a result.
    recipe: dict[str, Any] | None = None

    @property
    def name(self) -> str | None:
        return None

    @property
    def carries_metadata(self) -> bool:
        return False

    @property
    def stack(self) -> Stack:
        return Stack.of(self.data, self.axes)

    def stays_lazy(self, result: AnyArray) -> bool:
        return is_lazy(self.data)

    def part(self, window: Window | None) -> Self:
        return self if window is None else replace(self, data=self.data[window])

    def for_saving(self) -> Self:
        return self

    def overviews(self) -> list["Source"]:
        """The coarser levels that a lazy result needs."""
        return []

    def deliver(self, result: Result) -> Any:
        return result.data

    def finish(self, tiles: AnyArray, label: str, progress: Progress | None) -> Any:
        return self.deliver(self.settled(Result(tiles, label), progress))

    def settled(self, result: Result, progress: Progress | None) -> Result:
        """A dask result, computed unless the input is lazy."""
        return result if is_lazy(self.data) else result.computed(progress)

    def finish_maps(
        self, residual: AnyArray, structure: AnyArray, progress: Progress | None
    ) -> tuple[Any, Any]:
        return self.finish(residual, "", progress), self.finish(structure, "", progress)


def open_source(image: Any, axes: str | None = None, role: str = "image") -> Source:
    if isinstance(image, Source):
        return image
    if is_layer(image):
        from napari_hush.layers.snapshot import LayerSource

        return LayerSource.of(image, axes)
    return Source(as_image(image, role), axes)


def pixels_of(value: Any) -> AnyArray:
    """An array as it is, or a layer's array at full resolution."""
    if not is_layer(value):
        return as_array(value)
    return as_array(value.data[0] if getattr(value, "multiscale", False) else value.data)


def is_layer(value: object, kind: str = "Layer") -> bool:
    # A layer can only exist once napari is imported, so the core never imports it to ask.
    layers = sys.modules.get("napari.layers")
    return layers is not None and isinstance(value, getattr(layers, kind))
