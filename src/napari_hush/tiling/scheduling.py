"""Computing on whatever dask scheduler is active, with progress and a way to stop."""

import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import dask.array as da
import dask.config
import dask.threaded
import numpy as np
from dask.base import compute as dask_compute
from dask.base import get_scheduler
from dask.core import flatten
from dask.local import get_sync
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef

from napari_hush.aliases import AnyArray, Array, Index, Progress
from napari_hush.image.arrays import is_lazy
from napari_hush.kernels.blas import serial_blas
from napari_hush.tiling.batches import batches

#: Progress counts the tasks whose names start like this.
COUNTED = "hush-tile-"
_LOCAL_BATCH = 256
_CLUSTER_BATCH = 16_384
_WATCHED = 64
Item = TypeVar("Item")
Result = TypeVar("Result")


def is_quitting() -> bool:
    """The main thread ends when napari quits, and Python then waits for the others."""
    return not threading.main_thread().is_alive()


def _stop_at_exit() -> None:
    if is_quitting():
        raise CancelledError


#: It may raise, which stops a long search of a blank slide.
_before_reading: ContextVar[Callable[[], None]] = ContextVar(
    "before_reading", default=_stop_at_exit
)
#: A share of this machine. dask's own setting would hold for the whole process, napari included.
_own_threads: ContextVar[int | None] = ContextVar("own_threads", default=None)


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    """What the calling thread computes meanwhile stays in this process, on so many threads."""
    token = _own_threads.set(count)
    try:
        with serial_blas():
            yield
    finally:
        _own_threads.reset(token)


def runs_on_threads() -> bool:
    """Whether the choice of a scheduler was left to Hush, or fell on threads."""
    return _scheduler() is dask.threaded.get


def active_client() -> Any:
    """The dask.distributed client on which work would run, if there is one."""
    return getattr(_scheduler(), "__self__", None)


def _scheduler() -> Any:
    if count := _own_threads.get():
        return get_sync if count == 1 else dask.threaded.get
    # Asking dask would import distributed, which takes a quarter of a second.
    chosen = "distributed" in sys.modules or dask.config.get("scheduler", None)
    return (chosen and get_scheduler()) or dask.threaded.get


def worker_count() -> int:
    client = active_client()
    return max(sum(client.nthreads().values()), 1) if client else local_workers()


def local_workers() -> int:
    return int(_own_threads.get() or dask.config.get("num_workers", None) or CPU_COUNT)


def compute(array: AnyArray, progress: Progress | None = None) -> Array:
    """The array in memory. `progress` is told of each tile."""
    if not is_lazy(array):
        return np.asarray(array)
    # A pool of the user's may hold processes, and a foreign array may misstate its type.
    is_local = _scheduler() in (get_sync, dask.threaded.get) and not dask.config.get("pool", None)
    if not (is_local and array.name.startswith(COUNTED)):
        joined: Array = compute_all([array], progress)[0]
        return joined
    # Joining the tiles afterwards would take one core, and twice the memory.
    result, edges = np.empty(array.shape, array.dtype), da.core.slices_from_chunks(array.chunks)
    windows = dict(zip(np.ndindex(array.numblocks), edges, strict=True))

    def put(position: Index, block: Array) -> None:
        result[windows[position]] = block

    _compute_culled([_calls(array, list(windows), put, "hush-put-")], progress)
    return result


def compute_all(collections: Sequence[Any], progress: Progress | None) -> Sequence[Any]:
    return _compute_culled([_culled(one) if is_lazy(one) else one for one in collections], progress)


def _compute_culled(collections: Sequence[Any], progress: Progress | None) -> Sequence[Any]:
    options: dict[str, Any] = {}
    if client := active_client():
        if progress is not None:
            collections = client.persist(collections)
            _await(collections, progress)
    else:
        # Optimising takes longer than it saves, and would rename the tasks that are counted.
        options |= {"optimize_graph": False, "scheduler": _scheduler()}
    with ExitStack() as stack:
        if progress is not None and not client:
            counter = _Counter(progress)
            options["callbacks"] = [counter.callbacks]
            stack.callback(_before_reading.reset, _before_reading.set(counter.report))
        if runs_on_threads() and not dask.config.get("pool", None):
            # dask would keep a pool for each thread that ever called it, if the work is cancelled.
            pool = dask.threaded.ContextAwareThreadPoolExecutor(local_workers())
            options["pool"] = stack.enter_context(pool)
        results: Sequence[Any] = dask_compute(*collections, **options)
    return results


