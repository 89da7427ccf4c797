"""Whether one may measure on a result, and believe the noise model and the check."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import skimage.data
from matplotlib.figure import Figure as Picture
from scipy.ndimage import gaussian_filter, gaussian_laplace, maximum_filter
from scipy.optimize import least_squares

import napari_hush as hush
from benchmarks.protocol import PICTURES, Figure, best_blur_width
from napari_hush.aliases import Array
from napari_hush.quality import check
from napari_hush.training import scenes
from napari_hush.training.cameras import DETECTORS, Camera, Shot
from scripts.datasets import at_model_contrast, evaluation_set, split

_EDGE = 384
_SPOT_WIDTH = 1.5
_PEAKS = (1, 2, 3, 5, 10)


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
        yield Figure(f"{kind}, {len(found)} cameras, median error, %", np.median(found))
        yield Figure(f"{kind}, share within 10%, %", 100 * np.mean(np.less(found, 10)), 90)


def _spots(rng: scenes.Random) -> tuple[Array, Array]:
    centres = 16 + 32 * np.indices((16, 16)).reshape(2, -1) + rng.uniform(-4, 4, (2, 256))
    rows, columns = np.exp(-0.5 * ((np.arange(512) - centres[..., None]) / _SPOT_WIDTH) ** 2)
    return rows.T @ columns, centres.T


def _filaments(rng: scenes.Random) -> tuple[Array, list[Array]]:
    """Wavy lines with a peak of 1, and a mask for each stretch of 32 pixels."""
    y, x = np.indices((512, 512))
    field, masks = np.zeros((512, 512)), []
    for middle in range(32, 512, 64):
        phase = x / 25 + rng.uniform(0, 7)
        distance = (y - middle - 14 * np.sin(phase)) / np.hypot(1, 14 / 25 * np.cos(phase))
        field += np.exp(-0.5 * (distance / _SPOT_WIDTH) ** 2)
        masks += [(np.abs(distance) < 3 * _SPOT_WIDTH) & (x // 32 == n) for n in range(16)]
    return field, masks


def _centre_error(image: Array, centres: Array, peak: float) -> float:
    def misses(values: Array, y: Array, x: Array) -> Array:
        row, column, height, width, floor = values
        spot = height * np.exp(-((y - row) ** 2 + (x - column) ** 2) / (2 * width**2))
        return (spot + floor - image[y, x]).ravel()

    errors = []
    for centre in centres:
        pixel = np.rint(centre)
        grid = np.indices((11, 11)) + pixel.astype(int)[:, None, None] - 5
        fit = least_squares(misses, [*pixel, peak, _SPOT_WIDTH, 0], args=tuple(grid))
        errors.append(np.hypot(*(fit.x[:2] - centre)))
    return float(np.mean(errors))


def objects(_data: Path) -> Iterator[Figure]:
    """Sums within three widths of each object, above the known background, under `deep`."""
    rng = np.random.default_rng(0)
    spots, centres = _spots(rng)
    y, x = np.indices(spots.shape)
    apertures = [np.hypot(y - row, x - column) < 3 * _SPOT_WIDTH for row, column in centres]
    kinds = {"spots": (spots, apertures), "filaments": _filaments(rng)}
    for (kind, (field, masks)), peak in product(kinds.items(), _PEAKS):
        noisy = peak * field + rng.normal(size=field.shape)
        result = hush.denoise(noisy)
        truth, before, after = (
            np.array([a[m].sum() for m in masks]) for a in (peak * field, noisy, result)
        )
        name, bright = f"{kind} of {peak} σ", peak == _PEAKS[-1]
        bias = 100 * (after.sum() / truth.sum() - 1)
        yield Figure(f"{name}, bias, %", bias, *((-5, 5) if bright else ()))
        yield Figure(f"{name}, absolute error, %", 100 * np.abs(after / truth - 1).mean())
        yield Figure(f"{name}, that of the noisy image, %", 100 * np.abs(before / truth - 1).mean())
        if kind == "spots" and peak >= 3:
            ratio = _centre_error(result, centres, peak) / _centre_error(noisy, centres, peak)
            yield Figure(
                f"{name}, error of centres over the noisy image's",
                ratio,
                under=1.1 if bright else None,
            )


def _detections(image: Array) -> int:
    """Laplacian of Gaussian peaks as strong as a spot of 1 σ, at any of three sizes."""
    responses = np.array([-2 * w**2 * gaussian_laplace(image, w) for w in (_SPOT_WIDTH, 3, 6)])
    return int(np.count_nonzero((responses > 1) & (responses == maximum_filter(responses, 5))))


def pure_noise(_data: Path) -> Iterator[Figure]:
    flat = np.full((1024, 1024), 5.0)
    kinds = {
        "white": hush.add_noise(flat, 1),
        "correlated by 0.3": hush.add_noise(flat, 1, correlation=0.3),
        "correlated by 0.6": hush.add_noise(flat, 1, correlation=0.6),
        "1 photon": hush.add_noise(flat / 5, gain=1) + 4,
    }
    picture = Picture(figsize=(10, 5.3), layout="constrained")
    for (kind, noisy), column in zip(kinds.items(), picture.subplots(2, 4).T, strict=True):
        result = hush.denoise(noisy)
        yield Figure(f"{kind}, spots in a noisy megapixel", _detections(noisy - 5))
        yield Figure(f"{kind}, spots in the result", _detections(result - 5), under=1)
        yield Figure(f"{kind}, what is left, σ RMS", result.std())
        yield Figure(f"{kind}, its largest value, σ", np.abs(result - 5).max())
        for axes, image, title in zip(column, (noisy, result), (kind, "denoised"), strict=True):
            axes.imshow(image[:256, :256], cmap="gray", vmin=4, vmax=6)
            axes.set(title=title, xticks=[], yticks=[])
    picture.savefig(PICTURES / "pure-noise.png", dpi=70)


def judged(cleans: list[Array], seed: int) -> Iterator[tuple[str, str, Array, Array]]:
    """The kind of noise, the right verdict, the noisy image and a result."""
    rng = np.random.default_rng(seed)
    for (number, clean), kind in product(enumerate(cleans), ("white", "correlated")):
        correlation = rng.uniform(0.2, 0.6) * (kind == "correlated")
        sigma = scenes.log_uniform(rng, 8, 40)
        noisy = hush.add_noise(clean, sigma, correlation=correlation, seed=number)
        good = hush.denoise(noisy, ("deep", "epll", "nlm")[number % 3])
        too_wide = max(3 * best_blur_width(clean, noisy), 2)
        barely = gaussian_filter(noisy, 0.4) if number % 2 else 0.8 * noisy + 0.2 * good
        yield kind, check.LOOKS_RIGHT, noisy, good
        yield kind, check.DETAIL_REMOVED, noisy, gaussian_filter(noisy, too_wide)
        yield kind, check.NOISE_REMAINS, noisy, barely


def verdicts(data: Path) -> Iterator[Figure]:
    """On images that played no part in setting the thresholds."""
    rng = np.random.default_rng(1)
    drawn = [200 * (scenes.spots if n % 2 else scenes.filaments)(_EDGE, rng) for n in range(18)]
    cleans = [
        *evaluation_set(data, "set12"),
        *evaluation_set(data, "bsd68")[:29],
        skimage.data.cell(),
        *drawn,
    ]
    right = defaultdict(list)
    for kind, expected, noisy, result in judged(cleans, 1):
        right[kind, expected].append(hush.check(noisy, result).verdict == expected)
    for (kind, expected), found in right.items():
        yield Figure(
            f"{kind}, {len(found)} cases of “{expected}”, right, %", 100 * np.mean(found), 90
        )
