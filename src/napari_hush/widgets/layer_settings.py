"""Settings that are read from a layer: a PSF, and a painted mask."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_hush.arguments import pixels_of
from napari_hush.image.arrays import is_lazy
from napari_hush.restoration.holes import Mask


class _LayerSetting:
    """The preview asks many times a second, so a layer is read again only after it has changed."""

    def __init__(self) -> None:
        self._layer: Layer | None = None
        self._stale = True

    def recheck(self) -> None:
        """A script can change pixels without any event. Lazy ones are read when they are used."""
        if self._layer is not None and not is_lazy(pixels_of(self._layer)):
            self._stale = True

    def _forget(self, *_: Any) -> None:
        self._stale = True

    def _needs_reading(self, layer: Layer) -> bool:
        if layer != self._layer:
            for event in _changes_of(self._layer) if self._layer else ():
                event.disconnect(self._forget)
            for event in _changes_of(layer):
                event.connect(self._forget)
            self._layer, self._stale = layer, True
        return self._stale


class LayerPsf(_LayerSetting):
    def __init__(self, load: Callable[[Layer], Any]) -> None:
        super().__init__()
        self._load = load

    def read(self, layer: Layer) -> Any:
        if self._needs_reading(layer):
            self._psf = self._load(layer)
            self._stale = False
        return self._psf


class PaintedMask(_LayerSetting):
    _mask: Mask | None = None

    def read(self, layer: Labels) -> Mask:
        """The same object for as long as the same pixels are painted."""
        if self._needs_reading(layer) or self._mask is None:
            known = pixels_of(layer) == 0
            if self._mask is None or not _same_in_memory(known, self._mask.known):
                self._mask = Mask(known)
            self._stale = False
        return self._mask


def _changes_of(layer: Layer) -> list[Any]:
    events = [layer.events.data]
    if isinstance(layer, Labels):
        events.append(layer.events.paint)
    # Undo only redraws the layer, but so does every move of a slider. Comparing tells them apart,
    # which a lazy layer is too large for.
    if not is_lazy(pixels_of(layer)):
        events.append(layer.events.set_data)
    return events


def _same_in_memory(first: Any, second: Any) -> bool:
    return not is_lazy(first) and not is_lazy(second) and np.array_equal(first, second)
