"""Panels that work on a chosen Image layer."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.aliases import Progress
from napari_hush.layers.lineage import ancestry, is_input, is_result, least_filtered
from napari_hush.layers.results import new_layer
from napari_hush.layers.snapshot import Snapshot
from napari_hush.run.result import Result
from napari_hush.widgets.form import note
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.selection import image_in_hand
from napari_hush.widgets.task import Task


class LayerPanel(Panel):
    """It starts on an input, never on a result. The first of `fields` holds `image`."""

    def __init__(self, viewer: Viewer, action: str, image: LayerBox, fields: Sequence[Any]) -> None:
        self.image = image
        self._caution = note()
        self._caution.native.setStyleSheet("font-weight: bold")
        super().__init__(viewer, action, [fields[0], self._caution, *fields[1:]])
        image.changed.connect(self.show_caution)
        self.choose_layers()

    def choose_layers(self) -> None:
        if (layer := image_in_hand(self._viewer)) is not None:
            top_input = next(filter(is_input, reversed(self._viewer.layers)), None)
            self.image.offer(self.start_for(layer) or top_input)
        self.show_caution()

    def start_for(self, layer: Layer) -> Layer | None:
        """The layer to work on, when the user points at this one."""
        return least_filtered(layer, self._viewer.layers)

    def caution(self) -> str:
        """What a run would do a second time."""
        if self.image.value is not None and is_result(self.image.value):
            return "This layer is already denoised. It will be denoised again."
        return ""

    def show_caution(self) -> None:
        self._caution.value = self.caution()
        self._caution.native.setVisible(bool(self._caution.value))

    def follow_to_input(self) -> None:
        """Go to the input behind the selected layer, unless the user chose it or its parent."""
        layers, active = self._viewer.layers, self._viewer.layers.selection.active
        if active is None or (start := self.start_for(active)) is None or not is_input(start):
            return
        if start == active or self.image.value not in ancestry(active, layers)[:2]:
            self.image.offer(start)

    def adding_layer(
        self,
        make: Callable[[Snapshot, Progress], Result],
        axes: str | None,
        others: Sequence[Layer] = (),
    ) -> Run:
        """A run that makes a result of the chosen layer, for which it also needs `others`."""
        layer = self.image.chosen()
        source = Snapshot.of(layer, axes)
        start = time.perf_counter()

        def work(task: Task) -> Result:
            return make(source, task.progress)

        def finish(result: Result) -> str:
            added = self._viewer.add_layer(new_layer(source, result))
            return f"Added {added.name!r} in {time.perf_counter() - start:.1f} s."

        return Run(work, finish, [layer, *others])
