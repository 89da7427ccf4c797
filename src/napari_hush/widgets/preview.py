"""The live preview: a layer on top for each channel, following the view and the settings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.viewer import Viewer
from qtpy.QtCore import QObject, QTimer
from qtpy.QtWidgets import QWidget

from napari_hush.aliases import Window
from napari_hush.layers.axes import shown_plane
from napari_hush.layers.origin import family_of
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.viewport import VisiblePart, visible_region
from napari_hush.layers.visibility import blended_with
from napari_hush.recipes.recipe import Recipe
from napari_hush.widgets.form import beside, note, tooltip
from napari_hush.widgets.inputs import InputFields
from napari_hush.widgets.preview_patch import Patch, Pixels
from napari_hush.widgets.selection import keeping_selection
from napari_hush.widgets.settings import RecipeFor, SettingsFields
from napari_hush.widgets.task import Task

LARGEST_EDGE = 1024
_POLL_MS = 15


@dataclass(frozen=True)
class _Request:
    region: VisiblePart
    entered: Any


class Preview(QObject):
    """It polls, since a view and a form can change in more ways than they have events for."""

    def __init__(
        self,
        panel: QWidget,
        viewer: Viewer,
        inputs: InputFields,
        settings: SettingsFields,
        on_measured: Callable[[Recipe | None], None],
    ) -> None:
        super().__init__(panel)
        self._viewer, self._inputs, self._settings = viewer, inputs, settings
        self._on_measured = on_measured
        self.switch = widgets.CheckBox(
            text="Preview",
            tooltip=tooltip("Work only on what is in view, exactly as the full run will."),
        )
        self.wipe = widgets.Slider(
            min=0,
            max=100,
            value=50,
            readout=False,
            enabled=False,
            tooltip=tooltip("Drag to wipe between before, on the left, and after."),
        )
        ends = [widgets.Label(value=word, enabled=False) for word in ("before", "after")]
        self.row = beside(self.switch, ends[0], self.wipe, ends[1])
        self.status = note()
        #: The first is that of the layer under Image.
        self._patches: list[Patch] = []
        #: What decided which patches there are.
        self._chosen: Any = None
        self._request: _Request | None = None
        self._task: Task | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self.switch.changed.connect(self._toggle)
        self.wipe.changed.connect(self._show_wipe)
        self.status.native.hide()

    @property
    def layers(self) -> list[ImageLayer]:
        return [patch.layer for patch in self._patches if patch.layer is not None]

    @property
    def layer(self) -> ImageLayer | None:
        """That of the layer under Image."""
        return next(iter(self.layers), None)

    def stop(self) -> None:
        self.switch.value = False

    def _toggle(self, on: bool) -> None:
        for part in list(self.row)[1:]:
            part.enabled = on
        if on:
            self._timer.start(_POLL_MS)
        else:
            self._timer.stop()
            self._forget()
            self._task = None
            self._say("")

    def _forget(self, *_: Any) -> None:
        self._drop()
        for patch in self._patches:
            for event in patch.changes:
                event.disconnect(self._forget)
        self._patches, self._chosen = [], None

    def _drop(self) -> None:
        if self._task:
            self._task.cancel()
        self._request = None
        for patch in self._patches:
            layer, patch.layer = patch.layer, None
            if layer in self._viewer.layers:
                with keeping_selection(self._viewer):
                    self._viewer.layers.remove(layer)

    def _poll(self) -> None:
        if not self.switch.value:
            return
        if any(layer not in self._viewer.layers for layer in self.layers):
            self.stop()
            return
        try:
            self._follow()
        except Exception as error:
            self._drop()
            self._task = self._task if self._task and self._task.running else None
            self._fail(error)

    def _follow(self) -> None:
        self._choose_patches()
        first = self._patches[0]
        region = visible_region(self._viewer, first.of, first.source.image.axes, LARGEST_EDGE)
        request = _Request(region, self._settings.entered())
        for patch in self._patches:
            patch.copy_looks()
        self._stay_on_top()
        if self._task and request != self._request:
            self._task.cancel()
        if self._task and self._task.running:
            return
        task, self._task = self._task, None
        if task and not task.cancelled:
            self._finish(task, request)
        elif task or request != self._request:
            self._request = request
            self._task = Task(partial(_work, self._patches, self._settings.recipe(), region.window))
            self._say("Updating…")

    def _choose_patches(self) -> None:
        """The first patch is opaque, so each channel that it covers is shown again above it."""
        inputs, main = self._inputs, self._inputs.image.chosen()
        to_denoise = {family_of(layer): layer for layer in inputs.layers()}
        seen = blended_with(main, self._viewer.layers)
        others = {to_denoise.get(family_of(layer), layer): None for layer in seen}
        channels = [(main, True), *((one, one in to_denoise.values()) for one in others)]
        if (chosen := (channels, inputs.given_axes, shown_plane(main))) == self._chosen:
            return
        self._forget()
        self._patches = [
            Patch(layer, inputs.source(layer) if wanted else Snapshot.of(layer), is_denoised=wanted)
            for layer, wanted in channels
        ]
        self._chosen = chosen
        for patch in self._patches:
            for event in patch.changes:
                event.connect(self._forget)

    def _stay_on_top(self) -> None:
        layers, own = self._viewer.layers, self.layers
        if own and list(layers)[-len(own) :] != own:
            with keeping_selection(self._viewer):
                layers.move_multiple(list(map(layers.index, own)), len(layers))

    def _finish(self, task: Task, request: _Request) -> None:
        if task.error:
            self._drop()
            # The same request would fail again.
            self._request = request
            self._fail(task.error)
            return
        window, bounded = request.region
        shown = [
            patch.show(pixels, window, self.wipe.value / 100, self._add)
            for patch, pixels in zip(self._patches, task.result, strict=True)
        ]
        shown[0].bounding_box.visible = bounded
        self._say("Showing the outlined part. Zoom in to choose another." if bounded else "")
        self._on_measured(task.result[0].recipe)

    def _add(self, layer: ImageLayer) -> None:
        if self.layers == [layer]:
            # Added to its source, a preview would show neither before nor after.
            layer.blending, layer.opacity = "translucent", 1
            layer.bounding_box.points = False
            layer.bounding_box.line_color = "yellow"
        else:
            layer.blending = "additive"
        with keeping_selection(self._viewer):
            self._viewer.add_layer(layer)

    def _show_wipe(self) -> None:
        for patch in self._patches:
            patch.wipe_to(self.wipe.value / 100)

    def _fail(self, error: BaseException) -> None:
        self._say(str(error))
        self._on_measured(None)

    def _say(self, text: str) -> None:
        self.status.value = text
        self.status.native.setVisible(bool(text))


def _work(patches: list[Patch], recipe_for: RecipeFor, window: Window, task: Task) -> list[Pixels]:
    recipe = recipe_for(patches[0].source.image, task.progress)
    return [patch.compute(recipe, window, task.progress) for patch in patches]
