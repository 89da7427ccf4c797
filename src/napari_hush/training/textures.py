"""Drawn specimens that look like some kind of noise, so that the networks learn to keep them."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.fft import ifft2, irfft2, rfft2
from scipy.ndimage import distance_transform_edt, gaussian_filter

from napari_hush.aliases import Array
from napari_hush.noise.regions import block_means
from napari_hush.training import scenes
from napari_hush.training.scenes import Random, log_uniform


def texture(edge: int, rng: Random) -> Array:
    """From 0 to 1. Most fill the field, and so leave no plain place that shows the noise."""
    field = _KINDS[int(rng.integers(len(_KINDS)))](edge, rng)
    field = (field - field.min()) / (np.ptp(field) or 1)
    if rng.random() < 0.3:
        hills = scenes.smooth_field(edge, rng, log_uniform(rng, 12, 80))
        field *= 0.5 + 0.5 * np.tanh(log_uniform(rng, 0.3, 8) * (hills + rng.uniform(0, 1)))
    if rng.random() < 0.25:
        field += log_uniform(rng, 0.3, 10)
    scaled: Array = field / (field.max() or 1)
    return scaled


def _through_optics(field: Array, rng: Random, widest: float = 1.6) -> Array:
    """Under a Gaussian blur, or a lens that passes nothing beyond its limit."""
    width = log_uniform(rng, 0.7 if rng.random() < 0.8 else 0.45, widest)
    if rng.random() < 0.7:
        smooth: Array = gaussian_filter(field, width * rng.lognormal(0, 0.06, 2), mode="wrap")
        return smooth
    radius = np.hypot(np.fft.fftfreq(len(field))[:, None], np.fft.rfftfreq(len(field)))
    share = np.minimum(radius * width / 0.45, 1)
    transfer = np.arccos(share) - share * np.sqrt(1 - share**2)
    blurred: Array = irfft2(rfft2(field) * transfer, field.shape)
    return blurred


def _emitters(edge: int, density: float, rng: Random) -> Array:
    count, field = round(density * edge**2) + 1, np.zeros(edge**2)
    heights = rng.lognormal(0, rng.choice([0, 0.3, 0.7, 2]) * rng.random(), count)
    np.add.at(field, rng.integers(edge**2, size=count), heights)
    return field.reshape(edge, edge)


def _beads(edge: int, rng: Random) -> Array:
    return _through_optics(_emitters(edge, log_uniform(rng, 0.003, 0.4), rng), rng, 3)


def _stars(edge: int, rng: Random) -> Array:
    field = _emitters(edge, log_uniform(rng, 0.0001, 0.003), rng) ** rng.uniform(1, 2)
    return _through_optics(field, rng, 3)


def _binned_spots(edge: int, rng: Random, sparsest: float = 0.0005) -> Array:
    """Narrower than a pixel: few, like a camera's hot ones, or crowded like smeared photons."""
    density = log_uniform(rng, sparsest, 0.3)
    width = rng.uniform(0.22 if density < 0.02 else 0.35, 0.8)
    fine = gaussian_filter(_emitters(3 * edge, density / 9, rng), 3 * width, mode="wrap")
    return block_means(fine, 3, 3)


def _tissue(edge: int, rng: Random) -> Array:
    """Packed bodies, or the walls between them."""
    spacing = log_uniform(rng, 4.5, 22)
    rows, columns = np.mgrid[0:edge:spacing, 0:edge:spacing]
    columns[::2] += rng.choice([0, spacing / 2])
    grid = np.reshape([rows, columns], (2, -1))
    centres = (grid + spacing * rng.uniform(0.1, 0.5) * rng.uniform(-1, 1, grid.shape)) % edge
    heights = np.zeros((edge, edge))
    heights[*centres.astype(int) % edge] = rng.uniform(rng.uniform(0.1, 1), 1, centres.shape[1])
    distance, nearest = distance_transform_edt(heights == 0, return_indices=True)
    owner = nearest[0] * edge + nearest[1]
    walls = (owner != np.roll(owner, 1, 0)) | (owner != np.roll(owner, 1, 1))
    bodies = heights[*nearest] * ~walls * (distance < rng.uniform(0.3, 0.8) * spacing)
    share = rng.choice([0, 1, rng.random()])
    return _through_optics(share * walls + (1 - share) * bodies, rng)


