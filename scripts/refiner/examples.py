"""The refiner's training examples: a plane of a noisy stack, after the first network's pass."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.deep.stack import runs
from napari_hush.denoisers.deep.stack.filter import blended_and_guessed
from napari_hush.denoisers.deep.stack.neighbours import REACH, Neighbours
from napari_hush.denoisers.deep.stack.refiner import refiner_inputs
from napari_hush.kernels.means import box_mean
from napari_hush.networks.architecture import SQUARE
from napari_hush.networks.cells import Area
from napari_hush.networks.squares import folded, halved
from napari_hush.noise.map import NoiseMap
from napari_hush.training import scenes
from napari_hush.training.pool import Example
from napari_hush.training.scenes import Random, log_uniform
from scripts.refiner import sequences
from scripts.refiner.shots import StackShot, shoot_stack

EDGE = 72
#: Where each part lies among a target's channels: what the first pass's result lacks, and
#: whether the square has just changed in a scene that is otherwise still.
CORRECTION, EVENT = slice(0, SQUARE), slice(SQUARE, SQUARE + 1)
#: How likely a stack is to have each number of planes.
_LENGTHS = {2: 0.04, 3: 0.04, 4: 0.1, 5: 0.08, 8: 0.1, 12: 0.12, 18: 0.12, 24: 0.15, 36: 0.25}
_PLANES_PER_STACK = 5
#: In σ, the change from the plane before that counts as an event.
_EVENT_CHANGE = 0.5


@dataclass(frozen=True)
class StackExamples:
    """Planes have contrast 255, and volumes lie between 0 and about 1."""

    first_network: PlaneNetwork
    photographs: Sequence[Array]
    micrographs: Sequence[Array]
    volumes: Sequence[Array]

    def from_one_stack(self, rng: Random) -> list[Example]:
        frames, is_still = self._clean_stack(rng)
        shot = shoot_stack(frames, rng)
        chosen = rng.choice(len(frames), min(len(frames), _PLANES_PER_STACK), replace=False)
        return [
            plane_example(self.first_network, shot, index, rng, mark_events=is_still)
            for index in chosen.tolist()
        ]

    def _clean_stack(self, rng: Random) -> tuple[Array, bool]:
        """Its frames, and whether all but its events or particles is still."""
        shape = int(rng.choice(list(_LENGTHS), p=list(_LENGTHS.values()))), EDGE, EDGE
        kind = rng.random()
        if kind < 0.22:
            return sequences.from_volume(self.volumes, shape, rng), False
        if kind < 0.4:
            return sequences.drawn_volume(shape, rng), False
        if kind < 0.56:
            still = np.broadcast_to(self._scene(EDGE, rng) * log_uniform(rng, 0.02, 1), shape)
            enliven = sequences.with_events if kind < 0.53 else sequences.with_particles
            return enliven(still, rng), True
        frames = sequences.animated(self._scene, shape, rng)
        if rng.random() < 0.15:
            frames = sequences.with_events(frames, rng)
        if rng.random() < 0.2:
            frames = sequences.with_particles(frames, rng)
        if rng.random() < 0.08:
            cut = rng.integers(len(frames))
            frames[cut:] = sequences.animated(self._scene, shape, rng)[cut:]
        return frames, False

    def _scene(self, edge: int, rng: Random) -> Array:
        kind = rng.random()
        if kind < 0.2:
            return scenes.specimen(edge, rng)
        planes = self.photographs if kind < 0.3 else self.micrographs
        plane = planes[int(rng.integers(len(planes)))]
        crop = scenes.busier_crop(plane, edge, log_uniform(rng, 0.4, 1.8), rng)
        crop = gaussian_filter(crop, rng.uniform(0.3, 0.8)).clip(0)
        scene: Array = (crop - crop.min() * rng.random()) / max(crop.max(), 0.15)
        return scene


def plane_example(
    first_network: PlaneNetwork, shot: StackShot, index: int, rng: Random, *, mark_events: bool
) -> Example:
    noisy, clean, noise, shared = shot
    own = noisy[index : index + 1]
    whole = Area(0, 0, *own.shape[1:])
    gathered = runs.gather(own, _neighbours(noisy, index, rng))
    told = NoiseMap(**asdict(noise), area=whole)
    first, _ = blended_and_guessed(first_network, own, gathered, told, shared, (whole, whole))
    inputs = refiner_inputs(*first, noise, shared)[0]
    events = np.zeros(inputs.shape[:2], bool)
    if mark_events and index > 0:
        before = clean[index - 1]
        change = halved(np.abs(clean[index] - before) / noise.deviation(before))
        events = box_mean(change, 1) > _EVENT_CHANGE
    targets = np.dstack([folded(clean[index] - first.guess[0]), events])
    return Example(inputs.astype(np.float16, order="C"), targets)


def _neighbours(noisy: Array, index: int, rng: Random) -> Neighbours:
    """They are aligned already. At times they lack a strip, or some are left out."""
    planes = {
        other - index: plane for other, plane in enumerate(noisy) if 0 < abs(other - index) <= REACH
    }
    if rng.random() < 0.08:
        drift = rng.normal(0, 1.5)
        planes = {at: _without_strip(plane, round(drift * at)) for at, plane in planes.items()}
    if rng.random() < 0.05:
        planes = {at: plane for at, plane in planes.items() if rng.random() < 0.6}
    distances, numbers = np.array([*planes], int), np.arange(len(planes))
    stack = np.array([*planes.values()]).reshape(-1, *noisy.shape[1:])
    return Neighbours.unmoved(stack, 1, np.zeros_like(numbers), distances, numbers)


def _without_strip(plane: Array, shift: int) -> Array:
    """As undoing a drift by this many columns leaves it."""
    plane = plane.copy()
    plane[:, slice(0, shift) if shift >= 0 else slice(shift, None)] = np.nan
    return plane
