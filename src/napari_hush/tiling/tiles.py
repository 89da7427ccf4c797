"""Cutting work on an image into tiles with halos."""

import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from napari_hush.aliases import AnyArray, Array, Index, Progress, Window
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.axes import Stack
from napari_hush.kernels.blas import serial_blas
from napari_hush.parameters import Parameter
from napari_hush.tiling.graph import Grid, PlannedFilter, TileLayer
from napari_hush.tiling.scheduling import (
    COUNTED,
    compute_all,
    lives_on_cluster,
    map_in_threads,
    worker_count,
)

#: Tiles of this edge keep a kernel's arrays in the cache, and take under a second.
EDGE = 512
_VOLUME_EDGE = 256
_VOLUME_DEPTH = 16
_FEWEST_ROWS = 128
_COLUMN_PIXELS = 2**28
#: Tiles for each worker, so that none waits long for the last.
_TILES_EACH = 8
#: Beyond this many tiles, listing them takes longer than filtering them.
_MOST_TILES = 10**7
_MOST_GROUPS = 100_000

CHUNKS = Parameter(
    "chunks",
    "Tile size",
    "The edge of a tile in pixels. It changes speed and memory, not the result.",
    int,
    low=1,
    advanced=True,
)


@dataclass(eq=False)
class Plans:
    """What is worked out once for each group of planes, and remembered."""

    make: Callable[[Index], Any]
    made: dict[Index, Any] = field(default_factory=dict)

    def __call__(self, group: Index) -> Any:
        if group not in self.made:
            with serial_blas():
                self.made[group] = self.make(group)
        return self.made[group]

    def make_all(self, groups: Sequence[Index], progress: Progress | None) -> list[Any]:
        return map_in_threads(self, groups, progress and (lambda *_: progress(0, 0)))


def map_tiles(
    stack: Stack,
    plans: Plans,
    apply: PlannedFilter,
    *,
    halo: Index,
    dtype: np.dtype[Any],
    chunks: int | None = None,
    within: Window | None = None,
    beside: Stack | None = None,
) -> AnyArray:
    """Filter every tile, as a dask array in the input's axis order.

    Tiles have all of the stack's axes, and `halo` covers Y and X, or Z, Y and X. `within` is the
    part of the input for which a result is wanted. The samples of `beside` follow the stack's own.
    """
    data = stack.data
    spans = stack.spans(within)
    sizes = _tile_sizes(stack, tuple(map(len, spans)), chunks, volume=len(halo) == 3)
    grid = Grid(
        [list(accumulate(s, initial=span.start)) for s, span in zip(sizes, spans, strict=True)],
        (0,) * (data.ndim - 1 - len(halo)) + halo + (0,),
        data.shape,
        stack.places,
        data.ndim - 1 - len(halo),
    )
    if math.prod(map(len, stack.group_spans(spans))) > _MOST_GROUPS:
        raise HushError(
            f"Over {_MOST_GROUPS:,} planes would each count as a channel. Name their axis T or Z."
        )
    groups = stack.groups(spans)
    if lives_on_cluster(data):
        # A task could not read it without waiting on other tasks.
        plans.make_all(groups, None)

    token = uuid.uuid4().hex
    name, shared = COUNTED + token, f"hush-shared-{token}"
    filter_key, plans_key = f"hush-filter-{token}", f"hush-plans-{token}"
    nodes: dict[Any, Any] = {filter_key: DataNode(filter_key, apply)}
    by_group: dict[Index, Any] = {}
    for group in (group for group in groups if group not in plans.made):
        key: Any = (f"hush-plan-{token}", *group)
        nodes[plans_key] = nodes.get(plans_key) or DataNode(plans_key, plans)
        nodes[key] = Task(key, partial(Plans.__call__, group=group), TaskRef(plans_key))
        by_group[group] = TaskRef(key)

    sources = [data] if beside is None else [data, beside.data]
    layer = TileLayer(
        name, grid, sources, filter_key, partial(_plan_at, stack.axes, plans, by_group)
    )
    inputs = HighLevelGraph.merge(
        HighLevelGraph.from_collections(shared, nodes), *(s.dask for s in sources if is_lazy(s))
    )
    needs = {shared, *(source.name for source in sources if is_lazy(source))}
    graph = HighLevelGraph({**inputs.layers, name: layer}, {**inputs.dependencies, name: needs})
    meta = np.empty((0,) * len(stack.places), dtype)
    return da.Array(graph, name, tuple(sizes[place] for place in stack.places), meta=meta)


