"""The Check result panel."""

from itertools import islice

import numpy as np
from napari.layers import Image as ImageLayer
from napari.viewer import Viewer

from napari_hush.aliases import Array, Window
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.layers.lineage import is_map, is_result, least_filtered
from napari_hush.layers.origin import made_by, made_from
from napari_hush.layers.results import map_layers
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.viewport import visible_region, window_of
from napari_hush.noise.estimate import Estimate
from napari_hush.noise.image_stats import ImageStats
from napari_hush.quality.check import Comparison, Verdict
from napari_hush.tiling.scheduling import compute
from napari_hush.widgets.denoise import DenoisePanel
from napari_hush.widgets.form import rows
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.plot import Plot
from napari_hush.widgets.selection import result_in_hand, selected_result
from napari_hush.widgets.task import Task

#: A larger or lazy result gets maps for the part in view, up to this edge.
_LARGEST_MAP = 2**26
_LARGEST_EDGE = 1536
_MOST_CURVES = 4


class CheckPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.result = LayerBox(napari_viewer, "Result", "A denoised layer, from Hush or not.")
        self.noisy = LayerBox(
            napari_viewer, "Noisy", "The layer that the result came from.", optional=True
        )
        super().__init__(napari_viewer, "Check", [rows(self.result, self.noisy)])
        self.plot = Plot()
        self.add_native(self.plot.canvas)
        self.result.changed.connect(self._find_source)
        self.choose_layers()

    def choose_layers(self) -> None:
        self.result.offer(result_in_hand(self._viewer))
        self._find_source()

    def follow_selection(self) -> None:
        self.result.offer(selected_result(self._viewer))

    def follow(self, denoise: DenoisePanel) -> None:
        self.result.offer(denoise.result())
        self._find_source()
        self.start()

    def _find_source(self) -> None:
        """A result that was denoised twice is held against the image before both runs."""
        if (result := self.result.value) is not None and made_by(result):
            source = least_filtered(result, self._viewer.layers)
            self.noisy.offer(None if source == result else source)

    def prepare(self) -> Run:
        layers = noisy_layer, result_layer = self.noisy.value, self.result.chosen()
        if noisy_layer is None and is_result(result_layer):
            raise HushError(
                f"Open the image that {result_layer.name!r} came from, and choose it under Noisy."
            )
        if noisy_layer is None or noisy_layer == result_layer:
            raise HushError(
                "Denoise first, then choose the result and the layer that it came from."
            )
        result = Snapshot.of(result_layer)
        same_axes = result.image.data.ndim == len(noisy_layer.data.shape) and made_by(result_layer)
        noisy = Snapshot.of(noisy_layer, result.image.axes if same_axes else None).image
        within = window_of(result_layer, noisy_layer)
        shown = self._mapped_part(result_layer, result)

        mapped = _nested(shown, within)

        def work(task: Task) -> tuple[Verdict, Array, list[Estimate]]:
            stats = ImageStats.using_neighbours(noisy, memory=_MOST_CURVES)
            verdict = Comparison(stats, result.image.data, within).verdict(task.progress)
            maps = Comparison(stats, result.part(shown).image.data, mapped).maps()
            channels = (one for group in noisy.groups(mapped) for one in stats.group(group))
            estimates = [one.estimate for one in islice(channels, _MOST_CURVES)]
            return verdict, compute(maps, task.progress), estimates

        def finish(outcome: tuple[Verdict, Array, list[Estimate]]) -> str:
            verdict, maps, estimates = outcome
            for layer in list(self.result.choices):
                if is_map(layer) and made_from(layer) == result.identity:
                    self._viewer.layers.remove(layer)
            for layer in map_layers(result.part(shown), maps):
                self._viewer.add_layer(layer)
            self._plot(estimates)
            where = "" if shown is None else " for the part in view"
            return (
                f"{verdict.sentence}\n\nThe new layers show what was removed{where}, in units of "
                "the noise, and in yellow where that holds structure."
            )

        return Run(work, finish, layers)

    def _mapped_part(self, layer: ImageLayer, result: Snapshot) -> Window | None:
        if not is_lazy(result.image.data) and result.image.data.size <= _LARGEST_MAP:
            return None
        return visible_region(self._viewer, layer, result.image.axes, _LARGEST_EDGE).window

    def _plot(self, estimates: list[Estimate]) -> None:
        axes = self.plot.axes
        axes.clear()
        for number, (noise, intensities, variances) in enumerate(estimates):
            color, first = f"C{number}", number == 0
            axes.plot(intensities, variances, ".", color=color, label="measured" if first else "")
            along = np.sort(intensities)
            axes.plot(
                along, noise.variance(along), color=color, label="noise model" if first else ""
            )
        axes.set_ylim(0, axes.get_ylim()[1] * 1.15)
        self.plot.draw("intensity", "noise variance")


def _nested(inner: Window | None, outer: Window | None) -> Window | None:
    """A window of a window, as one of the whole."""
    if inner is None or outer is None:
        return inner or outer
    return tuple(
        slice(o.start + i.start, o.start + i.stop) for i, o in zip(inner, outer, strict=True)
    )
