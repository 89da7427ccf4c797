"""Clean specimens that look like some kind of noise, from 0 to about 1, at random sizes."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import erf
from skimage import data
from skimage.draw import bezier_curve

from benchmarks.specimens import busy_window, log_uniform, smooth_field, wave
from napari_hush.aliases import Array
from napari_hush.noise.regions import block_means


def _points(edge: int, count: float, rng: Generator, dimmest: float = 0.3) -> Array:
    plane, count = np.zeros((edge, edge)), max(round(count), 3)
    np.add.at(plane, tuple(rng.integers(edge, size=(2, count))), rng.uniform(dimmest, 1, count))
    return plane


def _through_a_lens(plane: Array, rng: Generator, widest: float = 1.8) -> Array:
    return ndimage.gaussian_filter(plane, rng.uniform(0.8, widest))


def _two_nearest(edge: int, spacing: float, rng: Generator) -> tuple[Array, Array, Array]:
    """Of centres that keep their distance: how far the nearest two are, and a random share."""
    count = round(edge / spacing) + 3
    rows, columns = np.indices((count, count), float) - 1
    centres = np.stack([rows, columns + rows % 2 / 2], -1).reshape(-1, 2)
    centres = spacing * (centres + rng.uniform(-0.35, 0.35, centres.shape))
    distances, nearest = KDTree(centres).query(np.moveaxis(np.indices((edge, edge)), 0, -1), k=2)
    return distances[..., 0], distances[..., 1], rng.random(len(centres))[nearest[..., 0]]


def dense_spots(edge: int, rng: Generator) -> Array:
    """Beads or vesicles that touch and overlap, like noise that was enlarged."""
    return _through_a_lens(_points(edge, edge**2 * log_uniform(rng, 0.02, 0.2), rng), rng, 2.5)


def single_molecules(edge: int, rng: Generator) -> Array:
    emitters = _points(edge, edge**2 * log_uniform(rng, 0.002, 0.03), rng, dimmest=0) ** 2
    return _through_a_lens(emitters, rng, 1.5)


def packed_cells(edge: int, rng: Generator) -> Array:
    spacing = log_uniform(rng, 5, 16)
    own, other, brightness = _two_nearest(edge, spacing, rng)
    is_inside = (own < rng.uniform(0.35, 0.5) * spacing) & (other - own > 1)
    return _through_a_lens(is_inside * (0.4 + 0.6 * brightness), rng, 1.3)


def foam(edge: int, rng: Generator) -> Array:
    own, other, _ = _two_nearest(edge, log_uniform(rng, 6, 20), rng)
    return _through_a_lens(np.exp(-((other - own) ** 2) / 2), rng, 1.3)


def fibres(edge: int, rng: Generator) -> Array:
    """A felt, or bundles along an axis that look like a camera's stripes."""
    plane, stray = np.zeros((edge, edge)), rng.choice([0.02, 0.15, 1]) * edge
    for _ in range(round(edge * rng.uniform(0.2, 1))):
        across = rng.uniform(0, edge) + rng.normal(0, stray, 3)
        points = np.column_stack([[-2, edge / 2, edge + 2], across]).round().astype(int)
        plane[bezier_curve(*points.ravel().tolist(), 1, plane.shape)] += rng.uniform(0.3, 1)
    return np.rot90(_through_a_lens(plane, rng, 1.3), rng.integers(2))


def speckle(edge: int, rng: Generator) -> Array:
    """Laser speckle that the camera resolves, as when the pattern itself is what is measured."""
    frequencies = np.fft.fftfreq(edge)
    pupil = np.hypot(frequencies[:, None], frequencies) < 1 / (2 * log_uniform(rng, 2.5, 10))
    return np.abs(np.fft.ifft2(pupil * np.exp(2j * np.pi * rng.random(pupil.shape)))) ** 2


def real_texture(edge: int, rng: Generator) -> Array:
    photograph = (data.grass, data.gravel, data.brick)[rng.integers(3)]().astype(float)
    # The blur takes out the photograph's own noise.
    smooth = ndimage.gaussian_filter(photograph, rng.uniform(0.8, 1.3))
    smaller = ndimage.zoom(smooth, rng.uniform(max(edge / len(smooth), 0.6), 1))
    part = smaller[busy_window(smaller, edge, rng)]
    return np.rot90(part - part.min(), rng.integers(4))


