"""A tiled result as a dask array. Each of its tasks is made only when it is asked for."""

import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate, chain, product
from operator import call
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, Layer, MaterializedLayer
from dask.task_spec import DataNode, List, Task, TaskRef

from napari_hush.aliases import AnyArray, Index, Window, no_progress
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.image import Image
from napari_hush.tiling.blocks import BlockReader
from napari_hush.tiling.grid import PLANES, TileShape, tile_sizes
from napari_hush.tiling.scheduling import COUNTED, lives_on_cluster
from napari_hush.tiling.tile import halo_axes
from napari_hush.tiling.work import Plans, TileWork, filter_block

_MOST_GROUPS = 100_000


def map_tiles(
    image: Image,
    work: Callable[[], TileWork],
    dtype: np.dtype[Any],
    *,
    chunks: int | None = None,
    within: Window | None = None,
    shape: TileShape = PLANES,
    beside: AnyArray | None = None,
    twin: Callable[[], AnyArray] | None = None,
) -> AnyArray:
    """Filter every tile of an image, or of the window `within`.

    `work` may read pixels, so it is not called until something is computed. A structured `dtype`
    holds several outputs, which `result[name]` takes apart. `beside` is the work's second array.
    `twin` gives the same pixels in the tiles that suit computing all of them.
    """
    if math.prod(map(len, image.group_spans(within))) > _MOST_GROUPS:
        raise HushError(
            f"Over {_MOST_GROUPS:,} planes would each count as a channel. Name their axis T or Z."
        )
    spans = image.spans(within)
    sizes = tile_sizes(image, spans, chunks, shape)
    edges = [list(accumulate(s, initial=span.start)) for s, span in zip(sizes, spans, strict=True)]
    layer = TileLayer(edges, work, twin)
    sources = [array for array in (image.data, beside) if array is not None and is_lazy(array)]
    if any(map(lives_on_cluster, sources)):
        # A task could not read it without waiting on other tasks.
        layer.work.plans.make_all(layer.work.image.groups(within), no_progress)
        layer.learn_now()
    inputs = HighLevelGraph.merge(*(source.dask for source in sources))
    needs = {**inputs.dependencies, layer.name: {source.name for source in sources}}
    graph = HighLevelGraph({**inputs.layers, layer.name: layer}, needs)
    return da.Array(graph, layer.name, tuple(sizes), meta=np.empty((0,) * len(sizes), dtype))


def in_bulk(array: AnyArray) -> AnyArray:
    """A result that was cut for browsing, cut anew to be computed whole. Others stay as is."""
    layer = array.dask.layers.get(array.name) if is_lazy(array) else None
    return layer.twin() if isinstance(layer, TileLayer) and layer.twin else array


