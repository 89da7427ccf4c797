"""The Add noise panel."""

from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.aliases import Progress
from napari_hush.layers.lineage import before_added_noise, is_noisy_copy
from napari_hush.layers.snapshot import Snapshot
from napari_hush.noise import synthesis
from napari_hush.run.result import Result, settled
from napari_hush.widgets.form import Form, rows
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_panel import LayerPanel
from napari_hush.widgets.panel import Run


class AddNoisePanel(LayerPanel):
    def __init__(self, napari_viewer: Viewer) -> None:
        image = LayerBox(napari_viewer, "Image", "The layer to copy with noise added.")
        self.form = Form(synthesis.PARAMETERS)
        self.form.fields["sigma"].value = "25"
        super().__init__(napari_viewer, "Add noise", image, [rows(image), self.form])

    def follow_selection(self) -> None:
        self.follow_to_input()

    def start_for(self, layer: Layer) -> Layer | None:
        return before_added_noise(layer, self._viewer.layers) or super().start_for(layer)

    def caution(self) -> str:
        if self.image.value is not None and is_noisy_copy(self.image.value):
            return "This layer already has added noise. It will get more."
        return ""

    def prepare(self) -> Run:
        options = self.form.values()
        synthesis.require_some_noise(options)

        def make(source: Snapshot, progress: Progress) -> Result:
            tiles = synthesis.with_noise(source.image, options)
            return Result(settled(source.image, tiles, progress, in_viewer=True), synthesis.LABEL)

        return self.adding_layer(make, axes=None)
