"""The examples and the loss. Importing this takes seconds."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from napari_hush.deconvolution.levels import MOST_ITERATIONS, iteration_count
from napari_hush.deconvolution.network import Drafter, Estimates, Finisher
from napari_hush.networks.architecture import SQUARE
from napari_hush.networks.squares import folded
from napari_hush.networks.unet import UNet
from napari_hush.training.keras_unet import Objective
from napari_hush.training.pool import Example, Pool, held_out_batches
from napari_hush.training.scenes import Random
from scripts.deconvolution.stacks import Stacks

_CROP, _BATCH, _PLANES, _INTERVAL = 28, 16, 12, 8
#: In the noise's σ, an error so small that halving it is no longer worth as much as elsewhere.
_SMALL_ERROR = 0.1
#: What absolute errors count for in local units, which keeps the dark clean beside objects, and
#: what those of local sums count for.
_LOCAL, _SUMS = 0.25, 0.1
_LEAK = 0.1


def objective(training: Stacks, validation: Stacks, drafter: Drafter | None) -> Objective[UNet]:
    """That of the finisher behind this drafter, or else the drafter's own."""
    pool = Pool(partial(examples, training, drafter), _INTERVAL)
    held_out = held_out_batches(lambda rng: examples(validation, drafter, rng)[0], _BATCH, 12)
    return Objective(Finisher if drafter else Drafter, loss, partial(pool.batch, _BATCH), held_out)


def examples(stacks: Stacks, drafter: Drafter | None, rng: Random) -> list[Example]:
    """Some planes of one stack. Beside the truth stand each square's unit in σ, and its zero."""
    observation, noise, truth = stacks.draw(rng)
    count = iteration_count([observation.light], noise, 0, observation.psf)
    count = round(min(max(count * rng.lognormal(0, 0.25), 4), 1.25 * MOST_ITERATIONS))
    estimates, found = Estimates.of(observation, noise, count), []
    estimates = estimates.drafted(drafter) if drafter else estimates
    sigma = noise.deviation(np.nanmean(observation.light))
    for plane in rng.permutation(len(truth))[:_PLANES]:
        channels, base, unit = estimates.inputs(plane, *map(np.arange, truth.shape[1:]))
        wanted = (folded(truth[plane]) - base[..., None]) / unit[..., None]
        targets = np.dstack([wanted, unit / sigma, -base / unit]).clip(-6e4, 6e4)
        corner = rng.integers(len(base) - _CROP + 1, size=2)
        crop = tuple(slice(at, at + _CROP) for at in corner)
        found.append(Example(channels[crop].astype(np.float16), targets[crop].astype(np.float16)))
    return found


def loss(model: Any, inputs: Any, targets: Any) -> Any:
    """Each example's error in dB, so that easy and hard ones count alike."""
    truth, unit, zero = tf.split(targets, [SQUARE, 1, 1], -1)
    found = model(inputs)
    # The result is clipped at zero, so the dark beside a bright object need not be hit exactly.
    local = tf.maximum(found, zero) + _LEAK * tf.minimum(found - zero, 0) - truth
    errors = local * unit
    sums = tf.nn.avg_pool2d(tf.reduce_mean(errors, -1, keepdims=True), 4, 2, "VALID")

    def level(values: Any, small: float) -> Any:
        return tf.reduce_mean(tf.math.log(tf.reduce_mean(values**2, (1, 2, 3)) + small**2))

    return (
        level(errors, _SMALL_ERROR)
        + _LOCAL * level(tf.sqrt(tf.abs(local) + 1e-4), 0.2)
        + _SUMS * level(sums, _SMALL_ERROR)
    )
