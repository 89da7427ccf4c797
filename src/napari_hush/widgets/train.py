"""The Train panel."""

from pathlib import Path
from typing import Any

from magicgui import widgets
from napari.viewer import Viewer

from napari_hush import training
from napari_hush.errors import HushError
from napari_hush.models.file import SUFFIX
from napari_hush.parameters import Parameter
from napari_hush.recipes.settings import AXES
from napari_hush.training.images import list_inputs
from napari_hush.training.output import ModelOutput
from napari_hush.training.report import Report
from napari_hush.training.trainers import TRAINERS
from napari_hush.widgets.form import Form, FormSwitch, folder_field, rows, save_as_field, tooltip
from napari_hush.widgets.layer_choice import LayerList
from napari_hush.widgets.loss_curve import LossCurve
from napari_hush.widgets.panel import Panel, Run
from napari_hush.widgets.task import Task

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
            label="Model",
            choices=[(trainer.title, name) for name, trainer in TRAINERS.items()],
            tooltip=tooltip("Which method's model to fit to your images."),
        )
        self.layers = LayerList(
            napari_viewer, "Layers", "Clean layers to learn from. Select any number."
        )
        self.folder = folder_field(
            "Folder", "A folder of clean TIFF, PNG or JPEG images to learn from."
        )
        self.output = save_as_field(
            f"*{SUFFIX}", "The model file to write. Choose it later as the denoiser's Model."
        )
        extras = (*training.IMAGE_PARAMETERS, AXES, _OVERWRITE)
        self.forms = FormSwitch(
            self.method, {name: Form([*t.parameters, *extras]) for name, t in TRAINERS.items()}
        )
        head = rows(self.method, self.layers, self.folder, self.output)
        super().__init__(napari_viewer, "Train", [head, *self.forms.values()])
        self.curve = LossCurve()
        self._reports: list[Report] = []
        self._unit = ""
        layout = self.native.layout()
        layout.insertWidget(layout.indexOf(self.status.native), self.curve.canvas)

    def prepare(self) -> Run:
        trainer = TRAINERS[self.method.value]
        options = self.forms[trainer.name].values()
        images = [*self.layers.value, *filter(None, [self.folder.value])]
        if not images:
            raise HushError("Open clean images and select them under Layers, or choose a folder.")
        if not isinstance(output := self.output.value, Path):
            raise HushError("Choose a file for the model under Save as.")
        target = ModelOutput.checked(output, overwrite=options.pop("overwrite", False))
        inputs = list_inputs(images, options.pop("axes", None))
        self._reports, self._unit = [], trainer.unit

        def work(task: Task) -> Any:
            def listen(report: Report) -> None:
                task.progress(report.done, report.total)
                if report.loss is not None:
                    self._reports.append(report)

            return training.fit(inputs, trainer, options, listen)

        def finish(outcome: Any) -> str:
            model, remarks = outcome
            path = target.save(model)
            advice = f"Saved {path}. To use it, choose it as Model under More settings."
            return f"{advice}\n{remarks}".strip()

        # The images are copied at the start, so deleting a layer need not cost a long run.
        return Run(work, finish, layers=(), unit=trainer.unit)

    def show_progress(self) -> None:
        self.curve.show(list(self._reports), self._unit)