def regular_array(edge: int, rng: Generator) -> Array:
    """Wells, pillars or traps, like ripple or a colour mosaic."""
    pitch, width = log_uniform(rng, 4, 16), rng.uniform(0.7, 1.5)
    angle = rng.choice([0, rng.uniform(0, np.pi / 2)])
    places = [wave((edge, edge), pitch, angle + turn) / (2 * np.pi) for turn in (0, np.pi / 2)]
    nearest = np.rint(places).astype(int)
    heights = rng.uniform(rng.uniform(0.3, 1), 1, (edge, edge))[*nearest % edge]
    return heights * np.exp(-np.sum((places - nearest) ** 2, 0) * (pitch / width) ** 2 / 2)


def lattice_fringes(edge: int, rng: Generator) -> Array:
    """Weak waves over an amorphous film, as in an electron micrograph."""
    shape, period = (edge, edge), log_uniform(rng, 3.5, 12)
    angles = rng.uniform(0, np.pi) + np.pi / 3 * np.arange(rng.integers(1, 4))
    fringes = np.mean([np.sin(wave(shape, period, angle)) for angle in angles], axis=0)
    film = 1 + rng.uniform(0.1, 0.5) * smooth_field(shape, rng.uniform(2, 5), rng)
    return film * (1 + log_uniform(rng, 0.04, 0.4) * fringes)


def kymograph(edge: int, rng: Generator) -> Array:
    """Time runs along one axis. Resting particles draw lines like stripes, sharp ones if binned."""
    count, resting = round(edge * rng.uniform(0.05, 0.3)), rng.uniform(0.5, 1.2)
    speeds = rng.normal(0, 0.4, count) * (rng.random(count) > resting)
    times, plane = np.arange(edge)[:, None], np.zeros((edge, edge))
    places = np.rint(rng.uniform(0, edge, count) + times * speeds).astype(int) % edge
    np.add.at(plane, (times, places), rng.uniform(0.3, 1, count))
    return np.rot90(ndimage.gaussian_filter1d(plane, rng.uniform(0.3, 1.5)), rng.integers(2))


def undersampled_spots(edge: int, rng: Generator) -> Array:
    """On a binned camera, a spot lights about one pixel, like a hot one."""
    count, width = round(edge**2 * log_uniform(rng, 0.001, 0.01)) + 3, rng.uniform(0.25, 0.55)
    borders = np.arange(edge + 1) - rng.uniform(0, edge, (2, count, 1))
    down, across = np.diff(erf(borders / (width * 2**0.5))) / 2
    return (rng.uniform(0.3, 1, (count, 1)) * down).T @ across


def crowded_sharp_spots(edge: int, rng: Generator) -> Array:
    """Tracer particles under a weak objective, like photons that were smeared."""
    fine = _points(4 * edge, edge**2 * log_uniform(rng, 0.02, 0.2), rng)
    return block_means(ndimage.gaussian_filter(fine, 4 * rng.uniform(0.45, 0.7)), 4, 4)


def stars(edge: int, rng: Generator) -> Array:
    """A few objects up to a thousand times as bright as the others."""
    points = _points(edge, edge**2 / rng.uniform(500, 4000), rng, dimmest=0)
    sharp = np.where(points > 0, 1000.0 ** (points / points.max()), 0)
    return ndimage.gaussian_filter(sharp, rng.uniform(1, 2.5), truncate=8)


SPECIMENS: dict[str, Callable[[int, Generator], Array]] = {
    "dense spots": dense_spots,
    "single molecules": single_molecules,
    "packed cells": packed_cells,
    "foam": foam,
    "fibres": fibres,
    "speckle": speckle,
    "real texture": real_texture,
    "regular array": regular_array,
    "lattice fringes": lattice_fringes,
    "kymograph": kymograph,
    "undersampled spots": undersampled_spots,
    "crowded sharp spots": crowded_sharp_spots,
    "stars": stars,
}


def lookalike(name: str, edge: int, rng: Generator) -> Array:
    scene = SPECIMENS[name](edge, rng)
    return scene / scene.max()
