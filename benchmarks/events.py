"""Whether what happens in a time-lapse keeps its height, its time and its place."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import napari_hush as hush
from benchmarks.protocol import Figure
from napari_hush.aliases import Array

_FRAMES, _EDGE = 32, 128
_BACKGROUND, _RESTING = 1, 2
_DISCS_ACROSS = 6
_DECAY = 5
#: A trace's frames, counted from its event. The first few are its baseline.
_TRACE, _BASELINE = np.arange(-8, 1), slice(0, 5)
_SEEDS = range(3)
_WAYS = {"plane by plane": False, "`deep`": None}
_SPOT_WIDTH, _SPOT_PEAK = 1.5, 10
#: In pixels a frame, for each lane. They differ, so that aligning whole frames cannot follow.
_SPEEDS = (8, -9, 10, -11, 11, -10, 9, -8)


@dataclass(frozen=True)
class Kind:
    radius: int
    #: How many times as bright the disc becomes.
    rise: float
    one_frame: bool
    #: The least height that must be kept, in %.
    target: float


KINDS = {
    "cell": Kind(5, 2, False, 85),
    "cell, one frame": Kind(5, 2, True, 85),
    "small": Kind(2, 3.5, False, 75),
    "small, one frame": Kind(2, 3.5, True, 75),
}


@dataclass(frozen=True)
class EventMovie:
    noisy: Array
    #: For each disc, its pixels and the first frame of its event.
    discs: list[tuple[Array, int]]

    def height_and_early(self, result: Array) -> tuple[float, float]:
        """The rise at the event's first frame and at the one before, over the noisy movie's."""
        *_, early, height = self._mean_rise(result) / self._mean_rise(self.noisy)[-1]
        return height, early

    def _mean_rise(self, movie: Array) -> Array:
        trace = np.mean([movie[onset + _TRACE][:, disc].mean(1) for disc, onset in self.discs], 0)
        return trace - trace[_BASELINE].mean()


def event_movie(kind: Kind, seed: int) -> EventMovie:
    rng = np.random.default_rng(seed)
    rows, columns = np.ogrid[:_EDGE, :_EDGE]
    photons, discs = np.full((_FRAMES, _EDGE, _EDGE), float(_BACKGROUND)), []
    for place in np.ndindex(_DISCS_ACROSS, _DISCS_ACROSS):
        row, column = np.rint((np.array(place) + 0.5) * _EDGE / _DISCS_ACROSS)
        disc = np.hypot(rows - row, columns - column) <= kind.radius
        onset = int(rng.integers(-_TRACE[0], _FRAMES - _DECAY))
        since = np.arange(_FRAMES) - onset
        course = since == 0 if kind.one_frame else np.where(since < 0, 0, np.exp(-since / _DECAY))
        photons[:, disc] += _RESTING * (1 + (kind.rise - 1) * course[:, None])
        discs.append((disc, onset))
    return EventMovie(rng.poisson(photons).astype(np.float32), discs)


@dataclass(frozen=True)
class SpotMovie:
    noisy: Array
    #: For each frame, the pixels within two widths of a spot, and those far from all.
    spots: Array
    empty: Array

    def light_and_ghost(self, result: Array) -> tuple[float, float]:
        """The light of the spots, and that where they just were or will be, over the noisy's."""
        light = self.noisy[self.spots].mean() - self.noisy[self.empty].mean()
        above = result - result[self.empty].mean()
        ghost = max(above[1:][self.spots[:-1]].mean(), above[:-1][self.spots[1:]].mean())
        return above[self.spots].mean() / light, ghost / light


def spot_movie(seed: int) -> SpotMovie:
    """A spot in each lane, which leaves its place from one frame to the next."""
    rng = np.random.default_rng(seed)
    times, rows, columns = np.ogrid[:_FRAMES, :_EDGE, :_EDGE]
    distances = np.full((_FRAMES, _EDGE, _EDGE), np.inf)
    for lane, speed in enumerate(_SPEEDS):
        along = (columns - rng.uniform(0, _EDGE) - speed * times) % _EDGE - _EDGE / 2
        across = rows - (lane + 0.5) * _EDGE / len(_SPEEDS)
        distances = np.minimum(distances, np.hypot(along, across))
    photons = _BACKGROUND + _SPOT_PEAK * np.exp(-0.5 * (distances / _SPOT_WIDTH) ** 2)
    empty = np.broadcast_to(distances.min(0) > 4 * _SPOT_WIDTH, photons.shape)
    return SpotMovie(rng.poisson(photons).astype(np.float32), distances <= 2 * _SPOT_WIDTH, empty)


def events(_data: Path) -> Iterator[Figure]:
    for way, volume in _WAYS.items():
        judged = volume is None
        for name, kind in KINDS.items():
            shares = [
                movie.height_and_early(hush.denoise(movie.noisy, axes="TYX", volume=volume))
                for movie in (event_movie(kind, seed) for seed in _SEEDS)
            ]
            height, early = 100 * np.mean(shares, 0)
            yield Figure(f"{name}, {way}, height kept, %", height, kind.target if judged else None)
            yield Figure(f"{name}, {way}, a frame early, %", early, under=10 if judged else None)
        # By default such a movie goes plane by plane, where no ghost can arise.
        shares = [
            movie.light_and_ghost(hush.denoise(movie.noisy, axes="TYX", volume=judged))
            for movie in map(spot_movie, _SEEDS)
        ]
        light, ghost = 100 * np.mean(shares, 0)
        yield Figure(f"moving spot, {way}, light kept, %", light)
        yield Figure(f"moving spot, {way}, ghost, %", ghost, under=3 if judged else None)
