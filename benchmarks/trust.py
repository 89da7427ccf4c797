"""Whether one may believe the noise model.

The measured line's σ is compared with a simulated camera's in three bands of brightness, and the
worst band counts. In a clipped image Hush measures the noise that is left, whereas the truth here
is the noise before clipping.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from benchmarks.datasets import at_model_contrast, split
from benchmarks.protocol import Figure
from napari_hush.aliases import Array
from napari_hush.training import scenes
from napari_hush.training.cameras import DETECTORS, Camera, Shot

_EDGE = 384


def _scenes(data: Path, count: int, rng: scenes.Random) -> Iterator[Array]:
    """Micrographs that no model was trained on, and drawn specimens, from 0 to about 1."""
    micrographs = at_model_contrast(split(data, "microscopy", validation=True))
    for number in range(count):
        plane = micrographs[rng.integers(len(micrographs))]
        # The blur takes out the micrograph's own noise.
        real = gaussian_filter(scenes.crop(plane, _EDGE, 1, rng), 0.8).clip(0) / 255
        yield real if number % 3 else scenes.specimen(_EDGE, rng)


def shots(data: Path, count: int, seed: int) -> Iterator[tuple[str, Array, Shot]]:
    """A kind of camera, its frame, and that frame before any clipping, at 1 to 10,000 photons."""
    rng = np.random.default_rng(seed)
    for number, scene in enumerate(_scenes(data, count, rng)):
        photons = scenes.log_uniform(rng, 1, 10_000) * (scene + scenes.log_uniform(rng, 0.02, 0.5))
        camera = Camera.random(photons, rng, DETECTORS[number // 3 % 3])
        # Defects are not noise to be measured.
        shot = replace(camera, hot_pixels=0, limits=(-np.inf, np.inf)).shoot(photons, rng)
        white = "clipped" if np.isfinite(camera.limits).any() else "white"
        yield white if shot.noise.white else "correlated", shot.noisy.clip(*camera.limits), shot


def level_ratios(model: hush.NoiseModel, shot: Shot) -> Array:
    """The measured noise over the true, in three bands of brightness."""
    noisy, clean, _ = shot
    cuts = np.quantile(clean, [0.05, 0.35, 0.65, 0.95])
    bands = ((clean >= low) & (clean <= high) for low, high in pairwise(cuts))
    return np.sqrt([model.variance(clean[at]).mean() / (noisy - clean)[at].var() for at in bands])


def noise_level(data: Path) -> Iterator[Figure]:
    errors = defaultdict(list)
    for kind, frame, shot in shots(data, 300, seed=78):
        errors[kind].append(100 * np.abs(level_ratios(hush.estimate_noise(frame), shot) - 1).max())
    for kind, found in sorted(errors.items()):
        least = 90 if kind == "white" else 85
        yield Figure(f"{kind}, {len(found)} cameras, median error, %", np.median(found))
        yield Figure(f"{kind}, share within 10%, %", 100 * np.mean(np.less(found, 10)), least)
