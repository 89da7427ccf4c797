"""The selection in the layer list, which panels follow unless a preview only passes through it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from napari.layers import Image as ImageLayer
from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.layers.lineage import is_input, is_result, result_for

_passing = ContextVar("passing", default=False)


@contextmanager
def keeping_selection(viewer: Viewer) -> Iterator[None]:
    """Add, move or remove a layer, and leave the selection and the panels' choices as they are."""
    layers = viewer.layers
    selected = list(layers.selection)
    token = _passing.set(True)
    try:
        yield
        if kept := [layer for layer in selected if layer in layers]:
            layers.selection = kept
    finally:
        _passing.reset(token)


def selection_is_passing() -> bool:
    return _passing.get()


def selected_ids(viewer: Viewer) -> set[str]:
    return {str(layer.unique_id) for layer in viewer.layers.selection}


def image_in_hand(viewer: Viewer) -> ImageLayer | None:
    """The selected Image layer, or else the top one."""
    candidates = [viewer.layers.selection.active, *reversed(viewer.layers)]
    return next((layer for layer in candidates if isinstance(layer, ImageLayer)), None)


def selected_result(viewer: Viewer) -> Layer | None:
    """The result that is selected, or that the selected layer leads to."""
    active = viewer.layers.selection.active
    return None if active is None else result_for(active, viewer.layers)


def top_result(viewer: Viewer) -> Layer | None:
    """Of those that were made here. Telling the others would mean reading their files."""
    made_here = (one for one in reversed(viewer.layers) if not is_input(one) and is_result(one))
    return next(made_here, None)


def result_in_hand(viewer: Viewer) -> Layer | None:
    return selected_result(viewer) or top_result(viewer)
