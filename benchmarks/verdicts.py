"""Whether the check passes good results and fails bad ones, as `standards.py` defines them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from skimage import restoration

import napari_hush as hush
from benchmarks import noise_kinds
from benchmarks.blur_lead import Case
from benchmarks.events import EventMovie
from benchmarks.protocol import Figure
from benchmarks.specimens import drawn, smooth_field
from benchmarks.standards import BETWEEN, GOOD, Standard
from napari_hush.aliases import Array
from napari_hush.quality.check import LOOKS_RIGHT

#: The check's thresholds were set on seeds 1 and 2, and its referee learnt from other scenes.
_SEED = 15
_CASES_OF_A_KIND = 2
_SPOILT = "spoilt on purpose"


def _spots(rng: Generator, depth: int) -> Case:
    """Spots that a matched filter finds at 5 to 9 σ, on an uneven background."""
    width, edge = rng.uniform(1.1, 2.2), 128 if depth > 1 else 256
    points, step = np.zeros((depth, edge, edge)), 21
    points[depth // 2, step // 2 + 3 :: step, step // 2 + 3 :: step] = 1
    widths = (1.5 * (depth > 1), width, width)
    spots = ndimage.gaussian_filter(points, widths, mode="constant")
    ground = rng.uniform(8, 60) * (1 + 0.5 * smooth_field((edge, edge), 30, rng))
    photons = ground + spots * rng.uniform(5, 9) * np.sqrt(ground * points.sum() / np.sum(spots**2))
    photons = photons.squeeze()
    return Case(photons, rng.poisson(photons).astype(np.uint16), "ZYX"[-photons.ndim :])


def _drifting(rng: Generator) -> Case:
    scene, speed = drawn(rng, 160), rng.choice([0, 0.3, 1.5])
    frames = [ndimage.shift(scene, -speed * t, order=1)[:128, :128] for t in range(12)]
    photons = rng.uniform(5, 40) * (np.array(frames) + 0.1)
    return Case(photons, rng.poisson(photons).astype(np.uint16), "TYX")


def _events(rng: Generator, decay: float) -> Standard:
    """Discs that light up once, by 7 to 14 σ of their sum, and fade over `decay` frames."""
    radius, resting, score = rng.uniform(2, 5), rng.uniform(3, 20), rng.uniform(7, 14)
    photons, discs = np.full((24, 96, 96), resting / 2), []
    rows, columns = np.ogrid[:96, :96]
    for row, column in 12 + 24 * np.indices((4, 4)).reshape(2, -1).T:
        disc, onset = np.hypot(rows - row, columns - column) <= radius, int(rng.integers(8, 20))
        since = np.arange(len(photons)) - onset
        course = np.where(since < 0, 0, np.exp(-np.abs(since) / decay))
        photons[:, disc] = resting + score * np.sqrt(resting / disc.sum()) * course[:, None]
        discs.append((disc, onset))
    noisy = rng.poisson(photons).astype(np.float32)
    return Standard(Case(photons, noisy, "TYX"), "events", EventMovie(noisy, discs))


def objects_and_events(rng: Generator) -> Iterator[Standard]:
    yield Standard(_spots(rng, 1), "dim spots")
    yield Standard(_spots(rng, 15), "dim spots in 3D")
    yield Standard(_drifting(rng), "time-lapse")
    yield from (_events(rng, decay) for decay in (0.1, 5))


def standards(data: Path, count: int, seed: int) -> Iterator[Standard]:
    for name in noise_kinds.KINDS:
        yield from (Standard(case, name) for case in noise_kinds.cases(data, name, count, seed))
    rng = np.random.default_rng(seed)
    for _ in range(count):
        yield from objects_and_events(rng)


def _of_other_programs(noisy: Array, sigma: float, rng: Generator) -> Iterator[tuple[str, Array]]:
    """Each filter is set by chance, from far too weak to far too strong."""
    filters = {
        "Gaussian": lambda plane, s: ndimage.gaussian_filter(plane, 1.2 * s),
        "median": lambda plane, s: ndimage.median_filter(plane, 2 * round(1 + s) - 1),
        "TV": lambda plane, s: restoration.denoise_tv_chambolle(plane, 1.2 * s),
        "wavelet": lambda plane, s: restoration.denoise_wavelet(plane, s, "sym4"),
        "NLM": lambda plane, s: restoration.denoise_nl_means(plane, 5, 5, 0.7 * s, sigma=s),
    }
    level = noisy.mean()
    planes = (noisy - level).reshape(-1, *noisy.shape[-2:]) / sigma
    for name, apply in filters.items():
        for strength in (rng.uniform(0.8, 1.3), rng.choice([0.5, 2.5]) * rng.uniform(0.7, 1.4)):
            result = np.reshape([apply(plane, strength) for plane in planes], noisy.shape)
            yield f"{name} at {strength:.2f}", level + sigma * result
    if noisy.ndim > 2:
        for planes_averaged in (3, 7):
            mean = ndimage.uniform_filter1d(noisy, planes_averaged, 0)
            yield f"mean of {planes_averaged}", mean
            yield (
                f"mean of {planes_averaged}, blurred",
                ndimage.gaussian_filter(mean, (0, 0.8, 0.8)),
            )


def _of_hush(case: Case, sigma: float, rng: Generator) -> Iterator[tuple[str, Array]]:
    noisy, axes = case.noisy, case.axes
    yield "nlm", hush.denoise(noisy, "nlm", axes=axes)
    told = sigma * rng.choice([0.5, 0.7, 1.5, 2.5])
    yield f"deep, told {told / sigma:.1f} σ", hush.denoise(noisy, axes=axes, sigma=told)
    measured = hush.estimate_noise(noisy, axes=axes)
    line = hush.NoiseModel(measured.sigma, gain=np.maximum(measured.gain, 0), level=measured.level)
    if measured.findings or noisy.ndim > 2:
        yield "deep, told a line", hush.denoise(noisy, axes=axes, noise=line, volume=False)


def _spoilt(result: Array, sigma: float, rng: Generator) -> tuple[str, Array]:
    way = rng.choice(["shifted", "gain", "offset", "holes", "objects"])
    if way == "shifted":
        return way, np.roll(result, rng.choice([-2, -1, 1, 2]), rng.choice([-2, -1]))
    if way == "gain":
        return way, result * rng.choice([0.85, 1.15])
    if way == "offset":
        return way, result + rng.choice([-0.5, 0.5]) * sigma
    points = np.zeros(result.shape[-2:])
    points[*rng.integers(len(points) // 4, 3 * len(points) // 4, (2, 5))] = 1
    spots = ndimage.gaussian_filter(points, 2) * 8 * np.pi
    return way, np.where(
        spots > 0.5, np.nan, result
    ) if way == "holes" else result + 5 * sigma * spots


def _sigma(case: Case) -> float:
    return float((case.noisy - case.truth)[..., case.scored].std())


def results(case: Case, rng: Generator) -> Iterator[tuple[str, Array]]:
    """The truth and many programs' results, each with how it was made."""
    yield "truth", case.truth
    yield "deep", hush.denoise(case.noisy, axes=case.axes)
    yield from _of_hush(case, _sigma(case), rng)
    yield from _of_other_programs(case.noisy.astype(float), _sigma(case), rng)


