"""Recording where each layer of a viewer came from, at the moment when it appears.

napari keeps no such record, and Split Stack and Merge remove the only layers that name a file. A
layer that names none and cannot be traced to another may have come from any file. That includes all
that was split or merged before Hush first met the viewer.
"""

import logging
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

import numpy as np
from napari.components import LayerList
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.layers import derived, files, kinship, views
from napari_hush.layers.origin import Origin, stored_origin
from napari_hush.layers.viewers import layers_beside, lists_of

#: By id, since a list's hash is not its identity.
_watched: WeakValueDictionary[int, LayerList] = WeakValueDictionary()
_recorded: WeakKeyDictionary[Layer, Origin] = WeakKeyDictionary()
#: In the order of their leaving. napari holds them until it has added what it made of them.
_removed: WeakValueDictionary[int, ImageLayer] = WeakValueDictionary()
#: Those that are or were in a viewer.
_shown: WeakSet[Layer] = WeakSet()
_log = logging.getLogger(__name__)


def watch(layers: LayerList) -> None:
    if id(layers) in _watched:
        return
    _watched[id(layers)] = layers
    layers.events.inserted.connect(_inserted, position="first")
    layers.events.removed.connect(_note_removal, position="first")
    for layer in layers:
        _record(layer, layers)


def open_layers() -> list[Layer]:
    """Those of all the viewers that Hush has met."""
    return [layer for layers in list(_watched.values()) for layer in layers]


def origin_of(layer: ImageLayer) -> Origin:
    for layers in lists_of(layer):
        watch(layers)
    return derived.fitted(_as_it_appeared(layer), layer)


def recipe_of(layer: ImageLayer) -> dict[str, Any] | None:
    """Of a result, in this viewer or from a file."""
    return (stored_origin(layer) or _as_it_appeared(layer)).described.recipe


def paths_of(layer: Layer) -> tuple[Path, ...]:
    """The files that any kind of layer came from, or was made from."""
    if isinstance(layer, ImageLayer):
        return origin_of(layer).described.paths
    stored, opened = stored_origin(layer), files.opened_path(layer)
    inherited = stored.described.paths if stored else ()
    return (*filter(None, [opened]), *files.files_in_use(layer), *inherited)


def _inserted(event: Any) -> None:
    _record(event.value, event.source)


def _note_removal(event: Any) -> None:
    if isinstance(layer := event.value, ImageLayer):
        _removed.pop(id(layer), None)
        _removed[id(layer)] = layer


def _record(layer: Layer, layers: LayerList) -> None:
    _shown.add(layer)
    try:
        _trace(layer, layers)
    # Whatever another plugin's layer holds, napari must go on adding it.
    except Exception:
        _log.debug("The origin of %r could not be traced", layer.name, exc_info=True)


def _trace(layer: Layer, layers: LayerList) -> None:
    if not isinstance(layer, ImageLayer) or layer in _recorded or _own_origin(layer):
        return
    path = files.opened_path(layer)
    if path is None and (origin := _from_other_layers(layer, layers)):
        _recorded[layer] = origin
    elif path and isinstance(views.finest_data(layer), np.ndarray):
        # Its file may be moved later. That of a lazy layer must stay, and can be asked at any time.
        _recorded[layer] = files.origin_in(path, layer)


def _as_it_appeared(layer: ImageLayer) -> Origin:
    if origin := _recorded.get(layer) or _own_origin(layer):
        return origin
    if path := files.opened_path(layer):
        return _recorded.setdefault(layer, files.origin_in(path, layer))
    data, inherited = views.finest_data(layer), stored_origin(layer)
    if inherited and views.is_view_of(data, inherited.described.shape):
        return inherited
    if origin := _from_other_layers(layer, layers_beside(layer)):
        return _recorded.setdefault(layer, origin)
    origin = Origin.without_file(tuple(data.shape)).also_from(files.files_in_use(layer))
    if inherited:
        return origin.also_from(inherited.described.paths).with_unknown_files()
    return origin.with_unknown_files() if layer in _shown and not layer.source.sample else origin


def _own_origin(layer: ImageLayer) -> Origin | None:
    """napari copies metadata to what it splits, projects or merges, which has other axes."""
    stored = stored_origin(layer)
    is_own = stored and len(stored.described.shape) == len(views.finest_data(layer).shape)
    return stored if is_own else None


def _from_other_layers(layer: ImageLayer, layers: LayerList | list[ImageLayer]) -> Origin | None:
    """If it is a duplicate, a part, a stack or a projection of some."""
    parent = layer.source.parent and layer.source.parent()
    if isinstance(parent, ImageLayer):
        return origin_of(parent)
    removed = [one for one in _removed.values() if one is not layer]
    for stack in removed[-1:]:
        if picks := kinship.split_from(stack, layer):
            return derived.split_off(origin_of(stack), picks)
    if parts := kinship.merged_from(removed, layer, axis=0):
        return derived.stacked(list(map(origin_of, parts)), len(parts))
    if layer.rgb and (parts := kinship.merged_from(removed, layer, axis=-1)):
        return derived.as_colours(list(map(origin_of, parts)))
    for other in layers:
        if not isinstance(other, ImageLayer) or other is layer:
            continue
        # Two layers of one array must not ask each other.
        has_origin = other in _recorded or files.opened_path(other) or _own_origin(other)
        if has_origin and kinship.is_cut_from(other, layer):
            return derived.fitted(origin_of(other), layer)
        if mode := kinship.projection_mode(other, layer):
            return derived.projected(origin_of(other), mode)
    return None
