"""Reading small windows of an image at once, at a cost that does not grow with the image."""

import math
import threading
import uuid
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from cachetools import LRUCache
from dask.task_spec import Task

from napari_hush.aliases import AnyArray, Array, Window
from napari_hush.image.arrays import is_lazy
from napari_hush.tiling.blocks import BlockReader, block_edges, blocks_within
from napari_hush.tiling.scheduling import lives_on_cluster, read_now, run_now

#: The most that is read ahead of one window, and of all.
_AHEAD_BYTES = 2**25
_KEPT_BYTES = 2**29


class WindowReader:
    """It reads ahead along the `stepped` axes, as far as the stored blocks reach.

    Planes that are measured one by one would otherwise each decode the blocks that hold them all.
    """

    def __init__(self, data: AnyArray, stepped: Sequence[int]) -> None:
        self._data, self._stepped = data, stepped
        self._kept: LRUCache[Any, Array] = LRUCache(_KEPT_BYTES, lambda piece: piece.nbytes)
        self._lock = threading.Lock()
        if is_lazy(data):
            self._edges, self._cut = block_edges(data), BlockReader(data)

    def __call__(self, windows: Sequence[Window]) -> list[Array]:
        if not is_lazy(self._data):
            return list(read_now(*(self._data[window] for window in windows)))
        wide = list(map(self._widened, windows))
        if wide == list(windows):
            return self._read(windows)
        keys = [tuple((part.start, part.stop) for part in window) for window in wide]
        with self._lock:
            pieces = {key: self._kept.get(key) for key in keys}
            lacking = {k: w for k, w in zip(keys, wide, strict=True) if pieces[k] is None}
            read = dict(zip(lacking, self._read(list(lacking.values())), strict=True))
            self._kept.update(read)
        found: dict[Any, Any] = pieces | read
        return [
            found[key][*map(_within, window, outer)]
            for key, window, outer in zip(keys, windows, wide, strict=True)
        ]

    @cached_property
    def _on_cluster(self) -> bool:
        return lives_on_cluster(self._data)

    def _widened(self, window: Window) -> Window:
        parts = list(window)
        for axis in self._stepped:
            size = math.prod(part.stop - part.start for part in parts) * self._data.itemsize
            most, edges, at = max(_AHEAD_BYTES // size, 1), self._edges[axis], window[axis].start
            block = blocks_within(edges, window[axis])[0]
            start = at - (at - edges[block]) % most
            parts[axis] = slice(start, max(min(start + most, edges[block + 1]), window[axis].stop))
        return tuple(parts)

    def _read(self, windows: Sequence[Window]) -> list[Array]:
        """Indexing a dask array would list all of its blocks for each window."""
        if not windows:
            return []
        tasks = [self._cut(window) for window in windows]
        graph = dict(self._data.dask.cull({key for task in tasks for key in task.dependencies}))
        name = f"hush-window-{uuid.uuid4().hex}"
        keys = [(name, number) for number in range(len(tasks))]
        for key, task in zip(keys, tasks, strict=True):
            graph[key] = Task(key, task.func, *task.args)
        return list(run_now(graph, keys, on_cluster=self._on_cluster))


def _within(part: slice, outer: slice) -> slice:
    return slice(part.start - outer.start, part.stop - outer.start)
