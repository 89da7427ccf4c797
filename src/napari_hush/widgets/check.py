"""The Check result panel."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.viewer import Viewer
from qtpy.QtWidgets import QComboBox

from napari_hush.aliases import Window
from napari_hush.image.arrays import is_lazy
from napari_hush.layers.lineage import least_filtered, result_for
from napari_hush.layers.origin import RESIDUAL, STRUCTURE, made_by, made_from
from napari_hush.layers.results import map_layers
from napari_hush.layers.viewport import visible_region
from napari_hush.noise.line import Estimate
from napari_hush.quality.faint import KEPT, FaintCurve, faint_sentence
from napari_hush.report.files import ReportFiles
from napari_hush.widgets import dialogs
from napari_hush.widgets.check_case import MOST_CURVES, Case, Outcome
from napari_hush.widgets.denoise import DenoisePanel
from napari_hush.widgets.form import button, rows, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.plot import INK, Plot
from napari_hush.widgets.selection import keeping_selection, result_in_hand, selected_result
from napari_hush.widgets.task import Task

#: A larger or lazy result gets maps for the part in view, up to this edge.
_LARGEST_MAP = 2**26
_LARGEST_EDGE = 1536
_LONGEST_LABEL = 20


class CheckPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.result = LayerBox(napari_viewer, "Result", "A denoised layer, from Hush or not.")
        self.noisy = LayerBox(
            napari_viewer, "Noisy", "The layer that the result came from.", optional=True
        )
        self.all_selected = widgets.CheckBox(
            tooltip=tooltip("Judge each selected result against the layer that it came from.")
        )
        super().__init__(napari_viewer, "Check", [rows(self.result, self.noisy, self.all_selected)])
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
        self._read_selection()

    def follow_selection(self) -> None:
        self.result.offer(selected_result(self._viewer))
        self._read_selection()

    def follow(self, denoise: DenoisePanel) -> None:
        denoise.select_results()
        self.result.offer(denoise.result())
        self._find_source()
        self._read_selection()
        self.start()

    def _selected(self) -> list[ImageLayer]:
        """The results that the selected layers are, or lead to."""
        layers = self._viewer.layers
        results = {result_for(layer, layers) for layer in layers.selection}
        return [layer for layer in layers if layer in results]

    def _read_selection(self) -> None:
        selected = self._selected()
        if len(selected) > 1 and self.result.value not in selected:
            self.result.offer(selected[0])
        self.all_selected.text = f"All {len(selected)} selected results"
        self.all_selected.visible = self.all_selected.value = len(selected) > 1

    def _source_of(self, result: ImageLayer) -> ImageLayer | None:
        """A result that was denoised twice is held against the image before both runs."""
        source = least_filtered(result, self._viewer.layers)
        return None if source == result else source

    def _find_source(self) -> None:
        if (result := self.result.value) is not None and made_by(result):
            self.noisy.offer(self._source_of(result))
        # Picking another result is asking about that one.
        self.all_selected.value &= result in self._selected()

    def _cases(self) -> list[Case]:
        chosen = self.result.chosen()
        results = self._selected() if self.all_selected.value else [chosen]
        pairs = {
            one: self.noisy.value if one == chosen else self._source_of(one) for one in results
        }
        cases = [Case(result, noisy) for result, noisy in pairs.items() if noisy is not None]
        return cases or [Case(chosen, None)]

    def _left_out(self, cases: Collection[Case]) -> list[str]:
        judged = {case.layer for case in cases}
        return [
            f"{result.name!r} is not judged, since the layer that it came from is not open."
            for result in (self._selected() if self.all_selected.value else ())
            if result not in judged
        ]

    def prepare(self) -> Run:
        parts = {case: self._mapped_part(case) for case in self._cases()}

        def work(task: Task) -> dict[Case, Outcome]:
            return {case: case.judge(shown, task.progress) for case, shown in parts.items()}

        def finish(outcomes: dict[Case, Outcome]) -> str:
            # Maps are opaque, so only those of one result are shown.
            seen = max(outcomes, key=lambda case: case.layer == self.result.value)
            with keeping_selection(self._viewer):
                for case, outcome in outcomes.items():
                    self._add_maps(case, parts[case], outcome, case is seen)
            where = "" if parts[seen] is None else " for the part in view"
            added = (
                f"The new layers show what was removed{where}, in units of the noise, and in "
                "yellow where that holds structure."
            )
            if len(outcomes) > 1:
                added += f" Those of {seen.result.name!r} are switched on."
            return "\n\n".join([*self._show(outcomes), *self._left_out(outcomes), added])

        return Run(work, finish, _layers_of(list(parts)))

    def _add_maps(self, case: Case, shown: Window | None, outcome: Outcome, is_seen: bool) -> None:
        for old in list(self.result.choices):
            if made_by(old) in (RESIDUAL, STRUCTURE) and made_from(old)[0] == case.result.identity:
                self._viewer.layers.remove(old)
        for layer in map_layers(case.result.part(shown), outcome.maps):
            layer.visible = is_seen
            self._viewer.add_layer(layer)

    def _show(self, outcomes: dict[Case, Outcome]) -> list[str]:
        """Plot what was found, and put it into words."""
        said, curves = [], {}
        for case, outcome in outcomes.items():
            name = case.result.name if len(outcomes) > 1 else ""
            sentences = filter(None, [outcome.verdict.sentence, faint_sentence(outcome.curves)])
            said.append(f"{name!r}: {' '.join(sentences)}" if name else "\n\n".join(sentences))
            for channel, curve in outcome.curves.items():
                curves[f"{name} {channel and f'channel {channel}'}".strip()] = curve
        self._plot_noise([e for one in outcomes.values() for e in one.estimates][:MOST_CURVES])
        self._plot_curves(curves)
        return said

    def _export(self) -> None:
        cases = self._cases()
        if not (path := dialogs.ask_to_save(self.native, "Export a report", "report.html")):
            return
        files = ReportFiles(path, overwrite=True)

        def work(task: Task) -> Path:
            files.write([case.report_entry(task.progress) for case in cases])
            return path

        said = f"Wrote {path}, and {files.table.name} beside it."
        self.launch(Run(work, lambda _: said, _layers_of(cases), irreversible=True))

    def _mapped_part(self, case: Case) -> Window | None:
        image = case.result.image
        if not is_lazy(image.data) and image.data.size <= _LARGEST_MAP:
            return None
        return visible_region(self._viewer, case.layer, image.axes, _LARGEST_EDGE).window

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
                label = _shortened(name).replace("$", r"\$")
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


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def _layers_of(cases: list[Case]) -> list[ImageLayer]:
    return [layer for case in cases for layer in (case.layer, case.noisy_layer)]
