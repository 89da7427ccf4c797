"""The Compare methods panel."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.utils.colormaps import Colormap
from napari.viewer import Viewer
from qtpy.QtCore import QPoint, QRect
from qtpy.QtWidgets import QAbstractItemView, QGridLayout, QWidget

from napari_hush.aliases import Array, Window
from napari_hush.denoisers import methods
from napari_hush.errors import HushError
from napari_hush.image.axes import planar
from napari_hush.image.image import Image
from napari_hush.io.spreadsheet import write_csv
from napari_hush.layers.lineage import before_added_noise, with_identity
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.viewport import visible_region
from napari_hush.quality.check import Verdict
from napari_hush.quality.metrics import Scores, scores
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.region import RegionRunner
from napari_hush.tiling.scheduling import compute
from napari_hush.widgets import dialogs
from napari_hush.widgets.denoise import DenoisePanel, open_settings
from napari_hush.widgets.docking import open_panel
from napari_hush.widgets.form import button, rows, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_panel import LayerPanel
from napari_hush.widgets.linked_views import LinkedViews
from napari_hush.widgets.panel import Run
from napari_hush.widgets.settings import as_it_is
from napari_hush.widgets.table import Table
from napari_hush.widgets.task import Task
from napari_hush.widgets.warm_up import wait_for_warm_ups, warm_up

LARGEST_EDGE = 768
_COLUMNS = ("Method", "Seconds", "Check", "PSNR", "SSIM")
_CSV_COLUMNS = ("layer", "method", "seconds", "check", "reference", "PSNR (dB)", "SSIM", "peak")
_CHOSEN_AT_FIRST = ("nlm", "epll", "deep")
_VIEWS = "Hush comparison"
_NOISY = "Noisy"


@dataclass(frozen=True)
class _Row:
    pixels: Array
    verdict: Verdict
    score: Scores | None
    #: The noisy image has neither of these.
    recipe: Recipe | None = None
    seconds: float | None = None

    @property
    def title(self) -> str:
        return self.recipe.declaration.title if self.recipe else _NOISY

    @property
    def neighbours(self) -> str:
        return self.recipe.neighbours_sentence() if self.recipe else ""

    def cells(self) -> list[str]:
        seconds = "" if self.seconds is None else f"{self.seconds:.2f}"
        shown = [f"{self.score.psnr:.2f}", f"{self.score.ssim:.3f}"] if self.score else ["", ""]
        return [self.title, seconds, self.verdict.word, *shown]

    def values(self, layer: str, reference: str) -> list[str | float]:
        seconds = "" if self.seconds is None else self.seconds
        score = self.score
        numbers: list[str | float] = [score.psnr, score.ssim, score.peak] if score else ["", "", ""]
        return [layer, self.title, seconds, self.verdict.word, reference, *numbers]


class ComparePanel(LayerPanel):
    """It does not follow the selection, since a second image is likely the reference."""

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
        for name in _CHOSEN_AT_FIRST:
            warm_up(name, is_stack=False)
        grid = QGridLayout(boxes := QWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        for number, box in enumerate(self.methods.values()):
            grid.addWidget(box.native, *divmod(number, 2))
        self.areas.add(boxes)
        self.table = Table(_COLUMNS, wide=2)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.itemSelectionChanged.connect(self._row_picked)
        self.export_button = button("Export CSV…", "Write the table to a file.")
        self.export_button.enabled = False
        self.export_button.changed.connect(lambda: self.attempt(self._export))
        self.areas.add(self.table, stretch=1)
        self.areas.below_button(self.export_button.native)
        self._views: LinkedViews | None = None
        self._denoise: DenoisePanel | None = None
        self._rows: list[_Row] = []
        self._layer_names = ("", "")
        self._compared: str | None = None
        self.dock.left.connect(self._hide_views)
        self.dock.returned.connect(self._show_views)
        image.changed.connect(self._suggest_reference)
        self._suggest_reference()

    def follow(self, denoise: DenoisePanel) -> None:
        self._denoise = denoise
        self.image.offer(denoise.image.value)
        self.start()

    def shut_down(self) -> None:
        super().shut_down()
        if self._views_dock():
            self._viewer.window.remove_dock_widget(self._views)

    def _views_dock(self) -> QWidget | None:
        if self._views and self._viewer.window.dock_widgets.get(_VIEWS) == self._views:
            return self._views.parentWidget()
        return None

    def _hide_views(self) -> None:
        """They lie over the canvas, where the other panels show their results."""
        if dock := self._views_dock():
            dock.hide()

    def _show_views(self) -> None:
        if dock := self._views_dock():
            dock.show()

    def _suggest_reference(self) -> None:
        if (layer := self.image.value) is not None:
            self.reference.suggest(before_added_noise(layer, self._viewer.layers))

    def prepare(self) -> Run:
        layer, reference = self.image.chosen(), self.reference.value
        settings = open_settings(self._viewer, self._denoise)
        chosen = [name for name, box in self.methods.items() if box.value]
        if not chosen:
            raise HushError("Tick the methods to compare.")
        recipes = [
            settings.recipe(name) if settings else partial(as_it_is, Recipe(name))
            for name in chosen
        ]
        source = Snapshot.of(layer, settings.inputs.given_axes if settings else None)
        truth = reference and Snapshot.of(reference)
        if truth and truth.image.shape != source.image.shape:
            raise HushError(
                f"The reference has shape {truth.image.shape}, but the image has shape "
                f"{source.image.shape}. Choose another, or none."
            )
        axes = source.image.axes
        window, _ = visible_region(self._viewer, layer, axes, LARGEST_EDGE)
        paint = partial(_painted, axes, tuple(layer.contrast_limits), layer.gamma, layer.colormap)

        def work(task: Task) -> tuple[list[_Row], dict[str, Array]]:
            wait_for_warm_ups(task.progress)
            runner = RegionRunner(source.image)
            clean = None
            if truth:
                clean = replace(truth.image, data=compute(truth.image.data[window], task.progress))
            noisy = runner.noisy(window, task.progress)
            found = [_judged(noisy, runner, window, clean, task)]
            for recipe_for in recipes:
                outcome = runner.run_warm(
                    recipe_for(source.image, task.progress), window, task.progress
                )
                row = _judged(outcome.pixels, runner, window, clean, task)
                found.append(replace(row, recipe=outcome.recipe, seconds=outcome.seconds))
            return found, {row.title: paint(row.pixels) for row in found}

        return Run(work, partial(self._show, layer, reference), [layer])

    def _show(self, layer: ImageLayer, reference: ImageLayer | None, outcome: Any) -> str:
        self._rows, pictures = outcome
        self._layer_names = layer.name, reference.name if reference else ""
        self._compared = str(layer.unique_id)
        self.table.fill([row.cells() for row in self._rows])
        for column in (3, 4):
            self.table.setColumnHidden(column, reference is None)
        self.export_button.enabled = True
        self._docked_views().fill(pictures)
        peak = f" The peak is {found.peak:g}." if (found := self._rows[0].score) else ""
        choices = [f"{row.title}: {said}" for row in self._rows if (said := row.neighbours)]
        advice = f"Pick a row or a picture to load that method into Denoise.{peak}"
        return "\n".join([advice, *choices])

    def _docked_views(self) -> LinkedViews:
        window = self._viewer.window
        if self._views is None or window.dock_widgets.get(_VIEWS) != self._views:
            if _VIEWS in window.dock_widgets:
                window.remove_dock_widget(window.dock_widgets[_VIEWS])
            self._views = LinkedViews()
            self._views.chosen.connect(self._pick)
            window.add_dock_widget(self._views, name=_VIEWS, area="left")
            dock: Any = self._views.parentWidget()
            # A laptop's window has no room to dock it, so it lies over the canvas.
            dock.setFloating(True)
            canvas = dock.parent().centralWidget()
            dock.setGeometry(QRect(canvas.mapToGlobal(QPoint()), canvas.size()))
        self._show_views()
        return self._views

    def _pick(self, title: str) -> None:
        if title in (titles := [row.title for row in self._rows]):
            self.table.selectRow(titles.index(title))

    def _row_picked(self) -> None:
        self.attempt(self._load_picked)

    def _load_picked(self) -> str | None:
        if not self.table.selectedItems():
            return None
        row = self._rows[self.table.selectedItems()[0].row()]
        if row.recipe is None:
            return "That is the image before denoising. Pick a method to load it into Denoise."
        self._denoise = open_panel(self._viewer, "Denoise", in_front=False)
        self._denoise.image.offer(with_identity(self._compared, self._viewer.layers))
        self._denoise.settings.fill(replace(row.recipe, earlier=self._denoise.settings.earlier))
        return f"Loaded {row.title} into Denoise."

    def _export(self) -> str | None:
        if not (path := dialogs.ask_to_save(self.native, "Export the table", "comparison.csv")):
            return None
        write_csv(path, [_CSV_COLUMNS, *(row.values(*self._layer_names) for row in self._rows)])
        return f"Wrote {path}."


def _judged(
    pixels: Array, runner: RegionRunner, window: Window, clean: Image | None, task: Task
) -> _Row:
    made = replace(runner.image, data=pixels)
    scored = None if clean is None else scores(replace(clean, axes=made.axes), made)
    return _Row(pixels, runner.verdict(pixels, window, task.progress), scored)


def _painted(
    axes: str, limits: tuple[float, float], gamma: float, colormap: Colormap, pixels: Array
) -> Array:
    """One plane as napari would show it."""
    plane = planar(pixels, axes)
    plane = plane.reshape(plane.shape[-3:]).astype(float)
    shares = np.nan_to_num((plane - limits[0]) / (limits[1] - limits[0])).clip(0, 1) ** gamma
    levels = np.rint(255 * shares).astype(np.uint8)
    if plane.shape[-1] > 1:
        return np.dstack([levels[..., :3], np.full_like(levels[..., 0], 255)])
    table: Array = np.rint(255 * colormap.map(np.linspace(0, 1, 256))).astype(np.uint8)
    table[:, 3] = 255
    painted: Array = table[levels[..., 0]]
    return painted
