"""An input image with what is known about it, and the way back to the kind of thing it was."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from napari_hush.aliases import AnyArray
from napari_hush.arrays import as_array, as_image
from napari_hush.stack import Stack

if TYPE_CHECKING:
    from napari_hush.io.files import ImageFile


@dataclass(frozen=True)
class Source:
    data: AnyArray
    axes: str | None = None
    #: A voxel's size along Z, Y and X.
    spacing: tuple[float, ...] | None = None

    @classmethod
    def from_file(cls, file: "ImageFile", axes: str | None) -> Self:
        return cls(as_image(file.data), axes or file.axes, file.spacing)

    @property
    def name(self) -> str | None:
        return None

    @property
    def stack(self) -> Stack:
        return Stack.of(self.data, self.axes)

    def deliver(
        self, result: AnyArray, label: str, overview: Callable[[AnyArray], AnyArray] | None = None
    ) -> Any:
        """`overview` makes a coarse level of a lazy result from that level of the input."""
        return result


def open_source(image: Any, axes: str | None = None, role: str = "image") -> Source:
    if isinstance(image, Source):
        return image
    if is_layer(image):
        from napari_hush.layers import LayerSource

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
