"""Which planes are the neighbours of a plane, and reading them as they would lie in its place."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.kernels.vectors import (
    Integer,
    Lanes,
    Memory,
    Vector,
    across,
    as_planes,
    maximum,
    minimum,
    when,
)
from napari_hush.noise.alignment import Landmarks, match
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: The distance of the furthest neighbour.
REACH = 15
_ABSENT = -1


class Neighbours(NamedTuple):
    """The two tables lie along the planes in hand, and then along distances from -`REACH` on."""

    #: The whole stack, with NaN for missing pixels.
    planes: Array
    #: A neighbour's number in the stack, and the row and column there of the plane's first pixel.
    places: Array
    #: The gain and the offset that give it the plane's brightness.
    brightness: Array

    @classmethod
    def unmoved(
        cls, planes: Array, count: int, own: Array, distances: Array, others: Array
    ) -> Self:
        """For `count` planes. Plane `own[n]` of those has `planes[others[n]]` at `distances[n]`."""
        places = np.tile(np.array([_ABSENT, 0, 0], np.int64), (count, 2 * REACH + 1, 1))
        places[own, distances + REACH, 0] = others
        brightness = np.tile(np.array([1, 0], np.float32), (count, 2 * REACH + 1, 1))
        return cls(as_planes(planes), places, brightness)

    @classmethod
    def aligned(
        cls, planes: Array, wanted: Array, guide: Array, noise: PoissonGaussian, reach: int
    ) -> Self:
        """For the wanted ones among the planes, going by a window of each in `guide`."""
        kinds = [_kind(window) for window in guide]
        pairs = [
            (n, other) for n, own in enumerate(wanted) for other in _informative(own, kinds, reach)
        ]
        in_hand, others = np.array(pairs, np.int64).reshape(-1, 2).T
        own = wanted[in_hand]
        found = cls.unmoved(planes, len(wanted), in_hand, others - own, others)
        at = in_hand, others - own + REACH
        found.places[*at, 1:], found.brightness[at] = match(Landmarks(guide, noise), own, others)
        return found

    @property
    def are_there(self) -> Array:
        there: Array = self.places[..., 0] != _ABSENT
        return there

    def of(self, some: slice) -> Self:
        return self._replace(places=self.places[some], brightness=self.brightness[some])

    def seen_from(self, corner: Index) -> Self:
        """For planes that are cut to start at this row and column."""
        return self._replace(places=self.places + np.array([0, *corner]))


def _kind(window: Array) -> int | None:
    """It is equal for copies of a plane, and None for a blank one."""
    is_blank = not np.fmin.reduce(window, None) < np.fmax.reduce(window, None)
    return None if is_blank else hash(window.tobytes())


def _informative(index: int, kinds: list[int | None], reach: int) -> list[int]:
    """The neighbours, but for blank planes and copies, which would pass for very quiet ones."""
    near = (index + side * distance for distance in range(1, reach + 1) for side in (-1, 1))
    others = [other for other in near if 0 <= other < len(kinds)]
    if kinds[index] is None:
        return others
    nearest_of_kind = {kinds[index]: index}
    for other in others:
        if kinds[other] is not None:
            nearest_of_kind.setdefault(kinds[other], other)
    return list(nearest_of_kind.values())[1:]


def overlap(
    neighbours: tuple[Memory, ...], plane: Integer, distance: Integer, y: Integer, width: Integer
) -> Iterator[tuple[Lanes, Vector]]:
    """Within a vector kernel: where a neighbour covers a plane's row, and its pixels there."""
    planes, places, _ = neighbours
    number, top, left = (places.row(plane, distance + REACH).integer(k) for k in range(3))
    first, last = maximum(-left, 0), minimum(width, planes.shape[2] - left)
    with when((number > _ABSENT) & (y + top >= 0) & (y + top < planes.shape[1]) & (first < last)):
        row = planes.row(number, y + top) + left
        for x in across(last - first):
            yield x + first, row[x + first]


def gain_and_offset(
    neighbours: tuple[Memory, ...], plane: Integer, distance: Integer
) -> tuple[Vector, Vector]:
    """Within a vector kernel."""
    row = neighbours[2].row(plane, distance + REACH)
    return row.one(0), row.one(1)
