"""Drawn time-lapses whose truth is known: responding cells, long recordings, moving volumes."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.signal import lfilter

from benchmarks.specimens import smooth_field
from benchmarks.stack_sets import Stack, photographed
from napari_hush.aliases import Array

_RESTING, _GROUND, _DECAY = 1.3, 0.7, 8


@dataclass(frozen=True)
class Stimulated:
    """Discs, of which some respond at certain frames."""

    noisy: Array
    masks: Array
    #: For each disc, the first frames of its stimuli, and whether it responds to them.
    stimuli: Array
    responds: Array

    @classmethod
    def drawn(
        cls, rng: Generator, height: float, photons: float, *, together: bool, frames: int = 160
    ) -> "Stimulated":
        """`height` is in σ of a disc's raw trace. Half of the discs respond."""
        y, x = np.mgrid[:96, :96]
        centres = 13 + 14 * np.indices((6, 6)).reshape(2, -1).T + rng.uniform(-1, 1, (36, 2))
        masks = np.array([np.hypot(y - row, x - column) <= 4.5 for row, column in centres])
        shapes = gaussian_filter(masks * 1.0, (0, 0.8, 0.8))
        stimuli = np.arange(12, frames - 18, 35) + rng.integers(15, size=(36, 1)) * (not together)
        responds = rng.permutation(36) < 18
        since = np.arange(frames) - stimuli[..., None]
        courses = ((since >= 0) * np.exp(-since.clip(0) / _DECAY)).sum(1) * responds[:, None]
        inside = shapes[masks].mean()
        noise = np.sqrt(photons * (_GROUND + _RESTING * inside) / masks.sum((1, 2)).mean())
        light = photons * _RESTING + height * noise / inside * courses
        truth = photons * _GROUND + np.einsum("ct,cyx->tyx", light, shapes)
        return cls(rng.poisson(truth).astype(np.float32), masks, stimuli, responds)

    def kept_and_leaked(self, result: Array) -> tuple[float, float]:
        """As shares of the raw response, over the three frames after a stimulus."""
        before, after = self._responses(self.noisy), self._responses(result)
        height = before[self.responds].mean()
        return after[self.responds].mean() / height, (after - before)[
            ~self.responds
        ].mean() / height

    def _responses(self, movie: Array) -> Array:
        traces = np.array([movie[:, mask].mean(1) for mask in self.masks])
        around = traces[np.arange(36)[:, None, None], self.stimuli[..., None] + np.arange(-10, 3)]
        return (around[..., 10:].mean(2) - around[..., :8].mean(2)).mean(1)


def _ring(edge: int, rng: Generator) -> Array:
    radius, centre = rng.uniform(3.5, 5.5), rng.uniform(0, edge, (2, 1, 1))
    distance = np.hypot(*(np.indices((edge, edge)) - centre))
    return gaussian_filter((distance < radius) - 0.6 * (distance < 0.55 * radius), 0.7)


def _dendrite(edge: int, rng: Generator) -> Array:
    steps = round(4 * rng.uniform(15, 45))
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.04, steps).cumsum()
    path = rng.uniform(0, edge, (2, 1)) + np.stack([np.sin(heading), np.cos(heading)]).cumsum(1) / 4
    plane = np.zeros((edge, edge))
    np.add.at(plane, tuple(path.astype(int) % edge), 0.35)
    return gaussian_filter(plane, 0.8)


def long_recording(
    rng: Generator, photons: float, frames: int = 1200, edge: int = 96, jitter: int = 0
) -> Stack:
    """Cells and dendrites that fire, at a mean of so many photons a pixel."""
    wide = edge + 2 * jitter
    shapes = [_ring(wide, rng) for _ in range(wide**2 // 200)]
    shapes += [_dendrite(wide, rng) for _ in range(wide**2 // 370)]
    fires = rng.random((len(shapes), frames)) < rng.uniform(0.003, 0.02, (len(shapes), 1))
    courses = lfilter([1], [1, -np.exp(-1 / 14)], fires * rng.lognormal(0, 0.3, fires.shape))
    light = rng.uniform(0.5, 1.5, (len(shapes), 1)) * (1 + courses)
    truth = np.tensordot(light.T.astype(np.float32), np.array(shapes, np.float32), 1)
    for _ in range(2):
        slow = gaussian_filter(rng.normal(size=frames), 40)
        truth += (0.15 + 0.3 * smooth_field((wide, wide), 12, rng)) * (
            1 + 0.03 * slow[:, None, None] / slow.std()
        )
    corners = rng.normal(jitter, jitter / 2, (frames, 2)).round().clip(0, 2 * jitter).astype(int)
    truth = np.stack(
        [one[y:, x:][:edge, :edge] for one, (y, x) in zip(truth, corners, strict=True)]
    )
    truth *= photons / truth.mean()
    return Stack(f"{photons} photons", "TYX", rng.poisson(truth).astype(np.float32), truth)


def deforming(volume: Array, speed: float, rng: Generator, times: int = 10) -> Stack:
    """A clean Z stack in a smooth flow of so many pixels a time point, at very low light."""
    _, scene = photographed(volume, 0)
    flow = gaussian_filter(rng.normal(size=(3, *scene.shape)), (0, 6, 16, 16), mode="wrap")
    flow *= speed / flow.std() * np.reshape([1 / 3, 1, 1], (3, 1, 1, 1))
    places = (np.indices(scene.shape) + (time - times / 2) * flow for time in range(times))
    truth = np.stack([map_coordinates(scene, one, mode="mirror") for one in places]).clip(0) / 4
    noisy = rng.poisson(truth) + rng.normal(size=truth.shape)
    return Stack(f"a flow of {speed}", "TZYX", noisy.astype(np.float32), truth)
