"""U-Nets in Keras, on TensorFlow. Importing this takes seconds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

import keras
import numpy as np
import tensorflow as tf

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.networks.architecture import SQUARE, Architecture
from napari_hush.networks.unet import UNet
from napari_hush.training.report import DivergedError, Listener, Report
from napari_hush.training.scenes import Random

_WARM_UP = 100
#: The learning rate falls to zero over this last share of the steps.
_COOLING = 0.7
_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.03

#: Of a Keras model, a batch's inputs and its targets.
Loss = Callable[[Any, Any, Any], Any]
Kind = TypeVar("Kind", bound=UNet)


@dataclass(frozen=True)
class UNetSettings:
    epochs: int
    steps_per_epoch: int
    learning_rate: float
    seed: int


@dataclass(frozen=True)
class Objective(Generic[Kind]):
    """What a network is to learn. A batch is its inputs and its targets."""

    kind: type[Kind]
    loss: Loss
    draw_batch: Callable[[Random], tuple[Array, Array]]
    held_out: Sequence[tuple[Array, Array]]


def build(
    architecture: Architecture, kernels: dict[str, Array] | None = None, seed: int = 0
) -> Any:
    """The Keras model, with these kernels or with random ones that add almost nothing."""
    maps = {"input": keras.Input((None, None, architecture.inputs))}
    for layer in architecture.layers:
        edge, _, _, outputs = architecture.kernel_shape(layer)
        values = keras.layers.Conv2D(
            outputs,
            edge,
            strides=2 if layer.kind == "down" else 1,
            padding="same",
            activation="relu" if layer.mode == "rectify" else None,
            use_bias=False,
            name=layer.name,
        )(maps[layer.source])
        if layer.kind == "up":
            values = keras.layers.Lambda(lambda x: tf.nn.depth_to_space(x, 2))(values)
        maps[layer.target] = maps[layer.target] + values if layer.mode == "add" else values
    output = maps["output"]
    if (first := architecture.shortcut) is not None:
        added = maps["input"][..., first : first + SQUARE]
        output += keras.ops.pad(added, [(0, 0)] * 3 + [(0, architecture.outputs - SQUARE)])
    model = keras.Model(maps["input"], output)
    rng = np.random.default_rng(seed)
    for layer in architecture.layers:
        shape = architecture.kernel_shape(layer)
        size = 0.01 if layer.target == "output" else 0.3 if layer.name.endswith("b") else 1
        drawn = rng.normal(0, size / math.sqrt(math.prod(shape[:3])), shape)
        model.get_layer(layer.name).set_weights([kernels[layer.name] if kernels else drawn])
    return model


def fit(
    objective: Objective[Kind],
    settings: UNetSettings,
    listener: Listener,
    start: UNet | Architecture,
    first_epoch: int = 0,
) -> Kind:
    """Train on from a network, or a new one. Each epoch's report holds the network so far."""
    if first_epoch >= settings.epochs:
        raise HushError(f"The network has had {first_epoch} epochs already. Ask for more.")
    if isinstance(start, UNet):
        architecture, model = start.architecture, build(start.architecture, start.kernels)
    else:
        architecture, model = start, build(start, seed=settings.seed)
    step = _training_step(model, objective.loss)
    score = tf.function(lambda inputs, targets: objective.loss(model, inputs, targets))
    total = settings.epochs * settings.steps_per_epoch
    for epoch in range(first_epoch, settings.epochs):
        rng, losses = np.random.default_rng([settings.seed, epoch + 1]), []
        for done in range(epoch * settings.steps_per_epoch, (epoch + 1) * settings.steps_per_epoch):
            listener(Report(epoch, settings.epochs))
            warmth = (done + 1 - first_epoch * settings.steps_per_epoch) / _WARM_UP
            rate = settings.learning_rate * min(warmth, 1, (1 - done / total) / _COOLING)
            losses.append(float(step(*objective.draw_batch(rng), np.array(rate, np.float32))))
        if not math.isfinite(loss := float(np.mean(losses))):
            raise DivergedError
        kernels = {n.name: model.get_layer(n.name).get_weights()[0] for n in architecture.layers}
        record = {**asdict(settings), "epochs_done": epoch + 1}
        network = objective.kind(architecture, kernels, record)
        scores = [score(*batch) for batch in objective.held_out]
        held_out_loss = float(np.mean(scores)) if scores else None
        listener(Report(epoch + 1, settings.epochs, loss, held_out_loss, network, network))
    return network


def _training_step(model: Any, loss_of: Loss) -> Callable[..., Any]:
    """Muon (Jordan et al., 2024): momentum, with each kernel's update made orthogonal."""
    kernels = [variable.value for variable in model.trainable_variables]
    momenta = [tf.Variable(tf.zeros_like(kernel)) for kernel in kernels]

    def step(inputs: Any, targets: Any, rate: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = loss_of(model, inputs, targets)
        gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, kernels), 1.0)
        for kernel, momentum, gradient in zip(kernels, momenta, gradients, strict=True):
            momentum.assign(_MOMENTUM * momentum + gradient)
            update = _orthogonal(gradient + _MOMENTUM * momentum)
            # The last layer's few outputs would each take too long a step.
            size = 0.02 if kernel is kernels[-1] else 0.2
            kernel.assign_sub(rate * (size * update + _WEIGHT_DECAY * kernel))
        return loss

    compiled: Callable[..., Any] = tf.function(step)
    return compiled


def _orthogonal(update: Any) -> Any:
    """Newton-Schulz iterations, scaled so that the entries are about 1."""
    matrix = tf.reshape(update, (-1, update.shape[-1]))
    matrix /= tf.norm(matrix) + 1e-12
    for _ in range(5):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return tf.reshape(matrix, update.shape) * math.sqrt(max(matrix.shape))
