"""napari layers for lazy results, which never make the window wait."""

import sys
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.notifications import show_error

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.image.arrays import convert, is_lazy
from napari_hush.layers.browsing import Browser
from napari_hush.tiling.blocks import block_edges

#: A lazy plane with a longer side gets overviews, down to one of the second size.
_LARGEST_SINGLE_SCALE = 2048
_SMALLEST_OVERVIEW = 1024
#: Two of napari's private attributes.
_SLICING_CONTEXT, _THUMBNAIL_SOURCE = "dask_optimized_slicing", "_level_materializer"


def lazy_image(levels: Sequence[AnyArray], state: dict[str, Any]) -> ImageLayer:
    multiscale = len(levels) > 1
    state = state | {"multiscale": multiscale}
    if not (multiscale or _has_event_loop()):
        return ImageLayer(levels[0], **state)
    (blank,) = convert(np.array(state["contrast_limits"][:1], float), levels[0].dtype)
    audience = _Audience()
    browser = Browser(levels, blank, audience)
    arrays = browser.arrays()
    # A hidden layer is not sliced.
    layer = ImageLayer(arrays if multiscale else arrays[0], **state | {"visible": False})
    audience.layer = weakref.ref(layer)
    browser.notify = partial(_on_main_thread, audience.layer)
    # napari has no public way to slice one layer in the background. It slices inside this context.
    # If it stops doing so, the arrays act as plain dask ones, and the window waits for them.
    if hasattr(getattr(layer, "_slicing_state", None), _SLICING_CONTEXT):
        setattr(layer._slicing_state, _SLICING_CONTEXT, browser.glancing)
    # And it would compute a flat pyramid's coarsest level at once, for the thumbnail.
    if hasattr(layer, _THUMBNAIL_SOURCE):
        setattr(layer, _THUMBNAIL_SOURCE, None)
    layer.events.visible.connect(lambda event: None if event.source.visible else browser.want([]))
    layer.visible = state["visible"]
    return layer


class _Audience:
    """Whether a layer is or may soon be seen: not once it is dropped or has left its viewer."""

    layer: Callable[[], ImageLayer | None]
    _was_shown = False

    def __call__(self) -> bool:
        if not _has_event_loop() or (layer := self.layer()) is None:
            return False
        # A canvas listens for new slices for as long as it shows the layer.
        shown = bool(layer.events.set_data.callbacks)
        self._was_shown |= shown
        return shown or not self._was_shown


def strided_levels(data: AnyArray, axes: str) -> list[AnyArray]:
    """Every second, fourth, ... pixel of a large plane. Only the pixels asked for are read."""
    side = max(data.shape[axes.index(name)] for name in "YX")
    levels, step = [], 1
    while side > _LARGEST_SINGLE_SCALE and side / step > _SMALLEST_OVERVIEW:
        step *= 2
        levels.append(_strided(data, tuple(step if name in "YX" else 1 for name in axes)))
    return levels


def _strided(data: AnyArray, steps: Index) -> AnyArray:
    if not is_lazy(data):
        return data[*(slice(None, None, step) for step in steps)]
    # Indexing would list every chunk of a slide at once, which takes seconds.
    edges = list(map(np.array, block_edges(data)))
    sizes = [tuple(np.diff(-(-at // step)).tolist()) for at, step in zip(edges, steps, strict=True)]
    thin = partial(
        _strided_block, [-at % step for at, step in zip(edges, steps, strict=True)], steps
    )
    return data.map_blocks(thin, chunks=sizes, meta=data._meta)


def _strided_block(firsts: list[Array], steps: Index, block: Array, block_id: Index = ()) -> Array:
    parts = zip(firsts, block_id, steps, strict=True)
    return block[*(slice(first[index], None, step) for first, index, step in parts)].copy()


def _has_event_loop() -> bool:
    qt = sys.modules.get("qtpy.QtCore")
    return qt is not None and qt.QCoreApplication.instance() is not None


def _on_main_thread(layer: "weakref.ref[ImageLayer]", error: Exception | None) -> None:
    from superqt.utils import ensure_main_thread

    ensure_main_thread(_show)(layer, error)


def _show(reference: "weakref.ref[ImageLayer]", error: Exception | None) -> None:
    if (layer := reference()) is None:
        return
    if error is None:
        layer.refresh(extent=False)
    else:
        show_error(f"Hush could not compute a part of a layer, which stays blank: {error}")
