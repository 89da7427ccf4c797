"""Cutting windows out of a dask array's blocks, without indexing it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, product

import numpy as np
from dask.task_spec import Task, TaskRef

from napari_hush.aliases import AnyArray, Array, Index, Window


class BlockReader:
    """Makes the task that cuts a window out of a dask array's blocks, whatever their size."""

    def __init__(self, data: AnyArray) -> None:
        self._name = data.name
        self._edges = block_edges(data)

    def __call__(self, window: Window) -> Task:
        positions = list(product(*map(blocks_within, self._edges, window)))
        corners = [
            tuple(edges[index] for edges, index in zip(self._edges, position, strict=True))
            for position in positions
        ]
        blocks = (TaskRef((self._name, *position)) for position in positions)
        return Task(None, partial(assemble, window, corners), *blocks)


def block_edges(data: AnyArray) -> list[list[int]]:
    """Where a dask array's blocks begin and end along each axis."""
    return [list(accumulate(lengths, initial=0)) for lengths in data.chunks]


def blocks_within(edges: list[int], span: slice | range) -> range:
    return range(bisect_right(edges, span.start) - 1, bisect_left(edges, span.stop))


def assemble(window: Window, corners: Sequence[Index], *blocks: Array) -> Array:
    pixels = np.empty([part.stop - part.start for part in window], blocks[0].dtype)
    for corner, block in zip(corners, blocks, strict=True):
        paste(pixels, window, block, corner)
    return pixels


def paste(pixels: Array, window: Window, block: Array, corner: Index) -> None:
    """Copy the part of a block that lies in the window that `pixels` holds."""
    shifts = [start - part.start for start, part in zip(corner, window, strict=True)]
    target = pixels[*(slice(max(shift, 0), None) for shift in shifts)]
    source = block[*(slice(max(-shift, 0), None) for shift in shifts)]
    shared = tuple(map(slice, np.minimum(target.shape, source.shape)))
    target[shared] = source[shared]
