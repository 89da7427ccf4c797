"""Keeping additive layers from being seen summed with their own results, or with other scenes.

Of two such layers, the one that was shown last stays visible. Deleting it brings the other back.

The rule covers all that is made from a channel: results, copies with added noise, error bars and
the check's layers. It also covers layers that are added from the console, and a saved result whose
channel has the name of its source.
"""

from collections.abc import Sequence
from itertools import count, filterfalse
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

import numpy as np
from napari.components import LayerList
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.aliases import Array
from napari_hush.layers import tracing
from napari_hush.layers.lineage import is_map
from napari_hush.layers.origin import (
    PREVIEW,
    are_saved_pair,
    family_of,
    is_as_opened,
    made_by,
    scene_of,
)
from napari_hush.layers.viewers import lists_of, viewer_of
from napari_hush.layers.viewport import bring_into_view

#: By id, since a list's hash is not its identity.
_watched: WeakValueDictionary[int, LayerList] = WeakValueDictionary()
_shown_at: WeakKeyDictionary[Layer, int] = WeakKeyDictionary()
_moments = count(1)
#: Those that were hidden for another layer's sake, and not by the user.
_gave_way: WeakSet[Layer] = WeakSet()


def watch(layers: LayerList) -> None:
    if id(layers) in _watched:
        return
    _watched[id(layers)] = layers
    tracing.watch(layers)
    # The canvas must know of a new layer before another is hidden for it.
    layers.events.inserted.connect(_inserted, position="last")
    layers.events.removed.connect(_removed, position="last")
    layers.events.reordered.connect(_rearranged, position="last")
    if viewer := viewer_of(layers):
        viewer.canvas.grid.events.enabled.connect(_grid_toggled, position="last")
    for layer in layers:
        listen_to(layer)


def listen_to(layer: Layer) -> None:
    """It need not be in a viewer yet."""
    if isinstance(layer, ImageLayer):
        layer.events.visible.connect(_toggled, position="last")
        for event in (layer.events.blending, layer.events.translate, layer.events.affine):
            event.connect(_changed, position="last")


def shown_at(layer: Layer) -> int:
    """It is larger for a layer that was added or made visible later."""
    return _shown_at.get(layer, 0)


def give_way(layer: Layer) -> None:
    """Hide it until it is ticked again, or what took its place is deleted."""
    layer.visible = False
    _gave_way.add(layer)


def blended_with(layer: ImageLayer, layers: LayerList) -> list[ImageLayer]:
    """The other channels on its grid that are seen summed with it, or with a result of it."""
    group: list[ImageLayer] = []
    for one in filterfalse(is_map, _stacked_images(layers)):
        if one.data.shape == layer.data.shape and np.allclose(one.extent.world, layer.extent.world):
            group = [*group, one] if one.blending == "additive" else [one]
    others = [one for one in group if family_of(one) != family_of(layer)]
    return others if len(others) < len(group) or layer.blending == "additive" else []


def _removed(event: Any) -> None:
    gone, layers = event.value, event.source
    if not (isinstance(gone, ImageLayer) and gone.visible) or made_by(gone) == PREVIEW:
        return
    waiting = [one for one in layers if one in _gave_way and _share_a_place(one, gone)]
    for layer in sorted(waiting, key=shown_at, reverse=True):
        if not any(_share_a_place(layer, other) for other in _stacked_images(layers)):
            layer.visible = True


def _share_a_place(first: ImageLayer, second: ImageLayer) -> bool:
    """Whether one of them may have been hidden for the other. Sibling channels never are."""
    scenes = {scene_of(first), scene_of(second)}
    are_other_scenes = len(scenes) == 2 and None not in scenes
    if are_other_scenes or family_of(first) == family_of(second):
        return _overlap([first, second], axes=2)
    return False


def _inserted(event: Any) -> None:
    layer, layers = event.value, event.source
    listen_to(layer)
    if isinstance(layer, ImageLayer) and layer.visible:
        _shown_at[layer] = next(_moments)
        if is_as_opened(layer):
            _cover_other_files(layer, layers)
        _settle(layers)


