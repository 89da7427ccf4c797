"""The Measure quality panel."""

import math
from dataclasses import dataclass

from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.aliases import Progress
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.io import values
from napari_hush.io.spreadsheet import write_csv
from napari_hush.layers.lineage import is_map, likely_reference
from napari_hush.layers.snapshot import Snapshot
from napari_hush.quality import metrics
from napari_hush.widgets import dialogs
from napari_hush.widgets.form import Form, button, rows
from napari_hush.widgets.layer_choice import LayerBox, LayerList
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.selection import image_in_hand, result_in_hand
from napari_hush.widgets.status import Urgent
from napari_hush.widgets.table import Table
from napari_hush.widgets.task import Task

_COLUMNS = ("Layer", "PSNR (dB)", "SSIM", "Peak")
_CSV_COLUMNS = ("layer", "reference", "PSNR (dB)", "SSIM", "peak", "problem")


@dataclass
class _Row:
    name: str
    psnr: float | None = None
    ssim: float | None = None
    peak: float | None = None
    #: Why a score is missing, if one is.
    problem: str = ""

    def cells(self) -> list[str]:
        numbers = (self.psnr, ".2f"), (self.ssim, ".4f"), (self.peak, "g")
        return [self.name, *("–" if n is None else format(n, form) for n, form in numbers)]

    def values(self, reference: str) -> list[str | float]:
        numbers: list[str | float] = [
            "" if n is None else n for n in (self.psnr, self.ssim, self.peak)
        ]
        return [self.name, reference, *numbers, self.problem]


class QualityPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.reference = LayerBox(napari_viewer, "Reference", "The clean image to compare with.")
        self.layers = LayerList(
            napari_viewer, "Layers", "The layers to score. With none selected, all the others are."
        )
        self.form = Form([metrics.DATA_RANGE])
        super().__init__(napari_viewer, "Measure", [rows(self.reference, self.layers), self.form])
        self.table = Table(_COLUMNS)
        self.areas.add(self.table, stretch=1)
        self._rows: list[_Row] = []
        self._reference = ""
        self.export_button = button("Export CSV…", "Write the table to a file.")
        self.export_button.enabled = False
        self.export_button.changed.connect(lambda: self.attempt(self._export))
        self.areas.below_button(self.export_button.native)
        self.choose_layers()

    def choose_layers(self) -> None:
        if layer := result_in_hand(self._viewer) or image_in_hand(self._viewer):
            self.reference.suggest(likely_reference(layer, self._viewer.layers))

    def follow_selection(self) -> None:
        self.choose_layers()

    def prepare(self) -> Run:
        reference = self.reference.chosen()
        others = [one for one in self.layers.choices if one != reference and not is_map(one)]
        layers: list[Layer] = self.layers.value or others
        if not layers:
            raise HushError("There is no other Image layer to compare with the reference.")
        peak = self.form.values().get("data_range")
        truth = Snapshot.of(reference).image
        sources = [(layer.name, Snapshot.of(layer).image) for layer in layers]

        def work(task: Task) -> list[_Row]:
            return [_score(name, truth, source, peak, task.progress) for name, source in sources]

        def finish(scored: list[_Row]) -> str:
            scored.sort(key=lambda row: math.inf if row.psnr is None else -row.psnr)
            self.table.fill([row.cells() for row in scored])
            problems = [f"{row.name!r}: {row.problem}" for row in scored if row.problem]
            self._rows, self._reference = scored, reference.name
            self.export_button.enabled = True
            said = f"Compared with {reference.name!r}, best first."
            return Urgent("\n".join([said, *problems])) if problems else said

        return Run(work, finish, [reference, *layers])

    def _export(self) -> str | None:
        if not (path := dialogs.ask_to_save(self.native, "Export the table", "quality.csv")):
            return None
        write_csv(path, [_CSV_COLUMNS, *(row.values(self._reference) for row in self._rows)])
        return f"Wrote {path}."


def _score(name: str, truth: Image, source: Image, peak: float | None, progress: Progress) -> _Row:
    row = _Row(name)
    try:
        clean, scored = values.comparable(truth, source)
        overall = metrics.compared(clean, scored, peak, progress)
        row.psnr, row.peak = overall.psnr, overall.peak
        row.ssim = metrics.similarity(clean, scored.masked.data, overall, progress)
    except HushError as error:
        row.problem = str(error)
    return row
