"""Clean scenes to photograph with simulated cameras: crops of images, and drawn specimens."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from napari_hush.aliases import Array
from napari_hush.noise.contrast import MODEL_CONTRAST

Random = np.random.Generator


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def crop(plane: Array, edge: int, zoom: float, rng: Random) -> Array:
    """A square in any orientation, at this magnification or the nearest that fits."""
    span = min(round(edge / zoom), *plane.shape)
    top, left = (rng.integers(length - span + 1) for length in plane.shape)
    piece = np.ascontiguousarray(plane[top : top + span, left : left + span], np.float32)
    if span < edge:
        # Enlarging would otherwise turn the image's own grain into structure.
        piece = gaussian_filter(piece, rng.uniform(0.3, 0.8))
    if span != edge:
        piece = np.asarray(Image.fromarray(piece).resize((edge, edge), Image.Resampling.LANCZOS))
    return np.rot90(piece, int(rng.integers(4)))[:: rng.choice([-1, 1])]


def busier_crop(plane: Array, edge: int, zoom: float, rng: Random) -> Array:
    """From 0 to about 1. Much of any image is background, which teaches little."""
    crops = (crop(plane, edge, zoom, rng) for _ in range(2))
    return max(crops, key=np.std) / MODEL_CONTRAST


def spots(edge: int, rng: Random, width: float | None = None, densest: float = 0.012) -> Array:
    """Gaussian spots anywhere between the pixels, with peaks up to 1."""
    count = round(log_uniform(rng, 0.0001, densest) * edge**2) + 1
    widths = (width or log_uniform(rng, 0.7, 2.8)) * rng.lognormal(
        0, rng.uniform(0, 0.25), (count, 1)
    )
    distances = np.arange(edge) - rng.uniform(0, edge, (2, count, 1))
    rows, columns = np.exp(-0.5 * np.minimum((distances / widths) ** 2, 200))
    field: Array = rows.T * rng.uniform(rng.uniform(0.05, 1), 1, count) @ columns
    return field


def filaments(edge: int, rng: Random, densest: float = 0.3) -> Array:
    """Curved lines with peaks near 1. Some bend so much that they close like membranes."""
    fine = np.zeros((2 * edge, 2 * edge))
    bend, common = log_uniform(rng, 0.003, 0.06), rng.uniform(0, np.pi)
    spread = rng.choice([0.2, 3, 3])
    for _ in range(round(log_uniform(rng, 0.01, densest) * edge) + 1):
        steps = rng.normal(rng.normal(0, bend / 5), bend, round(log_uniform(rng, 0.5, 8) * edge))
        heading = rng.normal(common, spread) + steps.cumsum()
        path = np.stack([np.sin(heading), np.cos(heading)]).cumsum(1) / 2
        points = np.floor(path + rng.uniform(0, 2 * edge, (2, 1))).astype(int) % (2 * edge)
        np.add.at(fine, tuple(points), rng.uniform(0.2, 1))
    width = 2 * log_uniform(rng, 0.7, 2.5)
    field: Array = gaussian_filter(fine, width)[::2, ::2] * width * 1.25
    return field


def specimen(edge: int, rng: Random) -> Array:
    """Spots, filaments, both or nothing at all, on an even or hazy background."""
    field = np.zeros((edge, edge))
    if rng.random() < 0.55:
        field += spots(edge, rng)
    if rng.random() < 0.5:
        field += filaments(edge, rng)
    if rng.random() < 0.5:
        haze = gaussian_filter(rng.normal(size=field.shape), rng.uniform(4, 16), truncate=2.5)
        field += rng.uniform(0, 0.3) * (haze - haze.min()) / np.ptp(haze)
    return field


def smooth_field(edge: int, rng: Random, width: float) -> Array:
    """Random hills about this wide, with a standard deviation of about 1."""
    knots = rng.normal(size=(2 * [max(round(edge / width / 2), 1) + 3])).astype(np.float32)
    box = (1, 1, len(knots) - 1, len(knots) - 1)
    return np.asarray(Image.fromarray(knots).resize((edge, edge), Image.Resampling.BICUBIC, box))


def cells(edge: int, rng: Random) -> Array:
    """Bodies with clear outlines, a grainy inside and nuclei, and at times spots or filaments."""
    shape = smooth_field(edge, rng, log_uniform(rng, 6, 30)) - rng.uniform(-0.3, 0.9)
    bodies = (shape > 0) * rng.uniform(0.1, 0.5) + (shape > 0.7) * rng.uniform(0, 0.5)
    bodies *= np.exp(rng.uniform(0, 0.35) * smooth_field(edge, rng, log_uniform(rng, 1.5, 8)))
    if rng.random() < 0.25:
        bodies += rng.uniform(0.2, 1) * (np.abs(shape) < 0.08)
    field: Array = gaussian_filter(bodies, rng.uniform(0.6, 2))
    for drawn in (spots, filaments):
        if rng.random() < 0.4:
            field += log_uniform(rng, 0.15, 0.8) * drawn(edge, rng)
    return field


def grating(edge: int, rng: Random) -> Array:
    """Stripes or a grid from 0 to 1, straight or bent, like sarcomeres or a test target."""
    y, x = np.indices((edge, edge))
    period, angle = log_uniform(rng, 3, 24), rng.choice([0, rng.uniform(0, np.pi)])
    bend = rng.choice([0, rng.uniform(0, 3)]) * smooth_field(edge, rng, 20)
    field, sharpness = np.ones((edge, edge)), log_uniform(rng, 0.3, period / 3)
    for turn in rng.permutation([0, np.pi / 2])[: rng.choice([1, 1, 2])]:
        phase = 2 * np.pi * (x * np.cos(angle + turn) + y * np.sin(angle + turn)) / period + bend
        field *= 0.5 + 0.5 * np.tanh(sharpness * np.sin(phase)) / np.tanh(sharpness)
    return field
