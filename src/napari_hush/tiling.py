"""Tiles with halos, as dask graphs. Nothing else knows about chunks."""

import math
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array as da
import dask.config
import numpy as np
from dask.base import compute as dask_compute
from dask.delayed import delayed
from dask.highlevelgraph import HighLevelGraph
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef

from napari_hush.aliases import AnyArray, Array, Index, Progress
from napari_hush.arrays import is_lazy
from napari_hush.blas import serial_blas
from napari_hush.parameters import Parameter
from napari_hush.stack import Stack
from napari_hush.tile import Tile, TileFilter

#: Tiles of this edge keep a kernel's arrays in the cache, and take under a second.
EDGE = 512
_VOLUME_EDGE = 256
_VOLUME_DEPTH = 12
_FEWEST_ROWS = 128
#: Progress counts the tasks whose names start like this.
_COUNTED = "hush-tile-"

CHUNKS = Parameter(
    "chunks",
    "Tile size",
    "The edge of a tile in pixels. It changes speed and memory, not the result.",
    int,
    low=1,
    advanced=True,
)

Window = tuple[slice, ...]


def map_tiles(
    stack: Stack,
    plan: Callable[[Index], TileFilter],
    *,
    halo: Index,
    chunks: int | None,
    dtype: np.dtype[Any],
    progress: Progress | None = None,
) -> AnyArray:
    """Filter every tile, and give the result in the input's axis order, lazy if the input is.

    `plan` is called once for each group of planes, and gives the filter for its tiles. Those have
    all of the stack's axes. `halo` covers Y and X, or Z, Y and X.
    """
    data = stack.data
    sizes = _tile_sizes(data.shape, chunks, volume=len(halo) == 3)
    halo = (0,) * (data.ndim - 1 - len(halo)) + halo + (0,)
    name, plan_name = _COUNTED + uuid.uuid4().hex, "hush-plan-" + uuid.uuid4().hex
    plans = _Plans(plan)
    graph: dict[Any, Task] = {
        (plan_name, *group): Task((plan_name, *group), partial(plans, group))
        for group in np.ndindex(stack.group_shape)
    }
    read = _LazyReader(data) if is_lazy(data) else data.__getitem__
    spans = [list(pairwise(accumulate(lengths, initial=0))) for lengths in sizes]
    for position in np.ndindex(*map(len, sizes)):
        window, core = [], []
        for axis, index in enumerate(position):
            start, stop = spans[axis][index]
            first = max(start - halo[axis], 0)
            window.append(slice(first, min(stop + halo[axis], data.shape[axis])))
            core.append(slice(start - first, stop - first))
        origin = tuple(part.start for part in window)
        graph[name, *position] = Task(
            (name, *position),
            partial(_run, origin, tuple(core)),
            TaskRef((plan_name, *stack.group_at(origin))),
            read(tuple(window)),
        )
    layers = HighLevelGraph.from_collections(name, graph, [data] if is_lazy(data) else [])
    result = da.Array(layers, name, sizes, meta=np.empty((0,) * data.ndim, dtype))
    return stack.like_input(result if is_lazy(data) else compute(result, progress))


def map_groups(
    stack: Stack, function: Callable[[Index], Any], progress: Progress | None = None
) -> Sequence[Any]:
    """Call a function for each group of planes, in parallel."""
    name = _COUNTED + uuid.uuid4().hex
    plans = _Plans(function)
    tasks = [
        delayed(partial(plans, group), name="hush-group")(dask_key_name=(name, *group))
        for group in np.ndindex(stack.group_shape)
    ]
    return _compute(tasks, progress)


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
    name = _COUNTED + uuid.uuid4().hex
    call = delayed(function)
    pairs = enumerate(zip(*blocks, strict=True))
    return _compute([call(*pair, dask_key_name=(name, index)) for index, pair in pairs], progress)


def compute(array: AnyArray, progress: Progress | None = None) -> Array:
    result: Array = _compute([array], progress)[0]
    return result


def read_now(*arrays: AnyArray) -> Sequence[Array]:
    """Read pieces of an image from inside a task, without waiting on the scheduler's workers."""
    if not any(map(is_lazy, arrays)):
        return arrays
    pieces: Sequence[Array] = dask_compute(*arrays, scheduler="synchronous")
    return pieces


