"""Fitting models to clean images, to repeats, or to pairs of exposures."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np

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
from napari_hush.training.held_out import hold_out, hold_out_widely
from napari_hush.training.images import TrainingInput, collect, list_inputs
from napari_hush.training.output import ModelOutput
from napari_hush.training.pair_images import collect_pairs, pairs_of
from napari_hush.training.pair_trial import PairTrial
from napari_hush.training.report import DivergedError, Listener, Report
from napari_hush.training.selection import Selection
from napari_hush.training.trainers import KEEP, TRAINERS, Trainer
from napari_hush.training.trial import Trial

#: Without clean images, a training stops after so many epochs in which the gain did not rise.
_PATIENCE = 3
REPEATS = Parameter(
    "repeats",
    "Repeats",
    "The images are noisy stacks that each show one scene several times, such as a fixed sample or "
    "a slow time-lapse. One frame is then another's target.",
    bool,
    default=False,
)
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


@dataclass(frozen=True)
class Data:
    """What is learnt from. No pixel is read yet."""

    inputs: Sequence[TrainingInput]
    repeats: bool = False
    targets: Sequence[TrainingInput] | None = None

    @classmethod
    def of(
        cls, images: Any, axes: str | None, *, repeats: Any = False, targets: Any = None
    ) -> Self:
        if (repeats := REPEATS.check(repeats)) and targets is not None:
            raise HushError("repeats and targets both say what to learn from. Give only one.")
        brighter = None if targets is None else list_inputs(targets, axes, "target")
        return cls(list_inputs(images, axes), repeats, brighter)

    @property
    def is_clean(self) -> bool:
        return not self.repeats and self.targets is None


class _EnoughError(Exception):
    """The best model so far will do."""


def train(
    images: Any,
    method: str | None = None,
    *,
    repeats: bool = False,
    targets: Any = None,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    axes: str | None = None,
    progress: Listener | None = None,
    **parameters: Any,
) -> Model:
    """Fit a model to your images. It, or its file, is what the method's `model` takes.

    The images are clean, unless you pass `repeats` or `targets`. Those that do not suit are left
    out with a warning. Some of the rest are held out. If the training does not beat the built-in
    model on those, it warns, and returns and writes the built-in weights. The model's
    `training["gain_db"]` is its lead in dB, and `training["gain_error_db"]` its uncertainty.

    Parameters
    ----------
    images
        An array, an image from `read`, a layer, a file or a folder, or a list of them.
    method
        "epll", "learned_nlm" or "deep". Further keywords are its trainer's parameters. The
        default is "deep" with `repeats` or `targets`, and otherwise "epll".
    repeats
        Each image is a noisy stack that shows one scene several times.
    targets
        For each noisy image, a brighter exposure of the same scene. Files are paired by their
        names if those are the same, and all else by its order.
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
    data = Data.of(images, axes, repeats=repeats, targets=targets)
    outcome = fit(data, find_trainer(method, data), parameters, listener)
    remarks = list(outcome.remarks)
    if outcome.kept_built_in:
        remarks.append(outcome.verdict)
    if target and (path := target.save(outcome.model)) != target.path:
        remarks.append(f"{target.path} was taken or not writable, so the model is in {path}.")
    if remarks:
        warnings.warn("\n".join(remarks), stacklevel=2)
    return outcome.model


def find_trainer(method: str | None, data: Data) -> Trainer:
    if method is None:
        return TRAINERS["epll" if data.is_clean else "deep"]
    if not data.is_clean and spelt_plainly(method) != "deep":
        raise HushError(f"Only deep learns from repeats or targets, and {method!r} was named.")
    if spelt_plainly(method) not in TRAINERS:
        raise HushError(f"{method!r} cannot be trained. Choose one of {', '.join(TRAINERS)}.")
    return TRAINERS[spelt_plainly(method)]


def fit(
    data: Data,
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

    if data.is_clean:
        images = collect(data.inputs, tick=tick, **choosing)
    elif odd := [one.name for one in IMAGE_PARAMETERS if choosing[one.name] != one.default]:
        raise HushError(f"{odd[0]} is for clean images, so leave it out with repeats or targets.")
    else:
        images = collect_pairs(data.inputs, data.targets, tick)
    images.require(trainer.needed_pixels(options), trainer.remedy)
    trial: Trial | PairTrial
    if data.is_clean:
        split = hold_out(images.pieces)
        trial = Trial(trainer.name, split.held_out, options["seed"], tick)
    else:
        split = hold_out_widely(images.pieces)
        for side in (split.training_pieces, split.held_out_pieces):
            if all(np.isnan(pair.target).all() for scene in pairs_of(side) for pair in scene):
                raise HushError("Too little is usable to both learn and judge. Add more scenes.")
        trial = PairTrial(pairs_of(split.held_out_pieces), tick)
    built_in = trainer.model.load(trainer.model.SHIPPED)
    selection = Selection(trial.gain, built_in if keep == "better" else None, trainer.step)
    patience = _PATIENCE if keep == "better" and not data.is_clean else math.inf

    def judge(report: Report) -> None:
        nonlocal progress
        listener(selection.judged(report))
        progress = Report(report.done, report.total)
        if selection.best and (is_enough() or selection.steps_without_rise >= patience):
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
