"""Simulated cameras. Intensities are in photons."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import convolve1d, gaussian_filter

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.training.scenes import Random, log_uniform

DETECTORS = ("scmos", "emccd", "photomultiplier")


class Shot(NamedTuple):
    noisy: Array
    #: What the mean of many frames would show, without the camera's defects.
    clean: Array
    noise: PoissonGaussian


@dataclass(frozen=True)
class Camera:
    read_noise: float
    #: The variance of one photon's signal: 1 in an EMCCD, less in a photomultiplier.
    excess: float = 0
    #: How much the read noise differs from pixel to pixel, as in an sCMOS.
    read_spread: float = 0
    #: The filters along Y and X of slow amplifiers, demosaicing and resampling.
    smear: tuple[tuple[float, ...], ...] = ((1,), (1,))
    #: Noise that whole rows share, and noise in blotches, as shares of the rest.
    banding: float = 0
    mottle: float = 0
    #: The share of pixels that are too bright, but not enough to be mended before the network.
    hot_pixels: float = 0
    #: The size of a grey level, and the range that the file can hold.
    step: float = 0
    limits: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    def random(cls, photons: Array, rng: Random, detector: str | None = None) -> Self:
        """A camera that someone might use on this scene."""
        detector = detector or DETECTORS[rng.choice(3, p=[0.45, 0.15, 0.4])]
        dark, bright = float(photons.min()), float(photons.max())
        if detector == "scmos":
            camera = cls(log_uniform(rng, 0.6, 10), read_spread=max(rng.uniform(-0.2, 0.45), 0))
        else:
            excess = 1 if detector == "emccd" else rng.choice([0, rng.uniform(0.05, 0.6)])
            camera = cls(log_uniform(rng, 0.01, 0.6), float(excess))
        if rng.random() < 0.25:
            across = _smear(rng)
            down = across if rng.random() < 0.7 else _smear(rng)
            camera = replace(camera, smear=(down, across))
            if rng.random() < 0.6:
                camera = replace(camera, mottle=rng.uniform(0.2, 0.75))
        elif detector == "photomultiplier" and rng.random() < 0.35:
            camera = replace(camera, smear=((1,), _smear(rng)))
        if rng.random() < 0.1:
            camera = replace(camera, banding=rng.uniform(0.05, 0.3))
        if rng.random() < 0.1:
            camera = replace(camera, hot_pixels=log_uniform(rng, 2e-4, 5e-3))
        quietest = math.sqrt(camera.noise().variance(np.array(dark)))
        if rng.random() < 0.4:
            camera = replace(camera, step=min(log_uniform(rng, 0.2, 2) * quietest, bright / 30))
        if rng.random() < 0.2:
            low = dark - rng.uniform(-0.3, 1.5) * quietest if rng.random() < 0.6 else -math.inf
            high = bright * rng.uniform(0.8, 1.1) + 2 * quietest
            camera = replace(camera, limits=(low, high))
        return camera

    def noise(self) -> PoissonGaussian:
        """The noise before clipping, without bands, blotches and hot pixels."""
        powers = [np.dot(taps, taps) for taps in self.smear]
        down, across = (
            np.dot(taps[1:], taps[:-1]) / power
            for taps, power in zip(self.smear, powers, strict=True)
        )
        power = float(math.prod(powers))
        sigma = math.sqrt(power * self.read_noise**2 + self.step**2 / 12)
        return PoissonGaussian(sigma, power * (1 + self.excess), 0, float(down), float(across))

    def shoot(self, photons: Array, rng: Random) -> Shot:
        clean = self._smeared(photons)
        noise = self.noise()
        deviation = np.sqrt(noise.variance(clean))
        noisy = self._expose(photons, deviation, rng)
        if self.hot_pixels:
            hot = rng.random(clean.shape) < self.hot_pixels
            noisy[hot] += (deviation[hot] + noise.gain) * rng.uniform(2, 7, hot.sum())
        if np.isfinite(self.limits).any():
            # Another frame tells, without bias, how much the clipping moves the mean.
            other = self._expose(photons, deviation, rng)
            clean = clean + other.clip(*self.limits) - other
        if self.step:
            noisy = self.step * np.rint(noisy / self.step)
        return Shot(noisy.clip(*self.limits), clean, noise)

    def _expose(self, photons: Array, deviation: Array, rng: Random) -> Array:
        frame = rng.poisson(photons).astype(float)
        if self.excess:
            frame = rng.gamma(frame / self.excess, self.excess)
        read = self.read_noise * rng.normal(size=frame.shape)
        if self.read_spread:
            read *= rng.lognormal(-(self.read_spread**2), self.read_spread, frame.shape)
        frame = self._smeared(frame + read)
        if self.banding:
            frame += self.banding * deviation.min() * rng.normal(size=(len(frame), 1))
        if self.mottle:
            blotches = gaussian_filter(
                rng.normal(size=frame.shape), rng.uniform(1, 2.2), mode="wrap"
            )
            frame += self.mottle * deviation * blotches / blotches.std()
        return frame

    def _smeared(self, frame: Array) -> Array:
        for axis, taps in enumerate(self.smear):
            if len(taps) > 1:
                frame = convolve1d(frame, taps, axis, mode="mirror")
        return frame


def _smear(rng: Random) -> tuple[float, ...]:
    distances = np.arange(-3, 4)
    taps = [
        np.exp(-0.5 * (distances / rng.uniform(0.35, 1.1)) ** 2),
        np.exp(-0.5 * (distances / rng.uniform(0.4, 0.8)) ** 2),
        np.array([1, rng.uniform(0.1, 1)]),
        np.array([1, rng.uniform(1.5, 6), 1]),
        rng.uniform(0.1, 0.65) ** np.arange(5),
    ][rng.integers(5)]
    return tuple((taps / taps.sum()).tolist())
