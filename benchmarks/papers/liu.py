"""Liu and Liu's comparison on the test flowers, and what each of their ideas adds."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import napari_hush as hush
from benchmarks.protocol import mean_psnr, noisy_copies, table
from napari_hush.aliases import Array
from napari_hush.denoisers.learned_nlm.filter import AGGREGATIONS
from scripts.datasets import evaluation_set, split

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

Grid = dict[str, tuple[Any, ...]]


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


def _comparison(
    flowers: list[Array], validation: list[Array], network: Path | None, *, clip: bool
) -> dict[str, list[float]]:
    scores: dict[str, list[float]] = {name: [] for name in PUBLISHED}
    for sigma in SIGMAS:
        scores["noisy"].append(mean_psnr(flowers, noisy_copies(flowers, sigma, clip=clip)))
        for name, (method, grid) in _baselines(sigma, papers_windows=clip).items():
            settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
            best = max(settings, key=lambda s: _score(validation, sigma, method, clip=clip, **s))
            scores[name].append(_score(flowers, sigma, method, clip=clip, **best))
        scores["learned NLM"].append(
            _score(flowers, sigma, "learned_nlm", clip=clip, model=network)
        )
    return scores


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
    columns = [f"σ {sigma}" for sigma in SIGMAS]

    best = _comparison(flowers, validation, None, clip=False)
    yield "liu-best", table(["", *columns], ([name, *row] for name, row in best.items()))
    clipped = _comparison(flowers, validation, papers, clip=True)
    rows = ([name, *row, *PUBLISHED[name]] for name, row in clipped.items())
    yield "liu-paper", table(["", *columns, *(f"paper, {c}" for c in columns)], rows)

    def row(name: str, **options: Any) -> list[object]:
        return [name, *(_score(flowers, s, "learned_nlm", clip=False, **options) for s in SIGMAS)]

    inputs = (row(name, model=path) for name, path in networks.items())
    yield "liu-inputs", table(["network", *columns], inputs)
    aggregations = (
        row(f"{owner}, {aggregation}", model=model, aggregation=aggregation)
        for owner, model in {"the paper's recipe": papers, "shipped": None}.items()
        for aggregation in AGGREGATIONS
    )
    yield "liu-aggregation", table(["network and aggregation", *columns], aggregations)
