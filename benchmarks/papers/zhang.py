"""Zhang et al.'s comparison of the column and serpentine patch orders, on Set12."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data

import napari_hush as hush
from benchmarks.datasets import evaluation_set, split
from benchmarks.papers import figures
from benchmarks.protocol import noisy_copies, psnr, table
from napari_hush.aliases import Array
from napari_hush.denoisers.epll import EPLL, splitting
from napari_hush.denoisers.epll.prior import Prior
from napari_hush.denoisers.method import Setup
from napari_hush.image.image import Image
from napari_hush.noise.image_stats import ImageStats
from napari_hush.tiling.tile import Tile

SIGMAS = (30, 40, 50)
ORDERS = ("column", "serpentine")
SEEDS = range(4)
#: The paper's Table 1, over eight images that it does not name: column, serpentine.
PUBLISHED_MEANS = {30: (30.14, 30.31), 40: (29.37, 29.52), 50: (28.38, 28.51)}
#: Its Figures 2 to 4: the place in Set12, σ, column, serpentine.
PUBLISHED_IMAGES = {
    "Lena": (7, 30, 30.66, 30.85),
    "Cameraman": (0, 50, 25.96, 26.16),
    "House": (1, 40, 29.93, 30.05),
}


def _prior(data: Path, work: Path, order: str, seed: int) -> Prior:
    path = work / f"prior-{order}-{seed}.hush"
    if not path.exists():
        photos = split(data, "photos", validation=False)
        options = {"components": 24, "patches": 80_000, "max_noise": 255}
        hush.train(photos, "epll", output=path, order=order, seed=seed, **options)
    return Prior.load(path)


def _scores(images: list[Array], sigma: float, **options: Any) -> list[float]:
    results = (
        hush.denoise(image, "epll", sigma=sigma, **options) for image in noisy_copies(images, sigma)
    )
    return list(map(psnr, images, results))


def _after_each_round(clean: Array, noisy: Array, sigma: float, prior: Prior) -> list[float]:
    (stats,) = ImageStats(Image.of(noisy), hush.NoiseModel(sigma)).group(())
    options = {"model": prior, "stride": 1, "beta": "fixed"}
    tile = Tile.whole(stats.scale.normalise(noisy))
    rounds = splitting(options | EPLL.derive(Setup(options), stats), stats.noise).rounds(tile)
    return [psnr(clean, stats.scale.denormalise(image)) for image in rounds]


def tables(data: Path, work: Path, published: Path) -> Iterator[tuple[str, str]]:
    images = evaluation_set(data, "set12")
    priors = {key: _prior(data, work, *key) for key in product(ORDERS, SEEDS)}
    # For each σ: order, seed, image.
    scores = {
        sigma: np.reshape(
            [_scores(images, sigma, model=prior, stride=1) for prior in priors.values()],
            (len(ORDERS), len(SEEDS), -1),
        )
        for sigma in SIGMAS
    }

    rows: list[list[object]] = []
    for sigma in SIGMAS:
        for order, means, theirs in zip(
            ORDERS, scores[sigma].mean(2), PUBLISHED_MEANS[sigma], strict=True
        ):
            spread = f"{means.mean():.3f} ± {means.std(ddof=1):.3f}"
            rows.append([sigma, order, *(f"{mean:.3f}" for mean in means), spread, theirs])
    seeds = [f"seed {seed}" for seed in SEEDS]
    yield "zhang-orders", table(["σ", "order", *seeds, "mean ± s.d.", "paper, 8 images"], rows)

    rows = []
    for name, (index, sigma, *theirs) in PUBLISHED_IMAGES.items():
        ours = [f"{s.mean():.2f} ± {s.std(ddof=1):.2f}" for s in scores[sigma][:, :, index]]
        noisy = noisy_copies(images, sigma)[index]
        shipped = psnr(images[index], hush.denoise(noisy, "epll", sigma=sigma, stride=1))
        rows.append([name, sigma, *ours, shipped, *theirs])
        _residuals(images[index], noisy, sigma, priors, work / f"residuals-{name}.png")
    header = ["image", "σ", *ORDERS, "shipped prior", *(f"paper, {order}" for order in ORDERS)]
    yield "zhang-images", table(header, rows)

    lena = images[7], noisy_copies(images, 40)[7]
    curves = {key: _after_each_round(*lena, 40, prior) for key, prior in priors.items()}
    figures.rounds(curves, published / "rounds.png")
    means = ([o, *np.mean([curves[o, seed] for seed in SEEDS], axis=0)] for o in ORDERS)
    yield "zhang-rounds", table(["order", *(f"round {n}" for n in range(1, 6))], means)

    sets = {"validation photographs": split(data, "photos", validation=True), "Set12": images}
    rows = [
        [name, beta, *(np.mean(_scores(group, sigma, beta=beta)) for sigma in SIGMAS)]
        for (name, group), beta in product(sets.items(), ("fixed", "estimated"))
    ]
    yield "zhang-beta", table(["images", "β", *(f"σ {sigma}" for sigma in SIGMAS)], rows)

    # Pictures of the test sets may not be published, so the page shows a bundled photograph.
    camera = skimage.data.camera()[60:316, 130:386].astype(np.float32)
    _residuals(camera, hush.add_noise(camera, 50), 50, priors, published / "residuals.png")
    figures.unrolled(camera[90:98, 183:191], published / "patch.png")


def _residuals(
    clean: Array, noisy: Array, sigma: float, priors: dict[tuple[str, int], Prior], path: Path
) -> None:
    results = {
        f"{order}, seed {seed}": hush.denoise(
            noisy, sigma=sigma, model=priors[order, seed], stride=1
        )
        for order, seed in [("column", 0), ("serpentine", 0), ("column", 1)]
    }
    figures.residuals(clean, noisy, results, path)
