"""The Check result panel."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from napari.layers import Image as ImageLayer
from napari.viewer import Viewer
from qtpy.QtWidgets import QComboBox

from napari_hush.aliases import Array, Window
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.image import Image
from napari_hush.layers.lineage import is_result, least_filtered
from napari_hush.layers.origin import made_by, made_from
from napari_hush.layers.results import RESIDUAL, STRUCTURE, map_layers
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.viewport import visible_region, window_of
from napari_hush.noise.estimate import Estimate
from napari_hush.quality.check import Comparison, Verdict
from napari_hush.quality.faint import KEPT, FaintCurve, faint_sentence
from napari_hush.report import write_one
from napari_hush.run.assessment import assess
from napari_hush.run.checking import Inspection, misfit_of, rerunnable
from napari_hush.tiling.scheduling import compute
from napari_hush.widgets import dialogs
from napari_hush.widgets.denoise import DenoisePanel
from napari_hush.widgets.form import button, rows
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.plot import INK, Plot
from napari_hush.widgets.selection import result_in_hand, selected_result
from napari_hush.widgets.task import Task

#: A larger or lazy result gets maps for the part in view, up to this edge.
_LARGEST_MAP = 2**26
_LARGEST_EDGE = 1536
_MOST_CURVES = 4


class _Outcome(NamedTuple):
    verdict: Verdict
    maps: Array
    estimates: list[Estimate]
    curves: dict[str, FaintCurve]


class CheckPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.result = LayerBox(napari_viewer, "Result", "A denoised layer, from Hush or not.")
        self.noisy = LayerBox(
            napari_viewer, "Noisy", "The layer that the result came from.", optional=True
        )
        super().__init__(napari_viewer, "Check", [rows(self.result, self.noisy)])
        self.plot, self.faint_plot = Plot(), Plot()
        self.plot_choice = QComboBox()
        self.plot_choice.addItems(["Light that planted spots keep", "Noise against intensity"])
        self.plot_choice.currentIndexChanged.connect(self._show_chosen_plot)
        self.plot_choice.hide()
        self.export_button = button("Export report…", "Write a web page and a CSV file on it.")
        self.export_button.changed.connect(lambda: self.attempt(self._export))
        for part in (self.plot_choice, self.faint_plot.canvas, self.plot.canvas):
            self.add_native(part)
        self.add_native(self.export_button.native)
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

    def _chosen(self) -> tuple[Sequence[ImageLayer], Image, Snapshot, Window | None]:
        """Both layers, their images, and the part of the noisy one that the result covers."""
        noisy_layer, result_layer = self.noisy.value, self.result.chosen()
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
        return (noisy_layer, result_layer), noisy, result, window_of(result_layer, noisy_layer)

    def prepare(self) -> Run:
        layers, noisy, result, within = self._chosen()
        shown = self._mapped_part(layers[1], result)
        mapped, recipe = _nested(shown, within), rerunnable(result.image.recipe)

        def work(task: Task) -> _Outcome:
            inspection = Inspection(noisy, recipe, None, task.progress)
            stats = inspection.stats
            verdict = Comparison(stats, result.image.data, within).verdict(task.progress)
            maps = Comparison(stats, result.part(shown).image.data, mapped).maps()
            channels = (one for group in stats.image.groups(mapped) for one in stats.group(group))
            estimates = [one.estimate for one in islice(channels, _MOST_CURVES)]
            curves = inspection.named_curves(within)
            return _Outcome(verdict, compute(maps, task.progress), estimates, curves)

        def finish(outcome: _Outcome) -> str:
            for layer in list(self.result.choices):
                if (
                    made_by(layer) in (RESIDUAL, STRUCTURE)
                    and made_from(layer)[0] == result.identity
                ):
                    self._viewer.layers.remove(layer)
            for layer in map_layers(result.part(shown), outcome.maps):
                self._viewer.add_layer(layer)
            self._plot_noise(outcome.estimates)
            self._plot_curves(outcome.curves)
            where = "" if shown is None else " for the part in view"
            added = (
                f"The new layers show what was removed{where}, in units of the noise, and in "
                "yellow where that holds structure."
            )
            parts = (outcome.verdict.sentence, faint_sentence(outcome.curves), added)
            return "\n\n".join(filter(None, parts))

        return Run(work, finish, layers)

    def _export(self) -> None:
        layers, noisy, result, within = self._chosen()
        if not (path := dialogs.ask_to_save(self.native, "Export a report", "report.html")):
            return
        covered = noisy if within is None else replace(noisy, data=noisy.data[within])
        recipe = rerunnable(result.image.recipe)

        def work(task: Task) -> Path:
            found = assess(covered, result.image.data, recipe, task.progress)
            methods = recipe.methods_sentence() if recipe else ""
            misfit = misfit_of(noisy, recipe, task.progress, within)
            write_one(path, result.name, found, methods, misfit)
            return path

        said = f"Wrote {path}, and {path.with_suffix('.csv').name} beside it."
        self.launch(Run(work, lambda _: said, layers, irreversible=True))

    def _mapped_part(self, layer: ImageLayer, result: Snapshot) -> Window | None:
        if not is_lazy(result.image.data) and result.image.data.size <= _LARGEST_MAP:
            return None
        return visible_region(self._viewer, layer, result.image.axes, _LARGEST_EDGE).window

    def _plot_noise(self, estimates: list[Estimate]) -> None:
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

    def _plot_curves(self, curves: dict[str, FaintCurve]) -> None:
        axes = self.faint_plot.axes
        axes.clear()
        for name, curve in curves.items():
            if curve.heights:
                # A name is text, though matplotlib would read mathematics between dollars.
                label = f"channel {name}".replace("$", r"\$") if name else ""
                axes.plot(curve.heights, np.multiply(curve.shares, 100), ".-", label=label)
        has_curves = bool(axes.lines)
        axes.axhline(100 * KEPT, color=INK, linestyle=":", linewidth=1)
        axes.set(xlim=(0, None), ylim=(0, max(axes.get_ylim()[1], 105)))
        self.faint_plot.draw("planted spots' height, grey levels", "light kept, %")
        self.plot_choice.setVisible(has_curves)
        self.plot_choice.setCurrentIndex(0 if has_curves else 1)
        self._show_chosen_plot()

    def _show_chosen_plot(self) -> None:
        for number, plot in enumerate((self.faint_plot, self.plot)):
            is_chosen = number == self.plot_choice.currentIndex()
            plot.canvas.setVisible(is_chosen and bool(plot.axes.lines))


def _nested(inner: Window | None, outer: Window | None) -> Window | None:
    """A window of a window, as one of the whole."""
    if inner is None or outer is None:
        return inner or outer
    return tuple(
        slice(o.start + i.start, o.start + i.stop) for i, o in zip(inner, outer, strict=True)
    )
