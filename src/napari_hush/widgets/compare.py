"""The Compare methods panel."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets
from napari.layers import Image
from napari.utils.colormaps import Colormap
from napari.viewer import Viewer
from qtpy.QtWidgets import QAbstractItemView, QGridLayout

from napari_hush.aliases import Array, Window
from napari_hush.checking import Verdict
from napari_hush.denoisers import methods
from napari_hush.layers import LayerSource
from napari_hush.recipes.recipe import Recipe
from napari_hush.scheduling import compute
from napari_hush.stack import Stack
from napari_hush.trials import Score, Trial, Trials, score
from napari_hush.viewport import visible_region
from napari_hush.widgets import dialogs
from napari_hush.widgets.denoise import DenoisePanel, open_settings
from napari_hush.widgets.form import button, rows, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_panel import LayerPanel
from napari_hush.widgets.linked_views import LinkedViews
from napari_hush.widgets.panel import Run, open_panel
from napari_hush.widgets.settings import as_it_is
from napari_hush.widgets.table import Table, write_csv
from napari_hush.widgets.task import Task

LARGEST_EDGE = 768
_COLUMNS = ("Method", "s", "Check", "PSNR", "SSIM")
_CSV_COLUMNS = ("layer", "method", "seconds", "check", "reference", "PSNR (dB)", "SSIM", "peak")
_CHOSEN_AT_FIRST = ("nlm", "epll", "deep")
_VIEWS = "Hush comparison"


@dataclass(frozen=True)
class _Row:
    trial: Trial
    verdict: Verdict
    score: Score | None

    @property
    def title(self) -> str:
        return self.trial.recipe.declaration.title

    def cells(self) -> list[str]:
        scores = [f"{self.score.psnr:.2f}", f"{self.score.ssim:.3f}"] if self.score else ["", ""]
        return [self.title, f"{self.trial.seconds:.2f}", self.verdict.word, *scores]


class ComparePanel(LayerPanel):
    follows_new_layers = False

    def __init__(self, napari_viewer: Viewer) -> None:
        image = LayerBox(napari_viewer, "Image", "The noisy layer. The part in view is used.")
        self.reference = LayerBox(
            napari_viewer, "Reference", "A clean layer, for PSNR and SSIM.", optional=True
        )
        self.methods = {
            name: widgets.CheckBox(
                text=method.title,
                value=name in _CHOSEN_AT_FIRST,
                tooltip=tooltip(method.description),
            )
            for name, method in methods().items()
        }
        super().__init__(napari_viewer, "Compare", image, [rows(image, self.reference)])
        grid = QGridLayout()
        for number, box in enumerate(self.methods.values()):
            grid.addWidget(box.native, *divmod(number, 2))
        self.native.layout().insertLayout(1, grid)
        self.table = Table(_COLUMNS, wide=2)
        self.table.setWordWrap(True)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.itemSelectionChanged.connect(partial(self.attempt, self._load_picked))
        self.export_button = button("Export CSV…", "Write the table to a file.")
        self.export_button.enabled = False
        self.export_button.changed.connect(lambda: self.attempt(self._export))
        self.add_native(self.table, stretch=1)
        self.add_native(self.export_button.native)
        self.views: LinkedViews | None = None
        self._denoise: DenoisePanel | None = None
        self._rows: list[_Row] = []
        self._layer_names = ("", "")
        self._compared = None

    def follow(self, denoise: DenoisePanel) -> None:
        self._denoise = denoise
        if denoise.image.value is not None:
            self.image.value = denoise.image.value
        self.start()

    def prepare(self) -> Run:
        layer, reference = self.image.chosen(), self.reference.value
        settings = open_settings(self._viewer, self._denoise)
        chosen = [name for name, box in self.methods.items() if box.value]
        if not chosen:
            raise ValueError("Tick the methods to compare.")
        recipes = [
            settings.recipe(name) if settings else partial(as_it_is, Recipe(name))
            for name in chosen
        ]
        source = LayerSource.of(layer, settings.subject.given_axes if settings else None)
        truth = reference and LayerSource.of(reference)
        if truth and truth.data.shape != source.data.shape:
            raise ValueError(
                f"The reference has shape {truth.data.shape}, but the image has shape "
                f"{source.data.shape}. Choose another, or none."
            )
        axes = source.stack.input_axes
        window, _ = visible_region(self._viewer, layer, axes, LARGEST_EDGE)
        paint = partial(_painted, axes, tuple(layer.contrast_limits), layer.gamma, layer.colormap)

        def work(task: Task) -> tuple[list[_Row], dict[str, Array]]:
            trials = Trials(source)
            clean = compute(truth.data[window], task.progress) if truth else None
            found = [
                _row(trials, one(source, task.progress), window, clean, task) for one in recipes
            ]
            pixels = {"Noisy": trials.noisy(window, task.progress)}
            pixels |= {row.title: row.trial.pixels for row in found}
            return found, {title: paint(one) for title, one in pixels.items()}

        return Run(work, partial(self._show, layer, reference), [layer])

    def _show(self, layer: Image, reference: Image | None, outcome: Any) -> str:
        self._rows, pictures = outcome
        self._layer_names = layer.name, reference.name if reference else ""
        self._compared = layer.unique_id
        self.table.fill([row.cells() for row in self._rows])
        for column in (3, 4):
            self.table.setColumnHidden(column, reference is None)
        self.table.resizeRowsToContents()
        self.export_button.enabled = True
        self._docked_views().fill(pictures)
        peak = f" The peak is {found.peak:g}." if (found := self._rows[0].score) else ""
        return f"Pick a row or a picture to load that method into Denoise.{peak}"

    def _docked_views(self) -> LinkedViews:
        window = self._viewer.window
        if self.views is None or window.dock_widgets.get(_VIEWS) != self.views:
            if _VIEWS in window.dock_widgets:
                window.remove_dock_widget(window.dock_widgets[_VIEWS])
            self.views = LinkedViews()
            self.views.chosen.connect(self._pick)
            window.add_dock_widget(self.views, name=_VIEWS, area="left")
            dock: Any = self.views.parentWidget()
            # A laptop's window has no room to dock it. It covers all but the panel.
            dock.setFloating(True)
            dock.setGeometry(
                dock.parent().geometry().adjusted(20, 60, -self.native.width() - 30, -20)
            )
        if holder := self.views.parentWidget():
            holder.show()
        return self.views

    def _pick(self, title: str) -> None:
        if title in (titles := [row.title for row in self._rows]):
            self.table.selectRow(titles.index(title))

    def _load_picked(self) -> str | None:
        if not self.table.selectedItems():
            return None
        row = self._rows[self.table.selectedItems()[0].row()]
        self._denoise = open_panel(self._viewer, "Denoise", in_front=False)
        for layer in self._denoise.image.choices:
            if layer.unique_id == self._compared:
                self._denoise.image.value = layer
        self._denoise.settings.fill(row.trial.recipe)
        return f"Loaded {row.title} into Denoise."

    def _export(self) -> str | None:
        if not (path := dialogs.ask_to_save(self.native, "Export the table", "comparison.csv")):
            return None
        name, reference = self._layer_names
        lines = [
            [name, row.title, row.trial.seconds, row.verdict.word, reference]
            + ([row.score.psnr, row.score.ssim, row.score.peak] if row.score else ["", "", ""])
            for row in self._rows
        ]
        write_csv(path, [_CSV_COLUMNS, *lines])  # type: ignore[list-item]
        return f"Wrote {path}."


def _row(trials: Trials, recipe: Recipe, window: Window, clean: Array | None, task: Task) -> _Row:
    trial = trials.run_warm(recipe, window, task.progress)
    scored = None if clean is None else score(clean, trial.pixels, trials.source.stack.input_axes)
    return _Row(trial, trials.verdict(trial.pixels, window, task.progress), scored)


def _painted(
    axes: str, limits: tuple[float, float], gamma: float, colormap: Colormap, pixels: Array
) -> Array:
    """One plane as napari would show it."""
    plane = Stack.of(pixels, axes).data
    plane = plane.reshape(plane.shape[-3:]).astype(float)
    shares = np.nan_to_num((plane - limits[0]) / (limits[1] - limits[0])).clip(0, 1) ** gamma
    levels = np.rint(255 * shares).astype(np.uint8)
    if plane.shape[-1] > 1:
        return np.dstack([levels[..., :3], np.full_like(levels[..., 0], 255)])
    table: Array = np.rint(255 * colormap.map(np.linspace(0, 1, 256))).astype(np.uint8)
    table[:, 3] = 255
    painted: Array = table[levels[..., 0]]
    return painted
