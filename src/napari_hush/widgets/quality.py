"""The Measure quality panel."""

from napari.viewer import Viewer

from napari_hush import metrics
from napari_hush.aliases import Progress
from napari_hush.layers import LayerSource
from napari_hush.source import Source
from napari_hush.stack import Stack
from napari_hush.widgets.form import Form, rows
from napari_hush.widgets.layer_choice import LayerBox, LayerList
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.table import Table
from napari_hush.widgets.task import Task

_COLUMNS = ("Layer", "PSNR (dB)", "SSIM", "Peak")
Row = list[str]


class QualityPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.reference = LayerBox(napari_viewer, "Reference", "The clean image to compare with.")
        self.layers = LayerList(
            napari_viewer, "Layers", "The layers to score. With none selected, all the others are."
        )
        self.form = Form([metrics.DATA_RANGE])
        super().__init__(napari_viewer, "Measure", [rows(self.reference, self.layers), self.form])
        self.table = Table(_COLUMNS)
        self.add_native(self.table, stretch=1)

    def prepare(self) -> Run:
        reference = self.reference.chosen()
        layers = self.layers.value or [one for one in self.layers.choices if one != reference]
        if not layers:
            raise ValueError("There is no other Image layer to compare with the reference.")
        peak = self.form.values().get("data_range")
        truth = LayerSource.of(reference)
        sources = [(layer.name, LayerSource.of(layer)) for layer in layers]

        def work(task: Task) -> list[tuple[Row, str]]:
            return [_score(name, truth, source, peak, task.progress) for name, source in sources]

        def finish(scored: list[tuple[Row, str]]) -> str:
            self.table.fill([row for row, _ in scored])
            problems = [problem for _, problem in scored if problem]
            return "\n".join([f"Compared with {reference.name!r}.", *problems])

        return Run(work, finish, [reference, *layers])


def _score(
    name: str, truth: Source, source: Source, peak: float | None, progress: Progress
) -> tuple[Row, str]:
    """A layer's row, and why a score is missing from it, if one is."""
    row = [name, "–", "–", "–"]
    try:
        overall = metrics.difference(truth.data, source.data, peak, progress)
        row[1], row[3] = f"{overall.psnr:.2f}", f"{overall.peak:g}"
        image = Stack.of(source.data, truth.axes)
        row[2] = f"{metrics.similarity(truth.stack, image, overall, progress):.4f}"
    except ValueError as error:
        return row, f"{name!r}: {error}"
    return row, ""