def _toggled(event: Any) -> None:
    layer = event.source
    if not layer.visible:
        return
    _gave_way.discard(layer)
    for layers in lists_of(layer):
        watch(layers)
        _follow_to_scene(layer, layers)
        _shown_at[layer] = next(_moments)
        _settle(layers)


def _changed(event: Any) -> None:
    for layers in lists_of(event.source):
        _settle(layers)


def _rearranged(event: Any) -> None:
    _settle(event.source)


def _grid_toggled(event: Any) -> None:
    for layers in list(_watched.values()):
        if (viewer := viewer_of(layers)) and viewer.canvas.grid is event.source:
            _settle(layers)


def _stacked_images(layers: LayerList) -> list[ImageLayer]:
    """Those that are drawn over each other, from the bottom. A grid puts them side by side."""
    if (viewer := viewer_of(layers)) and viewer.canvas.grid.enabled:
        return []
    images = (one for one in layers if isinstance(one, ImageLayer) and one.visible)
    # The preview is opaque and keeps itself on top.
    return [one for one in images if made_by(one) != PREVIEW]


def _settle(layers: LayerList) -> None:
    images, kept = _stacked_images(layers), list[int]()
    for place in sorted(range(len(images)), key=lambda n: (shown_at(images[n]), n), reverse=True):
        pairs = ((images[min(place, other)], images[max(place, other)]) for other in kept)
        if any(_would_mislead(lower, upper) for lower, upper in pairs):
            give_way(images[place])
        else:
            kept.append(place)


def _would_mislead(lower: ImageLayer, upper: ImageLayer) -> bool:
    if upper.blending != "additive":
        return False
    scene, other = scene_of(lower), scene_of(upper)
    if scene and other and scene.file == other.file and scene.part != other.part:
        return _overlap([lower, upper], axes=2)
    is_either_made = made_by(lower) or made_by(upper)
    if (is_either_made and family_of(lower) == family_of(upper)) or are_saved_pair(lower, upper):
        return _overlap([lower, upper], axes=min(lower.ndim, upper.ndim))
    return False


def _cover_other_files(layer: ImageLayer, layers: LayerList) -> None:
    """A new image is seen by itself, as an opaque one would be. The user may then add others."""
    for other in _stacked_images(layers):
        if scene_of(other) not in (None, scene_of(layer)) and _overlap([layer, other], axes=2):
            give_way(other)


def _follow_to_scene(layer: ImageLayer, layers: LayerList) -> None:
    """Another position on the stage may lie far outside the view."""
    scene, viewer = scene_of(layer), viewer_of(layers)
    if scene is None or viewer is None:
        return
    of_file = (one for one in layers if (own := scene_of(one)) and own.opening == scene.opening)
    if any(one.visible and one is not layer and scene_of(one) == scene for one in layers):
        return
    last = max(of_file, key=shown_at)
    if scene_of(last) != scene:
        bring_into_view(viewer, layer, keeping_camera=_fills_same_place(layer, last))


def _fills_same_place(first: ImageLayer, second: ImageLayer) -> bool:
    one, other = (_bounds(layer)[:, -2:] for layer in (first, second))
    return bool(np.abs(one - other).max() <= 0.1 * np.ptp(one, axis=0).max())


def _overlap(pair: Sequence[ImageLayer], axes: int) -> bool:
    """Along the last `axes` axes."""
    lows, highs = np.stack([_bounds(layer)[:, -axes:] for layer in pair], axis=1)
    start, end = lows.max(axis=0), highs.min(axis=0)
    return bool(np.all((start <= end) | np.isclose(start, end, rtol=1e-9, atol=0)))


def _bounds(layer: ImageLayer) -> Array:
    """The first and the last pixel's place, in units that all layers share."""
    bounds: Array = layer.extent.world * [(1 * unit).to_base_units().m for unit in layer.units]
    return bounds
