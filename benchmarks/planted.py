"""Objects of a known significance, on known backgrounds, and how much of their light is kept."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from napari_hush.aliases import Array, Index
from napari_hush.training.scenes import Random

GROUNDS = ("flat", "correlated", "photons", "haze", "cells", "crowded", "sparse")
#: Between the apertures of spots, in pixels.
_GAPS = {"crowded": 1, "sparse": 50}
#: The blur that makes neighbouring pixels' noise correlate by a half.
_GRAIN = 0.62
_PHOTONS = 10


@dataclass(frozen=True)
class Planted:
    noisy: Array
    background: Array
    #: Without noise.
    objects: Array
    #: The pixels within three widths of an object.
    apertures: Array

    def light(self, image: Array) -> float:
        return float((image - self.background)[self.apertures].sum())

    def kept(self, result: Array) -> float:
        """In %, of the noisy image's light."""
        return 100 * self.light(result) / self.light(self.noisy)


def spots(shape: Index, widths: tuple[float, ...], steps: Index, rng: Random) -> Array:
    """Gaussian spots with a peak of 1, each off its place on a grid by up to a tenth of a step."""
    places = np.meshgrid(
        *(np.arange(s / 2, n - s / 2 + 1, s) for n, s in zip(shape, steps, strict=True))
    )
    profiles = []
    for place, length, step, width in zip(places, shape, steps, widths, strict=True):
        centres = place.ravel() + step * rng.uniform(-0.1, 0.1, place.size)
        profiles.append(np.exp(-0.5 * ((np.arange(length) - centres[:, None]) / width) ** 2))
    if len(shape) == 2:
        return profiles[0].T @ profiles[1]
    return np.stack([(profiles[1].T * depth) @ profiles[2] for depth in profiles[0].T])


def filaments(edge: int, width: float, rng: Random) -> Array:
    """Wavy lines with a peak of 1."""
    y, x = np.indices((edge, edge))
    field = np.zeros((edge, edge))
    for middle in range(32, edge, 64):
        phase = x / 25 + rng.uniform(0, 7)
        distance = (y - middle - 14 * np.sin(phase)) / np.hypot(1, 14 / 25 * np.cos(phase))
        field += np.exp(-0.5 * (distance / width) ** 2)
    return field


def peak_for(significance: float, widths: tuple[float, ...], ground: str) -> float:
    """In σ of the background, the peak that a filter of the spot's own shape finds so well.

    With photons, the spot's own add to the noise by half, as they do in a likelihood ratio.
    """
    profiles = [np.exp(-0.5 * (np.arange(-20, 21) / width) ** 2) for width in widths]
    signal = np.prod([profile @ profile for profile in profiles])
    variance = signal
    if ground == "correlated":
        grain = gaussian_filter(np.eye(41)[20], _GRAIN)
        blurred = [np.convolve(profile, grain / np.linalg.norm(grain)) for profile in profiles[-2:]]
        variance = np.prod([profile @ profile for profile in (*profiles[:-2], *blurred)])
    peak = significance * np.sqrt(variance) / signal
    if ground == "photons":
        own = (2 / 3) ** (len(widths) / 2) / np.sqrt(_PHOTONS)
        peak *= np.sqrt(1 + own * peak / 2)
    return float(peak)


def planted(field: Array, peak: float, ground: str, rng: Random) -> Planted:
    """The noise of the background is 1."""
    background = np.broadcast_to(_background(field.shape[-2:], ground, rng), field.shape)
    clean, noise = background + peak * field, rng.normal(size=field.shape)
    if ground == "correlated":
        noise = gaussian_filter(noise, _GRAIN, axes=(-2, -1))
        noise /= noise.std()
    if ground == "photons":
        photon = 1 / np.sqrt(_PHOTONS)
        noise = photon * rng.poisson(clean / photon) - clean
    return Planted(clean + noise, background, peak * field, field > np.exp(-4.5))


def planted_spots(width: float, significance: float, ground: str, edge: int = 384) -> Planted:
    rng = np.random.default_rng([round(10 * width), round(significance), GROUNDS.index(ground)])
    step = round(6 * width + _GAPS.get(ground, 16))
    field = spots((edge, edge), (width, width), (step, step), rng)
    return planted(field, peak_for(significance, (width, width), ground), ground, rng)


def planted_in_stack(
    widths: tuple[float, ...], significance: float, ground: str, edge: int = 256
) -> Planted:
    """One layer of spots in 16 planes. The first width is that across them."""
    rng = np.random.default_rng([*(round(10 * w) for w in widths), GROUNDS.index(ground)])
    step = round(6 * widths[1] + 10)
    field = spots((16, edge, edge), widths, (16, step, step), rng)
    return planted(field, peak_for(significance, widths, ground), ground, rng)


def protocol_spots(peak: float, seed: int, edge: int = 192) -> Planted:
    """Poisson counts on a background of 20, with apertures of 7 × 7 × 7 voxels."""
    centres = np.zeros((15, edge, edge))
    centres[7, 12:-8:19, 12:-8:19] = 1
    field = gaussian_filter(centres, (1.5, 1.3, 1.3))
    objects, background = peak * field / field.max(), np.full(centres.shape, 20.0)
    noisy = np.random.default_rng(seed).poisson(background + objects).astype(np.uint16)
    return Planted(noisy, background, objects, maximum_filter(centres, 7) > 0)


def _background(shape: Index, ground: str, rng: Random) -> Array:
    def clouds(width: float) -> Array:
        field = gaussian_filter(rng.normal(size=shape), width)
        return field / field.std()

    if ground == "haze":
        return 10 + 2 * clouds(20) + np.arange(shape[1]) / 20
    if ground == "cells":
        inside = gaussian_filter((clouds(30) > -0.5).astype(float), 3)
        return 5 + inside * (4 + 0.5 * clouds(6))
    return np.full(shape, np.sqrt(_PHOTONS))
