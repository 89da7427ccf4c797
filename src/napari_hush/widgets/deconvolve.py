"""The Deconvolve panel."""

from contextlib import suppress
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.deconvolution import DECONVOLVE, SPACING, blurs
from napari_hush.errors import HushError
from napari_hush.layers.lineage import is_result
from napari_hush.layers.results import for_layer
from napari_hush.optics import description
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import method_options
from napari_hush.widgets.deconvolve_settings import COMPUTED, DeconvolveSettings
from napari_hush.widgets.form import note, rows, tooltip
from napari_hush.widgets.inputs import InputFields
from napari_hush.widgets.psf_view import PsfView
from napari_hush.widgets.recipe_panel import RecipePanel

_POLL_MS = 250


class DeconvolvePanel(RecipePanel):
    settings: DeconvolveSettings

    def __init__(self, napari_viewer: Viewer) -> None:
        inputs = InputFields(napari_viewer, offers_one_plane=False)
        inputs.image.tooltip = tooltip("The raw layer to deconvolve. It is never changed.")
        inputs.all_selected.tooltip = tooltip("Deconvolve each, with its own file's optics.")
        settings = DeconvolveSettings(napari_viewer, inputs)
        self.optics_line, self.psf_view = note(), PsfView()
        #: What the PSF in view was made from.
        self._shown: Any = None
        head = rows(*inputs.fields, *settings.fields)
        fields = [head, settings.form, self.optics_line]
        title, steps = DECONVOLVE.title, ("Check", "Save", "Batch")
        super().__init__(napari_viewer, title, title, settings, fields, steps)
        self.areas.add(self.psf_view.canvas, before=self.optics_line.native)
        inputs.refresh()
        settings.show_fields()
        # A form and a layer can change in more ways than they have events for.
        self.connections.repeat(_POLL_MS, self._follow_settings)
        self._follow_settings()

    def follow_selection(self) -> None:
        # With a PSF from a layer, the image that was opened last is likely that.
        if self.settings.source.value == COMPUTED:
            self.inputs.read_selection()
            self.follow_to_input()
        self.settings.suggest_psf()

    def caution(self) -> str:
        if self.image.value is not None and is_result(self.image.value):
            return "This layer is already processed. Deconvolve the raw image."
        with suppress(HushError):
            _, values, _, _ = self.settings.entered()
            given = values.get("psf") or values.get("wavelength")
            if self.inputs.all_selected.value and given and np.size(given) == 1:
                return "All layers get the same PSF. If their colours differ, run them one by one."
        return ""

    def other_layers(self) -> list[Layer]:
        return self.settings.layers()

    def _follow_settings(self) -> None:
        image = None
        try:
            source = self.inputs.source(self.image.chosen())
            image = source.image
            _, values, _, _ = self.settings.entered()
            state: Any = values, image.axes, image.shape, image.calibration
        except HushError as error:
            state = str(error)
        if (shown := (state, self.inputs.all_selected.value, self.image.value)) == self._shown:
            return
        self._shown = shown
        self.settings.show_stated(image)
        self.show_caution()
        try:
            if image is None or isinstance(state, str):
                raise HushError(state)
            recipe = for_layer(Recipe(DECONVOLVE.name, values), source)
            options = method_options(DECONVOLVE, recipe.settings)
            first, *_ = blurs.stated_values(DECONVOLVE.accept(image, options), options, [])
            voxel = [first[one.name] for one in blurs.VOXEL]
            self.psf_view.show(blurs.psf_for({**options, **first}), voxel)
            self.optics_line.value = blurs.undersampling(first)
        except HushError as error:
            self.psf_view.canvas.hide()
            self.optics_line.value = _in_the_panels_words(error)
        self.optics_line.native.setVisible(bool(self.optics_line.value))


def _in_the_panels_words(error: HushError) -> str:
    if not isinstance(error, blurs.MissingOpticsError):
        return str(error)
    labels = [one.label for one in (*description.NEEDED, SPACING) if one.name in error.names]
    return f"The file does not state all of its optics. Fill in: {'; '.join(labels)}."
