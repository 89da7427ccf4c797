"""The Save to disk panel."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from magicgui import widgets
from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.errors import HushError
from napari_hush.io.saving import save_image
from napari_hush.layers.composite import in_channel_order
from napari_hush.layers.lineage import is_noisy_copy, result_for
from napari_hush.layers.saving import image_to_save
from napari_hush.widgets.form import note, rows, save_as_field, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.recipe_panel import RecipePanel
from napari_hush.widgets.selection import image_in_hand, result_in_hand, selected_result
from napari_hush.widgets.task import Task

_MOST_LISTED = 6


class SavePanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.image = LayerBox(napari_viewer, "Layer", "The layer to write, at its finest level.")
        self.all_selected = widgets.CheckBox(
            tooltip=tooltip("Write the layers that are selected in the layer list as one file.")
        )
        self._channels = note()
        self.output = save_as_field(
            "OME-Zarr (*.ome.zarr);;TIFF (*.tif);;OME-TIFF (*.ome.tif);;HDF5 (*.h5 *.hdf5);;"
            "MRC (*.mrc *.mrcs)",
            "The name decides the format.",
        )
        self.overwrite = widgets.CheckBox(
            text="Overwrite",
            tooltip=tooltip("Replace a file of that name, once the new one is whole."),
        )
        advice = note(
            "End the name in .tif for Fiji, or in .ome.tif or .ome.zarr. Calibration and recipes "
            "go with it."
        )
        fields = rows(self.image, self.all_selected, self.output, self.overwrite)
        super().__init__(napari_viewer, "Save", [fields, self._channels, advice])
        self.all_selected.changed.connect(self._show_channels)
        self.choose_layers()

    def choose_layers(self) -> None:
        layer = image_in_hand(self._viewer)
        if layer is not None and is_noisy_copy(layer):
            self.image.offer(result_for(layer, self._viewer.layers) or layer)
        else:
            self.image.offer(result_in_hand(self._viewer) or layer)
        self._read_selection()

    def follow_selection(self) -> None:
        self.image.offer(selected_result(self._viewer))
        self._read_selection()

    def follow(self, panel: RecipePanel) -> None:
        panel.select_results()
        self.image.offer(panel.result())

    def _selected(self) -> list[Layer]:
        return [layer for layer in self.image.choices if layer in self._viewer.layers.selection]

    def _read_selection(self) -> None:
        count = len(self._selected())
        self.all_selected.text = f"All {count} selected, as one composite"
        self.all_selected.visible = self.all_selected.value = count > 1
        self._show_channels()

    def _show_channels(self) -> None:
        self.image.enabled = not self.all_selected.value
        self._channels.value = ""
        if self.all_selected.value:
            # A layer that cannot be used says why when it is saved.
            with suppress(HushError):
                channels = enumerate(in_channel_order(self._selected()), 1)
                lines = (f"Channel {number}: {one.name}" for number, one in channels)
                self._channels.value = "\n".join(islice(lines, _MOST_LISTED))
                if (more := len(self._selected()) - _MOST_LISTED) > 0:
                    self._channels.value += f"\nand {more} more"
        self._channels.native.setVisible(bool(self._channels.value))

    def prepare(self) -> Run:
        layers = self._selected() if self.all_selected.value else [self.image.chosen()]
        overwrite = self.overwrite.value
        if not isinstance(path := self.output.value, Path):
            raise HushError("Choose a file under Save as.")
        sources = in_channel_order(layers)
        image, losses = image_to_save(sources, path)
        what = f"{len(sources)} channels" if len(sources) > 1 else repr(sources[0].name)

        def work(task: Task) -> str:
            remarks = save_image(image, path, overwrite=overwrite, progress=task.progress)
            return "\n".join([f"Wrote {what} to {path.absolute()}.", *losses, *remarks])

        return Run(work, lambda said: said, layers, irreversible=True)
