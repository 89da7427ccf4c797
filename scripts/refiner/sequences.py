"""Clean stacks to photograph with simulated cameras: cut from volumes, drawn, or set in motion.

Each has values from 0 to about 1.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates, zoom

from napari_hush.aliases import Array, Index
from napari_hush.training.scenes import Random, log_uniform

#: Gives a square scene of this edge.
SceneMaker = Callable[[int, Random], Array]
_BORDER = 12


def from_volume(volumes: Sequence[Array], shape: Index, rng: Random) -> Array:
    """A piece of a real volume, sliced along any of its axes, with at most `shape`'s planes."""
    planes, edge, _ = shape
    volume = volumes[int(rng.integers(len(volumes)))]
    axis = int(rng.choice(3, p=[0.6, 0.2, 0.2]))
    if min(np.delete(volume.shape, axis)) >= edge / 2:
        volume = np.moveaxis(volume, axis, 0)
    volume = volume[:: int(rng.choice([1, 1, 1, 1, 2, 2, 3, 5]))]
    span = min(round(edge / log_uniform(rng, 0.6, 1.8)), *volume.shape[1:])
    sizes = (min(planes, len(volume)), span, span)
    starts = (rng.integers(n - size + 1) for n, size in zip(volume.shape, sizes, strict=True))
    piece = volume[*(slice(at, at + size) for at, size in zip(starts, sizes, strict=True))]
    piece = gaussian_filter(piece, (0, *[rng.uniform(0.4, 0.8)] * 2))
    piece = np.stack([zoom(plane, edge / span, order=1) for plane in piece])
    turned: Array = np.rot90(piece, int(rng.integers(4)), (1, 2))[:, :: rng.choice([-1, 1])]
    return turned / max(turned.max(), 0.3)


def drawn_volume(shape: Index, rng: Random) -> Array:
    """Nuclei, membranes, fibres and spots, as a microscope sections them."""
    size = log_uniform(rng, 3, 12)
    depth = size / log_uniform(rng, 0.7, 5)
    first, second = (_smooth_field(shape, depth, size, rng) for _ in range(2))
    thin = rng.uniform(0.6, 1.5) / size
    inside = first > rng.uniform(0, 1.2)
    nuclei = inside * (1 + rng.uniform(0, 0.35) * _smooth_field(shape, 1, 2, rng))
    # One field is zero on surfaces, and two are zero together on curves.
    membranes = np.exp(-((second / thin) ** 2))
    fibres = 3 * np.exp(-(first**2 + second**2) / thin**2)
    spots = 30.0 * (rng.random(shape) < log_uniform(rng, 3e-5, 2e-3)) * rng.random(shape)
    parts = [nuclei, membranes, fibres, spots]
    chosen = rng.random(len(parts)) < 0.35
    chosen[rng.integers(len(parts))] = True
    volume = sum(rng.uniform(0.3, 1) * part for part, on in zip(parts, chosen, strict=True) if on)
    width = rng.uniform(0.6, 1.8)
    volume = gaussian_filter(volume, (log_uniform(rng, 0.3, 3), width, width)).clip(0)
    volume /= max(volume.max(), 1e-3)
    inverted = rng.random() < 0.2
    return np.asarray(1 - 0.9 * volume if inverted else volume)


def animated(make_scene: SceneMaker, shape: Index, rng: Random) -> Array:
    """A scene that is still, flows, changes or goes out of focus, at times over a second one."""
    frames = _one_layer(make_scene, shape, rng)
    if rng.random() < 0.25:
        frames += log_uniform(rng, 0.2, 1) * _one_layer(make_scene, shape, rng)
    return frames


