"""Training without clean images: what it truly gains, and whether it says so."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

import napari_hush as hush
from benchmarks.datasets import image_files, read_grey, split
from benchmarks.protocol import Figure
from benchmarks.specimens import busy_window
from napari_hush.aliases import Array

_SCENES, _UNSEEN, _EDGE, _FRAMES = 20, 60, 256, 4


def fmd_fields(data: Path) -> Iterator[tuple[Array, Array]]:
    """The four frames of each field, and their truths."""
    files = [image_files(data / "test/fmd" / kind) for kind in ("noisy", "truth")]
    for first in range(0, len(files[0]), _FRAMES):
        noisy, truth = (
            np.stack(list(map(read_grey, one[first : first + _FRAMES]))) for one in files
        )
        yield noisy, truth


def camera(scene: Array, rng: Generator) -> Array:
    return rng.poisson(scene / 4) * 4 + rng.normal(0, 6, scene.shape)


def echoing(scene: Array, rng: Generator) -> Array:
    """A ringing amplifier with heavy tails, whose noise returns three pixels on and a row below."""
    noise = rng.standard_t(4, scene.shape) * np.sqrt(40 + 1.5 * scene)
    echoed: Array = (
        scene + noise - 0.6 * np.roll(noise, 3, 1) + 0.6 * np.roll(noise, (1, 2), (0, 1))
    )
    return echoed


def scenes(data: Path, rng: Generator) -> list[Array]:
    """From 0 to about 255. The built-in model has not learnt from them."""
    planes = [one for one in split(data, "microscopy", validation=True) if min(one.shape) >= _EDGE]
    found = []
    for number in rng.permutation(np.arange(_SCENES + _UNSEEN) % len(planes)):
        part = ndimage.gaussian_filter(planes[number][busy_window(planes[number], _EDGE, rng)], 0.8)
        low, high = np.percentile(part, [0.1, 99.9])
        found.append((230 * (part - low) / (high - low)).clip(0, 255))
    return found


def _mean_psnr(truths: Sequence[Array], noisy: Sequence[Array], model: Any) -> float:
    """Of results as users get them. Clipping at 0 would hide half of a dark background's error."""
    pairs = zip(truths, (hush.denoise(plane, model=model) for plane in noisy), strict=True)
    return float(np.mean([hush.psnr(*pair, data_range=255) for pair in pairs]))


def figures(
    name: str,
    least: float,
    noisy: Sequence[Array],
    truths: Sequence[Array],
    *given: Any,
    **how: Any,
) -> Iterator[Figure]:
    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = hush.train(*given, **how)
    minutes = (time.perf_counter() - start) / 60
    own, built_in = (_mean_psnr(truths, noisy, one) for one in (model, None))
    yield Figure(f"{name}: true gain, dB", own - built_in, at_least=least)
    yield Figure(
        "its reported gain less that", model.training["gain_db"] - own + built_in, -0.1, 0.1
    )
    yield Figure("its reported uncertainty", model.training["gain_error_db"])
    yield Figure("its minutes", minutes, under=5)


def simulated(
    data: Path, noise: Callable[[Array, Generator], Array], least: float, *, pairs: bool, seed: int
) -> Iterator[Figure]:
    """The frames drift and flicker. A brighter exposure has another gain, offset and place."""
    rng = np.random.default_rng(seed)
    drawn = scenes(data, rng)
    seen, unseen = drawn[:_SCENES], drawn[_SCENES:]

    def again(scene: Array) -> Array:
        return ndimage.shift(scene, rng.normal(0, 1, 2), mode="reflect").clip(0) * rng.normal(
            1, 0.03
        )

    if pairs:
        images = [noise(scene, rng) for scene in seen]
        how: dict[str, Any] = {"targets": [100 + camera(16 * again(one), rng) for one in seen]}
    else:
        images = [np.stack([noise(again(one), rng) for _ in range(_FRAMES)]) for one in seen]
        how = {"repeats": True}
    name = f"{noise.__name__} noise, {'pairs' if pairs else 'repeats'}"
    yield from figures(name, least, [noise(one, rng) for one in unseen], unseen, images, **how)


def adapting(data: Path, *, seed: int = 2600) -> Iterator[Figure]:
    """FMD stands for a user's data here. No weights are kept from it."""
    noisy, truths = (np.stack(one) for one in zip(*fmd_fields(data), strict=True))
    (left, right), (_, truths) = np.split(noisy, 2, -1), np.split(truths, 2, -1)
    right, truths = (list(one.reshape(-1, *one.shape[-2:])) for one in (right, truths))
    yield from figures("FMD's halves", 0.1, right, truths, list(left), repeats=True)
    yield from simulated(data, echoing, 0.3, pairs=False, seed=seed)
    yield from simulated(data, echoing, 0.3, pairs=True, seed=seed)
    yield from simulated(data, camera, -0.05, pairs=False, seed=seed)
