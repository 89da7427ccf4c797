"""The Open as channels panel, and showing what was opened."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.viewer import Viewer

from napari_hush.errors import HushError
from napari_hush.io.reading import SUFFIXES
from napari_hush.layers.opening import Opened, open_file
from napari_hush.layers.origin import scene_of
from napari_hush.layers.viewport import bring_into_view
from napari_hush.widgets import dialogs
from napari_hush.widgets.form import button, note, rows, tooltip
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.status import Urgent
from napari_hush.widgets.task import Task


class OpenPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in SUFFIXES if suffix != ".zarr")
        self.path = widgets.FileEdit(
            label="File",
            filter=f"Images ({patterns});;All files (*)",
            nullable=True,
            tooltip=tooltip("An image file, or the folder of a Zarr."),
        )
        self.folder_button = button("Select a Zarr folder…", "An OME-Zarr or a plain Zarr store.")
        self.folder_button.changed.connect(self._select_folder)
        advice = note(
            "Each channel becomes a layer with its name, colour and calibration. CZI, ND2, LIF, "
            "DV, MRC and HDF5 files also open this way when you drop them on the window."
        )
        super().__init__(napari_viewer, "Open", [rows(self.path), self.folder_button, advice])

    def _select_folder(self) -> None:
        if path := dialogs.ask_for_folder(self.native, "Select a Zarr folder"):
            self.path.value = path

    def prepare(self) -> Run:
        if not isinstance(path := self.path.value, Path):
            raise HushError("Open needs a file or a Zarr folder. Choose one under File.")

        def work(task: Task) -> Opened:
            return open_file(path, task.progress)

        return Run(work, partial(self._add, path), [], unit="scenes")

    def _add(self, path: Path, opened: Opened) -> str:
        layers = [self._viewer.add_layer(channel.layer()) for channel in opened.channels]
        present(self._viewer, layers)
        count = "one layer" if len(layers) == 1 else f"{len(layers)} layers"
        said = f"Opened {path.name} as {count}."
        if (scenes := len(set(map(scene_of, layers)))) > 1:
            said += f" The first of its {scenes} scenes is shown. The eyes show the others."
        return Urgent("\n".join([said, *opened.failures])) if opened.failures else said


def present(viewer: Viewer, layers: Sequence[ImageLayer]) -> None:
    """Look at the channels that were just added, and select them, so that Denoise takes all."""
    if shown := [layer for layer in layers if layer.visible and layer in viewer.layers]:
        bring_into_view(viewer, shown[0])
        viewer.layers.selection = shown
