"""What the panels that run a recipe share: the preview, the lock, the Recipe menu and the run."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from magicgui import widgets
from napari.layers import Layer
from napari.viewer import Viewer

from napari_hush.image.arrays import is_lazy
from napari_hush.layers.errors import error_layer
from napari_hush.layers.lineage import is_input, is_result
from napari_hush.layers.results import for_layer, new_layer, run_recipe
from napari_hush.layers.snapshot import Snapshot
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.job import Job
from napari_hush.run.lock import Lock
from napari_hush.run.result import Result
from napari_hush.widgets.docking import open_panel
from napari_hush.widgets.form import beside, button, note, tooltip
from napari_hush.widgets.layer_panel import LayerPanel
from napari_hush.widgets.panel import Run
from napari_hush.widgets.preview import Preview
from napari_hush.widgets.recipe_menu import RecipeMenu
from napari_hush.widgets.selection import selected_result, top_result
from napari_hush.widgets.settings import SettingsFields
from napari_hush.widgets.switch_button import SwitchButton
from napari_hush.widgets.task import Task

#: The buttons that lead on, with the panels that they open.
_NEXT_STEPS = {
    "Compare": ("Compare methods", "Run several methods on the part in view, side by side."),
    "Check": ("Check result", "See whether noise remains, or detail was removed."),
    "Save": ("Save to disk", "Write a result of any size to OME-Zarr or TIFF."),
    "Batch": ("Batch", "Apply these settings to a folder."),
}


class RecipePanel(LayerPanel):
    """Its settings make a recipe. `title` is its name in the menu, and `action` its button's."""

    def __init__(
        self,
        viewer: Viewer,
        title: str,
        action: str,
        settings: SettingsFields,
        fields: Sequence[Any],
        next_steps: Sequence[str] = tuple(_NEXT_STEPS),
    ) -> None:
        self.title, self.settings, self.inputs = title, settings, settings.inputs
        self.lock = widgets.CheckBox(
            text="Lock this noise model",
            tooltip=tooltip(
                "Fix the noise of this image, and all that follows from it, so that control and "
                "treated images are processed alike."
            ),
        )
        self.noise_line, self.neighbours_line = note(), note()
        #: A loaded recipe's settings that have no field, what stays although it may be noise, and
        #: a given noise that does not fit.
        self.recipe_line, self.doubt_line, self.misfit_line = note(), note(), note()
        self.misfit_line.native.setStyleSheet("font-weight: bold")
        #: The unique_id of each result of the last run.
        self._latest_results: list[str] = []
        super().__init__(viewer, action, self.inputs.image, [*fields, self.lock])
        for line in (self.noise_line, self.neighbours_line):
            self.status.add_detail(line.native)
        self.preview = Preview(self.native, viewer, self.inputs, settings, self._show_record)
        for line in (self.recipe_line, self.doubt_line, self.misfit_line, self.preview.status):
            self.areas.above_status(line.native)
        self.areas.above_button(self.preview.row.native)
        self.switch = SwitchButton(viewer, self.connections)
        self.areas.beside_button(self.switch.native)
        self.switch.follow_layers()
        self._add_next_steps(next_steps)
        self.image.changed.connect(lambda: self._show_noise(None))
        for field in (self.image, self.inputs.axes, self.lock):
            field.changed.connect(self.forget_neighbours)
        self.lock.changed.connect(self._toggle_lock)
        self.preview.switch.changed.connect(self._stop_other_previews)
        self.connections.listen(viewer.dims.events.order, self._follow_roll)
        self.dock.left.connect(self.preview.stop)
        self._show_noise(None)
        self.forget_neighbours()

    def other_layers(self) -> list[Layer]:
        """Those that the settings read, and so a run needs, beside the image."""
        return []

    def wants_errors(self) -> bool:
        return False

    def result(self) -> Layer | None:
        """The one that Check and Save go on with: what the user selected, or else this panel's."""
        selected, top = selected_result(self._viewer), top_result(self._viewer)
        own = next(reversed(self._latest_layers()), None)
        # napari selects each new layer, so a panel's newest result need not be the user's pick.
        newest = [
            one for panel in recipe_panels(self._viewer) for one in panel._latest_results[-1:]
        ]
        if selected is None or (selected == top and str(selected.unique_id) in newest):
            return own or top
        return selected

    def select_results(self) -> None:
        """Those of all channels, unless the user has selected images to go on with."""
        layers, latest = self._viewer.layers, self._latest_layers()
        picked = [one for one in layers.selection if is_result(one) or is_input(one)]
        is_chosen = len(picked) > 1 or any(map(is_result, picked))
        if len(latest) > 1 and not is_chosen and self.result() in latest:
            layers.selection = latest

    def _latest_layers(self) -> list[Layer]:
        return [one for one in self._viewer.layers if str(one.unique_id) in self._latest_results]

    def _follow_roll(self) -> None:
        self.inputs.follow_roll()
        self.show_caution()

    def _stop_other_previews(self, on: bool) -> None:
        """Only one preview can be on top."""
        for panel in recipe_panels(self._viewer):
            if on and panel is not self:
                panel.preview.stop()

    def _add_next_steps(self, names: Sequence[str]) -> None:
        self._next_steps = beside()
        for name in names:
            title, help_ = _NEXT_STEPS[name]
            step = button(name, help_)
            step.changed.connect(lambda _, title=title: self._lead_to(title))
            self._next_steps.append(step)
        recipes = button("Recipe", "Save, load or copy these settings.")
        recipes.native.setMenu(RecipeMenu(self.native, self._viewer, self))
        self._next_steps.append(recipes)
        self.areas.below_button(self._next_steps.native)

    def _lead_to(self, title: str) -> None:
        open_panel(self._viewer, title).follow(self)

    def forget_neighbours(self) -> None:
        """What was chosen may not hold for other settings. A preview will say it again."""
        if not self.preview.switch.value:
            self._show_neighbours({})

    def _show_neighbours(self, records: Mapping[str, Recipe | None]) -> None:
        """By the layers' names, which are only shown if their choices differ."""
        said = {name: record.neighbours_sentence() for name, record in records.items() if record}
        lines = set(said.values())
        text = "".join(lines)
        if len(lines) > 1:
            text = "\n".join(f"{name!r}: {line}" for name, line in said.items() if line)
        self.neighbours_line.value = text
        self.status.refresh()

    def _show_record(self, record: Recipe | None) -> None:
        if record:
            self._show_noise(record)
        self._show_neighbours({"": record})

    def _show_noise(self, record: Recipe | None, layer: str | None = None) -> None:
        """The layer is named if it is one of several."""
        line = "The noise is measured when you run or preview."
        self._show_doubts({"": record})
        if lock := self.settings.lock:
            line = f"Locked noise{lock.origin}, for every layer: {lock.noise}."
        elif record and record.derived and record.derived.noise:
            kind, of = "Given" if record.noise else "Measured", f" of {layer!r}" if layer else ""
            line = f"{kind} noise{of}: {record.derived.noise}."
        steps = [f"first {step.get('method')}" for step in self.settings.earlier]
        kept = "; ".join([*steps, *(f"{n} {value}" for n, value in self.settings.hidden.items())])
        self.noise_line.value, self.recipe_line.value = line, f"From the recipe: {kept}."
        self.recipe_line.native.setVisible(bool(kept))
        self._show_misfits({})
        self.status.refresh()

    def _show_doubts(self, records: Mapping[str, Recipe | None]) -> None:
        noises = (one.derived.noise for one in records.values() if one and one.derived)
        doubts = dict.fromkeys(doubt for noise in noises if noise for doubt in noise.doubts)
        self.doubt_line.value = f"Kept, since it may be the specimen: {', '.join(doubts)}."
        self.doubt_line.native.setVisible(bool(doubts))

    def _show_misfits(self, by_layer: Mapping[str, str]) -> None:
        text = "\n".join(f"{name!r}: {misfit}" for name, misfit in by_layer.items() if misfit)
        self.misfit_line.value = text
        self.misfit_line.native.setVisible(bool(text))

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

    def reset(self) -> None:
        for form in self.settings.forms.values():
            form.fill({})
        self.load(Recipe(self.settings.method.value))

    def with_record(self, use: Callable[[Recipe], str]) -> None:
        """Work out the recipe for the chosen image, in the background, and then use it."""
        layer, recipe_for = self.image.chosen(), self.settings.recipe()
        source = self.inputs.source(layer)

        def work(task: Task) -> Recipe:
            recipe = for_layer(recipe_for(source.image, task.progress), source)
            return Job(source.image, recipe).record(task.progress)

        def finish(record: Recipe) -> str:
            self._show_record(record)
            return use(record)

        self.launch(Run(work, finish, [layer]))

    def prepare(self) -> Run:
        layers, recipe_for, chunks = (
            self.inputs.layers(),
            self.settings.recipe(),
            self.settings.chunks,
        )
        others, uncertainty = self.other_layers(), self.wants_errors()
        jobs = [
            (self.inputs.source(one).also_from(others), self.inputs.window(one)) for one in layers
        ]
        shown = layers.index(self.image.value) if self.image.value in layers else 0
        start = time.perf_counter()

        def work(task: Task) -> list[Result]:
            recipe = recipe_for(jobs[shown][0].image, task.progress)
            return [
                run_recipe(source, recipe, chunks, task.progress, at, uncertainty=uncertainty)
                for source, at in jobs
            ]

        def finish(results: list[Result]) -> str:
            self.preview.stop()
            added = self._add([source.part(window) for source, window in jobs], results)
            self._latest_results = [str(layer.unique_id) for layer in added]
            self._show_noise(results[shown].recipe, jobs[shown][0].name if len(jobs) > 1 else None)
            named = {source.name: one for (source, _), one in zip(jobs, results, strict=True)}
            for show in (self._show_neighbours, self._show_doubts):
                show({name: result.recipe for name, result in named.items()})
            self._show_misfits({name: result.misfit for name, result in named.items()})
            names = repr(added[0].name) if len(added) == 1 else f"{len(added)} layers"
            said = f"Added {names} in {time.perf_counter() - start:.1f} s."
            if any(is_lazy(result.data) for result in results):
                said = f"Added {names}, computed where you look. Save writes all of it."
            if uncertainty and len(added) == 1:
                said += "\nThe standard error is a hidden layer above it."
            elif uncertainty:
                said += "\nTheir standard errors are hidden layers above them."
            return said

        return Run(work, finish, [*layers, *others])

    def _add(self, sources: Sequence[Snapshot], results: Sequence[Result]) -> list[Layer]:
        added = [self._viewer.add_layer(layer) for layer in map(new_layer, sources, results)]
        # Errors lie above all results, so that no additive one is summed with them.
        for layer, result in zip(added, results, strict=True):
            if result.error:
                errors = error_layer(layer, result)
                errors.visible = False
                self._viewer.add_layer(errors)
        self._viewer.layers.selection = added
        return added


def recipe_panels(viewer: Viewer) -> list[RecipePanel]:
    """Those that are open."""
    return [one for one in viewer.window.dock_widgets.values() if isinstance(one, RecipePanel)]