def graded(standard: Standard, rng: Generator) -> Iterator[tuple[str, str, Array]]:
    """Those results with their grades, and one that is spoilt."""
    made = dict(results(standard.case, rng))
    yield from ((name, standard.grade(result), result) for name, result in made.items())
    way, result = _spoilt(made["deep"], _sigma(standard.case), rng)
    yield way, _SPOILT, result


def verdicts(data: Path) -> Iterator[Figure]:
    rng, passed = np.random.default_rng(_SEED), defaultdict(list)
    for standard in standards(data, _CASES_OF_A_KIND, _SEED):
        noisy, axes = standard.case.noisy, standard.case.axes
        for name, grade, result in graded(standard, rng):
            passes = hush.check(noisy, result, axes=axes).verdict == LOOKS_RIGHT
            passed["truth" if name == "truth" else grade].append(passes)
    truth, good, between = (passed.pop(name) for name in ("truth", GOOD, BETWEEN))
    bad = [one for some in passed.values() for one in some]
    yield Figure(f"{len(good)} good results, passed, %", 100 * np.mean(good), 90)
    yield Figure(f"{len(truth)} truths, passed, %", 100 * np.mean(truth), 90)
    yield Figure(f"{len(bad)} bad results, passed, %", 100 * np.mean(bad), under=5)
    for grade, some in sorted(passed.items()):
        yield Figure(f"of those, {len(some)} {grade}, passed, %", 100 * np.mean(some))
    yield Figure(f"{len(between)} between good and bad, passed, %", 100 * np.mean(between))
