"""Frames of any specimen with any noise: raw, uneven, resampled, filtered or compressed.

This is the one simulator from which the noise reader and the deep network learn. It draws a scene,
an exposure and some processing. When Hush fails on an image, that image's kind belongs here.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.ndimage import gaussian_filter

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.networks.cells import to_whole_cells
from napari_hush.noise.contrast import MODEL_CONTRAST
from napari_hush.noise.regions import block_means
from napari_hush.noise.spectra import CELL, band_coefficients
from napari_hush.training import exposures, processing, scenes
from napari_hush.training.cameras import Camera
from napari_hush.training.exposures import Exposure
from napari_hush.training.processing import ProcessingStep, Resampling
from napari_hush.training.scenes import Random, log_uniform
from napari_hush.training.textures import texture

Choice = TypeVar("Choice")
#: Of all frames: photographs, micrographs, drawn cells, drawn textures, faint objects or none, and
#: real textures. Only the noise reader needs the last.
SHARES = (0.4, 0.33, 0.06, 0.13, 0.08, 0)
#: A user's images take the place of the first two. The rest keep the network from erasing.
OWN_SHARES = (0, 0.8, 0.04, 0.08, 0.08, 0)
DRAWN_SHARES = (0, 0, 0.3, 0.4, 0.3, 0)
#: Such a texture is mostly a photograph's own noise, and would teach the reader to doubt all noise.
_AS_GOOD_AS_WHITE = 0.86


@dataclass(frozen=True)
class AnyNoise:
    """Planes have contrast 255."""

    photographs: Sequence[Array]
    micrographs: Sequence[Array]
    shares: Sequence[float] = SHARES
    #: A factor on the chance of each step of processing.
    processed: float = 1

    def frames(self, edge: int, count: int, rng: Random) -> Array:
        """The truth and then `count` frames of it, in units of the noise's root mean square."""
        while True:
            planes = self._processed(edge, count, rng)
            # Clipping or compression may leave a frame without any noise.
            if planes[1].std() > 0 and (unit := np.sqrt(np.mean((planes[1] - planes[0]) ** 2))) > 0:
                scaled = (planes - np.median(planes[1, ::4, ::4])) / unit
                turns = int(rng.integers(4))
                return np.ascontiguousarray(np.rot90(scaled, turns, (1, 2)), np.float32)

    def _processed(self, edge: int, count: int, rng: Random) -> Array:
        kinds = self._photograph, self._micrograph, _drawn, _texture, _faint, self._real_texture
        kind = _pick(list(zip(self.shares, kinds, strict=True)), rng)
        # Photographs mostly serve to show what texture looks like.
        is_plain = kind == self._photograph and rng.random() < 0.85
        resample = None if is_plain else _pick(_RESAMPLINGS, rng)
        resampling = resample(edge, rng) if resample else None
        scene = kind(resampling.source_edge if resampling else edge, rng)
        exposure = exposures.white if is_plain else _pick(_EXPOSURES, rng)
        often_bright = {_texture: 0.3, self._photograph: 0.3, self._real_texture: 0.8}
        if kind is _faint:
            exposure = _pick(_EXPOSURES_OF_EVEN_GROUND, rng)
        elif not is_plain and rng.random() < often_bright.get(kind, 0):
            exposure = exposures.bright
        planes = exposure(scene, count, rng)
        if resampling:
            planes = resampling(planes, rng)
        if is_plain or exposure is exposures.starved:
            return planes
        steps = _FEWER_STEPS if resampling else _STEPS
        taken = [step for chance, step in steps if rng.random() < self.processed * chance]
        for step in taken:
            planes = step(planes, rng)
        if (resampling or taken) and rng.random() < 0.35:
            planes = processing.rounded(planes, rng)
        if rng.random() < (0.2 if resampling else 0.05):
            planes = processing.padded_with_a_constant(planes, rng)
        return -planes if rng.random() < 0.15 else planes

    def _photograph(self, edge: int, rng: Random) -> Array:
        plane = self.photographs[int(rng.integers(len(self.photographs)))]
        scene = scenes.busier_crop(plane, edge, min(rng.uniform(0.45, 1.35), 1), rng).clip(0)
        return scene.max() - scene if rng.random() < 0.3 else scene

    def _real_texture(self, edge: int, rng: Random) -> Array:
        """The roughest of some crops, as pixels see it that are too large for its detail."""
        planes = (self.photographs[n] for n in rng.integers(len(self.photographs), size=6))
        step = 2 if rng.random() < 0.8 else 3
        crops = [scenes.crop(plane, step * edge, 1, rng) for plane in planes]
        fine = max(crops, key=lambda one: float(np.median(np.abs(np.diff(one[::4])))))
        scene = fine[::step, ::step] if rng.random() < 0.4 else block_means(fine, step, step)
        if _whiteness(scene) > _AS_GOOD_AS_WHITE:
            return self._real_texture(edge, rng)
        return np.asarray(scene.clip(0) / MODEL_CONTRAST)

    def _micrograph(self, edge: int, rng: Random) -> Array:
        plane = self.micrographs[int(rng.integers(len(self.micrographs)))]
        scene: Array = scenes.busier_crop(plane, edge, log_uniform(rng, 0.5, 2), rng)
        # The blur takes out most of the micrograph's own noise.
        scene = gaussian_filter(scene, rng.uniform(0.3, 0.9)).clip(0)
        if rng.random() < 0.5:
            scene = (scene - scene.min() * rng.random()) / max(scene.max(), 0.1)
        if rng.random() < 0.2:
            drawn = scenes.spots if rng.random() < 0.6 else scenes.filaments
            scene += log_uniform(rng, 0.1, 1) * drawn(edge, rng) * (0.2 + np.sqrt(scene))
        return scene


