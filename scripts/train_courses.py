"""Train the network that denoises time courses: python -m scripts.train_courses

It needs no data. Courses are drawn: responses, steps, walks, waves, and mixtures of those.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any

import cyclopts
import keras
import numpy as np
import tensorflow as tf
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.recording import courses
from napari_hush.denoisers.deep.recording.courses import CourseNetwork
from napari_hush.training.scenes import Random, log_uniform

_WIDTHS = (64, 32)
_LENGTHS, _SEEN, _BATCH = (16, 32, 64, 160, 160, 400, 400, 800, 1200, 1200), 400, 6400
#: Shrinking a change costs this many times what as large a random error does.
_BIAS = 45
#: In σ. A change counts by half where it is this large, since far smaller ones cannot be known.
_PLAIN_CHANGE = 1.7
_ERROR_FLOOR = 0.03


def _responses(length: int, rng: Random) -> Array:
    rate, decay = log_uniform(rng, 0.002, 0.12), log_uniform(rng, 1.5, 60) * (rng.random() < 0.85)
    heights = rng.lognormal(0, rng.uniform(0, 0.6), length) * (rng.random(length) < rate)
    heights[rng.integers(length)] = 1
    course: Array = lfilter([1], [1, -np.exp(-1 / (decay + 0.01))], heights)
    slow_rise = np.exp(-1 / log_uniform(rng, 0.3, 4)) * (rng.random() < 0.3)
    return log_uniform(rng, 0.8, 25) * np.asarray(lfilter([1 - slow_rise], [1, -slow_rise], course))


def _steps(length: int, rng: Random) -> Array:
    number = (rng.random(length) < log_uniform(rng, 0.002, 0.15)).cumsum()
    levels = rng.normal(size=length + 1) if rng.random() < 0.5 else np.arange(length + 1) % 2
    return log_uniform(rng, 0.5, 20) * levels[number]


def _walk(length: int, rng: Random) -> Array:
    """From a diffusing particle's place to flicker."""
    memory = rng.choice([1, 1, 0, rng.random()])
    walk: Array = lfilter([log_uniform(rng, 0.05, 5)], [1, -memory], rng.normal(size=length))
    return walk


def _wave(length: int, rng: Random) -> Array:
    period = log_uniform(rng, 3, 3 * length)
    if rng.random() < 0.5:
        wave = gaussian_filter1d(rng.normal(size=length), period / 8, mode="wrap") * period**0.5
    else:
        wave = np.sin(2 * np.pi * (np.arange(length) / period + rng.random()))
    scaled: Array = log_uniform(rng, 0.2, 30) * wave
    return scaled


def _course(length: int, rng: Random) -> tuple[Array, Array]:
    """The truth and a noisy copy. Components are seldom one cell alone."""
    kinds = [_responses] * 6 + [_steps, _walk, _walk, _wave]
    truth = kinds[rng.integers(len(kinds))](length, rng)
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        other = kinds[rng.choice([0, rng.integers(len(kinds))])](length, rng)
        share = rng.normal(0, 0.25) * truth.std() / (other.std() + 1e-6)
        truth = truth + np.clip(share, -1, 1) * other
    truth = (truth - truth.mean()) * (rng.random() > 0.03)
    # Brighter frames have more shot noise.
    variances = np.exp(rng.choice([0, 0.35]) * rng.random() * np.tanh(truth / (truth.std() + 1)))
    deviations = np.sqrt(variances / variances.mean()) * rng.lognormal(0.01, 0.04)
    return truth, truth + deviations * rng.normal(size=length)


def _batch(rng: Random) -> list[Array]:
    """Inputs of whole courses, and a stretch of their noise and truth."""
    length = int(rng.choice(_LENGTHS))
    seen = min(length, _SEEN)
    pairs = [_course(length, rng) for _ in range(_BATCH // max(seen, 64))]
    truth, noisy = np.array(pairs, np.float32).swapaxes(0, 1)
    truth, noisy = courses.rising_signs(noisy) * [truth, noisy]
    part = slice(start := rng.integers(length - seen + 1), start + seen)
    inputs = courses.local_inputs(noisy)[:, part].copy(), courses.overall_inputs(noisy)
    return [*inputs, (noisy - truth)[:, part], truth[:, part]]


def _loss(network: CourseNetwork, local: Any, overall: Any, noise: Any, truth: Any) -> Any:
    errors = noise + network.correction(local, overall)
    cost = tf.reduce_mean(errors**2, 1) + _ERROR_FLOOR
    for lag in (1, 3):
        changes, misses = (one[:, lag:] - one[:, :-lag] for one in (truth, errors))
        plain = changes**3 / (changes**2 + _PLAIN_CHANGE**2)
        lost, size = (tf.reduce_mean(plain * one, 1) for one in (misses, changes))
        cost += _BIAS / (2 * lag) * lost**2 / (size + 1e-3)
    return tf.reduce_mean(tf.math.log(cost))


def main(output: Path = courses.WEIGHTS, *, steps: int = 16_000, seed: int = 0) -> None:
    """It takes about four minutes on one core."""
    rng = np.random.default_rng(seed)
    shapes = [(courses.LOCAL_INPUTS, _WIDTHS[0]), (courses.OVERALL_INPUTS, _WIDTHS[0])]
    hidden, last = pairwise((*_WIDTHS, 1))
    shapes += [hidden, (1, _WIDTHS[1]), last]
    weights: list[Any] = [
        tf.Variable(rng.normal(0, 0.4 / max(shape[0], 25) ** 0.5, shape), dtype=tf.float32)
        for shape in shapes
    ]
    optimiser = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(4e-3, steps))

    def step(*batch: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = _loss(CourseNetwork(*weights), *batch)
        optimiser.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    compiled, losses = tf.function(step), []
    batches = [_batch(rng) for _ in range(2000)]
    for done in range(1, steps + 1):
        losses.append(float(compiled(*batches[rng.integers(len(batches))])))
        if done % 5 == 0:
            batches[rng.integers(len(batches))] = _batch(rng)
        if done % 2000 == 0:
            print(f"{done} of {steps}, loss {np.mean(losses[-2000:]):.3f}", flush=True)
    CourseNetwork(*(one.numpy() for one in weights)).save(output, {"steps": steps, "seed": seed})


if __name__ == "__main__":
    cyclopts.run(main)
