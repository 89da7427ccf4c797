"""The stacks on which deconvolution is measured, and Richardson-Lucy at its best."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from numpy.random import Generator
from scipy import fft
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve

from napari_hush.aliases import Array, Index
from napari_hush.optics.description import CONFOCAL, WIDEFIELD, Optics
from napari_hush.optics.diffraction import psf_of

READ_NOISE = 1.5
PHOTONS = 30, 300
#: Each microscope's voxel, in µm.
_VOXELS = {WIDEFIELD: (0.25, 0.1, 0.1), CONFOCAL: (0.2, 0.08, 0.08)}
_SHAPES = {WIDEFIELD: (31, 47, 47), CONFOCAL: (15, 21, 21)}
#: What the camera sees of a scene. The rest sends light in from outside.
_FRAME = np.s_[4:-4, 8:-8, 8:-8]
_REAL = ("cells3d_nuclei", "neubias_golgi_3d", "toxoplasma_dv")
#: Richardson-Lucy is past its best once it has not gained for this many iterations.
_PATIENCE = 10


class Blurred(NamedTuple):
    name: str
    microscope: str
    noisy: Array
    truth: Array

    def psnr(self, result: Array) -> float:
        return float(10 * np.log10(np.ptp(self.truth) ** 2 / np.mean((result - self.truth) ** 2)))


def protocol_psf(microscope: str, widening: float = 1) -> Array:
    voxel = [size / widening for size in _VOXELS[microscope]]
    return psf_of(Optics(microscope, 1.3, 520, 1.51), voxel, _SHAPES[microscope])


def fibres_and_spots(shape: Index, rng: Generator) -> Array:
    scene, sizes = np.zeros(shape), np.array(shape)[:, None]
    area = shape[1] * shape[2] / 128**2
    for _ in range(round(14 * area)):
        heading = rng.normal(size=(3, 1)) + rng.normal(0, 0.02, (3, 600)).cumsum(1)
        steps = heading / np.linalg.norm(heading, axis=0) * [[0.05], [0.25], [0.25]]
        points = (rng.random((3, 1)) * sizes + steps.cumsum(1)).astype(int) % sizes
        np.add.at(scene, tuple(points), rng.uniform(0.1, 0.3))
    count = round(60 * area)
    scene[*rng.integers(sizes, size=(3, count))] += rng.uniform(2, 8, count)
    smooth: Array = gaussian_filter(scene, (0.6, 0.8, 0.8))
    return smooth


def real_scene(volume: Array) -> Array:
    """Without its own noise and its camera's offset."""
    smooth = gaussian_filter(volume.astype(float), 0.6)
    scene: Array = (smooth - np.percentile(smooth, 1)).clip(0)
    return scene


def scenes(data: Path) -> dict[str, Array]:
    folder = data / "test/stacks/clean"
    real = {name: real_scene(tifffile.imread(folder / f"{name}.tif")) for name in _REAL}
    return real | {"fibres and spots": fibres_and_spots((32, 128, 128), np.random.default_rng(25))}


def photographed(
    name: str, scene: Array, microscope: str, photons: float, rng: Generator
) -> Blurred:
    blurred = fftconvolve(scene, protocol_psf(microscope), "same").clip(0)
    gain = photons / np.percentile(blurred, 99.9)
    noisy = rng.poisson(gain * blurred) + rng.normal(0, READ_NOISE, scene.shape)
    seen, truth = (one[_FRAME].astype(np.float32) for one in (noisy, gain * scene))
    return Blurred(f"{name}, {microscope}, {photons} photons", microscope, seen, truth)


def blurred_stacks(named: Mapping[str, Array]) -> Iterator[Blurred]:
    for seed, (name, *conditions) in enumerate(product(named, _VOXELS, PHOTONS)):
        yield photographed(name, named[name], *conditions, np.random.default_rng(seed))


def best_richardson_lucy(case: Blurred, psf: Array, most: int = 300) -> tuple[float, int]:
    """The PSNR and the iterations, when it is stopped against the truth.

    It is accelerated as by Biggs and Andrews, knows the read noise, and solves outside the frame.
    """
    lengths = zip(case.noisy.shape, psf.shape, strict=True)
    shape = [fft.next_fast_len(n + width - 1, real=True) for n, width in lengths]
    frame = tuple(map(slice, case.noisy.shape))
    padded = np.pad(psf, [(0, n - width) for n, width in zip(shape, psf.shape, strict=True)])
    otf = fft.rfftn(np.roll(padded, [-(width // 2) for width in psf.shape], (0, 1, 2)))

    def back(seen: Array) -> Array:
        spread: Array = fft.irfftn(fft.rfftn(seen, shape) * otf.conj(), shape)
        return spread

    weights = back(np.ones_like(case.noisy)) + 1e-4
    shifted = (case.noisy + READ_NOISE**2).clip(0)
    estimate = before = np.full(shape, case.noisy.mean(), np.float32)
    changes: list[Array] = []
    best = -np.inf, 0
    for count in range(1, most + 1):
        push = np.vdot(*changes) / np.vdot(changes[0], changes[0]) if len(changes) == 2 else 0
        guess = np.maximum(estimate + np.clip(push, 0, 1) * (estimate - before), estimate / 100)
        expected = fft.irfftn(fft.rfftn(guess) * otf, shape)[frame] + READ_NOISE**2
        before, estimate = estimate, guess * (back(shifted / expected).clip(0) + 1e-4) / weights
        changes = [*changes[-1:], estimate - guess]
        best = max(best, (case.psnr(estimate[frame]), count))
        if count > best[1] + _PATIENCE:
            break
    return best
