"""What the deep network learns. Importing this takes seconds."""

import math
from functools import partial
from typing import Any

import tensorflow as tf

from napari_hush.denoisers.deep import inputs as channels
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.training.any_noise import AnyNoise
from napari_hush.training.examples import EVENNESS, NOISE, WEIGHT, examples
from napari_hush.training.keras_unet import Objective
from napari_hush.training.pool import Pool, held_out_batches

BATCH = 8
#: An error below this share of the noise's variance is not worth chasing.
_ERROR_FLOOR = 0.015
#: Where the truth is even, an error beyond this many σ is an invented object. It then costs about
#: ten times what the same error costs elsewhere.
_INVISIBLE, _INVENTING = 0.15, 170
#: The truth is to lie within 1.96 errors in this share of the pixels.
_COVERED, _COVERING = 0.95, 1
_DECIBELS = 10 / math.log(10)


def objective(training: AnyNoise, validation: AnyNoise, batches: int) -> Objective[PlaneNetwork]:
    """So many batches are held out."""
    pool = Pool(partial(examples, training), interval=2)
    held_out = held_out_batches(lambda rng: examples(validation, rng)[0], BATCH, batches)
    return Objective(PlaneNetwork, loss, partial(pool.batch, BATCH), held_out)


def loss(model: Any, inputs: Any, targets: Any) -> Any:
    """Each crop's error in dB, a penalty for invented objects, and one for wrong error bars."""
    found, noise, weights = model(inputs), targets[..., NOISE], targets[..., WEIGHT]
    misses = tf.abs(found[..., channels.NOISE] - noise)
    power = _mean(weights * noise**2) + 1e-4
    error = _mean(weights * misses**2) / power + _ERROR_FLOOR
    invented = _mean(tf.clip_by_value(misses * targets[..., EVENNESS] - _INVISIBLE, 0, 2) ** 2)

    deviation = inputs[..., channels.DEVIATION, None]
    bars = channels.standard_errors(found[..., channels.SPREAD], deviation)
    beyond = tf.stop_gradient(misses) - 1.96 * bars
    # The pinball loss, whose least value lies at a quantile.
    uncovered = _mean(tf.sqrt(weights) * tf.maximum(_COVERED * beyond, (_COVERED - 1) * beyond))
    uncovered /= tf.stop_gradient(tf.sqrt(error * power))
    decibels = _DECIBELS * (tf.math.log(error) + tf.math.log1p(_INVENTING * invented))
    return tf.reduce_mean(decibels + _COVERING * uncovered)


def _mean(values: Any) -> Any:
    """Of each crop."""
    return tf.reduce_mean(values, (1, 2, 3))
