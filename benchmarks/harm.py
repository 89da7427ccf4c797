"""Whether the default erases or invents anything, on specimens that look like noise."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

import napari_hush as hush
from benchmarks.blur_lead import Case, best_blur_psnr, psnr
from benchmarks.lookalikes import SPECIMENS, lookalike
from benchmarks.noise_kinds import KINDS, seeded
from benchmarks.protocol import Figure
from benchmarks.released import released_results
from benchmarks.specimens import log_uniform
from napari_hush.aliases import Array
from napari_hush.quality.verdict import LOOKS_RIGHT

# For the report only. Develop on other seeds.
SEED = 2300
PLAIN_CAMERA = "plain camera"
#: These kinds draw a specimen of their own over the scene.
_SPECIMEN_KINDS = ("sarcomeres", "test grid", "structured illumination")
#: For these a scene is a density or a reflectance, so a larger one does not mean more light.
_OWN_LIGHT = ("ratio", "bright-field", "reconstructed", "Bayer", "demosaiced", "skewed speckle")
_CROSSED = [name for name in KINDS if name not in _SPECIMEN_KINDS]
#: Half of the cases come from a plain camera, as most users' images do.
NOISES = [name for kind in _CROSSED for name in (PLAIN_CAMERA, kind)]
_MOST_LOST_DB, _LEAST_CONTRAST = 0.2, 0.85
#: Such a result has twice the squared error of its input.
_RUINED_DB = 3
#: Contrast is judged where the specimen's σ is this many times the noise's.
_PLAINLY_THERE = 3
#: In σ of the noise.
_FALSE_OBJECT = 0.3

Denoiser = Callable[[Case], Array]


class Trial(NamedTuple):
    specimen: str
    noise: str
    case: Case


class Score(NamedTuple):
    #: Over the noisy image.
    gain_db: float
    #: As a share of the noisy image's. It is NaN unless the specimen is plainly there.
    contrast: float

    @property
    def is_harmed(self) -> bool:
        return self.gain_db < -_MOST_LOST_DB

    @property
    def is_bad(self) -> bool:
        return self.is_harmed or self.contrast < _LEAST_CONTRAST


def by_default(case: Case) -> Array:
    return hush.denoise(case.noisy, axes=case.axes)


def plain_camera(scene: Array, rng: Generator) -> Case:
    """From ten photons at the peak to the whole range of 16 bits."""
    peak, offset = log_uniform(rng, 10, 50_000), rng.uniform(100, 500)
    photons = peak * scene + min(log_uniform(rng, 1, 200), peak / 4)
    gain = min(log_uniform(rng, 0.7, 8), 60_000 / photons.max())
    electrons = rng.poisson(photons) + rng.normal(0, rng.uniform(0.8, 2.5), scene.shape)
    return Case(gain * photons + offset, (gain * electrons + offset).round().astype(np.uint16))


def trial(specimen: str, noise: str, rng: Generator, edge: int | None = None) -> Trial:
    scene = lookalike(specimen, edge or int(rng.integers(160, 301)), rng)
    if noise == PLAIN_CAMERA:
        return Trial(specimen, noise, plain_camera(scene, rng))
    light = 1 if noise in _OWN_LIGHT else log_uniform(rng, 1, 15)
    return Trial(specimen, noise, KINDS[noise](light * scene, rng))


def trials(seed: int, rounds: int) -> Iterator[Trial]:
    """Each round crosses every specimen with every noise. More rounds only add cases."""
    for number, (_, noise, specimen) in enumerate(product(range(rounds), NOISES, SPECIMENS)):
        yield trial(specimen, noise, seeded(seed, f"{specimen} {noise} {number}"))


def score(case: Case, result: Array) -> Score:
    truth, noisy, found = (
        one[..., case.scored].ravel() for one in (case.truth, case.noisy, result)
    )
    contrast = np.nan
    if truth.std() >= _PLAINLY_THERE * (noisy - truth).std():
        pattern = truth - truth.mean()
        contrast = float(pattern @ found / (pattern @ noisy))
    return Score(psnr(case, result) - psnr(case, case.noisy), contrast)


def lookalikes(
    _data: Path, *, seed: int = SEED, rounds: int = 2, denoise: Denoiser = by_default
) -> Iterator[Figure]:
    scores = defaultdict(list)
    for specimen, noise, case in trials(seed, rounds):
        found = score(case, denoise(case))
        for group in ("all", specimen, PLAIN_CAMERA if noise == PLAIN_CAMERA else "other noise"):
            scores[group].append(found)
    yield Figure("cases", len(scores["all"]), at_least=1000)
    for group in ("all", PLAIN_CAMERA, "other noise", *SPECIMENS):
        harmed = 100 * np.mean([one.is_harmed for one in scores[group]])
        least = 100 * np.nanmin([1, *(one.contrast for one in scores[group])])
        is_all = group == "all"
        yield Figure(f"{group}: further from the truth, %", harmed, under=1 if is_all else None)
        yield Figure(f"{group}: least contrast kept, %", least, at_least=85 if is_all else None)


def lookalike_verdicts(_data: Path, *, seed: int = SEED, rounds: int = 1) -> Iterator[Figure]:
    """The check, on today's results and on those of 0.3.0. No blur beats a good one."""
    cases, passes = [one.case for one in trials(seed, rounds)], defaultdict(list)
    for case, released in zip(cases, released_results(cases), strict=True):
        blur = best_blur_psnr(case)
        for result in (by_default(case), released):
            found = score(case, result)
            if found.is_bad or psnr(case, result) >= blur:
                verdict = hush.check(case.noisy, result, axes=case.axes).verdict
                grade = "bad" if found.is_bad else "good"
                for group in (grade, "ruined") if found.gain_db < -_RUINED_DB else (grade,):
                    passes[group].append(verdict == LOOKS_RIGHT)
    for group, limits in (("good", (90,)), ("bad", (None, 3)), ("ruined", ())):
        flags = passes[group]
        yield Figure(f"{len(flags)} {group} results, passed, %", 100 * np.mean(flags), *limits)


def false_objects(photons: float, rng: Generator, denoise: Denoiser, edge: int = 512) -> float:
    """In a megapixel of an evenly bright cell, the separate places that are too bright."""
    radius = np.hypot(*(np.indices((edge, edge)) - edge / 2)) / edge
    truth = photons * (0.2 + 0.8 * ndimage.gaussian_filter((radius < 0.42) * 1.0, edge / 85))
    result, inside = denoise(Case(truth, rng.poisson(truth).astype(np.float32))), radius < 0.36
    _, count = ndimage.label((result - truth > _FALSE_OBJECT * photons**0.5) & inside)
    return 1e6 * count / inside.sum()


def even_light(_data: Path, *, seed: int = SEED) -> Iterator[Figure]:
    for photons in (5, 100, 2000):
        rng = seeded(seed, f"even light {photons}")
        found = np.mean([false_objects(photons, rng, by_default) for _ in range(10)])
        yield Figure(f"false objects in a megapixel of {photons} photons", found, under=5)
