"""The Deblur and inpaint panel's settings, as a recipe and back."""

from dataclasses import replace
from functools import partial
from typing import Any

from magicgui import widgets
from napari.layers import Labels, Layer
from napari.viewer import Viewer

from napari_hush.aliases import Progress
from napari_hush.arguments import pixels_of
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.image import Image
from napari_hush.recipes.derived import Derived
from napari_hush.recipes.recipe import Recipe
from napari_hush.restoration import FILL_NAN, MASK, PSF, RESTORE
from napari_hush.restoration.holes import LARGEST_HOLE, may_have_holes
from napari_hush.widgets.form import tooltip
from napari_hush.widgets.inputs import InputFields
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_settings import LayerPsf, PaintedMask
from napari_hush.widgets.settings import Entered, RecipeFor, SettingsFields

GAUSSIAN, PSF_LAYER, RECIPE_PSF, NO_BLUR = "Gaussian", "PSF layer", "the recipe's PSF", "none"
NOTHING, PAINTED, NAN = "nothing", "painted pixels", "NaN pixels"


class RestoreSettings(SettingsFields):
    """The blur and the pixels to fill are chosen in boxes, and the rest in the usual form."""

    def __init__(self, viewer: Viewer, inputs: InputFields) -> None:
        in_form = tuple(one for one in RESTORE.parameters if one not in (PSF, MASK, FILL_NAN))
        super().__init__([replace(RESTORE, parameters=in_form)], inputs)
        self.form = self.forms[RESTORE.name]
        self.form.fields["width"].native.setPlaceholderText("in pixels")
        for name in ("color", "remove_doubtful"):
            self.form.fields[name].visible = False
        self._recipe_psf: list[list[float]] | None = None
        self._layer_psf = LayerPsf(lambda layer: PSF.check(pixels_of(layer)))
        self._painted_mask = PaintedMask()
        self.blur = widgets.ComboBox(
            label="Blur",
            choices=self._blurs,
            tooltip=tooltip("The blur to undo: a Gaussian of known width, or a measured one."),
        )
        self.psf = LayerBox(viewer, PSF.label, PSF.help)
        self.holes = widgets.ComboBox(
            label="Fill in",
            choices=(NOTHING, PAINTED, NAN),
            tooltip=tooltip(
                f"The pixels to replace from their surroundings, in holes up to {LARGEST_HOLE} "
                "across. Filled pixels are guesses, so do not measure on them. The others are "
                "denoised, unless the noise level is 0."
            ),
        )
        self.painted = LayerBox(
            viewer, "Labels", "A Labels layer, painted where the image is damaged.", Labels
        )
        self.fields = (self.holes, self.painted, self.blur, self.psf)
        self.blur.changed.connect(self.show_fields)
        self.holes.changed.connect(self.show_fields)

    def show_fields(self) -> None:
        self.psf.visible = self.blur.value == PSF_LAYER
        self.form.fields["width"].visible = self.blur.value == GAUSSIAN
        self.painted.visible = self.holes.value == PAINTED
        self.suggest_psf()

    def suggest_psf(self) -> None:
        if self.blur.value == PSF_LAYER:
            self.psf.suggest_smallest(self.inputs.image.value)

    def layers(self) -> list[Layer]:
        """Those that the settings are read from."""
        psf = [self.psf.value] if self.blur.value == PSF_LAYER else []
        return [*psf, self.painted.value] if self.holes.value == PAINTED else psf

    def entered(self, method: str | None = None) -> Entered:
        method, values, earlier, lock = super().entered(method)
        width = values.pop("width", None)
        return method, values | self._blur(width) | self._filling(), earlier, lock

    def recipe(self, method: str | None = None) -> RecipeFor:
        self._layer_psf.recheck()
        self._painted_mask.recheck()
        method, values, earlier, lock = self.entered(method)
        recipe = Recipe(method, values, earlier=earlier)
        if lock and (derived := lock.recipe.derived):
            # What restoring derives follows from the image alone, so it holds for any settings.
            fixed = Derived(noise=derived.noise, channels=derived.channels)
            recipe = Recipe(method, recipe.settings_without_noise(), fixed, True, earlier)
        return partial(_with_work_to_do, recipe)

    def fill(self, recipe: Recipe) -> None:
        super().fill(recipe)
        self._recipe_psf = self.hidden.pop("psf", None)
        self.blur.reset_choices()
        if self._recipe_psf:
            self.blur.value = RECIPE_PSF
        else:
            self.blur.value = GAUSSIAN if "width" in recipe.settings else NO_BLUR
        masked, fills_nan = self.hidden.pop("mask", None), self.hidden.pop("fill_nan", False)
        if masked:
            self.holes.value = PAINTED
        else:
            self.holes.value = NAN if fills_nan or self.blur.value == NO_BLUR else NOTHING

    def _blurs(self, _box: Any) -> list[str]:
        return [GAUSSIAN, PSF_LAYER, *([RECIPE_PSF] if self._recipe_psf else []), NO_BLUR]

    def _blur(self, width: float | None) -> dict[str, Any]:
        if self.blur.value == GAUSSIAN:
            if width is None:
                raise HushError(f"Enter the blur's width, or set Blur to {NO_BLUR}.")
            return {"width": width}
        if self.blur.value == PSF_LAYER:
            if (layer := self.psf.chosen("Open the PSF.")) == self.inputs.image.value:
                raise HushError("The PSF is the image itself. Open the PSF, and choose that.")
            return {"psf": self._layer_psf.read(layer)}
        if self.blur.value == RECIPE_PSF:
            return {"psf": self._recipe_psf}
        if self.holes.value == NOTHING:
            raise HushError("There is nothing to restore. Choose a blur, or what to fill in.")
        return {}

    def _filling(self) -> dict[str, Any]:
        if self.holes.value == PAINTED:
            layer = self.painted.chosen("Add a Labels layer, and paint the damage.")
            return {"mask": self._painted_mask.read(layer)}
        return {"fill_nan": True} if self.holes.value == NAN else {}


def _with_work_to_do(recipe: Recipe, image: Image | None, _progress: Progress) -> Recipe:
    """Without a blur or a hole, the result would only be denoised, which was not asked for."""
    if recipe.settings.keys() & {"psf", "width"}:
        return recipe
    if mask := recipe.settings.get("mask"):
        if not is_lazy(mask.known) and mask.known.all():
            raise HushError(f"There are no {PAINTED} to fill in. Paint the damage.")
    elif image and not may_have_holes(image):
        raise HushError(f"There are no {NAN} to fill in.")
    return recipe
