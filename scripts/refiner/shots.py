"""A clean stack through a simulated camera, with the noise as Hush might have measured it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.training.cameras import Camera
from napari_hush.training.scenes import Random, log_uniform


class StackShot(NamedTuple):
    """Around a mean of 0, in units of the noise that is told."""

    noisy: Array
    clean: Array
    noise: PoissonGaussian
    #: The part of the noise's variance that all planes are said to have in common.
    shared: float


def shoot_stack(frames: Array, rng: Random) -> StackShot:
    photons = _lit(frames, rng)
    plain = rng.random() < 0.45
    camera = Camera(log_uniform(rng, 0.02, 4)) if plain else Camera.random(photons, rng)
    shots = [camera.shoot(plane, rng) for plane in photons]
    noisy = np.stack([shot.noisy for shot in shots])
    clean = np.stack([shot.clean for shot in shots])

    errors, width = noisy - clean, clean.shape[-1]
    told = _as_measured(camera.noise(), errors.reshape(-1, width), clean.reshape(-1, width), rng)
    # Differences between planes give the level of the noise better than one plane does.
    found = np.mean(errors**2 / told.deviation(clean) ** 2) * rng.lognormal(0, 0.05)
    correction = 1 if camera.hot_pixels else float(np.clip(found, 0.5, 2))

    shared = 0.0
    if rng.random() < 0.2:
        true_share = log_uniform(rng, 0.01, 0.35)
        deviation = told.deviation(clean.mean(0))
        if rng.random() >= 0.4:
            # A pattern of offsets does not grow with the light, as one of gains does.
            deviation = np.quantile(deviation, 0.3)
        strength = math.sqrt(correction * true_share / (1 - true_share))
        noisy = noisy + _fixed_pattern(clean.shape[1:], rng) * deviation * strength
        correction /= 1 - true_share
        shared = min(true_share * rng.lognormal(0, 0.3), 0.5)
    elif rng.random() < 0.1:
        # An estimate may find a little where there is none.
        shared = log_uniform(rng, 0.003, 0.05)
    told = replace(told, sigma=told.sigma * math.sqrt(correction), gain=told.gain * correction)

    unit, level = math.sqrt(np.mean(told.deviation(clean) ** 2)), float(clean.mean())
    noisy, clean = (((stack - level) / unit).astype(np.float32) for stack in (noisy, clean))
    return StackShot(noisy, clean, told.rescaled(1 / unit, -level / unit), shared)


def _as_measured(
    noise: PoissonGaussian, errors: Array, clean: Array, rng: Random
) -> PoissonGaussian:
    """The noise as an estimate might give it, so that the network learns how far to trust one."""
    level = float(np.quantile(clean, 0.2))
    sigma = math.sqrt(max(float(noise.variance(np.array(level))), noise.sigma**2))
    doubt = rng.choice([0.02, 0.06, 0.15], p=[0.4, 0.4, 0.2])
    told = replace(
        noise,
        sigma=sigma * rng.lognormal(0, doubt),
        gain=noise.gain * rng.lognormal(0, 2 * doubt),
        level=level,
    )
    if noise.white:
        return told
    unit = errors / noise.deviation(clean)
    near, far = ((unit[:, lag:] * unit[:, :-lag]).mean() / unit.var() for lag in (1, 2))
    falloff = math.log2(math.log(far) / math.log(near)) if 0 < far < near < 1 else 2
    error = rng.normal(0, doubt / 3)
    return replace(
        told,
        correlation_y=float(np.clip(noise.correlation_y + error, 0, 0.95)),
        correlation_x=float(np.clip(noise.correlation_x + error, 0, 0.95)),
        falloff=float(np.clip(falloff + rng.normal(0, 0.2), 1, 2)),
    )


def _lit(frames: Array, rng: Random) -> Array:
    """In photons, on a background, and at times under a lamp that flickers."""
    if rng.random() < 0.2:
        frames = frames * rng.lognormal(0, log_uniform(rng, 0.005, 0.08), (len(frames), 1, 1))
    peak = np.exp(np.interp(rng.random(), (0, 0.15, 0.9, 1), np.log([0.7, 3, 100, 3000])))
    photons: Array = peak * (frames.clip(0) + log_uniform(rng, 0.005, 0.5))
    return photons


def _fixed_pattern(shape: Index, rng: Random) -> Array:
    """Of about unit variance: uneven pixels, columns or rows, and a few outliers."""
    height, width = shape
    spread = rng.uniform(0, 0.6)
    pattern = rng.normal(size=shape) * rng.lognormal(-(spread**2), spread, shape)
    stripes = rng.uniform(0, 0.35)
    pattern += stripes * rng.normal(size=(1, width) if rng.random() < 0.7 else (height, 1))
    outliers = rng.random(shape) < log_uniform(rng, 1e-4, 2e-2)
    pattern += np.where(outliers, rng.choice([-1, 1]) * rng.uniform(2, 8, shape), 0)
    return pattern
