"""A layer's viewer, found from the layer."""

from typing import Any

from napari.components import LayerList, ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Layer


def layers_beside(layer: Layer) -> list[ImageLayer]:
    """The images in this layer's viewer, itself included. It is empty outside a viewer."""
    return [one for layers in lists_of(layer) for one in layers if isinstance(one, ImageLayer)]


def lists_of(layer: Layer) -> list[LayerList]:
    # A layer does not name its list, but the list listens to it.
    listeners = _listeners(layer.events)
    lists = {id(one): one for one in listeners if isinstance(one, LayerList) and layer in one}
    return list(lists.values())


def viewer_of(layers: LayerList) -> ViewerModel | None:
    listeners = _listeners(layers.events.inserted)
    return next((one for one in listeners if isinstance(one, ViewerModel)), None)


def _listeners(emitter: Any) -> list[object]:
    return [one[0]() for one in emitter.callbacks if isinstance(one, tuple)]