def _compute(collections: Sequence[Any], progress: Progress | None) -> Sequence[Any]:
    options: dict[str, Any] = {}
    if progress is not None:
        # Optimising would fuse and rename the tasks that are counted.
        options = {"callbacks": [_Counter(progress).callbacks], "optimize_graph": False}
    results: Sequence[Any] = dask_compute(*collections, **options)
    return results


@dataclass
class _Counter:
    progress: Progress
    done: int = 0
    total: int = 0

    @property
    def callbacks(self) -> tuple[Any, ...]:
        return None, self._start, None, self._after_task, None

    def _start(self, _graph: Any, state: dict[str, Any]) -> None:
        self.total = sum(map(_is_counted, state["dependencies"]))
        self.progress(0, self.total)

    def _after_task(self, key: Any, *_: Any) -> None:
        self.done += _is_counted(key)
        self.progress(self.done, self.total)


def _is_counted(key: Any) -> bool:
    return isinstance(key, tuple) and key[0].startswith(_COUNTED)


@dataclass(eq=False)
class _Plans:
    """Remembers each plan, so that browsing a lazy result does not measure the noise again."""

    make: Callable[[Index], Any]
    made: dict[Index, Any] = field(default_factory=dict)

    def __call__(self, group: Index) -> Any:
        if group not in self.made:
            with serial_blas():
                self.made[group] = self.make(group)
        return self.made[group]


def _run(origin: Index, core: Window, tile_filter: TileFilter, pixels: Array) -> Array:
    with serial_blas():
        return tile_filter(Tile(pixels, origin, core))


class _LazyReader:
    """Makes the task that cuts a window out of a dask array's blocks, whatever their size."""

    def __init__(self, data: AnyArray) -> None:
        self._name = data.name
        self._edges = [list(accumulate(lengths, initial=0)) for lengths in data.chunks]

    def __call__(self, window: Window) -> Task:
        touched = [
            range(bisect_right(edges, part.start) - 1, bisect_left(edges, part.stop))
            for edges, part in zip(self._edges, window, strict=True)
        ]
        positions = list(product(*touched))
        corners = [
            tuple(edges[index] for edges, index in zip(self._edges, position, strict=True))
            for position in positions
        ]
        blocks = (TaskRef((self._name, *position)) for position in positions)
        return Task(None, partial(_assemble, window, corners), *blocks)


def _assemble(window: Window, corners: list[Index], *blocks: Array) -> Array:
    pixels = np.empty([part.stop - part.start for part in window], blocks[0].dtype)
    for corner, block in zip(corners, blocks, strict=True):
        shifts = [start - part.start for start, part in zip(corner, window, strict=True)]
        target = pixels[*(slice(max(shift, 0), None) for shift in shifts)]
        source = block[*(slice(max(-shift, 0), None) for shift in shifts)]
        shared = tuple(map(slice, np.minimum(target.shape, source.shape)))
        target[shared] = source[shared]
    return pixels


def _tile_sizes(shape: Index, chunks: int | None, *, volume: bool) -> tuple[Index, ...]:
    chunks = CHUNKS.check(chunks)
    *leading, height, width, samples = shape
    sizes = [(1,) * length for length in leading]
    if volume:
        sizes[-1] = _split(leading[-1], math.ceil(leading[-1] / _VOLUME_DEPTH))
    if chunks is not None:
        return (*sizes, *da.core.normalize_chunks(chunks, (height, width)), (samples,))
    edge = _VOLUME_EDGE if volume else EDGE
    columns = math.ceil(width / edge)
    workers = dask.config.get("num_workers", None) or CPU_COUNT
    rows_for_workers = math.ceil(workers / columns / math.prod(map(len, sizes)))
    rows = max(math.ceil(height / edge), min(rows_for_workers, height // _FEWEST_ROWS))
    return (*sizes, _split(height, rows), _split(width, columns), (samples,))


def _split(length: int, parts: int) -> Index:
    """Parts of one size and a remainder, which is the only layout that Zarr can store."""
    size = math.ceil(length / parts)
    return tuple(min(size, length - start) for start in range(0, length, size))