def _whiteness(scene: Array) -> float:
    """Its finest detail over its middling detail, where the two are most alike."""
    powers = np.square(band_coefficients(to_whole_cells(scene.astype(np.float32), CELL))).mean(2)
    finest, middling = (triangle_mean(powers[n, n].mean((0, 1)), 3) for n in np.s_[5:, 2:5])
    return float(np.quantile(np.sqrt(finest / (middling + 1e-12)), 0.75))


def _drawn(edge: int, rng: Random) -> Array:
    scene = (scenes.specimen if rng.random() < 0.35 else scenes.cells)(edge, rng)
    if rng.random() < 0.3:
        depth = rng.uniform(0.3, 1)
        scene = (scene + rng.choice([0, 0.5])) * (1 - depth * scenes.grating(edge, rng))
    return scene


def _texture(edge: int, rng: Random) -> Array:
    if rng.random() < 0.08:
        # One colour of a mosaic has every second pixel, and so is finer than a lens allows.
        return texture(2 * edge, rng)[::2, ::2]
    return texture(edge, rng)


def _faint(edge: int, rng: Random) -> Array:
    """The even or gently shaded ground on which `_faint_exposure` puts its objects."""
    hills = scenes.smooth_field(edge, rng, log_uniform(rng, 15, 150))
    if rng.random() < 0.25:
        hills = gaussian_filter(2.0 * (hills > 0), rng.uniform(1, 6))
    ground: Array = np.exp(rng.choice([0, log_uniform(rng, 0.02, 0.6)]) * hills)
    return ground


def _faint_exposure(ground: Array, count: int, rng: Random) -> Array:
    """Objects near the limit of detection, where light is lost, or none, where it is invented."""
    edge, photons = len(ground), log_uniform(rng, 2, 3000) * ground
    camera = Camera.random(photons, rng)
    noise, kind = camera.noise(), rng.random()
    # That of white noise which is as strong in the mean of many pixels.
    deviation = np.sqrt(noise.variance(photons) * noise.grain_area)
    if kind < 0.45:
        width = log_uniform(rng, 0.9, 3.3)
        peak = log_uniform(rng, 5.5, 14) / (math.sqrt(math.pi) * width)
        photons += peak * deviation * scenes.spots(edge, rng, width, 0.02 / width**2)
    elif kind < 0.6:
        photons += log_uniform(rng, 0.6, 3) * deviation * scenes.filaments(edge, rng, 0.08)
    return exposures.shots(camera, photons, count, rng)


def _pick(choices: Sequence[tuple[float, Choice]], rng: Random) -> Choice:
    return choices[rng.choice(len(choices), p=[share for share, _ in choices])][1]


_EXPOSURES: Sequence[tuple[float, Exposure]] = (
    (0.54, exposures.raw),
    (0.05, exposures.white),
    (0.04, exposures.stitched),
    (0.08, exposures.clipped),
    (0.06, exposures.starved),
    (0.05, exposures.speckled),
    (0.08, exposures.corrected),
    (0.06, exposures.ratio),
    (0.04, exposures.reconstructed),
)
#: Lopsided noise is soonest taken for objects where there are none.
_EXPOSURES_OF_EVEN_GROUND: Sequence[tuple[float, Exposure]] = (
    (0.5, _faint_exposure),
    (0.1, exposures.speckled),
    (0.15, exposures.stitched),
    (0.25, exposures.in_colour),
)
_RESAMPLINGS: Sequence[tuple[float, Callable[[int, Random], Resampling] | None]] = (
    (0.78, None),
    (0.15, Resampling.enlarging),
    (0.04, Resampling.rotating),
    (0.03, Resampling.deskewing),
)
#: Each is taken with its own chance, in this order.
_STEPS: Sequence[tuple[float, ProcessingStep]] = (
    (0.11, processing.demosaiced),
    (0.02, processing.zero_filled),
    (0.015, processing.without_background),
    (0.03, processing.richardson_lucy_deconvolved),
    (0.03, processing.wiener_deconvolved),
    (0.03, processing.with_a_curve),
    (0.035, processing.sharpened),
    (0.07, processing.compressed),
)
_FEWER_STEPS: Sequence[tuple[float, ProcessingStep]] = (
    (0.03, processing.sharpened),
    (0.04, processing.compressed),
)
