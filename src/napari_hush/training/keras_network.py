"""Learned NLM's network in Keras, on TensorFlow. Importing this takes seconds."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import keras
import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.learned_nlm.network import BLOCK, PIXELS, Features, Network
from napari_hush.errors import HushError
from napari_hush.training.blocks import TrainingBlocks, draw_blocks
from napari_hush.training.report import DivergedError, Listener, Report

_LOSSES = {"squared": "mean_squared_error", "logarithmic": "mean_squared_logarithmic_error"}
_VALIDATION_BLOCKS = 120_000
_HIDDEN_LAYERS = 3
_WIDTH = 256


@dataclass(frozen=True)
class NetworkSettings:
    start: str
    inputs: str
    loss: str
    epochs: int
    patience: int
    batch_size: int
    blocks_per_image: int
    learning_rate: float
    seed: int


class KerasNetwork:
    """Maps a noisy block, its inputs and σ to the clean block."""

    def __init__(self, settings: NetworkSettings) -> None:
        self.features = Features(settings.inputs)
        count = self.features.count
        seeds = keras.random.SeedGenerator(settings.seed % 2**31)
        self._layers = [
            keras.layers.Dense(
                _WIDTH, "relu", kernel_initializer=keras.initializers.HeUniform(seeds)
            )
            for _ in range(_HIDDEN_LAYERS)
        ]
        self._layers.append(keras.layers.Dense(PIXELS, kernel_initializer="zeros"))
        self._shortcut = keras.layers.Dense(PIXELS, use_bias=False, kernel_initializer="zeros")

        inputs, noisy, sigma = (keras.Input((length,)) for length in (count, PIXELS, 1))
        values = inputs
        for layer in self._layers:
            values = layer(values)
        noise = values + self._shortcut(inputs)
        self.model = keras.Model([inputs, noisy, sigma], noisy - sigma * noise)
        # It starts as plain NLM if it is given that, and otherwise as the mean of a flat block.
        start = np.eye(count, PIXELS, -2 * PIXELS if settings.inputs == "means" else 0)
        self._shortcut.set_weights([start])
        if settings.start == "shipped":
            self._adopt(Network.load())

    def _adopt(self, network: Network) -> None:
        if network.features != self.features:
            raise HushError("The built-in network has other inputs. Start from scratch.")
        for layer, weights in zip(self._layers, network.layers, strict=True):
            layer.set_weights(weights)
        self._shortcut.set_weights([network.shortcut])

    def export(self, errors: Array) -> Network:
        layers = tuple((matrix, bias) for matrix, bias in (x.get_weights() for x in self._layers))
        return Network(self.features, layers, self._shortcut.get_weights()[0], errors)


def fit_network(
    training: Sequence[Array],
    validation: Sequence[Array],
    settings: NetworkSettings,
    listener: Listener,
) -> Network:
    """Train on planes of contrast 255, and return the network of the best epoch."""
    rng = np.random.default_rng(settings.seed)
    network = KerasNetwork(settings)
    model = network.model
    model.compile(keras.optimizers.Adam(), _LOSSES[settings.loss], steps_per_execution=16)
    per_plane = min(4 * settings.blocks_per_image, math.ceil(_VALIDATION_BLOCKS / len(validation)))
    held_out = list(draw_blocks(validation, per_plane, network.features, rng))
    per_epoch = len(training) * settings.blocks_per_image
    lowest, stale, damping = math.inf, 0, 1.0
    record = {**asdict(settings), "images": len(training)}
    for epoch in range(settings.epochs):
        losses: list[float] = []
        sizes: list[int] = []
        for blocks in draw_blocks(training, settings.blocks_per_image, network.features, rng):
            listener(Report(epoch, settings.epochs))
            decay = math.cos(math.pi / 2 * (epoch + sum(sizes) / per_epoch) / settings.epochs) ** 2
            model.optimizer.learning_rate = settings.learning_rate * decay * damping
            history = model.fit(
                **_examples(blocks, settings), batch_size=settings.batch_size, shuffle=False
            )
            losses.append(history.history["loss"][0])
            sizes.append(len(blocks.clean))
        score, errors = _validate(model, held_out, settings)
        if not math.isfinite(score):
            raise DivergedError
        latest = replace(network.export(errors), training={**record, "best_epoch": epoch + 1})
        stale += 1
        if score < lowest:
            best, lowest, stale = latest, score, 0
        loss = float(np.average(losses, weights=sizes))
        listener(Report(epoch + 1, settings.epochs, loss, score, best, latest))
        if stale >= settings.patience:
            break
        if stale and stale % 3 == 0:
            damping /= 2
    return best


def _examples(blocks: TrainingBlocks, settings: NetworkSettings) -> dict[str, Any]:
    # Errors grow about so with the noise, and every noise level should count alike.
    weights = (blocks.sigmas[:, 0] / 25) ** -1.2 if settings.loss == "squared" else None
    given = [blocks.inputs, blocks.noisy, blocks.sigmas]
    return {"x": given, "y": blocks.clean, "sample_weight": weights, "verbose": 0}


# A network that has run wild overflows, which its loss then shows.
@np.errstate(over="ignore", invalid="ignore")
def _validate(
    model: Any, held_out: list[TrainingBlocks], settings: NetworkSettings
) -> tuple[float, Array]:
    """The loss, and the mean squared error at each position of a block."""
    losses, errors = [], []
    for blocks in held_out:
        examples = _examples(blocks, settings)
        found = np.asarray(model(examples["x"]))
        loss = np.asarray(keras.losses.get(model.loss)(blocks.clean, found))
        losses.append(loss * (1 if (weights := examples["sample_weight"]) is None else weights))
        errors.append(((found - blocks.clean) / blocks.sigmas) ** 2)
    by_position = np.concatenate(errors).mean(0, dtype=np.float64).astype(np.float32)
    return float(np.concatenate(losses).mean()), by_position.reshape(BLOCK, BLOCK)
