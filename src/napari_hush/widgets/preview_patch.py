"""One layer of the preview: the part in view of one channel, before and after."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image as ImageLayer

from napari_hush.aliases import Array, Progress, Window
from napari_hush.layers.origin import PREVIEW
from napari_hush.layers.results import for_layer, new_layer
from napari_hush.layers.snapshot import Snapshot
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.region import RegionRunner
from napari_hush.run.result import Result

_LOOKS = ("contrast_limits_range", "contrast_limits", "colormap", "gamma", "interpolation2d")
_CHANGES = ("data", "scale", "translate", "rotate", "shear", "affine", "axis_labels", "units")


class Pixels(NamedTuple):
    before: Array
    after: Array
    #: With what was measured, if it was denoised.
    recipe: Recipe | None


class Patch:
    def __init__(self, of: ImageLayer, source: Snapshot, *, is_denoised: bool) -> None:
        self.of, self.source, self._is_denoised = of, source, is_denoised
        self.layer: ImageLayer | None = None
        self._runner = RegionRunner(source.image)
        self._pixels: Pixels | None = None

    @property
    def changes(self) -> list[Any]:
        """The events that outdate it."""
        return [getattr(self.of.events, name) for name in _CHANGES]

    def compute(self, recipe: Recipe, window: Window, progress: Progress) -> Pixels:
        """It is safe off the main thread."""
        before = self._runner.noisy(window, progress)
        if not self._is_denoised:
            return Pixels(before, before, None)
        outcome = self._runner.run(for_layer(recipe, self.source), window, progress)
        return Pixels(before, outcome.pixels, outcome.recipe)

    def show(
        self, pixels: Pixels, window: Window, wipe: float, add: Callable[[ImageLayer], None]
    ) -> ImageLayer:
        """`add` puts its layer into the viewer, the first time."""
        self._pixels, part = pixels, self.source.part(window)
        if self.layer is None:
            self.layer = new_layer(part, Result(self._wiped(wipe), PREVIEW))
            add(self.layer)
        else:
            self.layer.translate = part.state["translate"]
            self.wipe_to(wipe)
        return self.layer

    def wipe_to(self, share: float) -> None:
        if self.layer is not None:
            self.layer.data = self._wiped(share)

    def copy_looks(self) -> None:
        for name in _LOOKS if self.layer else ():
            wanted, shown = getattr(self.of, name), getattr(self.layer, name)
            if getattr(wanted, "name", wanted) != getattr(shown, "name", shown):
                setattr(self.layer, name, wanted)

    def _wiped(self, share: float) -> Array:
        assert self._pixels is not None
        before, after, _ = self._pixels
        axis = self.source.image.axes.index("X")
        left = (*[slice(None)] * axis, slice(round(before.shape[axis] * share)))
        mixed = np.array(after)
        mixed[left] = before[left]
        return mixed
