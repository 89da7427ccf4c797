"""The Train panel."""

import threading
from dataclasses import replace
from pathlib import Path

from magicgui import widgets
from napari.viewer import Viewer

from napari_hush import training
from napari_hush.denoisers import DEFAULT_METHOD
from napari_hush.errors import HushError
from napari_hush.models.file import SUFFIX
from napari_hush.parameters import Parameter
from napari_hush.recipes.settings import AXES
from napari_hush.training.images import list_inputs
from napari_hush.training.output import ModelOutput
from napari_hush.training.report import Report
from napari_hush.training.trainers import TRAINERS
from napari_hush.widgets.docking import open_panel
from napari_hush.widgets.form import (
    Form,
    FormSwitch,
    button,
    folder_field,
    note,
    rows,
    save_as_field,
    tooltip,
)
from napari_hush.widgets.gain_curve import GainCurve
from napari_hush.widgets.layer_choice import LayerList
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.status import Urgent
from napari_hush.widgets.task import Task

CLEAN, REPEATS, PAIRS = "clean images", "repeats of each scene", "low and high exposures"
_PURPOSES = {
    CLEAN: "Long exposures or averaged frames of your kind of specimen.",
    REPEATS: "Noisy stacks that each show one scene several times, such as a fixed sample.",
    PAIRS: "Noisy images and a brighter exposure of each, with the same names or order.",
}
_SELDOM_NEEDED = "Denoise works without training, which gains little on ordinary cameras."
_OVERWRITE = Parameter(
    "overwrite",
    "Overwrite the file",
    "Replace the model file if there is one of that name already.",
    bool,
    default=False,
    advanced=True,
)