class TileLayer(Layer):
    """The tiles' tasks, one for each plan and each part of a first pass, and nodes for the code."""

    def __init__(
        self,
        edges: Sequence[list[int]],
        work: Callable[[], TileWork],
        twin: Callable[[], AnyArray] | None,
    ) -> None:
        super().__init__()
        token = uuid.uuid4().hex
        self.name, self._plan_name = COUNTED + token, f"hush-plan-{token}"
        self._filter_key, self._plans_key = f"hush-filter-{token}", f"hush-plans-{token}"
        self._part_name, self._pass_key = f"{COUNTED}part-{token}", f"hush-pass-{token}"
        self._edges, self._make_work, self.twin = edges, work, twin
        self._learnt: dict[Index, Any] = {}

    @cached_property
    def work(self) -> TileWork:
        return self._make_work()

    def __getstate__(self) -> dict[str, Any]:
        # A cluster's scheduler must not be the one to read the image.
        return vars(self) | {"work": self.work, "_make_work": None, "twin": None}

    @property
    def has_legacy_tasks(self) -> bool:
        return False

    def is_materialized(self) -> bool:
        return False

    def get_output_keys(self) -> set[Any]:
        return set(self._tile_keys())

    def __len__(self) -> int:
        tiles = math.prod(len(edges) - 1 for edges in self._edges)
        return tiles + math.prod(map(len, self._group_spans())) + len(self._all_parts()) + 3

    def __iter__(self) -> Iterator[Any]:
        plans = product([self._plan_name], *self._group_spans())
        parts = ((self._part_name, *part) for part in self._all_parts())
        return chain(self._tile_keys(), plans, parts, self._node_keys)

    def __contains__(self, key: object) -> bool:
        name = key[0] if isinstance(key, tuple) else key
        return name in (self.name, self._plan_name, self._part_name) or name in self._node_keys

    def __getitem__(self, key: Any) -> Any:
        if key not in self:
            raise KeyError(key)
        if key in self._node_keys:
            nodes = self.work.apply, self.work.plans, self.work.first_pass
            return DataNode(key, nodes[self._node_keys.index(key)])
        if key[0] == self._part_name:
            return self._part_task(key)
        if key[0] == self._plan_name:
            return Task(key, partial(Plans.__call__, group=key[1:]), TaskRef(self._plans_key))
        return self._tile_task(key)

    def cull(self, keys: set[Any], all_hlg_keys: Any) -> tuple[Layer, dict[Any, Any]]:
        tasks: dict[Any, Any] = {}
        wanted = [key for key in keys if key in self]
        while wanted:
            if (key := wanted.pop()) not in tasks:
                tasks[key] = self[key]
                wanted += [other for other in tasks[key].dependencies if other in self]
        needs = {key: task.dependencies - tasks.keys() for key, task in tasks.items()}
        return MaterializedLayer(tasks), needs

    def learn_now(self) -> None:
        if first_pass := self.work.first_pass:
            for part in self._all_parts():
                self._learnt[part] = first_pass(self.work.plans(self._group(part)), part)

    @property
    def _node_keys(self) -> tuple[str, ...]:
        return self._filter_key, self._plans_key, self._pass_key

    def _all_parts(self) -> list[Index]:
        whole, first_pass = tuple(slice(at[0], at[-1]) for at in self._edges), self.work.first_pass
        if first_pass is None:
            return []
        return [part for plane in self._planes(whole) for part in first_pass.parts(plane, whole)]

    def _planes(self, core: Window) -> list[Index]:
        return list(product(*(range(core[n].start, core[n].stop) for n in self.work.separate_axes)))

    def _group(self, plane: Index) -> Index:
        separate = self.work.separate_axes
        return tuple(plane[separate.index(axis)] for axis in self.work.image.group_axes)

    def _part_task(self, key: Any) -> Any:
        if (part := key[1:]) in self._learnt:
            return DataNode(key, self._learnt[part])
        return Task(key, partial(call, part=part), TaskRef(self._pass_key), self._plan(part))

    def _tile_keys(self) -> Iterator[Any]:
        return product([self.name], *(range(len(edges) - 1) for edges in self._edges))

    def _group_spans(self) -> list[range]:
        return self.work.image.group_spans(tuple(slice(at[0], at[-1]) for at in self._edges))

    def _tile_task(self, key: Any) -> Task:
        image = self.work.image
        core = tuple(slice(*at[n : n + 2]) for at, n in zip(self._edges, key[1:], strict=True))
        planes = self._planes(core)
        halo = self.work.halo_of(map(self._group, planes))
        window = tuple(
            slice(max(part.start - halo.get(name, 0), 0), min(part.stop + halo.get(name, 0), end))
            for part, name, end in zip(core, image.axes, image.shape, strict=True)
        )
        run = partial(filter_block, image.axes, halo_axes(halo), window, core)
        pieces = (read(window) for read in self._readers)
        plans = List(*(self._taught_plan(plane, core) for plane in planes))
        return Task(key, run, TaskRef(self._filter_key), plans, self._guide(window), *pieces)

    def _guide(self, window: Window) -> Any:
        if self.work.guide is None:
            return None
        fixed = dict(zip("YX", self.work.guide, strict=True))
        return self._readers[0](tuple(map(fixed.get, self.work.image.axes, window)))

    def _taught_plan(self, plane: Index, core: Window) -> Any:
        if (first_pass := self.work.first_pass) is None:
            return self._plan(plane)
        parts = (TaskRef((self._part_name, *part)) for part in first_pass.parts(plane, core))
        return Task(None, first_pass.taught, self._plan(plane), *parts)

    def _plan(self, plane: Index) -> Any:
        """A plan that is made by now goes with its tile, and its task is culled."""
        made, group = self.work.plans.made, self._group(plane)
        return DataNode(None, made[group]) if group in made else TaskRef((self._plan_name, *group))

    @cached_property
    def _readers(self) -> list[Callable[[Window], Any]]:
        arrays = [one for one in (self.work.image.data, self.work.beside) if one is not None]
        return [BlockReader(one) if is_lazy(one) else one.__getitem__ for one in arrays]
