"""The Denoise panel, and one for each method under that method's name."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from magicgui import widgets
from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.denoisers import methods
from napari_hush.image.arrays import is_lazy
from napari_hush.layers.lineage import is_result, with_identity
from napari_hush.layers.results import new_layer, run_recipe
from napari_hush.layers.snapshot import Snapshot
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.job import Job
from napari_hush.run.lock import Lock
from napari_hush.run.result import Result
from napari_hush.widgets.docking import open_panel
from napari_hush.widgets.form import beside, button, note, rows, tooltip
from napari_hush.widgets.inputs import InputFields
from napari_hush.widgets.layer_panel import LayerPanel
from napari_hush.widgets.panel import Run
from napari_hush.widgets.preview import Preview
from napari_hush.widgets.recipe_menu import RecipeMenu
from napari_hush.widgets.selection import selected_result, top_result
from napari_hush.widgets.settings import SettingsFields
from napari_hush.widgets.task import Task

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
        inputs = self.inputs = InputFields(napari_viewer)
        offered = [methods()[self.only]] if self.only else list(methods().values())
        self.settings = SettingsFields(offered, inputs)
        self.method, self.forms = self.settings.method, self.settings.forms
        self.lock = widgets.CheckBox(
            text="Lock this noise model",
            tooltip=tooltip(
                "Fix the noise of this image, and all that follows from it, so that control and "
                "treated images are processed alike."
            ),
        )
        self._description, self.noise_line = note(), note()
        self._latest_result: str | None = None
        head = rows(*inputs.fields) if self.only else rows(*inputs.fields, self.method)
        fields = [head, self._description, *self.forms.values(), self.noise_line, self.lock]
        super().__init__(napari_viewer, "Denoise", inputs.image, fields)
        self.preview = Preview(self.native, napari_viewer, inputs, self.settings, self._show_noise)
        layout = self.native.layout()
        self._preview_row = beside(self.preview.switch, self.preview.wipe)
        for widget in (self._preview_row, self.preview.status):
            layout.insertWidget(layout.indexOf(self.run_button.native), widget.native)
        self._add_next_steps()
        for signal in (self.method.changed, self.image.changed):
            signal.connect(self._describe)
        self.image.changed.connect(lambda: self._show_noise(None))
        self.lock.changed.connect(self._toggle_lock)
        inputs.all_selected.changed.connect(self.show_caution)
        self.preview.switch.changed.connect(self._stop_other_previews)
        self.dock.left.connect(self.preview.stop)
        inputs.refresh()
        self._describe()
        self._show_noise(None)

    def follow_selection(self) -> None:
        self.inputs.read_selection()
        self.follow_to_input()
        self.show_caution()

    def caution(self) -> str:
        if not self.inputs.all_selected.value:
            return super().caution()
        if count := sum(map(is_result, self.inputs.selected())):
            return f"Already denoised, and will be denoised again: {count} of the selected layers."
        return ""

    def result(self) -> Layer | None:
        """The one that Check and Save go on with: what the user selected, or else this panel's."""
        selected, top = selected_result(self._viewer), top_result(self._viewer)
        own = with_identity(self._latest_result, self._viewer.layers)
        # napari selects each new layer, so a panel's newest result need not be the user's pick.
        newest = [panel._latest_result for panel in _denoise_panels(self._viewer)]
        if selected is None or (selected == top and str(selected.unique_id) in newest):
            return own or top
        return selected

    def _stop_other_previews(self, on: bool) -> None:
        """Only one preview can be on top."""
        for panel in _denoise_panels(self._viewer):
            if on and panel is not self:
                panel.preview.stop()

    def _add_next_steps(self) -> None:
        self._next_steps = beside()
        for text, (title, help_) in _NEXT_STEPS.items():
            step = button(text, help_)
            step.native.clicked.connect(partial(self._lead_to, title))
            self._next_steps.append(step)
        recipes = button("Recipe", "Save, load or copy these settings.")
        recipes.native.setMenu(RecipeMenu(self.native, self._viewer, self))
        self._next_steps.append(recipes)
        layout = self.native.layout()
        layout.insertWidget(layout.indexOf(self.status.native), self._next_steps.native)

    def _lead_to(self, title: str, *_: Any) -> None:
        open_panel(self._viewer, title).follow(self)

    def _describe(self) -> None:
        method, stack = methods()[self.method.value], self.inputs.is_stack
        flat = " It works plane by plane." if stack and not method.volume_axes else ""
        self._description.value = method.description + flat
        self._description.tooltip = tooltip(method.citation)
        for form in self.forms.values():
            if volume := form.fields.get("volume"):
                volume.visible = stack or volume.value

    def _show_noise(self, record: Recipe | None) -> None:
        line = "The noise is measured when you run or preview."
        if lock := self.settings.lock:
            line = f"Locked noise{lock.origin}, for every layer: {lock.noise}."
        elif record and record.derived and record.derived.noise:
            line = f"{'Given' if record.noise else 'Measured'} noise: {record.derived.noise}."
        steps = [f"first {step.get('method')}" for step in self.settings.earlier]
        kept = "; ".join([*steps, *(f"{n} {value}" for n, value in self.settings.hidden.items())])
        self.noise_line.value = f"{line} From the recipe: {kept}." if kept else line

    def _toggle_lock(self, on: bool) -> None:
        def lock(source: Snapshot, record: Recipe) -> str:
            self._set_lock(Lock(record.lock(), source.image, source.name))
            # Selected layers are mostly channels, whose noise differs.
            self.inputs.all_selected.value = False
            return "Locked. Other images are now treated as this one."

        self._set_lock(None)
        if on:
            self.attempt(
                lambda: self.with_record(partial(lock, self.inputs.source(self.image.chosen())))
            )

    def _set_lock(self, lock: Lock | None) -> None:
        self.settings.lock = lock
        with self.lock.changed.blocked():
            self.lock.value = lock is not None
        self._show_noise(None)

    def load(self, recipe: Recipe) -> None:
        self.settings.fill(recipe)
        self._set_lock(Lock(recipe) if recipe.locked else None)
        self._describe()

    def reset(self) -> None:
        for form in self.forms.values():
            form.fill({})
        self.load(Recipe(self.method.value))

    def with_record(self, use: Callable[[Recipe], str]) -> None:
        """Work out the recipe for the chosen image, in the background, and then use it."""
        layer, recipe_for = self.image.chosen(), self.settings.recipe()
        image = self.inputs.source(layer).image

        def work(task: Task) -> Recipe:
            return Job(image, recipe_for(image, task.progress)).record(task.progress)

        def finish(record: Recipe) -> str:
            self._show_noise(record)
            return use(record)

        self.launch(Run(work, finish, [layer]))

    def prepare(self) -> Run:
        layers, recipe_for, chunks = (
            self.inputs.layers(),
            self.settings.recipe(),
            self.settings.chunks,
        )
        jobs = [(self.inputs.source(layer), self.inputs.window(layer)) for layer in layers]
        shown = layers.index(self.image.value) if self.image.value in layers else 0
        start = time.perf_counter()

        def work(task: Task) -> list[Result]:
            recipe = recipe_for(jobs[shown][0].image, task.progress)
            return [run_recipe(source, recipe, chunks, task.progress, at) for source, at in jobs]

        def finish(results: list[Result]) -> str:
            self.preview.stop()
            added = [
                self._viewer.add_layer(new_layer(source.part(window), result))
                for (source, window), result in zip(jobs, results, strict=True)
            ]
            self._latest_result = str(added[-1].unique_id)
            self._show_noise(results[shown].recipe)
            names = repr(added[0].name) if len(added) == 1 else f"{len(added)} layers"
            said = f"Added {names} in {time.perf_counter() - start:.1f} s."
            if any(is_lazy(result.data) for result in results):
                said = f"Added {names}, computed where you look. Save writes all of it."
            if any(layer.visible and layer.blending == "additive" for layer in layers):
                said += " The blending is additive, so hide the source to see the result."
            return said

        return Run(work, finish, layers)


def _denoise_panels(viewer: Viewer) -> list[DenoisePanel]:
    return [one for one in viewer.window.dock_widgets.values() if isinstance(one, DenoisePanel)]


def open_settings(viewer: Viewer, preferred: DenoisePanel | None) -> SettingsFields | None:
    """Those of this Denoise panel while it is open, or else of another that is."""
    panels = _denoise_panels(viewer)
    panels.sort(
        key=lambda panel: (panel.settings != getattr(preferred, "settings", None), bool(panel.only))
    )
    return panels[0].settings if panels else None


def __getattr__(name: str) -> Any:
    if name not in methods():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return type(name, (DenoisePanel,), {"only": name})
