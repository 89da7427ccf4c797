"""The Deblur and inpaint panel."""

from typing import Any

from magicgui import widgets
from napari.layers import Labels
from napari.viewer import Viewer

from napari_hush.aliases import Progress
from napari_hush.api import pixels_of
from napari_hush.denoisers.epll import MODEL, STRIDE
from napari_hush.denoisers.method import SIGMA
from napari_hush.errors import HushError
from napari_hush.layers.results import run_recipe
from napari_hush.layers.snapshot import Snapshot
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import AXES
from napari_hush.restoration import RESTORE, WIDTH
from napari_hush.restoration.holes import LARGEST_HOLE, may_have_holes
from napari_hush.restoration.psf import LARGEST_PSF
from napari_hush.run.result import Result
from napari_hush.tiling.grid import CHUNKS
from napari_hush.widgets.form import Form, rows, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_panel import LayerPanel
from napari_hush.widgets.panel import Run

GAUSSIAN, PSF, NO_BLUR = "Gaussian", "PSF layer", "none"
NOTHING, PAINTED, NAN = "nothing", "painted pixels", "NaN pixels"


class RestorePanel(LayerPanel):
    """It does not follow the selection, since a second image is likely the PSF."""

    def __init__(self, napari_viewer: Viewer) -> None:
        image = LayerBox(napari_viewer, "Image", "The layer to restore. It is never changed.")
        self.blur = widgets.ComboBox(
            label="Blur",
            choices=(GAUSSIAN, PSF, NO_BLUR),
            tooltip=tooltip("The blur to undo: a Gaussian of known width, or a measured one."),
        )
        self.psf = LayerBox(
            napari_viewer,
            "PSF",
            "A centred image of one point of light, without background, at the image's pixel size "
            f"and up to {LARGEST_PSF} pixels across.",
        )
        self.fill = widgets.ComboBox(
            label="Fill in",
            choices=(NOTHING, PAINTED, NAN),
            tooltip=tooltip(
                f"The pixels to replace from their surroundings, in holes up to {LARGEST_HOLE} "
                "across. Filled pixels are guesses, so do not measure on them. The others are "
                "denoised, unless the noise level is 0."
            ),
        )
        self.painted = LayerBox(
            napari_viewer, "Labels", "A Labels layer, painted where the image is damaged.", Labels
        )
        self.form = Form([WIDTH, SIGMA, STRIDE, MODEL, AXES, CHUNKS])
        self.form.fields["width"].native.setPlaceholderText("in pixels")
        head = rows(image, self.fill, self.painted, self.blur, self.psf)
        super().__init__(napari_viewer, "Restore", image, [head, self.form])
        self.blur.changed.connect(self._show_fields)
        self.fill.changed.connect(self._show_fields)
        self._show_fields()

    def _show_fields(self) -> None:
        self.psf.visible = self.blur.value == PSF
        self.form.fields["width"].visible = self.blur.value == GAUSSIAN
        self.painted.visible = self.fill.value == PAINTED

    def prepare(self) -> Run:
        image = self.image.chosen()
        options: dict[str, Any] = self.form.values()
        width, axes = options.pop("width", None), options.pop("axes", None)
        used = []
        if self.blur.value == GAUSSIAN:
            if width is None:
                raise HushError(f"Enter the blur's width, or set Blur to {NO_BLUR}.")
            options["width"] = width
        elif self.blur.value == PSF:
            if (psf := self.psf.chosen()) == image:
                raise HushError("The PSF is the image itself. Open the PSF, and choose that.")
            options["psf"] = pixels_of(psf)
            used.append(psf)
        elif self.fill.value == NOTHING:
            raise HushError("There is nothing to restore. Choose a blur, or what to fill in.")
        painted = None
        if self.fill.value == PAINTED:
            used.append(self.painted.chosen("Add a Labels layer, and paint the damage."))
            painted = pixels_of(used[-1])
        fill, only_fills = self.fill.value, self.blur.value == NO_BLUR

        chunks = options.pop("chunks", None)

        def make(source: Snapshot, progress: Progress) -> Result:
            mask = None if painted is None else painted == 0
            if mask is not None and only_fills and mask.all():
                raise HushError(f"There are no {fill} to fill in.")
            if fill == NAN and only_fills and not may_have_holes(source.image):
                raise HushError(f"There are no {fill} to fill in.")
            filling = {"mask": mask, "fill_nan": fill == NAN or None, "axes": axes}
            return run_recipe(source, Recipe(RESTORE.name, options | filling), chunks, progress)

        return self.adding_layer(make, axes, used)
