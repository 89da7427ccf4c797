"""What the noise reader learns from. Importing this takes seconds."""

from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from napari_hush.aliases import Array
from napari_hush.image.missing import SHORT_BRIDGE, bridged
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.poisson_gaussian import GRAIN_RADIUS
from napari_hush.noise.reader import (
    DOUBT,
    GRAIN,
    LIVE,
    LOG_DEVIATION,
    QUANTILES,
    NoiseReader,
    reader_inputs,
)
from napari_hush.noise.sampling import live_pixels
from napari_hush.noise.spectra import cell_means
from napari_hush.training.any_noise import AnyNoise
from napari_hush.training.keras_unet import Objective
from napari_hush.training.pool import Example, Pool, held_out_batches
from napari_hush.training.processing import side_of_a_line
from napari_hush.training.scenes import Random, log_uniform, smooth_field

_EDGE, _BATCH, _NEW_PER_BATCH = 160, 12, 2
#: The edge, in cells, of the squares over which the level of the noise is compared.
_SQUARE = 3
#: Noise below this share of the roughness need not be told apart.
_LEAST_DEVIATION = 0.05
#: What the shape of the map within a square counts for, and the ends of the doubt.
_SHAPE, _DOUBT = 1, 3
_QUANTILES = np.array(QUANTILES, np.float32)


def objective(training: AnyNoise, validation: AnyNoise, batches: int) -> Objective[NoiseReader]:
    """So many batches are held out."""
    pool = Pool(lambda rng: [example(training, rng) for _ in range(_NEW_PER_BATCH)], interval=1)
    held_out = held_out_batches(partial(example, validation), _BATCH, batches)
    return Objective(NoiseReader, loss, partial(pool.batch, _BATCH), held_out)


def example(source: AnyNoise, rng: Random) -> Example:
    """The noise is what differs between two frames, which leaves out what compression lost."""
    planes = source.frames(_EDGE, 2, rng)[1:]
    # Before any holes, since what bridges them is smooth.
    grain = _grain((planes[0] - planes[1]) / np.float32(np.sqrt(2)))
    seen, other = _bridged(planes, rng)
    noise = (seen - other) / np.float32(np.sqrt(2))
    inputs, roughness = reader_inputs(_with_defects(seen, rng) if rng.random() < 0.06 else seen)
    log_variances = np.log(cell_means(noise**2) / roughness**2 + _LEAST_DEVIATION**2)
    targets = np.dstack([log_variances, *(np.full_like(roughness, value) for value in grain)])
    return Example(inputs.astype(np.float16), targets.astype(np.float16))


def _bridged(planes: Array, rng: Random) -> Array:
    """Missing pixels and constant areas as they are bridged. A tile may still show the latter."""
    holes = np.isnan(live_pixels(planes[0])) & (rng.random() < 0.6)
    if not holes.any() and rng.random() < 0.3:
        holes = _holes(rng)
    if not 0 < holes.mean() < 0.9:
        return planes
    reach = int(rng.choice([SHORT_BRIDGE, SHORT_BRIDGE, _EDGE]))
    return np.stack([bridged(plane, holes, reach) for plane in planes])


def _holes(rng: Random) -> Array:
    kind = rng.random()
    if kind < 0.2:
        return side_of_a_line(_EDGE, rng)
    if kind < 0.45:
        distances = np.abs(np.arange(_EDGE) - rng.uniform(0, _EDGE, (2, 1)))
        down, across = distances < rng.uniform(4, 40, (2, 1))
        return np.outer(down, across)
    if kind < 0.8:
        return smooth_field(_EDGE, rng, log_uniform(rng, 3, 30)) > rng.uniform(-0.5, 1.5)
    return rng.random((_EDGE, _EDGE)) < log_uniform(rng, 0.01, 0.4)


def _with_defects(frame: Array, rng: Random) -> Array:
    """Hot or dead pixels, which are not to raise the noise around them."""
    defective = rng.random(frame.shape) < log_uniform(rng, 2e-4, 6e-3)
    heights = rng.choice([1, 1, -1]) * log_uniform(rng, 15, 500) * rng.uniform(0.1, 1, frame.shape)
    spoilt: Array = (frame + defective * heights).astype(np.float32)
    return spoilt


def _grain(noise: Array) -> list[float]:
    """As `PoissonGaussian.grain` has it, once the noise is equally strong everywhere."""
    noise = noise / (np.sqrt(triangle_mean(noise**2, 10)) + 0.02)
    power, taps = np.mean(noise**2) + 1e-9, triangle_taps(GRAIN_RADIUS)
    lags = [np.mean(one[lag:] * one[:-lag]) / power for one in (noise, noise.T) for lag in (1, 2)]
    coarse = np.mean(triangle_mean(noise, GRAIN_RADIUS) ** 2) / power / (taps @ taps) ** 2
    return [*lags, np.log(max(coarse, 0.1)) / 2]


def loss(model: Any, inputs: Any, targets: Any) -> Any:
    """Absolute errors, so that in doubt it gives the likeliest noise, and not the mean of all."""
    found, is_live = model(inputs), inputs[..., LIVE, None]
    shares = tf.nn.avg_pool2d(is_live, _SQUARE, 1, "SAME") + 1e-6

    def around(values: Any) -> Any:
        return tf.nn.avg_pool2d(values * is_live, _SQUARE, 1, "SAME") / shares

    unlimited = targets[..., :1] - 2 * found[..., LOG_DEVIATION, None]
    misses = tf.clip_by_value(unlimited, -25, 25)
    level = tf.math.log(around(tf.exp(misses)) + 1e-12)
    # The likelihood of the noise, once each square's level is taken to be right.
    shape = level - around(misses) + tf.abs(unlimited - misses)
    beyond = tf.stop_gradient(level / 2) - found[..., DOUBT]
    # The pinball loss, whose least value lies at a quantile.
    doubt = tf.maximum(beyond * _QUANTILES, beyond * (_QUANTILES - 1))
    grain = tf.abs(found[..., GRAIN] - targets[..., 1:])
    parts = tf.concat([tf.abs(level), _SHAPE * shape, _DOUBT * doubt, grain], -1)
    return tf.reduce_mean(is_live * tf.reduce_sum(parts, -1, keepdims=True))
