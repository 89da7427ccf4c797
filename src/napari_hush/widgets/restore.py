"""The Deblur and inpaint panel."""

from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.layers.lineage import is_result
from napari_hush.restoration import RESTORE
from napari_hush.widgets.form import rows, tooltip
from napari_hush.widgets.inputs import InputFields
from napari_hush.widgets.recipe_panel import RecipePanel
from napari_hush.widgets.restore_settings import GAUSSIAN, NOTHING, RestoreSettings
from napari_hush.widgets.warm_up import warm_up


class RestorePanel(RecipePanel):
    """It does not follow the selection, since a second image is likely the PSF."""

    settings: RestoreSettings

    def __init__(self, napari_viewer: Viewer) -> None:
        inputs = InputFields(napari_viewer)
        inputs.image.tooltip = tooltip("The layer to restore. It is never changed.")
        settings = RestoreSettings(napari_viewer, inputs)
        head = rows(inputs.image, inputs.axes, inputs.planes, *settings.fields)
        fields = [head, settings.form]
        super().__init__(
            napari_viewer, RESTORE.title, "Restore", settings, fields, ("Save", "Batch")
        )
        inputs.read_image()
        settings.show_fields()
        # Restoring runs on the same patch step.
        warm_up("epll", is_stack=False)

    def follow_selection(self) -> None:
        self.settings.suggest_psf()

    def caution(self) -> str:
        if self.image.value is not None and is_result(self.image.value):
            return "This layer is already denoised. Restoring works best on the raw image."
        return ""

    def other_layers(self) -> list[Layer]:
        return self.settings.layers()

    def reset(self) -> None:
        super().reset()
        self.settings.blur.value, self.settings.holes.value = GAUSSIAN, NOTHING
