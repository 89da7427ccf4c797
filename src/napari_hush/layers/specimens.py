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
    for _ in range(40):
        bends = ndimage.gaussian_filter1d(rng.standard_normal((600, 3)), 60, axis=0) * (0.4, 1, 1)
        steps = 0.5 * bends / np.linalg.norm(bends, axis=1, keepdims=True)
        path = rng.uniform(0, extent) + np.cumsum(steps, axis=0)
        path = path[((path >= 0) & (path < extent)).all(axis=1)]
        np.add.at(specimen, tuple((path // (Z_STEP, 1, 1)).astype(int).T), 70)
    blurred: Array = 2 + ndimage.gaussian_filter(specimen, (1.3, 1.2, 1.2))
    return blurred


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
