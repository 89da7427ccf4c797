"""Drawn specimens for the sample stacks, in photons. They are the same on every call."""

import numpy as np
from scipy import ndimage

from napari_hush.aliases import Array

_EDGE = 256
#: How many pixels apart the planes of the stack are.
Z_STEP = 2


def nuclei_and_fibres(planes: int = 32) -> Array:
    """ZYX: speckled nuclei among thin fibres, as a confocal microscope blurs them."""
    rng = np.random.default_rng(0)
    shape = (planes, _EDGE, _EDGE)
    extent = np.array(shape) * (Z_STEP, 1, 1)
    z, y, x = np.ogrid[0 : extent[0] : Z_STEP, :_EDGE, :_EDGE]
    chromatin = ndimage.gaussian_filter(rng.standard_normal(shape), (1, 2, 2))
    chromatin = (1 + 0.3 * chromatin / chromatin.std()).clip(0)
    specimen = np.zeros(shape)
    for row, column in _scattered(rng, 4):
        depth, radii = rng.uniform(0.3, 0.7) * extent[0], rng.uniform(14, 23, 3)
        offsets = (z - depth, y - row, x - column)
        inside = sum((one / radius) ** 2 for one, radius in zip(offsets, radii, strict=True)) < 1
        specimen[inside] = rng.uniform(10, 22) * chromatin[inside]
    _add_fibres(specimen, 40, 70, rng)
    blurred: Array = 2 + ndimage.gaussian_filter(specimen, (1.3, 1.2, 1.2))
    return blurred


def spots_in_a_cell(planes: int = 24) -> Array:
    """ZYX: 100 like spots, such as single molecules of RNA, in a cell's own glow."""
    rng, points = np.random.default_rng(2), np.zeros((planes, _EDGE, _EDGE))
    places = (_EDGE / 5 + 0.6 * _scattered(rng, 10)).astype(int)
    points[rng.integers(5, planes - 5, len(places)), *places.T] = 1
    spots = ndimage.gaussian_filter(points, (1.3, 1.4, 1.4))
    radius = np.hypot(*(np.indices((_EDGE, _EDGE)) - _EDGE / 2))
    cell = 3 + 3 * ndimage.gaussian_filter((radius < 0.46 * _EDGE) * 1.0, 5)
    photons: Array = cell + 8 * spots / spots.max()
    return photons


def fibres_and_beads(planes: int = 32, edge: int = 160) -> Array:
    """ZYX, without any blur. In the middle plane lie two beads that are six pixels apart."""
    rng, specimen = np.random.default_rng(3), np.zeros((planes, edge, edge))
    _add_fibres(specimen, 25, 2500, rng)
    specimen[planes // 2, edge // 2, edge // 2 + np.array([-3, 3])] = 30_000
    soft: Array = ndimage.gaussian_filter(specimen, 0.7)
    return soft


def _add_fibres(specimen: Array, count: int, light: float, rng: np.random.Generator) -> None:
    extent = np.array(specimen.shape) * (Z_STEP, 1, 1)
    for _ in range(count):
        bends = ndimage.gaussian_filter1d(rng.standard_normal((600, 3)), 60, axis=0) * (0.4, 1, 1)
        steps = 0.5 * bends / np.linalg.norm(bends, axis=1, keepdims=True)
        path = rng.uniform(0, extent) + np.cumsum(steps, axis=0)
        path = path[((path >= 0) & (path < extent)).all(axis=1)]
        np.add.at(specimen, tuple((path // (Z_STEP, 1, 1)).astype(int).T), light)


def firing_cells(frames: int = 64) -> Array:
    """TYX: cell bodies whose calcium rises within a frame and decays over several."""
    rng = np.random.default_rng(1)
    y, x = np.ogrid[:_EDGE, :_EDGE]
    neuropil = ndimage.gaussian_filter(rng.standard_normal((_EDGE, _EDGE)), 3)
    movie = np.tile(4 + 0.5 * neuropil / neuropil.std(), (frames, 1, 1))
    decay = np.exp(-np.arange(frames) / 5)
    for row, column in _scattered(rng, 7):
        distance = np.hypot(y - row, (x - column) * rng.uniform(0.8, 1.2)) / rng.uniform(6, 9)
        # The indicator stays out of the nucleus.
        body = ndimage.gaussian_filter((distance < 1) - 0.6 * (distance < 0.5), 1)
        spikes = (rng.random(frames) < 0.035) * rng.uniform(1, 3, frames)
        brightness = rng.uniform(3, 6) * (1 + np.convolve(spikes, decay)[:frames])
        movie += brightness[:, None, None] * body
    return movie


def _scattered(rng: np.random.Generator, across: int) -> Array:
    """A place near the middle of each square of a grid, so that cells seldom touch."""
    squares = np.array(list(np.ndindex(across, across)))
    places: Array = (squares + rng.uniform(0.25, 0.75, squares.shape)) * _EDGE / across
    return places