def _await(collections: Sequence[Any], progress: Progress) -> None:
    """A cluster runs no callbacks, so its futures are polled."""
    from distributed import futures_of, wait

    waiting = futures = futures_of(collections)
    try:
        while waiting := [future for future in waiting if not future.done()]:
            progress(len(futures) - len(waiting), len(futures))
            with suppress(TimeoutError):
                wait(waiting[:_WATCHED], timeout=0.1)
            for future in waiting:
                if future.status == "error":
                    future.result()
        progress(len(futures), len(futures))
    except BaseException:
        active_client().cancel(futures)
        raise


def for_each_block(
    array: AnyArray,
    positions: Sequence[Index],
    use: Callable[[Index, Array], None],
    progress: Progress,
) -> None:
    """Hand these blocks to a function on the workers, and keep none of them."""
    # Graphs of a bounded size keep memory level. A cluster is sent its weights once for each.
    size = _CLUSTER_BATCH if active_client() else _LOCAL_BATCH
    done = 0
    for batch in batches(array, positions, size):
        calls = _calls(array, batch, use, COUNTED)
        in_batch = partial(_within_batch, progress, done, len(batch), len(positions))
        _compute_culled([calls], in_batch)
        done += len(batch)


def _calls(
    array: AnyArray, positions: Sequence[Index], use: Callable[[Index, Array], None], prefix: str
) -> AnyArray:
    name = prefix + uuid.uuid4().hex
    graph = dict(array.dask.cull({(array.name, *position) for position in positions}))
    for n, at in enumerate(positions):
        graph[name, n] = Task((name, n), partial(_use, use, at), TaskRef((array.name, *at)))
    return da.Array(graph, name, ((1,) * len(positions),), meta=np.empty(0, bool))


def _use(use: Callable[[Index, Array], None], position: Index, block: Array) -> Array:
    use(position, block)
    return np.ones(1, bool)


def _within_batch(
    progress: Progress, start: int, size: int, total: int, done: int, of: int
) -> None:
    progress(start + size * done // max(of, 1), total)


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], progress: Progress | None
) -> list[Result]:
    """For light work on data that is at hand, which is not worth sending to a cluster."""
    report = progress or (lambda *_: None)
    results: list[Result] = []
    context = copy_context()

    def run(item: Item) -> Result:
        _before_reading.set(lambda: report(len(results), len(items)))
        return function(item)

    def watched(item: Item) -> Result:
        return context.copy().run(run, item)

    report(0, len(items))
    with ExitStack() as stack:
        stack.enter_context(serial_blas())
        found: Iterable[Result] = map(watched, items)
        if len(items) > 1 and _own_threads.get() != 1:
            pool = stack.enter_context(ThreadPoolExecutor(local_workers()))
            found = stack.enter_context(closing(pool.map(watched, items)))  # type: ignore[type-var]
        for result in found:
            results.append(result)
            report(len(results), len(items))
    return results


def read_now(*arrays: AnyArray) -> Sequence[Array]:
    """Read pieces of an image, also from inside a task, which must not wait on other workers."""
    _before_reading.get()()
    if not any(map(is_lazy, arrays)):
        return arrays
    scheduler = None if any(map(lives_on_cluster, arrays)) else "synchronous"
    pieces: Sequence[Array] = dask_compute(*arrays, scheduler=scheduler)
    return pieces


def run_now(graph: dict[Any, Any], keys: list[Any], *, on_cluster: bool) -> Sequence[Array]:
    """As `read_now`, for a graph that is already culled."""
    may_stop = _before_reading.get()
    may_stop()
    if on_cluster:
        pieces: Sequence[Array] = active_client().get(graph, keys)
    else:
        before_each_task = (None, None, lambda *_: may_stop(), None, None)
        pieces = get_sync(graph, keys, callbacks=[before_each_task])
    return pieces


def lives_on_cluster(array: AnyArray) -> bool:
    if not (is_lazy(array) and active_client()):
        return False
    from distributed import futures_of

    return bool(futures_of(array))


def _culled(array: AnyArray) -> AnyArray:
    """The array with only the tasks that it needs, which for a piece of a slide are few."""
    graph = array.dask.cull(set(flatten(array.__dask_keys__())))
    return da.Array(dict(graph), array.name, array.chunks, meta=array._meta)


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
        self.report()

    def report(self) -> None:
        self.progress(self.done, self.total)


def _is_counted(key: Any) -> bool:
    return isinstance(key, tuple) and key[0].startswith(COUNTED)
