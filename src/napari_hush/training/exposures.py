"""Ways to record a scene. Each gives its truth, and then `count` frames with unlike noise."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.fft import irfft2, rfft2
from scipy.ndimage import gaussian_filter

from napari_hush.aliases import Array
from napari_hush.training import processing, scenes
from napari_hush.training.cameras import Camera
from napari_hush.training.scenes import Random, log_uniform

#: Takes a scene from 0 to about 1, and the count.
Exposure = Callable[[Array, int, Random], Array]


def _photons(scene: Array, rng: Random) -> Array:
    peak = np.exp(np.interp(rng.random(), (0, 0.08, 0.8, 1), np.log([1, 8, 400, 60_000])))
    photons: Array = peak * (scene + log_uniform(rng, min(0.002, 2 / peak), 0.5))
    return photons


def shots(camera: Camera, photons: Array, count: int, rng: Random) -> Array:
    """Only the first frame has hot pixels, so that the others show the noise alone."""
    first = camera.shoot(photons, rng)
    others = [replace(camera, hot_pixels=0).shoot(photons, rng).noisy for _ in range(count - 1)]
    return np.stack([first.clean, first.noisy, *others])


def white(scene: Array, count: int, rng: Random) -> Array:
    """Down to noise so faint that the picture counts as clean."""
    sigma = (
        np.exp(np.interp(rng.random(), (0, 0.22, 0.4, 0.9, 1), np.log([0.2, 5, 14, 45, 100]))) / 255
    )
    return np.stack([scene, *(scene + sigma * rng.normal(size=(count, *scene.shape)))])


def raw(scene: Array, count: int, rng: Random) -> Array:
    photons = _photons(scene, rng)
    return shots(Camera.random(photons, rng), photons, count, rng)


def in_colour(scene: Array, count: int, rng: Random) -> Array:
    """A colour camera in dim light, whose grain is smooth and lopsided like a fine specimen."""
    photons = log_uniform(rng, 1, 60) * scene
    camera = Camera(
        log_uniform(rng, 0.3, 5), read_spread=rng.uniform(0, 0.45), banding=rng.uniform(0, 0.2)
    )
    return processing.rounded(processing.demosaiced(shots(camera, photons, count, rng), rng), rng)


def bright(scene: Array, count: int, rng: Random) -> Array:
    """So much light that a fine specimen hides the noise at nearly every frequency."""
    photons = log_uniform(rng, 300, 60_000) * scene + log_uniform(rng, 1, 300)
    return shots(Camera(rng.uniform(0.6, 3), step=log_uniform(rng, 0.1, 2)), photons, count, rng)


def clipped(scene: Array, count: int, rng: Random) -> Array:
    """A photomultiplier whose offset cuts off much of the background."""
    photons = log_uniform(rng, 2, 60) * (scene + log_uniform(rng, 0.002, 0.2))
    camera = replace(
        Camera.random(photons, rng, "photomultiplier"), read_noise=log_uniform(rng, 0.1, 5)
    )
    dark = float(np.quantile(photons, 0.2))
    # The highest floors leave only islands.
    depth = rng.uniform(-0.7, rng.choice([0.8, 2.5]))
    floor = dark + depth * np.sqrt(camera.noise().variance(np.array(dark)))
    return shots(replace(camera, limits=(float(floor), np.inf)), photons, count, rng)


def starved(scene: Array, count: int, rng: Random) -> Array:
    """So little light that most photons stand alone."""
    lit = (scene - np.median(scene) * rng.integers(2)).clip(0)
    photons = log_uniform(rng, 0.03, 3) * lit + log_uniform(rng, 0.001, 0.05)
    is_counter = rng.random() < 0.7
    camera = Camera(0) if is_counter else Camera(rng.uniform(0, 0.1), rng.choice([0.1, 0.4, 1]))
    return shots(camera, photons, count, rng)


def speckled(scene: Array, count: int, rng: Random) -> Array:
    """As in OCT, ultrasound and radar: an intensity, its root or its logarithm."""
    looks = rng.choice([1, 1, log_uniform(rng, 1, 12)])
    factors = rng.gamma(looks, 1 / looks, (count, *scene.shape))
    if rng.random() < 0.55:
        noise = np.log(factors)
        levels = rng.uniform(1.5, 8) * scene
        return np.stack([levels, *(levels + noise - noise.mean())])
    factors **= rng.choice([1, 1, 0.5])
    reflected = scene + log_uniform(rng, 0.02, 0.3)
    return np.concatenate([[reflected], reflected * factors / factors.mean()])


def corrected(scene: Array, count: int, rng: Random) -> Array:
    """Lit unevenly, or stitched from unlike exposures, and then divided by the light."""
    edge = len(scene)
    light = np.exp(rng.uniform(0.1, 0.9) * scenes.smooth_field(edge, rng, log_uniform(rng, 15, 60)))
    if rng.random() < 0.55:
        light = light ** rng.choice([0, 0.5])
        for _ in range(rng.integers(1, 3)):
            light = light * log_uniform(rng, 0.1, 10) ** processing.side_of_a_line(edge, rng)
    photons = _photons(scene, rng) * light
    corrected: Array = shots(Camera.random(photons, rng), photons, count, rng) / light
    return corrected


def stitched(scene: Array, count: int, rng: Random) -> Array:
    """One field of a mosaic is noisier or quieter than the others, at the same brightness."""
    truth, *frames = (white if rng.random() < 0.6 else raw)(scene, count, rng)
    sides = [processing.side_of_a_line(len(scene), rng) for _ in range(rng.integers(1, 3))]
    factors = log_uniform(rng, 0.15, 7) ** np.all(sides, 0)
    return np.stack([truth, *(truth + factors * (frame - truth) for frame in frames)])


def ratio(scene: Array, count: int, rng: Random) -> Array:
    """A frame over its baseline, or over another channel."""
    edge = len(scene)
    baseline = log_uniform(rng, 20, 1000) * (scene + log_uniform(rng, 0.01, 0.3)) + 1
    change = np.tanh(scenes.smooth_field(edge, rng, log_uniform(rng, 5, 50)) + rng.uniform(0, 1))
    if rng.random() < 0.75:
        active = scene > np.quantile(scene, rng.uniform(0.2, 0.8))
        change = gaussian_filter((change + 1) * active, rng.uniform(0.8, 2)) / 2
    if rng.random() < 0.25:
        change = change + scenes.specimen(edge, rng)
    photons = baseline * np.exp(log_uniform(rng, 0.05, 1) * change)
    planes = shots(Camera(log_uniform(rng, 0.1, 2)), photons, count, rng)
    if rng.random() < 0.6:
        return planes / baseline
    frames = rng.choice([1, 1, 4, 16])
    divisors = rng.poisson(frames * baseline, (count, edge, edge)) / frames
    offset = log_uniform(rng, 1, 10)
    ratios: Array = planes / (np.stack([baseline, *divisors]) + offset)
    return ratios


def reconstructed(scene: Array, count: int, rng: Random) -> Array:
    """Noise with a tomogram's rising spectrum and streaks, whatever the brightness."""
    edge = len(scene)
    down, across = np.fft.fftfreq(edge)[:, None], np.fft.rfftfreq(edge)
    radius, direction = np.hypot(down, across), np.arctan2(down, across)
    rising = (radius + 0.01) ** rng.uniform(0, 0.8)
    window = np.exp(-((radius / log_uniform(rng, 0.15, 0.8)) ** rng.uniform(1.5, 4)))
    streaks = np.exp(rng.uniform(0, 0.9) ** 2 * np.cos(2 * direction + rng.uniform(0, 7)))
    noise = irfft2(rfft2(rng.normal(size=(count, edge, edge))) * rising * window * streaks)
    field = np.exp(rng.uniform(0, 0.5) * scenes.smooth_field(edge, rng, log_uniform(rng, 15, 60)))
    noise *= log_uniform(rng, 0.004, 0.4) * field / noise.std()
    return np.stack([scene, *(scene + noise)])