def _mottle(edge: int, rng: Random) -> Array:
    """A random field, as of an amorphous film or of aligned fibres."""
    widths = log_uniform(rng, 0.65, 3) * np.array([1, rng.choice([1, 1, log_uniform(rng, 1, 20)])])
    field = gaussian_filter(rng.normal(size=(edge, edge)), widths, mode="wrap")
    skewed: Array = np.exp(log_uniform(rng, 0.01, 0.7) * field / field.std())
    return skewed


def _interference(edge: int, rng: Random) -> Array:
    """Laser speckle that the camera resolves."""
    frequencies = np.fft.fftfreq(edge)
    is_passed = np.hypot(frequencies[:, None], frequencies) < log_uniform(rng, 0.04, 0.22)
    waves = np.zeros((edge, edge), complex)
    waves[is_passed] = rng.normal(size=(is_passed.sum(), 2)) @ [1, 1j]
    intensity: Array = np.abs(ifft2(waves)) ** 2
    return intensity


def _lattice(edge: int, rng: Random) -> Array:
    """Fringes or rows of dots, whose strength varies from place to place."""
    y, x = np.indices((edge, edge))
    period, first = log_uniform(rng, 3.2, 18), rng.choice([0, rng.uniform(0, math.pi)])
    count = rng.integers(1, 4)
    angles = first + math.pi * np.arange(count) / count
    waves = sum(
        np.cos(2 * math.pi * ((x * math.cos(a) + y * math.sin(a)) / period + rng.random()))
        for a in angles
    )
    # Dots of this sharpness are about 0.7 pixels wide.
    sharpest = (period / (2 * math.pi * 0.7)) ** 2
    dots = np.exp(log_uniform(rng, 0.02, sharpest) * (waves - count))
    film = scenes.smooth_field(edge, rng, log_uniform(rng, 2, 10))
    field: Array = dots * np.exp(log_uniform(rng, 0.01, 0.3) * film)
    return field


def _array(edge: int, rng: Random) -> Array:
    """Dots of unlike heights on a square or a slanted grid."""
    pitch, turn = log_uniform(rng, 3.5, 18), rng.choice([0, rng.uniform(0, math.pi)])
    steps = np.exp(1j * np.array([turn, turn + math.pi / rng.choice([2, 2, 3])])) * pitch
    reach = math.ceil(edge / pitch)
    centres = steps @ (np.indices((2 * reach, 2 * reach)).reshape(2, -1) - reach + rng.random())
    places = edge / 2 + np.stack([centres.real, centres.imag])
    places = places[:, ((places > -3) & (places < edge + 3)).all(0), None]
    distances = ((np.arange(edge) - places) / log_uniform(rng, 0.6, 1.8)).astype(np.float32)
    rows, columns = np.exp(-0.5 * np.minimum(distances**2, 60))
    field: Array = (rows.T * rng.uniform(rng.random(), 1, len(rows)).astype(np.float32)) @ columns
    return field


def _tracks(edge: int, rng: Random) -> Array:
    """A kymograph, or straight fibres."""
    count = round(log_uniform(rng, 0.03, 0.6) * edge) + 1
    speeds = rng.normal(0, log_uniform(rng, 0.02, 1), count) * (rng.random(count) < rng.random())
    places = (rng.uniform(0, edge, count) + np.arange(edge)[:, None] * speeds).astype(int) % edge
    field = np.zeros((edge, edge))
    np.add.at(field, (np.arange(edge)[:, None], places), rng.uniform(0.2, 1, count))
    width = log_uniform(rng, 0.4, 2)
    lines: Array = gaussian_filter(field, (width * rng.integers(2), width))
    return lines


def _checks(edge: int, rng: Random) -> Array:
    """A test target, which may be drawn to the pixel."""
    rows, columns = (np.indices((edge, edge)) + rng.integers(24)) // rng.integers(3, 24)
    field: Array = (rows + rng.integers(2) * columns) % 2.0
    return _through_optics(field, rng) if rng.random() < 0.5 else field


def _felt(edge: int, rng: Random) -> Array:
    field: Array = np.sum([scenes.filaments(edge, rng) for _ in range(rng.integers(2, 5))], 0)
    return field


_KINDS: Sequence[Callable[[int, Random], Array]] = (
    *(_beads, _tissue, _lattice, _array, _binned_spots, _interference) * 2,
    *[partial(_binned_spots, sparsest=0.015)] * 3,
    _binned_spots,
    _tissue,
    _stars,
    _mottle,
    _mottle,
    _tracks,
    _felt,
    _checks,
)
