"""The dask tasks of a tiled result. Each is made only when it is asked for."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, product
from typing import Any

import numpy as np
from dask.highlevelgraph import Layer, MaterializedLayer
from dask.task_spec import List, Task, TaskRef

from napari_hush.aliases import AnyArray, Array, Index, Window
from napari_hush.image.arrays import is_lazy
from napari_hush.kernels.blas import serial_blas
from napari_hush.tiling.tile import Tile

#: Takes what was planned for a tile's group of planes, and the tile.
PlannedFilter = Callable[[Any, Tile], Array]


@dataclass(frozen=True)
class Grid:
    #: Where the tiles begin and end along each axis, and the halo.
    edges: list[list[int]]
    halo: Index
    image_shape: Index
    #: The axes of the result, in its order. Any other has a single tile, of length one.
    places: Index
    #: Along this many of the first axes, a tile's planes are filtered one by one.
    separate_axes: int

    @property
    def shape(self) -> Index:
        return tuple(len(self.edges[place]) - 1 for place in self.places)

    def tile(self, position: Index) -> tuple[Window, Window]:
        """The window to read, and the core within it."""
        window, core = [], []
        indices = dict(zip(self.places, position, strict=True))
        for axis in range(len(self.edges)):
            index = indices.get(axis, 0)
            start, stop = self.edges[axis][index : index + 2]
            first = max(start - self.halo[axis], 0)
            window.append(slice(first, min(stop + self.halo[axis], self.image_shape[axis])))
            core.append(slice(start - first, stop - first))
        return tuple(window), tuple(core)


class TileLayer(Layer):
    """`filter_key` names the node with the filter, so that its weights reach a worker only once."""

    def __init__(
        self,
        name: str,
        grid: Grid,
        sources: Sequence[AnyArray],
        filter_key: str,
        plan_at: Callable[[Index], Any],
    ) -> None:
        super().__init__()
        self._name, self._grid, self._filter_key, self._plan_at = name, grid, filter_key, plan_at
        self._readers = [BlockReader(one) if is_lazy(one) else one.__getitem__ for one in sources]

    @property
    def has_legacy_tasks(self) -> bool:
        return False

    def is_materialized(self) -> bool:
        return False

    def get_output_keys(self) -> set[Any]:
        return set(self)

    def __len__(self) -> int:
        return math.prod(self._grid.shape)

    def __iter__(self) -> Iterator[Any]:
        return product([self._name], *map(range, self._grid.shape))

    def __contains__(self, key: object) -> bool:
        return isinstance(key, tuple) and key[0] == self._name

    def __getitem__(self, key: Any) -> Task:
        if key not in self:
            raise KeyError(key)
        window, core = self._grid.tile(key[1:])
        origin = tuple(part.start for part in window)
        pieces = (read(window) for read in self._readers)
        run = partial(_run, origin, core, self._grid.places)
        apart = window[: self._grid.separate_axes]
        planes = product(*(range(part.start, part.stop) for part in apart))
        plans = List(*map(self._plan_at, planes))
        return Task(key, run, self._grid.separate_axes, TaskRef(self._filter_key), plans, *pieces)

    def cull(self, keys: set[Any], all_hlg_keys: Any) -> tuple[Layer, dict[Any, Any]]:
        tasks = {key: self[key] for key in keys if key in self}
        return MaterializedLayer(tasks), {key: task.dependencies for key, task in tasks.items()}


def _run(
    origin: Index,
    core: Window,
    places: Index,
    separate_axes: int,
    apply: PlannedFilter,
    plans: list[Any],
    *pieces: Array,
) -> Array:
    pixels = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, -1)
    leading, results = pixels.shape[:separate_axes], []
    with serial_blas():
        for plane, plan in zip(np.ndindex(leading), plans, strict=True):
            corner = (*np.add(origin[:separate_axes], plane).tolist(), *origin[separate_axes:])
            one = pixels[*(slice(index, index + 1) for index in plane)]
            own_core = (*[slice(0, 1)] * separate_axes, *core[separate_axes:])
            results.append(apply(plan, Tile(one, corner, own_core)))
    result = results[0] if len(results) == 1 else np.stack(results)
    shape = (*leading, *results[0].shape[separate_axes:])
    return result.reshape(shape[: len(places)]).transpose(places)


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
