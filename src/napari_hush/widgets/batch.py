"""The Batch panel."""

from pathlib import Path

from magicgui import widgets
from napari.viewer import Viewer
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from napari_hush import batch
from napari_hush.batch import operations
from napari_hush.batch.inputs import with_subfolders
from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.layers.tracing import paths_of
from napari_hush.widgets.batch_settings import described
from napari_hush.widgets.denoise import DenoisePanel
from napari_hush.widgets.form import breakable, button, folder_field, note, rows, tooltip
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.recipe_panel import RecipePanel, recipe_panels
from napari_hush.widgets.restore import RestorePanel
from napari_hush.widgets.restore_settings import PAINTED
from napari_hush.widgets.status import Urgent
from napari_hush.widgets.task import Task

_FORMATS = (
    ("automatic", ""),
    ("TIFF", formats.TIFF),
    ("OME-Zarr", formats.ZARR),
    ("HDF5", formats.HDF5),
    ("PNG", formats.PNG),
    ("MRC", formats.MRC),
)
_FILES = (
    ("separate images", ""),
    ("slices of a Z stack", "Z"),
    ("frames or parts of a movie", "T"),
)
_REPORT = "qc.html"
_MOST_LINES = 6
#: A tooltip of more would not fit the screen.
_MOST_HOVERED = 30
_POLL_MS = 200
_STEPS_PER_IMAGE = 100
_NO_SETTINGS = "Open Denoise, or Deblur and inpaint. A batch uses the settings there."


class BatchPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.folder = folder_field(
            "Images", "A folder of image files or Zarr stores, or a pattern such as plate/*_c1.tif."
        )
        self.subfolders = widgets.CheckBox(
            text="Include subfolders",
            tooltip=tooltip(
                "Take their images too. The results go into subfolders of those names."
            ),
        )
        self.stack = widgets.ComboBox(
            label="Files are",
            choices=_FILES,
            tooltip=tooltip(
                "Slices, frames and parts of many frames make one stack for each folder, in the "
                "order of the numbers in their names."
            ),
        )
        self.output = folder_field("Results", "The folder for the results. It is made if need be.")
        self.kind = widgets.ComboBox(
            label="Format",
            choices=_FORMATS,
            tooltip=tooltip(
                "Automatic is OME-Zarr for a Zarr store, HDF5 for an HDF5 file, OME-TIFF for a "
                "microscope's own file, and otherwise TIFF."
            ),
        )
        self.overwrite = widgets.CheckBox(
            text="Overwrite",
            tooltip=tooltip("Replace results of other settings. An input never is."),
        )
        self.write_report = widgets.CheckBox(
            text="Write a report",
            tooltip=tooltip(
                f"Check each result, and write {_REPORT} and a CSV file among the results. They "
                "list the noise, the verdict and the faint limit of each file, with pictures."
            ),
        )
        self._advice = note()
        self.settings_in_use = note()
        inputs = self.folder, self.subfolders, self.stack
        head = rows(*inputs, self.output, self.kind, self.overwrite, self.write_report)
        fields = [head, self.settings_in_use, self._advice]
        super().__init__(napari_viewer, "Denoise the folder", fields)
        self.cancel_button.tooltip = tooltip("Stop. Finished files stay.")
        self.report = note()
        self.areas.add(self.report.native)
        self.open_report = button("Open the report", "Show it in your web browser.")
        self.open_report.changed.connect(self._open_report)
        self.areas.below_button(self.open_report.native)
        self.open_report.enabled = False
        self._page: Path | None = None
        self._leader: RecipePanel | None = None
        self._summary = batch.Summary()
        # napari has no event for a panel that opens or closes.
        self.connections.repeat(_POLL_MS, self._show_source)
        self._show_source()

    def follow(self, panel: RecipePanel) -> None:
        self._leader = panel
        self._show_source()

    def _source(self) -> RecipePanel | None:
        """The panel that led here while it is open, or else the most general one that is."""
        return min(recipe_panels(self._viewer), key=self._rank, default=None)

    def _rank(self, panel: RecipePanel) -> tuple[bool, bool, bool]:
        one_method = isinstance(panel, DenoisePanel) and bool(panel.only)
        return panel is not self._leader, not isinstance(panel, DenoisePanel), one_method

    def _show_source(self) -> None:
        if self.running:
            return
        if (panel := self._source()) is None:
            self.settings_in_use.value, self._advice.value = "", _NO_SETTINGS
            return
        # Setting the same text again would drop what the user has selected of it.
        if (text := described(panel.settings)) != self.settings_in_use.value:
            self.settings_in_use.value = text
        self.run_button.text = f"{panel.run_button.text} the folder"
        advice = f"It uses the settings in {panel.title}."
        if isinstance(panel, RestorePanel) and panel.settings.holes.value == PAINTED:
            advice += " The same painted pixels are filled in every file."
        if _wants_errors(panel):
            advice += " Each result gets a second file, with its error bars."
        # What a restoration takes away is not meant to be noise alone, so it cannot be checked.
        self.write_report.enabled = not isinstance(panel, RestorePanel)
        self._advice.value = f"{advice} If you stop it, the next run skips the finished files."

    def prepare(self) -> Run:
        folder, output = self.folder.value, self.output.value
        if not (isinstance(folder, Path) and isinstance(output, Path)):
            raise HushError("Open a folder under Images, and choose another under Results.")
        if formats.written_format(output) == formats.ZARR:
            raise HushError(
                f"Results is a folder, and {output.name} would be taken for one Zarr image. "
                "Choose a name without .zarr, and OME-Zarr under Format."
            )
        self._show_source()
        if (panel := self._source()) is None:
            raise HushError(_NO_SETTINGS)
        settings = panel.settings
        recipe_for, kind, overwrite = (
            settings.recipe(),
            self.kind.value or None,
            self.overwrite.value,
        )
        chunks, title = settings.chunks, settings.method.current_choice
        paths = [path for layer in panel.other_layers() for path in paths_of(layer)]
        summary = self._summary = batch.Summary()
        uncertainty, stack = _wants_errors(panel), self.stack.value or None
        images = with_subfolders(folder.expanduser()) if self.subfolders.value else folder
        wants_report = self.write_report.value and self.write_report.enabled
        page = self._page = output / _REPORT if wants_report else None

        def work(task: Task) -> None:
            recipe = recipe_for(None, task.progress)
            operation = operations.following(recipe, chunks, paths, uncertainty=uncertainty)
            # The slash says that it is a folder, even with a dot in its name.
            results = f"{output}/"
            batch.run(
                [images],
                results,
                operation,
                summary,
                task.progress,
                stack=stack,
                kind=kind,
                overwrite=overwrite,
                report=page,
            )

        def finish(_: None) -> str:
            if summary.failures or summary.misfits:
                return Urgent(f"Finished with {title}: {str(summary).splitlines()[0]} See above.")
            return f"Finished with {title}."

        return Run(work, finish, layers=())

    def show_progress(self) -> None:
        if self._summary.total > 1:
            self._show_files_done()
        lines = str(self._summary).splitlines() if self._summary.total else []
        self.report.tooltip = ""
        if len(lines) > _MOST_LINES:
            if more := lines[_MOST_HOVERED:]:
                lines[_MOST_HOVERED:] = [f"There are {len(more)} more. A report lists every file."]
            self.report.tooltip = tooltip(" ".join(lines))
            lines[_MOST_LINES:] = ["Hover here for the others."]
        self.report.value = breakable("\n".join(lines))
        self.open_report.enabled = bool(self._summary.report)

    def _show_files_done(self) -> None:
        """In place of the tiles of the image in hand, which are counted as a share of it."""
        bar, summary = self.progress_bar, self._summary
        share = max(bar.value(), 0) / bar.maximum() if bar.maximum() else 0
        bar.setRange(0, _STEPS_PER_IMAGE * summary.total)
        bar.setValue(int(_STEPS_PER_IMAGE * min(summary.done + share, summary.total)))
        bar.setFormat(f"{summary.done} of {summary.total} images")

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._page)))


def _wants_errors(panel: RecipePanel) -> bool:
    return isinstance(panel, DenoisePanel) and panel.uncertainty.value
