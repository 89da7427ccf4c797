"""Training the deep method's second network, for stacks. Importing this takes seconds."""

import math
from functools import partial
from typing import Any

import tensorflow as tf

from napari_hush.denoisers.deep.stack.refiner import DEVIATION, Refiner
from napari_hush.training.keras_unet import Objective
from napari_hush.training.pool import Pool, held_out_batches
from scripts.refiner.examples import CORRECTION, EVENT, StackExamples

_BATCH, _BATCHES_PER_STACK = 8, 4
#: What the errors of pixels count for, and those of sums over 6 × 6 of them.
_PIXELS, _SUMS = 1, 0.5
#: What each counts for in addition at an event, which least squares alone would flatten.
_EVENT_PIXELS, _EVENT_SUMS = 3, 12
#: An error below this share of one plane's noise variance is not worth chasing.
_ERROR_FLOOR = 0.015


def objective(training: StackExamples, validation: StackExamples) -> Objective[Refiner]:
    pool = Pool(training.from_one_stack, _BATCHES_PER_STACK)
    held_out = held_out_batches(lambda rng: validation.from_one_stack(rng)[0], _BATCH, count=16)
    return Objective(Refiner, loss, partial(pool.batch, _BATCH), held_out)


def loss(model: Any, inputs: Any, targets: Any) -> Any:
    """Each crop's error in dB. Dim pixels, local sums and events weigh more."""
    deviation = inputs[..., DEVIATION : DEVIATION + 1]
    weights = 1 / deviation
    weights /= tf.reduce_mean(weights * deviation**2, (1, 2, 3), keepdims=True)
    errors, events = model(inputs) - targets[..., CORRECTION], targets[..., EVENT]
    local_means = tf.nn.avg_pool2d(tf.reduce_mean(errors, 3, keepdims=True), 3, 1, "SAME")
    costs = (_PIXELS + _EVENT_PIXELS * events) * errors**2
    costs += (_SUMS + _EVENT_SUMS * events) * local_means**2
    crops = tf.reduce_mean(weights * costs, (1, 2, 3))
    return 10 / math.log(10) * tf.reduce_mean(tf.math.log(crops + _ERROR_FLOOR))
