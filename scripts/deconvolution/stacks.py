"""Simulated stacks: a scene, a microscope's blur, and a camera.

In six stacks of ten the true PSF is about 11% wider or narrower than the one that the networks are
told, and in some it is aberrated, since no user's PSF is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve

from napari_hush.aliases import Array, Index
from napari_hush.deconvolution.iterations import Observation
from napari_hush.deconvolution.levels import found_offset
from napari_hush.noise.contrast import MODEL_CONTRAST
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.optics.description import CONFOCAL, TWO_PHOTON, WIDEFIELD, Optics
from napari_hush.optics.diffraction import default_shape, nyquist_spacing, psf_of
from napari_hush.training import scenes
from napari_hush.training.scenes import Random, log_uniform
from scripts.refiner import sequences

_EDGE, _OUTSIDE, _PSFS = 72, 6, 1500
#: Larger PSFs would only slow the simulation down.
_LARGEST_PSF = 37, 49, 49


@dataclass(frozen=True)
class Stacks:
    volumes: Sequence[Array]
    micrographs: Sequence[Array]

    def draw(self, rng: Random) -> tuple[Observation, PoissonGaussian, Array]:
        """As Hush would see it, with its noise and its truth, above the offset that it finds."""
        true_psf, assumed = _psf_pair(int(rng.integers(_PSFS)))
        scene = self._scene((int(rng.integers(12, 34)), *[_EDGE + 2 * _OUTSIDE] * 2), rng)
        ends = min(int(rng.choice([0, 2, 4, 4, 4, 6])), (len(scene) - 2) // 2)
        frame = np.s_[ends : len(scene) - ends, _OUTSIDE:-_OUTSIDE, _OUTSIDE:-_OUTSIDE]
        blurred = fftconvolve(scene, true_psf, "same")[frame].clip(0)
        photons = log_uniform(rng, 3, 5000) if rng.random() < 0.5 else log_uniform(rng, 15, 600)
        gain = photons / max(np.percentile(blurred, 99.9), blurred.max() / 30, 1e-9)
        background = photons * log_uniform(rng, 0.01, 1.5) if rng.random() < 0.35 else 0
        if rng.random() < 0.1:
            # Faint objects on even light, or none.
            background, gain = photons, gain * rng.choice([0, rng.uniform(0, 3)]) / photons**0.5
        read_noise = rng.choice([0.2, 1.5, log_uniform(rng, 0.5, 12)])
        noisy = rng.poisson(gain * blurred + background) + rng.normal(0, read_noise, blurred.shape)
        measured = PoissonGaussian(read_noise, 1).rescaled(rng.lognormal(0, 0.07))
        offset = found_offset([noisy], measured)
        noise, light = measured.rescaled(1, -offset), (noisy - offset).astype(np.float32)
        ceiling = float(np.quantile(light, rng.uniform(0.97, 1))) if rng.random() < 0.03 else np.inf
        if rng.random() < 0.04:
            light[:, scenes.smooth_field(_EDGE, rng, log_uniform(rng, 1, 10)) > 1.3] = np.nan
        dark_noise = float(noise.deviation(np.zeros(())))
        observation = Observation(light.clip(max=ceiling), assumed, dark_noise, ceiling)
        return observation, noise, gain * scene[frame] + background - offset

    def _scene(self, shape: Index, rng: Random) -> Array:
        kinds = self._real, sequences.drawn_volume, _points, _threads, _balls, self._layer
        shares = 0.46, 0.14, 0.11, 0.12, 0.05, 0.12
        chosen = rng.choice(len(kinds), rng.choice([1, 1, 1, 2]), p=shares)
        parts = [kinds[kind](shape, rng) for kind in chosen]
        depth = min(len(part) for part in parts)
        scaled = (part[:depth] * log_uniform(rng, 0.25, 1) / (part.max() + 1e-9) for part in parts)
        scene = np.asarray(sum(scaled), np.float32)
        if kinds[chosen[0]] in (sequences.drawn_volume, self._layer) and rng.random() < 0.6:
            grain = gaussian_filter(rng.normal(size=scene.shape), log_uniform(rng, 0.6, 2))
            scene *= np.exp(log_uniform(rng, 0.03, 0.3) * grain / grain.std())
        return scene

    def _real(self, shape: Index, rng: Random) -> Array:
        """Mostly at its own sampling, since resampling would smooth its finest texture."""
        if rng.random() < 0.3:
            return sequences.from_volume(self.volumes, shape, rng)
        volume = self.volumes[int(rng.integers(len(self.volumes)))]
        volume = volume.transpose(rng.permutation(3) if min(volume.shape) > 40 else (0, 2, 1))
        sizes = np.minimum(shape, volume.shape)
        starts = rng.integers(volume.shape - sizes + 1)
        piece = volume[*map(slice, starts, starts + sizes)]
        piece = np.pad(piece, [(0, 0), *((0, n) for n in shape[1:] - sizes[1:])], "reflect")
        piece = gaussian_filter(
            np.flip(piece, np.flatnonzero(rng.random(3) < 0.5)), rng.uniform(0.5, 0.8)
        )
        real: Array = (piece - rng.uniform(0.5, 1) * np.percentile(piece, 1)).clip(0)
        return real ** rng.uniform(0.8, 1.4)

    def _layer(self, shape: Index, rng: Random) -> Array:
        """A micrograph on a sheet that rises and falls, as a flat cell does."""
        depth, edge, _ = shape
        plane = self.micrographs[int(rng.integers(len(self.micrographs)))]
        scene = scenes.busier_crop(plane, edge, log_uniform(rng, 0.5, 1.2), rng).clip(0)
        rise = rng.uniform(0, 4) * scenes.smooth_field(edge, rng, log_uniform(rng, 3, 25))
        distance = np.arange(depth)[:, None, None] - rng.uniform(0.2, 0.8) * depth - rise
        layer: Array = (
            scene / MODEL_CONTRAST * np.exp(-((distance / log_uniform(rng, 0.8, 7)) ** 2))
        )
        return layer


def _points(shape: Index, rng: Random) -> Array:
    scene, count = np.zeros(shape, np.float32), round(log_uniform(rng, 2, 400))
    places = rng.integers(np.array(shape)[:, None], size=(3, count))
    if rng.random() < 0.4:
        # As on a coverslip. A wide-field microscope cannot tell such a layer's mean from the haze.
        places[0] = rng.integers(shape[0] // 4, shape[0] - shape[0] // 4)
    scene[*places] = rng.lognormal(0, rng.uniform(0, 0.9), count)
    return _softened(scene, rng)


def _threads(shape: Index, rng: Random) -> Array:
    scene, sizes = np.zeros(shape, np.float32), np.array(shape)[:, None]
    bend, slope = log_uniform(rng, 0.004, 0.06), log_uniform(rng, 0.1, 1)
    for _ in range(round(log_uniform(rng, 1, 40))):
        heading = rng.normal(size=(3, 1)) + rng.normal(0, bend, (3, rng.integers(80, 700))).cumsum(
            1
        )
        steps = heading / np.linalg.norm(heading, axis=0) * [[slope / 4], [1 / 4], [1 / 4]]
        points = (rng.random((3, 1)) * sizes + steps.cumsum(1)).astype(int) % sizes
        np.add.at(scene, tuple(points), rng.uniform(0.2, 1))
    threads = _softened(scene, rng)
    if rng.random() < 0.5:
        points = _points(shape, rng)
        threads += log_uniform(rng, 0.5, 4) * threads.max() / points.max() * points
    return threads


def _balls(shape: Index, rng: Random) -> Array:
    """Solid or hollow, with sharp edges."""
    scene, flatness = np.zeros(shape, np.float32), log_uniform(rng, 1, 4)
    for _ in range(rng.integers(1, 12)):
        z, y, x = (axis - rng.uniform(0, axis.size) for axis in np.ogrid[*map(slice, shape)])
        inside = log_uniform(rng, 2, 22) - np.sqrt((flatness * z) ** 2 + y**2 + x**2)
        ball = inside.clip(0, 1) - rng.choice([0, 0, 1]) * (inside - 1.5).clip(0, 1)
        scene = np.maximum(scene, rng.uniform(0.3, 1) * ball)
    return _softened(scene, rng)


def _softened(scene: Array, rng: Random) -> Array:
    width = rng.uniform(0.65, 1.4) if rng.random() < 0.85 else rng.uniform(0.25, 0.65)
    soft: Array = gaussian_filter(scene, (width * rng.uniform(0.55, 1), width, width))
    return soft


@cache
def _psf_pair(seed: int) -> tuple[Array, Array]:
    """A microscope's PSF, and what its user takes it to be."""
    rng = np.random.default_rng(seed)
    microscope = str(rng.choice([WIDEFIELD, CONFOCAL, TWO_PHOTON], p=[0.5, 0.42, 0.08]))
    index = float(rng.choice([1.0, 1.33, 1.51, 1.51]))
    optics = Optics(microscope, index * rng.uniform(0.5, 0.96), 520, index)
    optics = replace(optics, pinhole=log_uniform(rng, 0.6, 2))
    step, pixel = nyquist_spacing(optics)
    pixel *= float(np.clip(rng.lognormal(0, 0.45), 0.22, 2.4))
    voxel = np.array([step * np.clip(rng.lognormal(-0.15, 0.45), 0.3, 2.5), pixel, pixel])
    # Some are not round, as those of light sheets and of measured beads.
    voxel[1] *= rng.choice([1, 1, 1, 1, rng.lognormal(0, 0.2)])
    shape = np.minimum(default_shape(optics, voxel.tolist()), _LARGEST_PSF).tolist()
    shape = (1 if rng.random() < 0.12 else shape[0], *shape[1:])
    assumed = psf_of(optics, voxel.tolist(), shape)
    if rng.random() < 0.4:
        return assumed, assumed
    if rng.random() < 0.3:
        optics = replace(optics, sample_index=1.4, depth=rng.uniform(0, 3))
    # A PSF that is taken to be too wide does the most harm, so that case is a little commoner.
    return psf_of(optics, (voxel * rng.lognormal(0.03, 0.11)).tolist(), shape), assumed
