"""Whether dim objects keep their light, and whether noise alone makes any."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Picture
from scipy.ndimage import gaussian_laplace, maximum_filter
from scipy.optimize import least_squares

import napari_hush as hush
from benchmarks import planted
from benchmarks.protocol import PICTURES, Figure
from napari_hush.aliases import Array
from napari_hush.training import scenes

_SPOT_WIDTH = 1.5
_PEAKS = (1, 2, 3, 5, 10)
#: In %, the least and the most light that an object may keep, by its significance.
_KEPT = {5.5: (80, 110), 7: (90, 110), 12: (90, 110)}
#: A megapixel may have fewer false spots than this.
_FALSE_SPOTS = 4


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
        limits = (-5, 5) if bright else [kept - 100 for kept in _KEPT[7]]
        yield Figure(f"{name}, bias, %", bias, *(limits if peak >= 3 else ()))
        yield Figure(f"{name}, absolute error, %", 100 * np.abs(after / truth - 1).mean())
        yield Figure(f"{name}, that of the noisy image, %", 100 * np.abs(before / truth - 1).mean())
        if kind == "spots" and peak >= 3:
            ratio = _centre_error(result, centres, peak) / _centre_error(noisy, centres, peak)
            yield Figure(
                f"{name}, error of centres over the noisy image's",
                ratio,
                under=1.1 if bright else None,
            )


def dim_objects(_data: Path) -> Iterator[Figure]:
    """The light within three widths, in % of the noisy image's, by the expected significance."""
    for ground, width in product(planted.GROUNDS, (1, 1.5, 2, 3)):
        for significance, limits in _KEPT.items():
            edge = 768 if significance < 7 else 512
            scene = planted.planted_spots(width, significance, ground, edge)
            result, name = hush.denoise(scene.noisy), f"{ground}, width {width}, {significance} σ"
            yield Figure(name, scene.kept(result), *limits)
    for ground, width, significance in product(("flat", "cells"), (1, 1.5, 3), (5.5, 7)):
        rng = np.random.default_rng(round(significance))
        peak = significance / np.sqrt(32 * np.sqrt(np.pi) * width)
        scene = planted.planted(planted.filaments(512, width, rng), peak, ground, rng)
        name = f"filaments, {ground}, width {width}, {significance} σ in 32 pixels"
        yield Figure(name, scene.kept(hush.denoise(scene.noisy)), *_KEPT[significance])


def spots_in_stacks(_data: Path) -> Iterator[Figure]:
    """As `dim_objects`, and an smFISH experiment whose treated spots are dimmer."""
    lights = []
    for peak in (8, 13):
        scene = planted.protocol_spots(peak, seed=peak, edge=320)
        result = hush.denoise(scene.noisy, axes="ZYX")
        yield Figure(f"3D spots of {peak} photons on 20", scene.kept(result), *_KEPT[7])
        lights.append([scene.light(result), scene.light(scene.noisy)])
    ratio, noisy_ratio = np.divide(*lights)
    yield Figure("treated over control, truly 0.62", ratio, 0.56, 0.68)
    yield Figure("the same in the noisy stacks", noisy_ratio)
    cases = [("flat", (1, 1, 1)), ("flat", (2, 3, 3))]
    cases += [(ground, (1.5, 1.3, 1.3)) for ground in planted.GROUNDS[:5]]
    for (ground, widths), significance in product(cases, (5.5, 7)):
        scene = planted.planted_in_stack(widths, significance, ground)
        result = hush.denoise(scene.noisy, axes="ZYX")
        name = f"{ground}, width {widths[1]} and {widths[0]} planes, {significance} σ"
        yield Figure(name, scene.kept(result), *_KEPT[significance])


def detections(image: Array) -> int:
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
        yield Figure(f"{kind}, spots in a noisy megapixel", detections(noisy - 5))
        yield Figure(f"{kind}, spots in the result", detections(result - 5), under=_FALSE_SPOTS)
        stack = np.reshape(noisy, (4, 256, 4, 256)).swapaxes(1, 2).reshape(16, 256, 256)
        in_stack = sum(map(detections, hush.denoise(stack, axes="ZYX") - 5))
        yield Figure(f"{kind}, those when cut into 16 planes", in_stack, under=_FALSE_SPOTS)
        yield Figure(f"{kind}, what is left, σ RMS", result.std())
        yield Figure(f"{kind}, its largest value, σ", np.abs(result - 5).max())
        for axes, image, title in zip(column, (noisy, result), (kind, "denoised"), strict=True):
            axes.imshow(image[:256, :256], cmap="gray", vmin=4, vmax=6)
            axes.set(title=title, xticks=[], yticks=[])
    picture.savefig(PICTURES / "pure-noise.png", dpi=70)
