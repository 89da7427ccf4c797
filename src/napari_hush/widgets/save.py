"""The Save to disk panel."""

from pathlib import Path
from typing import Any

from magicgui import widgets
from napari.viewer import Viewer

from napari_hush.layers import LayerSource
from napari_hush.saving import save
from napari_hush.widgets.form import note, rows, save_as_field, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.task import Task


class SavePanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.image = LayerBox(napari_viewer, "Layer", "The layer to write, at its finest level.")
        self.output = save_as_field(
            "OME-Zarr (*.ome.zarr);;TIFF (*.tif)", "The name decides the format."
        )
        self.overwrite = widgets.CheckBox(
            text="Overwrite",
            tooltip=tooltip("Replace a file of that name, once the new one is whole."),
        )
        advice = note("End the name in .ome.zarr or .tif. Calibration and recipe go with it.")
        super().__init__(
            napari_viewer, "Save", [rows(self.image, self.output, self.overwrite), advice]
        )
        self.follow()

    def follow(self, _denoise: Any = None) -> None:
        self.image.offer_result(self._viewer)

    def prepare(self) -> Run:
        layer, overwrite = self.image.chosen(), self.overwrite.value
        if not isinstance(path := self.output.value, Path):
            raise ValueError("Choose a file under Save as.")
        source = LayerSource.of(layer)

        def work(task: Task) -> Path:
            save(source, path, overwrite=overwrite, progress=task.progress)
            return path

        return Run(work, lambda path: f"Wrote {path.absolute()}.", [layer], irreversible=True)
