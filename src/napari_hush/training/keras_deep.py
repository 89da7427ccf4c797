"""What the deep network learns. Importing this takes seconds."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import inputs as channels
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.training.any_noise import DRAWN_SHARES, AnyNoise
from napari_hush.training.examples import EVENNESS, NOISE, WEIGHT, examples, pair_examples
from napari_hush.training.keras_unet import Objective
from napari_hush.training.pairs import Pair
from napari_hush.training.pool import Pool, held_out_batches
from napari_hush.training.scenes import Random

BATCH = 8
#: In a batch of pairs: how many examples are drawn ones, and what they count for.
_DRAWN, _DRAWN_WEIGHT = 2, 0.15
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


def pair_objective(pairs: Sequence[Pair]) -> Objective[PlaneNetwork]:
    """Each batch ends in drawn examples, which keep the error bars true and the specimens whole."""
    own = Pool(partial(pair_examples, pairs), interval=1)
    drawn = Pool(partial(examples, AnyNoise([], [], DRAWN_SHARES)), interval=8)

    def batch(rng: Random) -> tuple[Array, Array]:
        parts = own.batch(BATCH - _DRAWN, rng), drawn.batch(_DRAWN, rng)
        inputs, targets = map(np.concatenate, zip(*parts, strict=True))
        return inputs, targets

    return Objective(PlaneNetwork, _pair_loss, batch, held_out=())


def _pair_loss(model: Any, inputs: Any, targets: Any) -> Any:
    found, own = model(inputs), np.s_[:-_DRAWN]
    weights, deviation = targets[own][..., WEIGHT], inputs[own][..., channels.DEVIATION, None]
    squares = _mean(weights * (found[own][..., channels.NOISE] - targets[own][..., NOISE]) ** 2)
    # It has the slope of the error in dB, which the target's noise hides and the error bars tell.
    bars = channels.standard_errors(found[own][..., channels.SPREAD], deviation)
    error = _mean(weights * (bars**2 + _ERROR_FLOOR * targets[own][..., NOISE] ** 2))
    on_pairs = _DECIBELS * tf.reduce_mean(squares / tf.stop_gradient(error + 1e-9))
    on_drawn = _loss(found[-_DRAWN:], inputs[-_DRAWN:], targets[-_DRAWN:])
    return on_pairs + _DRAWN_WEIGHT * on_drawn


def loss(model: Any, inputs: Any, targets: Any) -> Any:
    return _loss(model(inputs), inputs, targets)


def _loss(found: Any, inputs: Any, targets: Any) -> Any:
    """Each crop's error in dB, a penalty for invented objects, and one for wrong error bars."""
    noise, weights = targets[..., NOISE], targets[..., WEIGHT]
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
