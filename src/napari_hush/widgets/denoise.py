"""The Denoise panel, and one for each method under that method's name."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from magicgui import widgets
from napari.layers import Image
from napari.viewer import Viewer

from napari_hush.aliases import Window
from napari_hush.arrays import is_lazy
from napari_hush.denoisers import methods
from napari_hush.denoising import Denoising
from napari_hush.layers import LayerSource
from napari_hush.recipes.recipe import Recipe
from napari_hush.source import Result
from napari_hush.viewport import current_plane
from napari_hush.widgets.form import beside, button, note, rows, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_panel import LayerPanel
from napari_hush.widgets.panel import Run, open_panel
from napari_hush.widgets.preview import Preview
from napari_hush.widgets.recipe_menu import RecipeMenu
from napari_hush.widgets.settings import Settings
from napari_hush.widgets.task import Task

WHOLE_STACK, CURRENT_PLANE = "whole stack", "current plane"
_AXIS_WORDS = {"T": "time", "C": "channel", "S": "RGB", "?": "unnamed"}
#: The buttons that lead on, with the panels that they open.
_NEXT_STEPS = {
    "Compare": ("Compare methods", "Run several methods on the part in view, side by side."),
    "Check": ("Check result", "See whether noise remains, or detail was removed."),
    "Save": ("Save to disk", "Write a result of any size to OME-Zarr or TIFF."),
    "Batch": ("Batch", "Apply these settings to a folder."),
}


class DenoisePanel(LayerPanel):
    only: ClassVar[str | None] = None

    def __init__(self, napari_viewer: Viewer) -> None:
        self.settings = Settings([methods()[self.only]] if self.only else list(methods().values()))
        self.method, self.forms, self.axes = (
            self.settings.method,
            self.settings.forms,
            self.settings.axes,
        )
        image = LayerBox(napari_viewer, "Image", "The layer to denoise. It is never changed.")
        self.all_selected = widgets.CheckBox(
            tooltip=tooltip("Denoise each of the layers that are selected in the layer list.")
        )
        self.planes = widgets.ComboBox(
            label="Planes",
            choices=(WHOLE_STACK, CURRENT_PLANE),
            tooltip=tooltip("A single plane comes out as it would within the whole stack."),
        )
        self.lock = widgets.CheckBox(
            text="Lock this noise model",
            tooltip=tooltip(
                "Fix the noise of this image, and all that follows from it, so that control and "
                "treated images are processed alike."
            ),
        )
        self._description, self.noise_line = note(), note()
        head = rows(
            image, self.all_selected, self.axes, self.planes, *[self.method] * (not self.only)
        )
        fields = [head, self._description, *self.forms.values(), self.noise_line, self.lock]
        super().__init__(napari_viewer, "Denoise", image, fields)
        self.preview = Preview(self.native, napari_viewer, image, self.settings, self._show_noise)
        layout = self.native.layout()
        self._preview_row = beside(self.preview.switch, self.preview.wipe)
        for widget in (self._preview_row, self.preview.status):
            layout.insertWidget(layout.indexOf(self.run_button.native), widget.native)
        self._add_next_steps()
        for signal in (self.method.changed, image.changed, self.axes.changed):
            signal.connect(self._describe)
        image.changed.connect(self._forget_noise)
        self.lock.changed.connect(self._toggle_lock)
        napari_viewer.layers.selection.events.changed.connect(self._count_selected)
        self._describe()
        self._count_selected()
        self._forget_noise()

    def _add_next_steps(self) -> None:
        self.buttons = {text: button(text, help_) for text, (_, help_) in _NEXT_STEPS.items()}
        for text, (title, _) in _NEXT_STEPS.items():
            self.buttons[text].native.clicked.connect(partial(self._lead_to, title))
        recipes = button("Recipe", "Save, load or copy these settings.")
        self.recipe_menu = RecipeMenu(self.native, self._viewer, self)
        recipes.native.setMenu(self.recipe_menu)
        self._next_steps = beside(*self.buttons.values(), recipes)
        layout = self.native.layout()
        layout.insertWidget(layout.indexOf(self.status.native), self._next_steps.native)

    def _lead_to(self, title: str, *_: Any) -> None:
        open_panel(self._viewer, title).follow(self)

    def _describe(self) -> None:
        """Show how the axes are read, and only the choices that this image has."""
        method, layer = methods()[self.method.value], self.image.value
        stack = layer is not None and layer.ndim > 2
        flat = " It works plane by plane." * (stack and not method.volumes)
        self._description.value = method.description + flat
        self._description.tooltip = tooltip(method.citation)
        self.planes.visible = stack
        for form in self.forms.values():
            if volume := form.fields.get("volume"):
                volume.visible = stack or volume.value
        self.attempt(self._show_axes)

    def _show_axes(self) -> None:
        self.axes.native.setPlaceholderText("")
        if self.image.value is not None:
            source = LayerSource.of(self.image.value)
            axes = source.stack.input_axes
            pairs = zip(axes, source.data.shape, strict=True)
            words = [
                f"{length} {_AXIS_WORDS.get(name, name)}"
                for name, length in pairs
                if name not in "YX"
            ]
            self.axes.native.setPlaceholderText(f"{axes} ({', '.join(words)})" if words else axes)

    def _selected(self) -> list[Image]:
        selection = self._viewer.layers.selection
        return [layer for layer in self.image.choices if layer in selection]

    def _count_selected(self) -> None:
        count = len(self._selected())
        self.all_selected.text = f"All {count} selected layers"
        self.all_selected.visible = count > 1
        # Selecting several is how a napari user says that all are meant.
        self.all_selected.value = count > 1

    def _forget_noise(self) -> None:
        if given := self.settings.locked and self.settings.locked.noise:
            self.noise_line.value = f"Locked noise: {given}."
        elif self.settings.hidden:
            kept = "; ".join(f"{name} {value}" for name, value in self.settings.hidden.items())
            self.noise_line.value = f"From the recipe: {kept}."
        else:
            self.noise_line.value = "The noise is measured when you run or preview."

    def _show_noise(self, record: Recipe) -> None:
        if record.locked or not (noise := record.derived and record.derived.noise):
            self._forget_noise()
        else:
            self.noise_line.value = f"{'Given' if record.noise else 'Measured'} noise: {noise}."

    def _toggle_lock(self, on: bool) -> None:
        def lock(record: Recipe) -> str:
            self.load(record.lock())
            return "Locked. Other images are now treated as this one."

        self._set_lock(None)
        if on:
            self.attempt(partial(self.with_record, lock))

    def _set_lock(self, recipe: Recipe | None) -> None:
        self.settings.locked = recipe
        with self.lock.changed.blocked():
            self.lock.value = recipe is not None
        self._forget_noise()

    def load(self, recipe: Recipe) -> None:
        self.settings.load(recipe)
        self._set_lock(self.settings.locked)
        self._describe()

    def reset(self) -> None:
        for form in self.forms.values():
            form.fill({})
        self.load(Recipe(self.method.value))

    def with_record(self, use: Callable[[Recipe], str]) -> None:
        """Work out the recipe for the chosen image, in the background, and then use it."""
        layer, recipe = self.image.chosen(), self.settings.recipe()
        source = LayerSource.of(layer, self.settings.given_axes)

        def finish(record: Recipe) -> str:
            self.settings.ran(record)
            self._show_noise(record)
            return use(record)

        self.launch(
            Run(lambda task: Denoising(source, recipe).record(task.progress), finish, [layer])
        )

    def prepare(self) -> Run:
        layers = self._selected() if self.all_selected.value else [self.image.chosen()]
        recipe, chunks, start = self.settings.recipe(), self.settings.chunks, time.perf_counter()
        sources = [LayerSource.of(layer, self.settings.given_axes) for layer in layers]
        windows = list(map(self._window, layers, sources))

        def work(task: Task) -> list[Result]:
            pairs = zip(sources, windows, strict=True)
            return [
                Denoising(source, recipe).run(chunks, task.progress, at) for source, at in pairs
            ]

        def finish(results: list[Result]) -> str:
            self.preview.switch.value = False
            added = [
                self._viewer.add_layer(source.part(window).deliver(result))
                for source, window, result in zip(sources, windows, results, strict=True)
            ]
            if record := results[
                layers.index(self.image.value) if self.image.value in layers else 0
            ].recipe:
                self.settings.ran(record)
                self._show_noise(record)
            names = repr(added[0].name) if len(added) == 1 else f"{len(added)} layers"
            if any(is_lazy(result.data) for result in results):
                return f"Added {names}, computed where you look. Save writes all of it."
            return f"Added {names} in {time.perf_counter() - start:.1f} s."

        return Run(work, finish, layers)

    def _window(self, layer: Image, source: LayerSource) -> Window | None:
        if self.planes.value == WHOLE_STACK or layer.ndim == 2:
            return None
        return current_plane(self._viewer, layer, source.stack.input_axes)


def __getattr__(name: str) -> Any:
    if name not in methods():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return type(name, (DenoisePanel,), {"only": name})