class TrainPanel(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        self.method = widgets.ComboBox(
            label="Method",
            choices=[(trainer.title, name) for name, trainer in TRAINERS.items()],
            value=DEFAULT_METHOD,
            tooltip=tooltip("Which method's model to fit to your images."),
        )
        self.kind = widgets.ComboBox(
            label="Learn from", choices=tuple(_PURPOSES), tooltip=tooltip("What your images are.")
        )
        self._purpose = note()
        self.layers = LayerList(napari_viewer, "Layers", "Layers to learn from. Select any number.")
        self.folder = folder_field("Folder", "A folder of images to learn from, in any format.")
        self.target_layers = LayerList(
            napari_viewer, "Bright layers", "The brighter exposures, in the same order."
        )
        self.target_folder = folder_field("Bright folder", "The folder of the brighter exposures.")
        self.output = save_as_field(f"*{SUFFIX}", "The model file to write.")
        extras = (*training.IMAGE_PARAMETERS, AXES, _OVERWRITE)
        self.forms = FormSwitch(
            self.method, {name: Form([*t.parameters, *extras]) for name, t in TRAINERS.items()}
        )
        sources = self.layers, self.folder, self.target_layers, self.target_folder
        head = rows(self.kind, self.method, *sources, self.output)
        self.finish_button = button("Finish now", "Stop, and save the best model so far.")
        super().__init__(napari_viewer, "Train", [head, self._purpose, *self.forms.values()])
        self.curve = GainCurve()
        self.use_button = button("Denoise with this model", "Open Denoise with this model chosen.")
        self.areas.add(self.curve.canvas)
        self.areas.beside_button(self.finish_button.native)
        self.areas.below_button(self.use_button.native)
        self.finish_button.native.hide()
        self.use_button.enabled = False
        #: The reports that end an epoch, and how many of them are on display.
        self._reports: list[Report] = []
        self._shown = 0
        self._step = ""
        self._enough = threading.Event()
        #: The last training's method and file. There is no file to choose for the built-in model.
        self._trained: tuple[str, Path | None] = (DEFAULT_METHOD, None)
        self.finish_button.changed.connect(self._finish_now)
        self.use_button.changed.connect(lambda: self.attempt(self._use_model))
        self.kind.changed.connect(self._show_kind)
        self._show_kind()

    def _show_kind(self) -> None:
        kind = self.kind.value
        self._purpose.value = f"{_PURPOSES[kind]} {_SELDOM_NEEDED}"
        self.target_layers.visible = self.target_folder.visible = kind == PAIRS
        self.method.enabled = kind == CLEAN
        if kind != CLEAN:
            self.method.value = DEFAULT_METHOD
        for one in training.IMAGE_PARAMETERS:
            self.forms[DEFAULT_METHOD].fields[one.name].visible = kind == CLEAN

    def prepare(self) -> Run:
        trainer = TRAINERS[self.method.value]
        options, folder = self.forms[trainer.name].values(), self.folder.value
        if not (self.layers.value or folder):
            raise HushError(f"Open {self.kind.value} and select their layers, or choose a folder.")
        kind, bright_folder = self.kind.value, self.target_folder.value
        if kind != CLEAN:
            # Their fields are hidden.
            for one in training.IMAGE_PARAMETERS:
                options.pop(one.name, None)
        if kind == PAIRS and not (self.target_layers.value or bright_folder):
            raise HushError("Select the layers of the brighter exposures, or choose their folder.")
        if not isinstance(output := self.output.value, Path):
            raise HushError("Choose a file for the model under Save as.")
        target = ModelOutput.checked(output, overwrite=options.pop("overwrite", False))
        axes = options.pop("axes", None)
        layers = list_inputs(self.layers.in_order(), axes)
        bright_layers = list_inputs(self.target_layers.in_order(), axes) if kind == PAIRS else []
        self._start_afresh(trainer.step)

        def work(task: Task) -> training.Outcome:
            def listen(report: Report) -> None:
                task.progress(report.done, report.total)
                if report.gain_db is not None:
                    # Without its models, which a long training would pile up.
                    self._reports.append(replace(report, best=None, latest=None))

            files = list_inputs(folder, axes) if folder else []
            targets = None
            if kind == PAIRS:
                targets = bright_layers + (
                    list_inputs(bright_folder, axes) if bright_folder else []
                )
            data = training.Data(layers + files, kind == REPEATS, targets)
            return training.fit(data, trainer, options, listen, self._enough.is_set)

        def finish(outcome: training.Outcome) -> str:
            path = target.save(outcome.model)
            self._offer(trainer.name, None if outcome.kept_built_in else path)
            lines = [outcome.verdict, f"Saved {path}", outcome.held_out, *outcome.remarks]
            return (Urgent if outcome.remarks else str)("\n".join(lines))

        # The images are copied at the start, so deleting a layer need not cost a long run.
        return Run(work, finish, layers=(), unit=f"{trainer.step}s")

    def _start_afresh(self, step: str) -> None:
        self._reports, self._shown, self._step = [], 0, step
        self._enough.clear()
        self.curve.show([], step)
        self.use_button.enabled = False

    def show_progress(self) -> None:
        reports = list(self._reports)
        if len(reports) == self._shown:
            return
        self._shown = len(reports)
        self.curve.show(reports, self._step)
        if not self._is_stopping():
            self.status.value = f"{self._step.capitalize()} {reports[-1]}."
            self.finish_button.native.show()

    def _is_stopping(self) -> bool:
        return self._enough.is_set() or (self._active is not None and self._active[1].cancelled)

    def _show_running(self, running: bool) -> None:
        super()._show_running(running)
        self.finish_button.native.hide()

    def _finish_now(self) -> None:
        self._enough.set()
        self.finish_button.native.hide()
        self.status.value = "Finishing…"

    def _offer(self, method: str, path: Path | None) -> None:
        self._trained = method, path
        self.use_button.text = f"Denoise with {'this' if path else 'the built-in'} model"
        self.use_button.enabled = True

    def _use_model(self) -> None:
        method, path = self._trained
        denoise = open_panel(self._viewer, "Denoise")
        denoise.method.value = method
        form = denoise.forms[method]
        form.fields["model"].line_edit.value = str(path.absolute()) if path else ""
        if path:
            form.fold.expand(animate=False)
