"""Liu and Liu's comparison on the test flowers, and what each of their ideas adds."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import norm

import napari_hush as hush
from benchmarks.datasets import evaluation_set, split
from benchmarks.papers.liu_network import trained
from benchmarks.protocol import mean_psnr, noisy_copies, psnr, table
from napari_hush.aliases import Array
from napari_hush.denoisers.learned_nlm.filter import AGGREGATIONS

SIGMAS = (20, 40, 60)
EPOCHS = 15
#: The means of the ten images in the paper's Tables 1 to 3.
PUBLISHED = {
    "noisy": (23.83, 18.08, 14.81),
    "Gaussian": (30.38, 27.81, 25.44),
    "median": (32.51, 28.26, 25.20),
    "bilateral": (32.01, 23.41, 19.06),
    "NLM": (33.85, 29.46, 26.94),
    "learned NLM": (33.18, 30.09, 28.99),
}
NETWORKS = {
    "block only": {"inputs": "block"},
    "with similarities (the paper's recipe)": {},
    "with similarities, squared loss": {"loss": "squared"},
    "with similarities and weighted means, squared loss": {"inputs": "means", "loss": "squared"},
}

_COLUMNS = [f"σ {sigma}" for sigma in SIGMAS]
_LEARNED, _SQUARED = "learned NLM", "learned NLM, squared loss"
_UNBIASED = "NLM, with the bias undone"

Grid = dict[str, tuple[Any, ...]]
Denoiser = Callable[[Array], Array]


def _baselines(sigma: float, *, papers_windows: bool) -> dict[str, tuple[str, Grid]]:
    def times_sigma(*factors: float) -> tuple[float, ...]:
        return tuple(factor * sigma for factor in factors)

    ours: Grid = {"patch_size": (5, 7, 9), "search_size": (7, 9, 11, 15)}
    ours["h"] = times_sigma(0.3, 0.4, 0.5, 0.6, 0.7, 0.85)
    theirs: Grid = {"variant": ("pixelwise",), "patch_size": (4,), "search_size": (8,)}
    theirs |= {"alpha": (1, 1.5, 3), "h": times_sigma(0.9, 1.05, 1.2, 1.35, 1.5, 1.7)}
    return {
        "Gaussian": ("gaussian", {"width": (0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.4)}),
        "median": ("median", {"size": (3, 5, 7, 9)}),
        "bilateral": (
            "bilateral",
            {"width": (1, 1.3, 1.6, 2, 2.5), "tolerance": (2, 2.5, 3, 4, 6)},
        ),
        "NLM": ("nlm", theirs if papers_windows else ours),
    }


def _score(images: list[Array], sigma: float, method: str, *, clip: bool, **options: Any) -> float:
    # Clipping lowers the noise by an amount that depends on the image, so there it is measured.
    options["sigma"] = None if clip else sigma
    copies = noisy_copies(images, sigma, clip=clip)
    return mean_psnr(images, (hush.denoise(image, method, **options) for image in copies))


def _tuned(validation: list[Array], sigma: float, *, clip: bool) -> dict[str, Denoiser]:
    """Each baseline with the settings that validate best."""
    found = {}
    for name, (method, grid) in _baselines(sigma, papers_windows=clip).items():
        settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        best = max(settings, key=lambda s: _score(validation, sigma, method, clip=clip, **s))
        found[name] = partial(hush.denoise, method=method, sigma=None if clip else sigma, **best)
    return found


def _scores(
    flowers: list[Array], sigma: float, ways: dict[str, Denoiser], *, clip: bool
) -> dict[str, Array]:
    """For each flower."""
    copies = noisy_copies(flowers, sigma, clip=clip)
    return {
        name: np.array(
            [psnr(clean, way(copy)) for clean, copy in zip(flowers, copies, strict=True)]
        )
        for name, way in {"noisy": np.asarray, **ways}.items()
    }


def _at_their_best(flowers: list[Array], validation: list[Array]) -> str:
    by_sigma = []
    for sigma in SIGMAS:
        ways = _tuned(validation, sigma, clip=False)
        ways[_LEARNED] = partial(hush.denoise, method="learned_nlm", sigma=sigma)
        by_sigma.append(_scores(flowers, sigma, ways, clip=False))
    rows = ([name, *(one[name].mean() for one in by_sigma)] for name in PUBLISHED)
    return table(["", *_COLUMNS], rows)


def _unbiased(denoise: Denoiser, sigma: float, noisy: Array) -> Array:
    """Clipping raises the mean of dark areas and lowers that of bright ones. This undoes it."""
    levels, spread = np.arange(256), sigma * norm.ppf(np.linspace(0.0005, 0.9995, 1000))
    return np.interp(denoise(noisy), np.add.outer(levels, spread).clip(0, 255).mean(1), levels)


def under_the_papers_conditions(data: Path, work: Path) -> Iterator[tuple[str, str]]:
    flowers = evaluation_set(data, "flowers")
    training, validation = (split(data, "flowers", validation=side) for side in (False, True))
    by_sigma, epochs = [], []
    for sigma in SIGMAS:
        ways = _tuned(validation[::2], sigma, clip=True)
        network = trained(sigma, "msle", training, validation, work)
        ways[_LEARNED] = network.denoise
        ways[_SQUARED] = trained(sigma, "mse", training, validation, work).denoise
        ways[_UNBIASED] = partial(_unbiased, ways["NLM"], sigma)
        by_sigma.append(_scores(flowers, sigma, ways, clip=True))
        epochs.append(network.epoch)
    rows = [
        [name, *(one[name].mean() for one in by_sigma), *PUBLISHED.get(name, ("",) * 3)]
        for name in by_sigma[0]
    ]
    rows.append(["the network's best epoch", *epochs, *("500",) * 3])
    yield "liu-paper", table(["", *_COLUMNS, *(f"paper, {c}" for c in _COLUMNS)], rows)

    # The more of an image is clipped, the higher its noisy copy scores.
    scores = by_sigma[-1]
    order = np.argsort(scores["noisy"])
    groups = {"all 20": order, "the 5 least clipped": order[:5], "the 5 most clipped": order[-5:]}
    gains = [
        [name, scores["noisy"][some].mean()]
        + [(scores[way] - scores["NLM"])[some].mean() for way in (_LEARNED, _SQUARED, _UNBIASED)]
        for name, some in groups.items()
    ]
    papers_gain = PUBLISHED[_LEARNED][-1] - PUBLISHED["NLM"][-1]
    gains.append(["the paper's 10", PUBLISHED["noisy"][-1], papers_gain, "", ""])
    yield "liu-clipping", table(["flowers", "noisy", _LEARNED, _SQUARED, _UNBIASED], gains)


def _network(data: Path, work: Path, options: dict[str, str]) -> Path:
    path = work / "-".join(["network", *options.values(), f"{EPOCHS}.hush"])
    if not path.exists():
        flowers = split(data, "flowers", validation=False)
        # These photographs are clean, but the finest foliage would be taken for noise.
        options = {"preset": "paper", "max_noise": 255, "epochs": EPOCHS, **options}
        hush.train(flowers, "learned_nlm", output=path, **options)
    return path


def tables(data: Path, work: Path) -> Iterator[tuple[str, str]]:
    flowers = evaluation_set(data, "flowers")
    validation = split(data, "flowers", validation=True)[::2]
    networks = {name: _network(data, work, options) for name, options in NETWORKS.items()}
    papers = _network(data, work, {})
    yield "liu-best", _at_their_best(flowers, validation)
    yield from under_the_papers_conditions(data, work)

    def row(name: str, **options: Any) -> list[object]:
        return [name, *(_score(flowers, s, "learned_nlm", clip=False, **options) for s in SIGMAS)]

    inputs = (row(name, model=path) for name, path in networks.items())
    yield "liu-inputs", table(["network", *_COLUMNS], inputs)
    aggregations = (
        row(f"{owner}, {aggregation}", model=model, aggregation=aggregation)
        for owner, model in {"the paper's recipe": papers, "shipped": None}.items()
        for aggregation in AGGREGATIONS
    )
    yield "liu-aggregation", table(["network and aggregation", *_COLUMNS], aggregations)
