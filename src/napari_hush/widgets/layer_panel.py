"""Panels that turn one Image layer into a new one."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import psutil
from napari.layers import Image, Layer
from napari.viewer import Viewer

from napari_hush.aliases import AnyArray, Progress
from napari_hush.arrays import is_lazy, result_type
from napari_hush.layers import LayerSource, made_by
from napari_hush.noise import synthesis
from napari_hush.parameters import Parameter
from napari_hush.source import Source
from napari_hush.tiling import compute
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.task import Task

AXES = Parameter(
    "axes",
    "Axes",
    "A letter for each axis, from T (time), C (channel), Z, Y, X and S (RGB), such as ZYX. Left "
    "alone, they come from the layer's axis labels or from its TIFF file.",
    str,
    advanced=True,
)

#: Gives the result, which may be lazy, and a remark for the status line.
Operation = Callable[[Source, Progress], tuple[AnyArray, str]]


class LayerPanel(Panel):
    follows_new_layers = True

    def __init__(self, viewer: Viewer, action: str, image: LayerBox, fields: Sequence[Any]) -> None:
        self.image = image
        super().__init__(viewer, action, fields)
        if isinstance(active := viewer.layers.selection.active, Image):
            image.value = active
        if self.follows_new_layers:
            viewer.layers.events.inserted.connect(self._offer)

    def _offer(self, event: Any) -> None:
        """Switch to a new input, but not to a result: a second click would filter it twice."""
        if isinstance(event.value, Image) and made_by(event.value) in (None, synthesis.LABEL):
            self.image.reset_choices()
            self.image.value = event.value

    def run_on_layer(
        self, operation: Operation, label: str, axes: str | None, others: Sequence[Layer] = ()
    ) -> Run:
        layer = self.image.chosen()
        source = LayerSource.of(layer, axes)
        _check_fits(source)
        start = time.perf_counter()

        def work(task: Task) -> tuple[AnyArray, str]:
            result, remark = operation(
                Source(source.data, source.axes, source.spacing), task.progress
            )
            # napari would compute a lazy layer on the GUI thread.
            return compute(result, task.progress) if is_lazy(result) else result, remark

        def finish(outcome: tuple[AnyArray, str]) -> str:
            result, remark = outcome
            added = self._viewer.add_layer(source.deliver(result, label))
            return f"Added {added.name!r} in {time.perf_counter() - start:.1f} s. {remark}".strip()

        return Run(work, finish, [layer, *others])


def _check_fits(source: Source) -> None:
    # The tiles and the joined result exist side by side for a moment.
    needed = 2 * source.data.size * result_type(source.data.dtype, rgb=False, asked=None).itemsize
    if needed > (free := psutil.virtual_memory().available):
        raise ValueError(
            f"The result needs {needed / 2**30:.1f} GiB of memory, and {free / 2**30:.1f} GiB are "
            "free. In the console, a dask or Zarr array gives a lazy result to save with to_zarr."
        )
