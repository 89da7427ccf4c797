"""Fitting models to clean images."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from napari_hush.training.held_out import hold_out
from napari_hush.training.images import TrainingInput, collect, list_inputs
from napari_hush.training.output import ModelOutput
from napari_hush.training.report import DivergedError, Listener, Report
from napari_hush.training.selection import Selection
from napari_hush.training.trainers import KEEP, TRAINERS, Trainer
from napari_hush.training.trial import Trial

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


@dataclass(frozen=True)
class Outcome:
    model: Model
    #: Whether the model is a copy of the built-in one, which the training did not beat.
    kept_built_in: bool
    #: A sentence on how the model compares with the built-in one, and one on what was held out.
    verdict: str
    held_out: str
    #: What went wrong on the way, such as images that were left out.
    remarks: tuple[str, ...]


class _EnoughError(Exception):
    """The user wants the best model so far."""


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
    Some of the images are held out. If the training does not beat the built-in model on those, it
    warns, and returns and writes the built-in weights. The model's `training["gain_db"]` is its
    lead in dB.

    Parameters
    ----------
    images
        An array, an image from `read`, a layer, a file or a folder, or a list of them.
    method
        "epll", "learned_nlm" or "deep". Further keywords are its trainer's parameters.
    output
        The .hush file to write. It is checked before the training starts.
    average
        Average each stack of repeated frames into one clean image.
    progress
        Called with a `Report` of the steps done. After each epoch it has the losses, `gain_db`
        over the built-in model, and the `best` model so far. It may raise to stop.
    """
    overwrite = checked_flag(overwrite, "overwrite")
    target = None if output is None else ModelOutput.checked(output, overwrite=overwrite)
    listener = checked_progress(progress) or (lambda _: None)
    outcome = fit(list_inputs(images, axes), find_trainer(method), parameters, listener)
    remarks = list(outcome.remarks)
    if outcome.kept_built_in:
        remarks.append(outcome.verdict)
    if target and (path := target.save(outcome.model)) != target.path:
        remarks.append(f"{target.path} was taken or not writable, so the model is in {path}.")
    if remarks:
        warnings.warn("\n".join(remarks), stacklevel=2)
    return outcome.model


def find_trainer(method: str) -> Trainer:
    if spelt_plainly(method) not in TRAINERS:
        raise HushError(f"{method!r} cannot be trained. Choose one of {', '.join(TRAINERS)}.")
    return TRAINERS[spelt_plainly(method)]


def fit(
    inputs: Sequence[TrainingInput],
    trainer: Trainer,
    parameters: Options,
    listener: Listener,
    is_enough: Callable[[], bool] = lambda: False,
) -> Outcome:
    """Once `is_enough` says so, it ends with the best model so far."""
    options = check_all((*trainer.parameters, *IMAGE_PARAMETERS), parameters, trainer.title)
    choosing = {parameter.name: options.pop(parameter.name) for parameter in IMAGE_PARAMETERS}
    keep = options.pop(KEEP.name)
    if keep == "automatic":
        given = {name: value for name, value in options.items() if parameters.get(name) is not None}
        keep = "trained" if trainer.is_experiment(given) else "better"
    trainer.require_libraries()
    progress = Report(0, 0)

    def tick() -> None:
        listener(progress)

    images = collect(inputs, tick=tick, **choosing)
    images.require(trainer.needed_pixels(options), trainer.remedy)
    split = hold_out(images.pieces)
    trial = Trial(trainer.name, split.held_out, options["seed"], tick)
    built_in = trainer.model.load(trainer.model.SHIPPED)
    selection = Selection(trial, built_in if keep == "better" else None, trainer.step)

    def judge(report: Report) -> None:
        nonlocal progress
        listener(selection.judged(report))
        progress = Report(report.done, report.total)
        if selection.best and is_enough():
            raise _EnoughError

    remarks = images.refusals()
    try:
        trainer.fit(split, options, judge)
    except DivergedError as error:
        remarks.append(str(error))
    except _EnoughError:
        pass
    if selection.best is None:
        raise DivergedError
    return Outcome(
        selection.best,
        selection.kept_built_in,
        selection.verdict(),
        split.description,
        tuple(remarks),
    )
