"""Clean scenes from 0 to about 1. They share no code with those that networks are trained on."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from skimage.draw import bezier_curve

from benchmarks.datasets import split
from napari_hush.aliases import Array

EDGE = 256


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def wave(shape: tuple[int, ...], period: float, angle: float) -> Array:
    """The phase of a plane wave at each pixel."""
    y, x = np.indices(shape)
    return 2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period


def smooth_field(shape: tuple[int, ...], width: float, rng: Generator) -> Array:
    """Random hills from 0 to 1."""
    field = gaussian_filter(rng.normal(size=shape), width)
    return (field - field.min()) / np.ptp(field)


def busy_window(plane: Array, edge: int, rng: Generator) -> tuple[slice, slice]:
    """Of a few random squares, the one that shows most."""
    corners = rng.integers(np.subtract(plane.shape, edge) + 1, size=(5, 2))
    windows = [np.s_[y : y + edge, x : x + edge] for y, x in corners]
    return max(windows, key=lambda window: plane[window].std())


def _to_unit_range(plane: Array) -> Array:
    low, high = np.percentile(plane, [0.1, 99.9])
    return ((plane - low) / (high - low)).clip(0, 1.5)


def _cells(edge: int, rng: Generator) -> Array:
    """Cells with outlines, nuclei and grain, which touch where they are crowded."""
    spacing = rng.uniform(28, 70)
    count = max(3, round((edge / spacing) ** 2))
    bends = [spacing * 0.6 * (smooth_field((edge, edge), 12, rng) - 0.5) for _ in "yx"]
    points = np.moveaxis(np.indices((edge, edge)) + bends, 0, -1)
    distances, nearest = KDTree(rng.uniform(0, edge, (count, 2))).query(points, k=2)
    own, other, cell = distances[..., 0], distances[..., 1], nearest[..., 0]
    depth = np.minimum(spacing * rng.uniform(0.4, 0.9) - own, (other - own) / 2)
    body = rng.uniform(0.1, 0.4) * (depth > 0) + rng.uniform(0, 0.7) * (own < 0.2 * spacing)
    grain = 0.4 + 1.2 * smooth_field((edge, edge), rng.uniform(1, 3), rng)
    outline = rng.uniform(0.3, 1.2) * np.exp(-(depth**2) / 2)
    return rng.uniform(0.4, 1, count)[cell] * (body * grain + outline)


def _spots(edge: int, rng: Generator) -> Array:
    plane = np.zeros((edge, edge))
    for width in (0.5, rng.uniform(1, 2.5)):
        count = 3 + round(edge**2 / rng.uniform(300, 2000))
        points = np.zeros_like(plane)
        points[*rng.integers(edge, size=(2, count))] = rng.uniform(0.3, 1, count)
        plane += 2 * np.pi * (width**2 + 1) * gaussian_filter(points, width)
    return plane + rng.uniform(0, 0.3) * smooth_field(plane.shape, 20, rng)


def _filaments(edge: int, rng: Generator) -> Array:
    plane = np.zeros((edge, edge))
    for _ in range(rng.integers(8, 45)):
        points = rng.integers(-edge // 4, edge + edge // 4, 6).tolist()
        plane[bezier_curve(*points, weight=1, shape=plane.shape)] += rng.uniform(0.3, 1)
    return plane + rng.uniform(0, 0.1) * smooth_field(plane.shape, 20, rng)


def drawn(rng: Generator, edge: int = EDGE) -> Array:
    draw = (_cells, _cells, _spots, _filaments)[rng.integers(4)]
    return _to_unit_range(gaussian_filter(draw(edge, rng), rng.uniform(0.8, 1.8)))


@cache
def _validation_micrographs(data: Path) -> list[Array]:
    # The blur takes out the micrograph's own noise.
    planes = split(data, "microscopy", validation=True)
    return [gaussian_filter(plane.astype(float), 0.8) for plane in planes]


def micrograph(data: Path, rng: Generator) -> Array:
    """A part of one that no model was trained on."""
    planes = _validation_micrographs(data)
    plane = planes[rng.integers(len(planes))]
    return _to_unit_range(np.rot90(plane[busy_window(plane, EDGE, rng)], rng.integers(4)))
