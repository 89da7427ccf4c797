"""Fitting models to clean images."""

import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any

from napari_hush.errors import HushError
from napari_hush.models import Model
from napari_hush.parameters import (
    Options,
    Parameter,
    check_all,
    checked_flag,
    checked_progress,
    spelt_plainly,
)
from napari_hush.training.images import TrainingInput, collect, list_inputs
from napari_hush.training.output import ModelOutput
from napari_hush.training.report import Listener, Report
from napari_hush.training.trainers import TRAINERS, Trainer

IMAGE_PARAMETERS = (
    Parameter(
        "average",
        "Average repeated frames",
        "Turn each stack of repeated frames of one scene into a single clean image first.",
        bool,
        default=False,
    ),
    Parameter(
        "max_noise",
        "Noise limit",
        "Images with more noise than this, in 255ths of their contrast, are left out. Raise it "
        "only for clean images whose fine texture is taken for noise.",
        float,
        default=4.0,
        high=255,
        advanced=True,
    ),
)


def train(
    images: Any,
    method: str = "epll",
    *,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    axes: str | None = None,
    progress: Listener | None = None,
    **parameters: Any,
) -> Model:
    """Fit a model to clean images. It, or its file, is what the method's `model` takes.

    Noisy images are left out with a warning, since they would teach a model to keep the noise.

    Parameters
    ----------
    images
        An array, a layer, a file or a folder, or a list of them.
    method
        "epll", "learned_nlm" or "deep". Further keywords are its trainer's parameters.
    output
        The .hush file to write. It is checked before the training starts.
    average
        Average each stack of repeated frames into one clean image.
    progress
        Called with a `Report` of the steps done and the losses. It may raise to stop.
    """
    overwrite = checked_flag(overwrite, "overwrite")
    target = None if output is None else ModelOutput.checked(output, overwrite=overwrite)
    listener = checked_progress(progress) or (lambda _: None)
    model, remarks = fit(list_inputs(images, axes), find_trainer(method), parameters, listener)
    if target and (path := target.save(model)) != target.path:
        remarks += f"\n{target.path} was taken or not writable, so the model is in {path}."
    if remarks:
        warnings.warn(remarks.strip(), stacklevel=2)
    return model


def find_trainer(method: str) -> Trainer:
    if spelt_plainly(method) not in TRAINERS:
        raise HushError(f"{method!r} cannot be trained. Choose one of {', '.join(TRAINERS)}.")
    return TRAINERS[spelt_plainly(method)]


def fit(
    inputs: Sequence[TrainingInput], trainer: Trainer, parameters: Options, listener: Listener
) -> tuple[Model, str]:
    """The model, and what its user should know, such as which images were left out."""
    options = check_all((*trainer.parameters, *IMAGE_PARAMETERS), parameters, trainer.title)
    choosing = {parameter.name: options.pop(parameter.name) for parameter in IMAGE_PARAMETERS}
    images = collect(inputs, tick=lambda: listener(Report(0, 0)), **choosing)
    model, remarks = trainer.fit(images, options, listener), images.refusals
    if model.training.get("best_epoch") == 0:
        remarks += "\nNo epoch beat the built-in network here, so its weights were kept."
    return model, remarks.strip()
