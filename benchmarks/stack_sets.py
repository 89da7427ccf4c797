"""The test stacks, how each is made noisy, and how a result is scored."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

import napari_hush as hush
from benchmarks.datasets import image_files, read_grey
from napari_hush.aliases import Array

READ_NOISE = 1.5
_DARKEST, _BRIGHTEST = 2, 32
_CLEAN = {
    "ZYX": ("cells3d_nuclei", "neubias_golgi_3d", "toxoplasma_dv", "flyem_membranes"),
    "TYX": (
        "cancer_cell_migration",
        "drosophila_embryo_lightsheet",
        "scratch_assay_nuclei",
        "membranes_time",
    ),
}
_KEPT_PHOTONS = 0.2
_AVERAGED_FRAMES = 15


@dataclass(frozen=True)
class Stack:
    name: str
    axes: str
    noisy: Array
    truth: Array
    #: The truth is a mean of frames that flicker, so each frame's brightness is fitted to it.
    flickers: bool = False

    def psnr(self, result: Array) -> float:
        """Over the whole stack, with the truth's range as the peak."""
        if self.flickers:
            result = np.stack(list(map(_fitted, result, self.truth)))
        return hush.psnr(self.truth, result, data_range=float(np.ptp(self.truth)))

    def best_blur(self) -> Array:
        """Its widths across and within planes are chosen against the truth."""

        def blurred(widths: Array) -> Array:
            return gaussian_filter(self.noisy, (widths[0], widths[1], widths[1]))

        def loss(widths: Array) -> float:
            return -self.psnr(blurred(widths))

        # Below a width of 0.3 the loss is flat, so the search must start in the right valley.
        start = min(([across, 1] for across in (0.3, 0.6, 1.2, 2.5, 5)), key=loss)
        found = minimize(
            loss,
            start,
            method="Nelder-Mead",
            bounds=[(0, 20), (0, 8)],
            options={"xatol": 0.05, "fatol": 0.003},
        )
        return blurred(found.x)


def _fitted(frame: Array, truth: Array) -> Array:
    centred = frame - frame.mean(dtype=float)
    return truth.mean(dtype=float) + centred * (np.sum(centred * truth) / np.sum(centred**2))


def photographed(clean: Array, seed: int) -> tuple[Array, Array]:
    """A dim exposure of a clean stack, and its truth in photons."""
    smooth = gaussian_filter(clean.astype(float), (0, 0.5, 0.5))
    low, high = np.percentile(smooth, [0.1, 99.9])
    truth = (_DARKEST + (_BRIGHTEST - _DARKEST) * (smooth - low) / (high - low)).clip(_DARKEST)
    rng = np.random.default_rng(seed)
    noisy = rng.poisson(truth) + rng.normal(0, READ_NOISE, truth.shape)
    return noisy.astype(np.float32), truth.astype(np.float32)


def thinned(counts: Array, seed: int) -> tuple[Array, Array]:
    """A share of real photons, and a truth from the others, whose noise is independent."""
    kept = np.random.default_rng(seed).binomial(counts.astype(int), _KEPT_PHOTONS)
    others = (counts - kept) * _KEPT_PHOTONS / (1 - _KEPT_PHOTONS)
    starts = (np.arange(len(counts)) - _AVERAGED_FRAMES // 2).clip(
        0, len(counts) - _AVERAGED_FRAMES
    )
    truth = np.stack([others[start : start + _AVERAGED_FRAMES].mean(0) for start in starts])
    return kept.astype(np.float32), truth.astype(np.float32)


def clean_stacks(data: Path, axes: str) -> Iterator[Stack]:
    for seed, name in enumerate(_CLEAN[axes]):
        clean = tifffile.imread(data / f"test/stacks/clean/{name}.tif")
        yield Stack(name, axes, *photographed(clean, seed))


def repeats(data: Path) -> Iterator[Stack]:
    for seed, path in enumerate(image_files(data / "test/stacks/repeats")):
        yield Stack(path.stem, "TYX", *thinned(tifffile.imread(path), seed))


def fmd_fields(data: Path) -> Iterator[Stack]:
    files = image_files(data / "test/fmd/noisy")
    for field, paths in groupby(files, lambda path: path.stem.rpartition("_")[0]):
        names = [path.name for path in paths]
        noisy, truth = (
            np.stack([read_grey(data / "test/fmd" / part / name) for name in names])
            for part in ("noisy", "truth")
        )
        yield Stack(field, "TYX", noisy, truth, flickers=True)
