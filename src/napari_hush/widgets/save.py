"""The Save to disk panel."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
from magicgui import widgets
from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.errors import HushError
from napari_hush.io.saving import save_image
from napari_hush.layers.composite import in_channel_order
from napari_hush.layers.lineage import is_noisy_copy, result_for
from napari_hush.layers.retyping import clipped, clipping, input_type, retyped
from napari_hush.layers.saving import image_to_save, suggested_path
from napari_hush.layers.snapshot import Snapshot
from napari_hush.widgets.form import breakable, note, rows, save_as_field, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.recipe_panel import RecipePanel
from napari_hush.widgets.selection import image_in_hand, result_in_hand, selected_result
from napari_hush.widgets.status import Urgent
from napari_hush.widgets.task import Task

_MOST_LISTED = 6


class SavePanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self._viewer = napari_viewer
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
        self.type = widgets.ComboBox(
            label="Type",
            choices=self._types,
            tooltip=tooltip("The input's type makes a smaller file, but rounding adds error."),
        )
        self._clipped = note()
        self._clipped.native.setStyleSheet("font-weight: bold")
        self._suggested: Path | None = None
        advice = note(
            "End the name in .tif for Fiji, or in .ome.tif or .ome.zarr. Calibration and recipes "
            "go with it."
        )
        fields = rows(self.image, self.all_selected, self.output, self.type, self.overwrite)
        super().__init__(napari_viewer, "Save", [fields, self._clipped, self._channels, advice])
        for field in (self.image, self.all_selected):
            field.changed.connect(self._follow_choice)
        self.type.changed.connect(self._show_clipping)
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
        self._follow_choice()

    def _chosen(self) -> list[Layer]:
        if self.all_selected.value:
            return self._selected()
        return [] if self.image.value is None else [self.image.value]

    def _types(self, _box: object = None) -> list[tuple[str, str]]:
        own = input_type(self._chosen(), self._viewer.layers)
        offered = [(f"{8 * own.itemsize}-bit, as the input", own.name)] if own else []
        return [("as it is", ""), *offered]

    def _follow_choice(self) -> None:
        self.type.reset_choices()
        self._show_channels()
        self._show_clipping()
        self._suggest_name()
        if not self.running:
            self.status.value = ""

    def _suggest_name(self) -> None:
        """One that the user has typed stays."""
        if self._chosen() and self.output.value in (None, self._suggested):
            self.output.value = self._suggested = suggested_path(self._chosen())

    def _show_clipping(self) -> None:
        self._clipped.value = ""
        if self.type.value:
            with suppress(HushError):
                sources = list(map(Snapshot.of, self._chosen()))
                self._clipped.value = clipping(sources, np.dtype(self.type.value))
        self._clipped.native.setVisible(bool(self._clipped.value))

    def _show_channels(self) -> None:
        self.image.enabled = not self.all_selected.value
        self._channels.value = ""
        if self.all_selected.value:
            # A layer that cannot be used says why when it is saved.
            with suppress(HushError):
                channels = enumerate(in_channel_order(self._selected()), 1)
                lines = (f"Channel {number}: {breakable(one.name)}" for number, one in channels)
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
        counts: list[int] = []
        dtype = np.dtype(self.type.value or float)
        if self.type.value:
            sources = [retyped(source, dtype, counts) for source in sources]
        image, losses = image_to_save(sources, path)
        what = f"{len(sources)} channels" if len(sources) > 1 else repr(sources[0].name)

        def work(task: Task) -> list[str]:
            remarks = save_image(image, path, overwrite=overwrite, progress=task.progress)
            return [clipped(sum(counts), dtype), *losses, *remarks]

        def finish(remarks: list[str]) -> str:
            self._suggest_name()
            lines = [f"Wrote {what} to {path.name}.", f"It is in {path.absolute().parent}."]
            lines += filter(None, remarks)
            return (Urgent if any(remarks) else str)("\n".join(lines))

        return Run(work, finish, layers, irreversible=True)
