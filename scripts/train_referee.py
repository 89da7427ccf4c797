"""Fit the check's referee: python -m scripts.train_referee DATA

It learns from the training side of the data, and from other seeds than the benchmark's.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cyclopts
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter
from sklearn.neural_network import MLPRegressor

import napari_hush as hush
from benchmarks import harm, noise_kinds, verdicts
from benchmarks.blur_lead import Case, best_blur_psnr, psnr
from benchmarks.datasets import split
from benchmarks.lookalikes import SPECIMENS
from benchmarks.released import released_results
from benchmarks.specimens import EDGE, busy_window, drawn, log_uniform
from napari_hush.aliases import Array
from napari_hush.image.image import Image
from napari_hush.noise.image_stats import ImageStats
from napari_hush.quality import floor, referee
from napari_hush.quality.evidence import Evidence
from napari_hush.quality.shares import NEGLIGIBLE
from napari_hush.quality.slabs import Slab

_FIRST_SEED = 100
#: The networks are trained apart, and then joined side by side so that their scores are averaged.
_NETWORKS, _WIDTH = 6, 24


def _scene(planes: list[Array], rng: Generator, blur: float) -> Array:
    plane = planes[rng.integers(len(planes))].astype(float)
    part = gaussian_filter(plane[busy_window(plane, EDGE, rng)], blur)
    low, high = np.percentile(part, [0.1, 99.9])
    return ((part - low) / (high - low)).clip(0, 1.5)


def _with_added_noise(scene: Array, least: float, most: float, rng: Generator) -> Case:
    sigma, correlation = least * (most / least) ** rng.random(), rng.choice([0, 0, 0.3, 0.5])
    seed = int(rng.integers(2**31))
    return Case(scene, hush.add_noise(scene, sigma, correlation=correlation, seed=seed))


def _nearly_empty(shape: tuple[int, ...], rng: Generator) -> Case:
    """From one spot to some dozens, of 1 to 5 σ."""
    points, width = np.zeros(shape), rng.uniform(1, 2.5)
    points[*rng.integers(shape, size=(int(60 ** rng.random()), len(shape))).T] = 1
    spots, ground = gaussian_filter(points, width), 3 * 30 ** rng.random()
    photons = ground + rng.uniform(1, 5) * np.sqrt(ground) * spots / spots.max()
    return Case(photons, rng.poisson(photons).astype(np.uint16), "ZYX"[-len(shape) :])


def _lattice(rng: Generator) -> Case:
    """Waves far above the noise, which fill the frame."""
    waves, (y, x) = np.zeros((EDGE, EDGE)), np.indices((EDGE, EDGE))
    for angle in rng.choice([0, rng.uniform(0, np.pi)]) + np.pi / 2 * np.arange(rng.integers(1, 3)):
        waves += np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / rng.uniform(3, 16))
    photons = 30 * 300 ** rng.random() * (1 + rng.uniform(0.1, 0.5) * waves)
    return Case(photons, rng.poisson(photons).astype(np.uint16))


def cases(micrographs: list[Array], photographs: list[Array], seed: int) -> Iterator[Case]:
    """One of every kind, with lookalikes, photographs, and nearly or wholly empty fields."""
    rng = np.random.default_rng(seed)

    def specimen() -> Array:
        return drawn(rng) if rng.random() < 0.4 else _scene(micrographs, rng, 0.8)

    for kind in noise_kinds.KINDS.values():
        yield kind(specimen(), rng)
    for name in SPECIMENS:
        yield harm.trial(name, str(rng.choice(harm.NOISES)), rng, 160).case
    for _ in range(5):
        yield _with_added_noise(_scene(photographs, rng, 0), 0.015, 0.2, rng)
    yield _with_added_noise(specimen(), 0.004, 0.04, rng)
    yield _with_added_noise(specimen(), 0.3, 10, rng)
    yield from (one.case for one in verdicts.objects_and_events(rng))
    for _ in range(4):
        yield _nearly_empty((EDGE, EDGE), rng)
    for _ in range(3):
        yield _nearly_empty((11, 96, 96), rng)
        yield _lattice(rng)


def examples(case: Case, results: Iterable[Array]) -> Iterator[tuple[Array, float]]:
    """Each result's features, and its true lead over the best blur in dB."""
    (channel,) = ImageStats.using_neighbours(Image.of(case.noisy, case.axes)).group(())
    noise, shape = channel.description, (-1, *case.noisy.shape[-2:])
    if not noise.line.typical:
        return
    noise = floor.at_least_the_floor(noise, case.noisy.reshape(shape)[:1])
    slack = NEGLIGIBLE * 10 ** (-psnr(case, case.noisy) / 10)
    blur_error = 10 ** (-best_blur_psnr(case) / 10) + slack
    for result in results:
        slab = Slab.of(case.axes[:-2], case.noisy.reshape(shape), result.reshape(shape), noise)
        error = 10 ** (-psnr(case, result) / 10) + slack
        yield referee.features(Evidence([slab], noise)), 10 * np.log10(blur_error / error)


