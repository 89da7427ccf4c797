"""Panels that work on a chosen Image layer."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.aliases import AnyArray, Progress
from napari_hush.arrays import fits_in_memory
from napari_hush.layers import LayerSource
from napari_hush.source import Result, Source
from napari_hush.widgets.layer_choice import LayerBox, is_input
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.task import Task

#: Gives the result, which may be lazy.
Operation = Callable[[Source, Progress], AnyArray]


class LayerPanel(Panel):
    follows_new_layers = True

    def __init__(self, viewer: Viewer, action: str, image: LayerBox, fields: Sequence[Any]) -> None:
        self.image = image
        super().__init__(viewer, action, fields)
        if (active := viewer.layers.selection.active) in image.choices:
            image.value = active
        if self.follows_new_layers:
            viewer.layers.events.inserted.connect(self._offer)

    def _offer(self, event: Any) -> None:
        if is_input(event.value):
            self.image.reset_choices()
            self.image.value = event.value

    def run_on_layer(
        self, operation: Operation, label: str, axes: str | None, others: Sequence[Layer] = ()
    ) -> Run:
        layer = self.image.chosen()
        source = LayerSource.of(layer, axes)
        start = time.perf_counter()

        def work(task: Task) -> Result:
            result = Result(operation(Source(source.data, source.axes), task.progress), label)
            return result.computed(task.progress) if fits_in_memory(result.data) else result

        def finish(result: Result) -> str:
            added = self._viewer.add_layer(source.deliver(result))
            return f"Added {added.name!r} in {time.perf_counter() - start:.1f} s."

        return Run(work, finish, [layer, *others])
