"""The Check result panel."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Shapes
from napari.viewer import Viewer
from qtpy.QtWidgets import QComboBox

from napari_hush.aliases import Window
from napari_hush.image.arrays import is_lazy
from napari_hush.io.spreadsheet import write_csv
from napari_hush.layers.lineage import least_filtered, result_for
from napari_hush.layers.origin import RESIDUAL, STRUCTURE, made_by, made_from
from napari_hush.layers.regions import FOUND_FOR, labels_layer
from napari_hush.layers.results import map_layers
from napari_hush.layers.viewport import visible_region
from napari_hush.noise.line import Estimate
from napari_hush.quality.faint import KEPT, FaintCurve, faint_sentence
from napari_hush.quality.regions import traces
from napari_hush.quality.verdict import LOOKS_RIGHT
from napari_hush.report.files import ReportFiles
from napari_hush.widgets import dialogs
from napari_hush.widgets.check_case import MOST_CURVES, Case, CheckOutcome
from napari_hush.widgets.denoise import DenoisePanel
from napari_hush.widgets.form import beside, button, rows, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.plot import INK, Plot
from napari_hush.widgets.selection import keeping_selection, result_in_hand, selected_result
from napari_hush.widgets.status import Urgent
from napari_hush.widgets.task import Task
from napari_hush.widgets.trace_view import TraceView

#: A larger or lazy result gets maps for the part in view, up to this edge.
_LARGEST_MAP = 2**26
_LARGEST_EDGE = 1536
_LONGEST_LABEL = 20
_TRACES, _FAINT = "Regions, raw and denoised", "Light that planted spots keep"
_NOISE = "Noise against intensity"


class CheckPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.result = LayerBox(napari_viewer, "Result", "A denoised layer, from Hush or not.")
        self.noisy = LayerBox(
            napari_viewer, "Noisy", "The layer that the result came from.", optional=True
        )
        self.regions = LayerBox(
            napari_viewer,
            "Regions",
            "A Labels or Shapes layer. Without one, the check finds a time-lapse's regions itself.",
            (Labels, Shapes),
            optional=True,
        )
        self.all_selected = widgets.CheckBox(
            tooltip=tooltip("Judge each selected result against the layer that it came from.")
        )
        fields = rows(self.result, self.noisy, self.regions, self.all_selected)
        super().__init__(napari_viewer, "Check", [fields])
        self.plot, self.faint_plot, self.traces = Plot(), Plot(), TraceView()
        self.traces.choice.activated.connect(self._single_out)
        #: For a channel's name in the traces: the identity of its result.
        self._traced: dict[str, str] = {}
        self.plot_choice = QComboBox()
        self.plot_choice.currentIndexChanged.connect(self._show_chosen_plot)
        self.plot_choice.hide()
        self.export_button = button("Export report…", "Write a web page and a CSV file on it.")
        self.export_button.changed.connect(lambda: self.attempt(self._export))
        self.traces_button = button("Export traces…", "Write each region's means to a CSV file.")
        self.traces_button.changed.connect(lambda: self.attempt(self._export_traces))
        self.traces_button.enabled = False
        for part in (self.plot_choice, self.traces, self.faint_plot.canvas, self.plot.canvas):
            self.areas.add(part)
        self._exports = beside(self.traces_button, self.export_button)
        self.areas.below_button(self._exports.native)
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
        regions = self.regions.value
        cases = [Case(one, noisy, regions) for one, noisy in pairs.items() if noisy is not None]
        return cases or [Case(chosen, None, None)]

    def _left_out(self, cases: Collection[Case]) -> list[str]:
        judged = {case.layer for case in cases}
        return [
            f"{result.name!r} is not judged, since the layer that it came from is not open."
            for result in (self._selected() if self.all_selected.value else ())
            if result not in judged
        ]

    def prepare(self) -> Run:
        parts = {case: self._mapped_part(case) for case in self._cases()}

        def work(task: Task) -> dict[Case, CheckOutcome]:
            return {case: case.judge(shown, task.progress) for case, shown in parts.items()}

        def finish(outcomes: dict[Case, CheckOutcome]) -> str:
            # Maps are opaque, so only those of one result are shown.
            seen = max(outcomes, key=lambda case: case.layer == self.result.value)
            # Regions are hard to make out on a map, so they are shown on the result.
            shows_regions = outcomes[seen].tracing.found is not None
            with keeping_selection(self._viewer):
                for case, outcome in outcomes.items():
                    self._add_maps(case, parts[case], outcome, case is seen and not shows_regions)
                    self._add_regions(case, outcome, case is seen)
            where = "" if parts[seen] is None else " for the part in view"
            added = (
                f"The new layers show what was removed{where}, in units of the noise, and in "
                "yellow where that holds structure."
            )
            if shows_regions:
                added += " They are switched off, so that you can see the layer of the regions."
            elif len(outcomes) > 1:
                added += f" Those of {seen.result.name!r} are switched on."
            left_out = self._left_out(outcomes)
            said = [*_summary(outcomes, len(left_out)), *self._show(outcomes), *left_out, added]
            is_sound = all(one.verdict.word == LOOKS_RIGHT for one in outcomes.values())
            return (str if is_sound else Urgent)("\n\n".join(said))

        return Run(work, finish, _layers_of(list(parts)))

    def _add_maps(
        self, case: Case, shown: Window | None, outcome: CheckOutcome, is_seen: bool
    ) -> None:
        for old in list(self.result.choices):
            if made_by(old) in (RESIDUAL, STRUCTURE) and made_from(old)[0] == case.result.identity:
                self._viewer.layers.remove(old)
        for layer in map_layers(case.result.part(shown), outcome.maps):
            layer.visible = is_seen
            self._viewer.add_layer(layer)

    def _add_regions(self, case: Case, outcome: CheckOutcome, is_seen: bool) -> None:
        if (old := self._found_layer(case.result.identity)) not in (None, self.regions.value):
            self._viewer.layers.remove(old)
        if outcome.tracing.found is not None:
            layer = labels_layer(case.result, outcome.tracing.found, outcome.axes)
            layer.visible = is_seen
            self._viewer.add_layer(layer)

    def _found_layer(self, identity: str) -> Labels | None:
        layers = (one for one in self._viewer.layers if isinstance(one, Labels))
        return next((one for one in layers if one.metadata.get(FOUND_FOR) == identity), None)

    def _single_out(self, place: int) -> None:
        """A user's own layer is left as it is, since its selection is what a brush paints."""
        region = self.traces.regions[place]
        if (layer := self._found_layer(self._traced[region.channel])) is not None:
            layer.selected_label, layer.show_selected_label = region.label, True

    def _show(self, outcomes: dict[Case, CheckOutcome]) -> list[str]:
        """Plot what was found, and put it into words."""
        said, curves, regions = [], {}, []
        for case, outcome in outcomes.items():
            name = case.result.name if len(outcomes) > 1 else ""
            judged = f"{outcome.verdict.sentence} {outcome.tracing.sentence}".strip()
            sentences = filter(None, [judged, faint_sentence(outcome.curves)])
            said.append(f"{name!r}: {' '.join(sentences)}" if name else "\n\n".join(sentences))
            for channel, curve in outcome.curves.items():
                curves[f"{name} {channel and f'channel {channel}'}".strip()] = curve
            for region in outcome.tracing.regions:
                regions.append(replace(region, channel=f"{name} {region.channel}".strip()))
                self._traced[regions[-1].channel] = case.result.identity
        self.traces.offer(traces.named_first(regions))
        self.traces_button.enabled = bool(regions)
        self._plot_noise([e for one in outcomes.values() for e in one.estimates][:MOST_CURVES])
        self._plot_curves(curves)
        offered = {_TRACES: regions, _FAINT: any(one.heights for one in curves.values())}
        self.plot_choice.clear()
        self.plot_choice.addItems([*(title for title, has in offered.items() if has), _NOISE])
        self.plot_choice.setVisible(self.plot_choice.count() > 1)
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

    def _export_traces(self) -> None:
        regions = self.traces.regions
        if not (path := dialogs.ask_to_save(self.native, "Export the traces", "traces.csv")):
            return

        def work(_task: Task) -> Path:
            write_csv(path, traces.table(regions))
            return path

        self.launch(Run(work, lambda _: f"Wrote {path}.", (), irreversible=True))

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
        axes.axhline(100 * KEPT, color=INK, linestyle=":", linewidth=1)
        axes.set(xlim=(0, None), ylim=(0, max(axes.get_ylim()[1], 105)))
        self.faint_plot.draw("planted spots' height, grey levels", "light kept, %")

    def _show_chosen_plot(self) -> None:
        chosen = self.plot_choice.currentText()
        self.traces.setVisible(chosen == _TRACES)
        for title, plot in ((_FAINT, self.faint_plot), (_NOISE, self.plot)):
            plot.canvas.setVisible(title == chosen and bool(plot.axes.lines))


def _summary(outcomes: dict[Case, CheckOutcome], left_out: int) -> list[str]:
    """Of several results, so that the first line of the status hides no bad one."""
    words = Counter(outcome.verdict.word for outcome in outcomes.values())
    words += Counter({"not judged": left_out})
    counts = (f"{word}: {count} of {words.total()}" for word, count in sorted(words.items()))
    return [f"{'; '.join(counts).capitalize()}."] if words.total() > 1 else []


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def _layers_of(cases: list[Case]) -> list[ImageLayer]:
    return [layer for case in cases for layer in (case.layer, case.noisy_layer)]