def _far_too_smooth(case: Case, rng: Generator) -> Array:
    width = log_uniform(rng, 4, 20)
    smooth: Array = gaussian_filter(case.noisy.astype(float), width, axes=(-2, -1))
    return smooth


def of_every_kind(data: Path, rounds: int) -> Iterator[tuple[Array, float]]:
    micrographs, photographs = (
        [plane for plane in split(data, name, validation=False) if min(plane.shape) >= EDGE]
        for name in ("microscopy", "photos")
    )
    rng = np.random.default_rng(_FIRST_SEED)
    for seed in range(_FIRST_SEED, _FIRST_SEED + rounds):
        for number, case in enumerate(cases(micrographs, photographs, seed)):
            # Stacks take most of the time, and the referee sees only their planes.
            if case.axes != "SYX" and (case.noisy.ndim == 2 or (seed + number) % 5 == 0):
                results = [result for _, result in verdicts.results(case, rng)]
                yield from examples(case, [*results, _far_too_smooth(case, rng)])


def of_lookalikes(rounds: int) -> Iterator[tuple[Array, float]]:
    """No filter spoils a bright specimen as subtly as version 0.3.0 did."""
    planes = [one.case for one in harm.trials(_FIRST_SEED, rounds) if one.case.axes == "YX"]
    for case, released in zip(planes, released_results(planes), strict=True):
        yield from examples(case, (released, harm.by_default(case)))


def fitted(features: Array, leads: Array) -> referee.Referee:
    mean, spread = features.mean(0), features.std(0).clip(1e-6)
    settings = {"activation": "tanh", "solver": "lbfgs", "alpha": 2, "max_iter": 300}
    networks = [
        MLPRegressor(hidden_layer_sizes=[_WIDTH], random_state=seed, **settings).fit(
            (features - mean) / spread, referee.score_for(leads)
        )
        for seed in range(_NETWORKS)
    ]
    weights = np.hstack([one.coefs_[0] for one in networks]) / spread[:, None]
    biases = np.hstack([one.intercepts_[0] for one in networks]) - mean @ weights
    outputs = [one.coefs_[1].ravel() for one in networks]
    bias = sum(one.intercepts_[1] for one in networks)
    return referee.Referee(weights, biases, np.concatenate([*outputs, bias]) / _NETWORKS)


def main(data: Path, output: Path = referee.WEIGHTS, *, rounds: int = 6) -> None:
    """A round is one case of every kind, and takes about a minute on one core."""
    found = [*of_every_kind(data, rounds), *of_lookalikes(max(rounds // 3, 1))]
    features, leads = map(np.array, zip(*found, strict=True))
    fitted(features, leads).save(output, {"rounds": rounds, "results": len(leads)})


if __name__ == "__main__":
    cyclopts.run(main)
