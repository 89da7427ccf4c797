"""A tile as sixteen blocks, one in each lane of a vector (after Henretty et al., 2011).

A step along X is then a whole vector, so no load straddles a cache line, which would cost several
times as much.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.vectors import (
    LANES,
    Lanes,
    Memory,
    Row,
    loop,
    minimum,
    transposed,
    vector_kernel,
)


class LaneBlocks(NamedTuple):
    #: Along Z, Y and X: how many blocks there are, and the size of each without its halo.
    counts: Index
    size: Index

    @classmethod
    @lru_cache(maxsize=64)
    def of(cls, shape: Index, halo: Index, periods: tuple[int, int]) -> "LaneBlocks":
        """Those with the least work. They start at multiples of these periods along Y and X."""

        def cut(counts: Index) -> "LaneBlocks":
            sizes = (math.ceil(n / k) for n, k in zip(shape, counts, strict=True))
            axes = zip(sizes, counts, (1, *periods), strict=True)
            return cls(counts, tuple(n + -n % period if k > 1 else n for n, k, period in axes))

        ways = (cut(way) for way in product((1, 2, 4, 8, 16), repeat=3) if math.prod(way) == LANES)
        return min(ways, key=lambda blocks: math.prod(np.add(blocks.size, halo)))

    @property
    def shape(self) -> Index:
        """Of all together, which may be a little larger than the tile."""
        return tuple(count * n for count, n in zip(self.counts, self.size, strict=True))

    @property
    def corners(self) -> Array:
        corners: Array = np.indices(self.counts, np.int64).reshape(3, -1).T * self.size
        return np.ascontiguousarray(corners)

    def zeros(self, count: int, halo: Index, spare: int) -> Array:
        """So many arrays of planes, rows and columns of vectors. Between rows, `spare` are free."""
        depth, height, width = (n + 2 * reach for n, reach in zip(self.size, halo, strict=True))
        # An odd pitch keeps the rows from sharing their places in the cache.
        pitch = (width + spare) | 1
        flat = aligned_zeros(count, depth * height * pitch + spare, LANES)[:, spare:]
        return flat.reshape(count, depth, height, pitch, LANES, copy=False)[..., :width, :]

    def fill(self, vectors: Array, padded: Array) -> None:
        """From all blocks in their places, with the halo around them."""
        _interleave(np.ascontiguousarray(padded, np.float32), self.corners, vectors)

    def joined(self, vectors: Array) -> Array:
        """The blocks in their places again, from vectors without a halo."""
        planes = aligned_empty(*self.shape)
        _join(vectors, self.corners, planes)
        return planes


def _stretches(
    planes: Memory, corners: Memory, vectors: Memory
) -> Iterator[tuple[list[Row], Lanes, list[Row]]]:
    """For up to sixteen columns at a time: each block's start, their place in it, their vectors.

    Beyond a row's end, the last column's vector is repeated.
    """
    depth, height, width, _ = vectors.shape
    starts = [
        planes.row(*(corners.row(lane).integer(k) for k in range(3))) for lane in range(LANES)
    ]
    for z in loop(0, depth):
        for y in loop(0, height):
            row = z * planes.steps[0] + y * planes.steps[1]
            for x in loop(0, width, LANES):
                columns = [vectors.row(z, y, minimum(x + k, width - 1)) for k in range(LANES)]
                yield starts, Lanes(row + x, width - x), columns


@vector_kernel
def _interleave(planes: Memory, corners: Memory, vectors: Memory) -> None:
    for starts, place, columns in _stretches(planes, corners, vectors):
        turned = transposed([start[place] for start in starts])
        # Backwards, so that the last column's own vector replaces those beyond it.
        for k in reversed(range(LANES)):
            columns[k][0] = turned[k]


@vector_kernel
def _join(vectors: Memory, corners: Memory, planes: Memory) -> None:
    for starts, place, columns in _stretches(planes, corners, vectors):
        turned = transposed([column[0] for column in columns])
        for start, values in zip(starts, turned, strict=True):
            start[place] = values
