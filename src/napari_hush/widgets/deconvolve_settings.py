"""The Deconvolve panel's settings, as a recipe and back."""

from dataclasses import replace
from typing import Any

from magicgui import widgets
from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.arguments import image_of
from napari_hush.deconvolution import DECONVOLVE, PSF, SPACING
from napari_hush.deconvolution.blurs import channel_optics
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.optics import description
from napari_hush.recipes.recipe import Recipe
from napari_hush.widgets.form import tooltip
from napari_hush.widgets.inputs import InputFields
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_settings import LayerPsf
from napari_hush.widgets.settings import Entered, RecipeFor, SettingsFields

COMPUTED, PSF_LAYER, RECIPE_PSF = "computed from the optics", "from a layer", "the recipe's"
_NEEDED = "needed"


class DeconvolveSettings(SettingsFields):
    def __init__(self, viewer: Viewer, inputs: InputFields) -> None:
        in_form = tuple(one for one in DECONVOLVE.parameters if one is not PSF)
        super().__init__([replace(DECONVOLVE, parameters=in_form)], inputs)
        self.form = self.forms[DECONVOLVE.name]
        self.form.fields["color"].visible = False
        self._recipe_psf: Any = None
        self._layer_psf = LayerPsf(lambda layer: PSF.check(image_of(layer, role="PSF")))
        self.source = widgets.ComboBox(
            label="PSF",
            choices=self._sources,
            tooltip=tooltip("The blur to undo: how the microscope shows one point of light."),
        )
        self.psf = LayerBox(viewer, "PSF layer", "An image of a PSF, or of sub-resolution beads.")
        self.fields = (self.source, self.psf)
        self.source.changed.connect(self.show_fields)

    def show_fields(self) -> None:
        self.psf.visible = self.source.value == PSF_LAYER
        for one in description.PARAMETERS:
            self.form.fields[one.name].visible = self.source.value == COMPUTED
        self.suggest_psf()

    def suggest_psf(self) -> None:
        if self.source.value == PSF_LAYER:
            self.psf.suggest_smallest(self.inputs.image.value)

    def show_stated(self, image: Image | None) -> None:
        """Each empty field says what the file states, or that it must be filled in."""
        stated = channel_optics(image, {}, 0).known if image else {}
        axes = "ZYX" if image and sum(n > 1 for n in image.shape) > 2 else "YX"
        if image and all(sizes := [image.calibration.microns(axis) for axis in axes]):
            stated[SPACING.name] = " × ".join(f"{size:.3g}" for size in sizes)
        needed = (*description.NEEDED, SPACING) if self.source.value == COMPUTED else ()
        for one in (*description.PARAMETERS, SPACING):
            value, field = stated.get(one.name), self.form.fields[one.name]
            text = f"{value:.4g}" if isinstance(value, float) else value
            text = f"{text} (file)" if value else _NEEDED if one in needed else "optional"
            if one is SPACING and text == _NEEDED:
                text += f": {' '.join(axes)}"
            if one.choices:
                field.null_string = text
                field.reset_choices()
            else:
                field.native.setPlaceholderText(text)

    def layers(self) -> list[Layer]:
        """Those that the settings are read from."""
        return [self.psf.value] if self.source.value == PSF_LAYER else []

    def entered(self, method: str | None = None) -> Entered:
        method, values, earlier, lock = super().entered(method)
        if self.source.value != COMPUTED:
            optics = {one.name for one in description.PARAMETERS}
            values = {name: value for name, value in values.items() if name not in optics}
            values[PSF.name] = self._given_psf()
        return method, values, earlier, lock

    def recipe(self, method: str | None = None) -> RecipeFor:
        self._layer_psf.recheck()
        return super().recipe(method)

    def fill(self, recipe: Recipe) -> None:
        super().fill(recipe)
        self._recipe_psf = self.hidden.pop(PSF.name, None)
        self.source.reset_choices()
        self.source.value = RECIPE_PSF if self._recipe_psf else COMPUTED

    def _sources(self, _box: Any) -> list[str]:
        return [COMPUTED, PSF_LAYER, *([RECIPE_PSF] if self._recipe_psf else [])]

    def _given_psf(self) -> Any:
        if self.source.value == RECIPE_PSF:
            return self._recipe_psf
        if (layer := self.psf.chosen("Open the PSF, or a stack of beads.")) in self.inputs.layers():
            raise HushError("The PSF is the image itself. Open the PSF, and choose that.")
        return self._layer_psf.read(layer)
