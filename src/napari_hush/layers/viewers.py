"""The viewers that Hush has met, found from their layers."""

from weakref import WeakValueDictionary

from napari.components import LayerList
from napari.layers import Image as ImageLayer
from napari.layers import Layer

#: By id, since a list's hash is not its identity.
_met: WeakValueDictionary[int, LayerList] = WeakValueDictionary()


def layers_beside(layer: Layer) -> list[ImageLayer]:
    """The images in this layer's viewer, itself included. It is empty outside a viewer."""
    # A layer does not name its list, but the list listens to it.
    listeners = (one[0]() for one in layer.events.callbacks if isinstance(one, tuple))
    lists = {id(one): one for one in listeners if isinstance(one, LayerList) and layer in one}
    _met.update(lists)
    return [one for layers in lists.values() for one in layers if isinstance(one, ImageLayer)]


def open_layers() -> list[Layer]:
    return [layer for layers in list(_met.values()) for layer in layers]
