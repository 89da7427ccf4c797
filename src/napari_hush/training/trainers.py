"""What can be trained, and with which settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.epll.prior import ORDERS, Prior
from napari_hush.denoisers.learned_nlm.network import INPUTS, Network
from napari_hush.errors import HushError
from napari_hush.models import Model
from napari_hush.parameters import SEED, Options, Parameter
from napari_hush.training.held_out import Split
from napari_hush.training.pair_images import pairs_of
from napari_hush.training.report import Listener

_PIXELS_PER_COMPONENT = 2048
_NETWORK_PIXELS = 256 * 256
#: Fewer pieces than this are each drawn from several times, or an epoch would be a few steps.
_PIECES_PER_EPOCH = 7
_STEPS_PER_HELD_OUT_BATCH, _HELD_OUT_BATCHES = 25, 24

#: As a value, it leaves a choice to the preset.
_PRESET = "preset"
PRESETS: dict[str, dict[str, Any]] = {
    "tuned": {
        "start": "shipped",
        "inputs": "means",
        "loss": "squared",
        "batch_size": 512,
        "epochs": 30,
    },
    "paper": {
        "start": "scratch",
        "inputs": "similarity",
        "loss": "logarithmic",
        "batch_size": 128,
        "epochs": 500,
    },
}
_LEARNING_RATES = {"shipped": 1e-4, "scratch": 7e-4}


KEEP = Parameter(
    "keep",
    "Keep",
    "Which weights you get. 'better' gives the new weights only if they beat the built-in ones on "
    "held-out images. 'trained' gives the new weights in any case. 'automatic' means 'better', "
    "except in an experiment: a network from scratch, or an EPLL model whose patch order you name.",
    str,
    default="automatic",
    choices=("automatic", "better", "trained"),
    advanced=True,
)


@dataclass(frozen=True)
class Trainer:
    title: str
    #: What its progress is counted in.
    step: str
    model: type[Model]
    parameters: tuple[Parameter, ...]
    fit: Callable[[Split, Options, Listener], Model]
    #: How many clean pixels these options need, and what to do if there are fewer.
    needed_pixels: Callable[[Options], int] = lambda _options: _NETWORK_PIXELS
    remedy: str = "Add images."
    #: Whether the options that the user gave ask for something that the built-in model is not.
    is_experiment: Callable[[Options], bool] = lambda _given: False
    needs_tensorflow: bool = True

    @property
    def name(self) -> str:
        """Of the method that takes the model."""
        return self.model.METHOD

    def require_libraries(self) -> None:
        if self.needs_tensorflow and find_spec("tensorflow") is None:
            raise HushError(
                "Training a network needs TensorFlow, which is not installed; it has no build for "
                "Intel Macs or Windows on Arm. Train an EPLL prior, or train on another machine: "
                "the file works everywhere."
            )


def _fit_prior(split: Split, options: Options, listener: Listener) -> Prior:
    from napari_hush.training.mixture import fit_mixture

    return fit_mixture(split.training, listener=listener, **options)


def _with_preset(options: Options) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value not in (None, _PRESET)}
    settings = PRESETS[given.pop("preset", "tuned")] | given
    if settings["inputs"] != INPUTS[-1] and "start" not in given:
        settings["start"] = "scratch"
    settings.setdefault("learning_rate", _LEARNING_RATES[settings["start"]])
    return settings


def _fit_network(split: Split, options: Options, listener: Listener) -> Network:
    from napari_hush.training.keras_network import NetworkSettings, fit_network

    training = split.training * math.ceil(_PIECES_PER_EPOCH / len(split.training))
    return fit_network(training, split.held_out, NetworkSettings(**_with_preset(options)), listener)


def _fit_unet(split: Split, options: Options, listener: Listener) -> PlaneNetwork:
    from napari_hush.training.any_noise import OWN_SHARES, AnyNoise
    from napari_hush.training.keras_deep import objective, pair_objective
    from napari_hush.training.keras_unet import UNetSettings, fit

    settings = UNetSettings(**options)
    if split.training_pieces[0].scene:
        pairs = [pair for scene in pairs_of(split.training_pieces) for pair in scene]
        return fit(pair_objective(pairs), settings, listener, PlaneNetwork.load())
    sources = (AnyNoise([], planes, OWN_SHARES) for planes in (split.training, split.held_out))
    batches = min(
        math.ceil(settings.steps_per_epoch / _STEPS_PER_HELD_OUT_BATCH), _HELD_OUT_BATCHES
    )
    training, validation = sources
    return fit(objective(training, validation, batches), settings, listener, PlaneNetwork.load())


def _choice(name: str, label: str, help_: str, choices: tuple[str, ...]) -> Parameter:
    return Parameter(name, label, help_, str, _PRESET, choices=(_PRESET, *choices), advanced=True)


def _count(name: str, label: str, help_: str, default: int | None, high: int) -> Parameter:
    return Parameter(name, label, help_, int, default, low=1, high=high, advanced=True)


_EPLL = Trainer(
    "EPLL prior",
    "step",
    Prior,
    (
        Parameter(
            "components",
            "Components",
            "How many kinds of patch the model tells apart. More need more images and time.",
            int,
            default=32,
            low=1,
            high=256,
        ),
        _count(
            "patches", "Patches", "How many patches are drawn from the images.", 100_000, 2_000_000
        ),
        _count("steps", "Steps", "Rounds of fitting, each of two EM iterations.", 12, 1000),
        Parameter(
            "order",
            "Patch order",
            "How a patch is unrolled. It is stored in the model, and does not change the quality.",
            str,
            default=ORDERS[0],
            choices=ORDERS,
            advanced=True,
        ),
        KEEP,
        SEED,
    ),
    _fit_prior,
    needed_pixels=lambda options: _PIXELS_PER_COMPONENT * options["components"],
    remedy="Add images, or fit fewer components.",
    is_experiment=lambda given: "order" in given,
    needs_tensorflow=False,
)
_LEARNED_NLM = Trainer(
    "Learned NLM",
    "epoch",
    Network,
    (
        Parameter(
            "preset",
            "Preset",
            "Tuned adapts the built-in network to your images. Paper follows Liu and Liu from "
            "scratch, which needs many more images. It fills the settings that are left open.",
            str,
            default="tuned",
            choices=tuple(PRESETS),
        ),
        _count("epochs", "Epochs", "The most passes over the images.", None, 10_000),
        _count(
            "patience",
            "Patience",
            "Stop after this many epochs without a gain on the held-out images.",
            10,
            10_000,
        ),
        _choice(
            "start",
            "Start from",
            "The built-in network's weights, or random ones.",
            tuple(_LEARNING_RATES),
        ),
        _choice(
            "inputs",
            "Inputs",
            "What the network sees: the noisy block, also its similarity values, or also their "
            "weighted means over a wider search.",
            INPUTS,
        ),
        _choice(
            "loss",
            "Loss",
            "The mean squared error, or that of the logarithms, which favours dark areas.",
            ("squared", "logarithmic"),
        ),
        _count("batch_size", "Batch size", "Blocks in each step of the optimiser.", None, 8192),
        _count(
            "blocks_per_image",
            "Blocks per image",
            "Blocks drawn in each epoch from each piece of about 512 × 512 pixels.",
            2000,
            20_000,
        ),
        Parameter(
            "learning_rate",
            "Learning rate",
            "Adam's first step size, which then decays. Lower it if the gain falls.",
            float,
            low=1e-7,
            high=1,
            advanced=True,
        ),
        KEEP,
        SEED,
    ),
    _fit_network,
    is_experiment=lambda given: _with_preset(given)["start"] == "scratch",
)
_DEEP = Trainer(
    "Deep",
    "epoch",
    PlaneNetwork,
    (
        _count("epochs", "Epochs", "Rounds of adapting the built-in network.", 10, 10_000),
        _count("steps_per_epoch", "Steps per epoch", "Each draws 8 noisy crops.", 200, 10_000),
        Parameter(
            "learning_rate",
            "Learning rate",
            "The largest step size, which then decays. Lower it if the gain falls.",
            float,
            default=2e-4,
            low=1e-7,
            high=1,
            advanced=True,
        ),
        KEEP,
        SEED,
    ),
    _fit_unet,
)
TRAINERS = {trainer.name: trainer for trainer in (_DEEP, _LEARNED_NLM, _EPLL)}
