"""Samples of an image along one axis: a few windows, each of planes that lie close together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.image.axes import planar
from napari_hush.image.image import Image
from napari_hush.noise.alignment import Landmarks, Match, match, moved
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.sampling import live_pixels, spread_windows
from napari_hush.tiling.windows import WindowReader

#: The distances from a sample's first plane to its others, as far as the axis is long.
LAGS = (1, 2, 4, 8)
_EDGE = 128
#: Excerpts are read until they hold this many pixels, but no fewer or more than these.
_WANTED_PIXELS, _FEWEST, _MOST = 8 * _EDGE**2, 8, 32
#: A mostly blank stack is searched for this many times as long.
_MOST_TRIES = 8


class Excerpt(NamedTuple):
    """One window of several planes, with NaN for missing and constant areas."""

    #: By their lag, which is 0 for the first.
    planes: dict[int, Array]
    #: Its middle row and column in the image.
    centre: Index


def sample_along(
    image: Image, read: WindowReader, group: Index, axis: str, channel: Callable[[Array], Array]
) -> list[Excerpt]:
    """Evenly spread excerpts of a group, where `channel` turns a piece into one float64 plane."""
    along, length = image.axes_in_group.index(axis), image.length(axis)
    area = min(image.length("Y"), _EDGE) * min(image.length("X"), _EDGE)
    wanted = max(min(_WANTED_PIXELS // area, length // 2, _MOST), _FEWEST)
    firsts: Iterator[Any] = islice(
        spread_windows(image.shape_in_group, _EDGE), _MOST_TRIES * wanted
    )
    excerpts: list[Excerpt] = []
    while len(excerpts) < wanted / 2 and (batch := list(islice(firsts, wanted))):
        places = [_places(first[along], length) for first in batch]
        windows = [
            image.window_in_group(group, (*first[:along], at, *first[along + 1 :]))
            for first, by_lag in zip(batch, places, strict=True)
            for at in by_lag.values()
        ]
        pieces = (planar(piece, image.axes) for piece in read(windows))
        live = (live_pixels(channel(piece.reshape(piece.shape[-3:]))) for piece in pieces)
        for first, by_lag in zip(batch, places, strict=True):
            planes = {lag: next(live) for lag in by_lag}
            if np.isfinite(planes[0]).any():
                planes = _without_copies(planes)
                centre = tuple((part.start + part.stop) // 2 for part in first[-2:])
                excerpts.append(Excerpt(planes, centre))
    return excerpts


def _without_copies(planes: dict[int, Array]) -> dict[int, Array]:
    """Cameras repeat a frame in place of a dropped one, and a copy tells nothing of the noise."""
    return {
        lag: plane
        for lag, plane in planes.items()
        if not (lag and np.array_equal(plane, planes[0], equal_nan=True))
    }


def _places(start: int, length: int) -> dict[int, int]:
    """The planes at each lag. Near the end, an excerpt runs backwards."""
    way = 1 if start + LAGS[-1] < length or start < length / 2 else -1
    return {lag: start + way * lag for lag in (0, *LAGS) if 0 <= start + way * lag < length}


@dataclass(frozen=True)
class AlignedExcerpt:
    """An excerpt in normalised units, with how each of its planes lies to the first."""

    first: Array
    others: dict[int, Array]
    matches: dict[int, Match]
    #: The others as they would be in the first one's place.
    aligned: dict[int, Array]
    centre: Index

    @classmethod
    def of(cls, planes: dict[int, Array], centre: Index, noise: PoissonGaussian) -> Self:
        others = {lag: plane for lag, plane in planes.items() if lag}
        landmarks = Landmarks(np.stack([planes[0], *others.values()]), noise)
        numbers = np.arange(1, len(planes))
        shifts, brightness = match(landmarks, np.zeros_like(numbers), numbers)
        matches = {
            lag: Match(*shifts[n].tolist(), *brightness[n].tolist()) for n, lag in enumerate(others)
        }
        aligned = {lag: moved(plane, matches[lag]) for lag, plane in others.items()}
        return cls(planes[0], others, matches, aligned, centre)

    @property
    def structure(self) -> float:
        """How much there is to align by."""
        steps = np.diff(binned(self.first, 4))
        return float(np.nansum(np.abs(steps)) / max(steps.size, 1))


def binned(plane: Array, edge: int) -> Array:
    """The means of whole squares. One with a missing pixel is NaN."""
    rows, columns = (length // edge for length in plane.shape)
    squares = plane[: rows * edge, : columns * edge].reshape(rows, edge, columns, edge)
    means: Array = np.einsum("iajb->ij", squares) / edge**2
    return means


def finest(plane: Array) -> Array:
    """Second differences along both axes, which white noise passes unchanged in strength."""
    detail: Array = np.diff(np.diff(plane, 2, axis=0), 2, axis=1) / np.float32(6)
    return detail


def corner(plane: Array) -> Array:
    """Fourth differences, which pass little that a lens can draw. White noise keeps its σ."""
    return finest(finest(plane)) * np.float32(36 / 70)
