"""The Save to disk panel."""

from pathlib import Path

from magicgui import widgets
from napari.viewer import Viewer

from napari_hush.errors import HushError
from napari_hush.io.saving import save_image
from napari_hush.layers.lineage import is_noisy_copy, result_for
from napari_hush.layers.saving import protect_open_files
from napari_hush.layers.snapshot import Snapshot
from napari_hush.widgets.form import note, rows, save_as_field, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.recipe_panel import RecipePanel
from napari_hush.widgets.selection import image_in_hand, result_in_hand, selected_result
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
        self.choose_layers()

    def choose_layers(self) -> None:
        layer = image_in_hand(self._viewer)
        if layer is not None and is_noisy_copy(layer):
            self.image.offer(result_for(layer, self._viewer.layers) or layer)
        else:
            self.image.offer(result_in_hand(self._viewer) or layer)

    def follow_selection(self) -> None:
        self.image.offer(selected_result(self._viewer))

    def follow(self, panel: RecipePanel) -> None:
        self.image.offer(panel.result())

    def prepare(self) -> Run:
        layer, overwrite = self.image.chosen(), self.overwrite.value
        if not isinstance(path := self.output.value, Path):
            raise HushError("Choose a file under Save as.")
        source = Snapshot.of(layer)
        protect_open_files(source, path)

        def work(task: Task) -> str:
            remarks = save_image(
                source.for_saving(), path, overwrite=overwrite, progress=task.progress
            )
            wrote = f"Wrote {source.name!r} to {path.absolute()}."
            return "\n".join([wrote, *source.origin.losses, *remarks])

        return Run(work, lambda said: said, [layer], irreversible=True)