def _one_layer(make_scene: SceneMaker, shape: Index, rng: Random) -> Array:
    count, edge, _ = shape
    scene = make_scene(edge + 2 * _BORDER, rng).astype(np.float32)
    inner = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER]
    frames = np.repeat(scene[inner][None], count, 0)
    if rng.random() < 0.7:
        frames = _flowing(scene, shape, rng)
    if rng.random() < 0.4:
        change = _smooth_field(shape, log_uniform(rng, 0.3, 5), log_uniform(rng, 1, 12), rng)
        frames *= np.exp(log_uniform(rng, 0.01, 0.3) * change)
    if rng.random() < 0.15:
        blurs = np.abs(np.arange(count) - rng.uniform(0, count)) * log_uniform(rng, 0.05, 0.8)
        pairs = zip(frames, blurs.clip(max=6), strict=True)
        frames = np.stack([gaussian_filter(frame, blur) for frame, blur in pairs])
    clipped: Array = frames.clip(0)
    return clipped


def _flowing(scene: Array, shape: Index, rng: Random) -> Array:
    count, edge, _ = shape
    speed, size = log_uniform(rng, 0.03, 5), log_uniform(rng, 8, 40)
    memory = rng.uniform(0.5, 6)
    steps = np.stack([_smooth_field(shape, memory, size, rng) for _ in "yx"], 1)
    # What is left of drift and jitter once whole planes are aligned.
    jitter = rng.uniform(-0.5, 0.5, (count, 2, 1, 1))
    if rng.random() >= 0.3:
        jitter[:] = 0
    paths = speed * steps.cumsum(0)
    drift = paths.mean((2, 3), keepdims=True) if rng.choice([False, True]) else 0
    paths -= paths[count // 2] + drift
    places = (paths + jitter + np.indices((edge, edge)) + _BORDER) * 2
    fine = zoom(scene, 2, order=3, grid_mode=True, mode="reflect")
    return np.stack([map_coordinates(fine, at, order=1, mode="reflect") for at in places])


def with_events(frames: Array, rng: Random) -> Array:
    """Cells and puncta that light up at once and fade, blink, or go dark."""
    count, edge, _ = frames.shape
    frames, times = frames.copy(), np.arange(count)
    rows, columns = np.ogrid[:edge, :edge]
    strength, softness = log_uniform(rng, 0.1, 2), log_uniform(rng, 0.05, 1.2)
    for _ in range(round(log_uniform(rng, 4, 50))):
        distance = np.hypot(rows - rng.uniform(0, edge), columns - rng.uniform(0, edge))
        body = (0.5 + (log_uniform(rng, 1, 8) - distance) / (4 * softness)).clip(0, 1)
        since = times - rng.integers(count)
        trace = (since >= 0) * np.exp(-np.abs(since) / rng.choice([0.1, log_uniform(rng, 1, 30)]))
        resting = rng.uniform(0, 1)
        if rng.random() >= 0.6:
            resting = 0
        trace = 1 - trace if rng.random() < 0.1 else resting + trace * rng.uniform(0.3, 3)
        frames += strength / 3 * trace[:, None, None] * body
    return frames


def with_particles(frames: Array, rng: Random) -> Array:
    """Spots that diffuse or travel."""
    count, edge, _ = frames.shape
    number, speed = round(log_uniform(rng, 1, 30)), log_uniform(rng, 0.1, 8)
    steps = rng.random() * rng.normal(size=(count, 2, number)) + rng.normal(size=(2, number))
    places = (speed / 1.5 * steps.cumsum(0) + rng.uniform(0, edge, (2, number))) % edge
    bells = np.exp(-0.5 * ((np.arange(edge) - places[..., None]) / rng.uniform(0.8, 2.5)) ** 2)
    peaks = log_uniform(rng, 0.15, 1.5) * rng.uniform(0.3, 1, (number, 1))
    spotted: Array = frames + (bells[:, 0] * peaks).mT @ bells[:, 1]
    return spotted


def _smooth_field(shape: Index, depth: float, size: float, rng: Random) -> Array:
    """Unit noise, smoothed over this many planes and pixels."""
    edge = shape[-1]
    field = gaussian_filter1d(rng.standard_normal(shape, np.float32), depth, 0, mode="wrap")
    distances = np.abs(np.subtract.outer(np.arange(edge), np.arange(edge)))
    smoothing = np.exp(-0.5 * (distances / size) ** 2).astype(np.float32)
    field = smoothing @ field @ smoothing
    unit: Array = field / np.sqrt(np.mean(field**2))
    return unit
