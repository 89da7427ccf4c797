"""Computing on whatever dask scheduler is active, with progress and a way to stop."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import dask.array as da
import dask.config
import dask.threaded
import numpy as np
from dask.base import compute as dask_compute
from dask.base import get_scheduler
from dask.core import flatten
from dask.system import CPU_COUNT

from napari_hush.aliases import AnyArray, Array, Progress, Window
from napari_hush.arrays import is_lazy
from napari_hush.blas import serial_blas

#: Progress counts the tasks whose names start like this.
COUNTED = "hush-tile-"
Item = TypeVar("Item")
Result = TypeVar("Result")


def active_client() -> Any:
    """The dask.distributed client on which work would run, if there is one."""
    return getattr(get_scheduler(), "__self__", None)


def worker_count() -> int:
    client = active_client()
    return max(sum(client.nthreads().values()), 1) if client else _local_workers()


def _local_workers() -> int:
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


def compute(array: AnyArray, progress: Progress | None = None) -> Array:
    """The array in memory. `progress` is told of each tile."""
    if not is_lazy(array):
        return np.asarray(array)
    result: Array = compute_all([array], progress)[0]
    return result


def compute_all(collections: Sequence[Any], progress: Progress | None) -> Sequence[Any]:
    collections = [_culled(one) if is_lazy(one) else one for one in collections]
    options: dict[str, Any] = {}
    if client := active_client():
        if progress is not None:
            return _awaited(client.compute(collections), progress)
    elif progress is not None:
        # Optimising would fuse and rename the tasks that are counted.
        options = {"callbacks": [_Counter(progress).callbacks], "optimize_graph": False}
    with ExitStack() as stack:
        if get_scheduler() in (None, dask.threaded.get) and not dask.config.get("pool", None):
            # dask would keep a pool for each thread that ever called it, if the work is cancelled.
            pool = dask.threaded.ContextAwareThreadPoolExecutor(_local_workers())
            options["pool"] = stack.enter_context(pool)
        results: Sequence[Any] = dask_compute(*collections, **options)
    return results


def _awaited(futures: list[Any], progress: Progress) -> list[Any]:
    """A cluster runs no callbacks, so `progress` is only given the chance to stop the work."""
    from distributed import wait

    try:
        while not all(future.done() for future in futures):
            progress(0, 0)
            try:
                wait(futures, timeout=0.1)
            except TimeoutError:
                continue
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def stream(
    array: AnyArray, windows: Iterable[Window], tick: Callable[[], None]
) -> Generator[tuple[Window, Array], None, None]:
    """Each window with its pixels, while the next are computed. `tick` may raise to stop."""
    stopped = threading.Event()

    def check(*_: int) -> None:
        if stopped.is_set():
            raise CancelledError

    # On a cluster, windows overlap in time, so that workers stay busy and keep the weights.
    at_once = 3 if active_client() else 1
    with ThreadPoolExecutor(at_once, "hush-stream") as pool:
        started = ((at, pool.submit(compute, array[at], check)) for at in windows)
        ahead = deque(islice(started, at_once))
        try:
            while ahead:
                ahead.extend(islice(started, 1))
                window, future = ahead.popleft()
                while True:
                    tick()
                    try:
                        future.exception(timeout=0.1)
                    except TimeoutError:
                        continue
                    break
                yield window, future.result()
        finally:
            stopped.set()


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], progress: Progress | None
) -> list[Result]:
    """For light work on data that is at hand, which is not worth sending to a cluster."""
    report = progress or (lambda *_: None)
    report(0, len(items))
    with ExitStack() as stack:
        stack.enter_context(serial_blas())
        found: Iterable[Result] = map(function, items)
        if len(items) > 1:
            pool = stack.enter_context(ThreadPoolExecutor(_local_workers()))
            found = stack.enter_context(closing(pool.map(function, items)))  # type: ignore[type-var]
        results = []
        for result in found:
            results.append(result)
            report(len(results), len(items))
    return results


def read_now(*arrays: AnyArray) -> Sequence[Array]:
    """Read pieces of an image, also from inside a task, which must not wait on other workers."""
    if not any(map(is_lazy, arrays)):
        return arrays
    scheduler = None if any(map(lives_on_cluster, arrays)) else "synchronous"
    pieces: Sequence[Array] = dask_compute(*arrays, scheduler=scheduler)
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
        self.progress(self.done, self.total)


def _is_counted(key: Any) -> bool:
    return isinstance(key, tuple) and key[0].startswith(COUNTED)