def _plan_at(axes: str, plans: Plans, tasks: dict[Index, Any], origin: Index) -> Any:
    """A plan that is made by now goes with its tile, and its task is culled."""
    group = tuple(origin[axis] for axis in Stack.channel_axes(axes))
    return DataNode(None, plans.made[group]) if group in plans.made else tasks[group]


def reduce_pairs(
    function: Callable[[Array, Array], Any],
    first: AnyArray,
    second: AnyArray,
    progress: Progress | None = None,
) -> Sequence[Any]:
    """Call a function on each pair of matching blocks, with only a few in memory at a time."""
    lazy = [array for array in (first, second) if is_lazy(array)]
    sizes = lazy[0].chunks if lazy else da.core.normalize_chunks("16MiB", first.shape, dtype="f8")
    windows = da.core.slices_from_chunks(sizes)
    blocks = [
        array.rechunk(sizes).to_delayed().ravel()
        if is_lazy(array)
        else [array[window] for window in windows]
        for array in (first, second)
    ]
    name = COUNTED + uuid.uuid4().hex
    call = delayed(function)
    pairs = enumerate(zip(*blocks, strict=True))
    return compute_all([call(*pair, dask_key_name=(name, n)) for n, pair in pairs], progress)


def _tile_sizes(
    stack: Stack, shape: Index, chunks: int | None, *, volume: bool
) -> tuple[Index, ...]:
    chunks = CHUNKS.check(chunks)
    *leading, height, width, samples = shape
    sizes = [(1,) * length for length in leading]
    if volume:
        sizes[-1] = _split(leading[-1], math.ceil(leading[-1] / _VOLUME_DEPTH))
    slabs = math.prod(map(len, sizes))
    if chunks is not None:
        if chunks < EDGE and slabs * (height // chunks) * (width // chunks) > _MOST_TILES:
            raise HushError(f"chunks={chunks} makes over {_MOST_TILES:,} tiles. Raise it.")
        rows, columns = da.core.normalize_chunks(chunks, (height, width))
    else:
        edge = min(_VOLUME_EDGE if volume else EDGE, _widest_column(stack.data))
        columns = _split(width, math.ceil(width / edge))
        for_workers = math.ceil(worker_count() / len(columns) / slabs)
        rows = _split(
            height, max(math.ceil(height / edge), min(for_workers, height // _FEWEST_ROWS))
        )
    # A task or a file for each small frame would cost more than filtering it.
    series = [axis for axis in range(len(leading)) if stack.axes[axis] != "C"]
    if series and not volume:
        axis = max(series, key=leading.__getitem__)
        tiles = slabs * len(rows) * len(columns)
        frames = min(EDGE**2 // (rows[0] * columns[0]), tiles // (_TILES_EACH * worker_count()))
        sizes[axis] = _split(leading[axis], math.ceil(leading[axis] / max(frames, 1)))
    return (*sizes, rows, columns, (samples,))


def _widest_column(data: AnyArray) -> int:
    """A tile needs all planes of the blocks that it touches, so deep blocks get narrow tiles."""
    depth = math.prod(data.chunksize[:-3]) if is_lazy(data) else 1
    return max(math.isqrt(_COLUMN_PIXELS // depth), _FEWEST_ROWS)


def _split(length: int, parts: int) -> Index:
    """Parts of one size and a remainder, which is the only layout that Zarr can store."""
    size = math.ceil(length / parts)
    return tuple(min(size, length - start) for start in range(0, length, size))
