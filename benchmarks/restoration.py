"""Deblurring and inpainting against scikit-image, and their seams."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import convolve
from skimage.morphology import disk
from skimage.restoration import inpaint_biharmonic, wiener

import napari_hush as hush
from benchmarks.datasets import evaluation_set
from benchmarks.protocol import Figure, mean_psnr, noisy_copies, psnr, seam
from napari_hush.aliases import Array
from napari_hush.restoration.psf import gaussian_psf

SIGMA = 2
PSF = gaussian_psf(1.6)
_MIRRORED = 32
_BORDER = 8


def best_wiener(clean: Array, blurred: Array) -> Array:
    """Its balance is chosen against the truth, and mirroring spares it ringing at the borders."""
    padded = np.pad(blurred, _MIRRORED, "symmetric")
    inner = np.s_[_MIRRORED:-_MIRRORED, _MIRRORED:-_MIRRORED]
    balances = np.geomspace(1e-4, 0.1, 19)
    results = (wiener(padded, PSF, balance, clip=False)[inner] for balance in balances)
    return max(results, key=partial(psnr, clean))


def _border(image: Array) -> Array:
    inside = np.pad(np.ones(np.subtract(image.shape, 2 * _BORDER), bool), _BORDER)
    return image[~inside][None]


def restoration(data: Path) -> Iterator[Figure]:
    images = evaluation_set(data, "set12")
    blurred = noisy_copies([convolve(image, PSF) for image in images], SIGMA)
    peers = list(map(best_wiener, images, blurred))
    ours = [hush.restore(image, psf=PSF) for image in blurred]
    yield from _compare("blur of width 1.6 and σ 2", "`wiener`", images, peers, ours, 0.5)
    borders = ([_border(image) for image in group] for group in (images, peers, ours))
    yield from _compare(f"the same, outer {_BORDER} pixels", "`wiener`", *borders, None)

    rng = np.random.default_rng(0)
    masks = [rng.random(image.shape) < 0.5 for image in images]
    holed = [(image * known, known) for image, known in zip(images, masks, strict=True)]
    peers = [inpaint_biharmonic(image, ~known) for image, known in holed]
    ours = [hush.restore(image, mask=known) for image, known in holed]
    yield from _compare("half missing", "`inpaint_biharmonic`", images, peers, ours, 0.5)
    yield from _seams(np.tile(images[7], (1, 3)))


def _compare(
    task: str,
    peer: str,
    images: list[Array],
    peers: list[Array],
    ours: list[Array],
    target: float | None,
) -> Iterator[Figure]:
    theirs, restored = mean_psnr(images, peers), mean_psnr(images, ours)
    yield Figure(f"{task}, {peer}, dB", theirs)
    yield Figure(f"{task}, `restore`, dB", restored)
    yield Figure(f"{task}, the gain, dB", restored - theirs, target)


def _seams(clean: Array) -> Iterator[Figure]:
    chunks = 601
    holes = np.ones(clean.shape, bool)
    holes[100:148, chunks - 24 : chunks + 24] = holes[300:348, chunks - 45 : chunks + 3] = False
    cases = {
        "a Gaussian of width 1.6": {"psf": PSF},
        "a Gaussian of width 8": {"psf": gaussian_psf(8)},
        "a streak of 15": {"psf": np.full((1, 15), 1 / 15)},
        "a disc of 65": {"psf": disk(32) / disk(32).sum()},
        "holes of 48": {"mask": holes},
    }
    for name, options in cases.items():
        (image,) = noisy_copies([convolve(clean, options.get("psf", [[1]]))], SIGMA)
        whole, tiled = (hush.restore(image, chunks=n, **options) for n in (clean.size, chunks))
        share = seam(whole, tiled, chunks) / seam(whole, clean, chunks)
        yield Figure(f"seam with {name}, % of the result's own error", 100 * share, under=10)
