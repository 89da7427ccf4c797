"""Helper processes. This imports little, so that they can start before Hush has loaded.

They are loky's, since multiprocessing would run the user's script or napari's launcher again.
"""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

#: A process takes about as long to start as this many small files take.
FILES_PER_PROCESS = 12
#: Python's garbage collector otherwise spends a fifth of the start on objects that all stay.
OBJECTS_BETWEEN_COLLECTIONS = 50_000
#: How long a stopped batch waits for the files that its helpers have in hand.
STOPPING_SECONDS = 10
_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
) | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # A restart would lose the batch's settings.
_unclaimed: list["Helper"] = []
#: Within a helper.
_is_stopped, _is_busy = threading.Event(), threading.Lock()


class Helper:
    """Each has an executor of its own, so that its death harms no other's work."""

    def __init__(self) -> None:
        from multiprocessing import Pipe

        from loky import ProcessPoolExecutor

        self._far_end, self._line = Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(
            1, initializer=_begin, initargs=(self._far_end,), env=_ENVIRONMENT
        )
        # The first task starts the process.
        self._executor.submit(gc.freeze)

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future = self._executor.submit(_while_busy, task, *arguments)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def ask_to_stop(self) -> None:
        """Its tasks break off at their next call of `stop_if_asked`."""
        self._line.send_bytes(b"stop")

    def close(self) -> None:
        with self._far_end, self._line:
            self._executor.shutdown(kill_workers=True)


def new_helper() -> Helper | None:
    """One that was started ahead, or else a new one. None if this process cannot start any."""
    return _unclaimed.pop() if _unclaimed else _started()


@contextmanager
def started_ahead(count: int) -> Iterator[None]:
    """Those that nobody has asked for by the end are stopped."""
    try:
        _unclaimed.extend(filter(None, (_started() for _ in range(count))))
        yield
    finally:
        while _unclaimed:
            _unclaimed.pop().close()


def stop_if_asked(_done: int, _total: int) -> None:
    if _is_stopped.is_set():
        raise CancelledError


def _started() -> Helper | None:
    # A system may lack semaphores, and a daemonic process may have no children.
    with suppress(OSError, NotImplementedError, AssertionError):
        return Helper()
    return None


def _begin(line: Any) -> None:
    # A terminal sends Ctrl-C to every process, but the batch decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    threading.Thread(target=_follow_parent, args=(line,), daemon=True).start()
    import_module("napari_hush.batch")


def _follow_parent(line: Any) -> None:
    """loky's workers would outlive a parent that is killed. The line closes however it ends."""
    with suppress(EOFError, OSError):
        while line.recv_bytes():
            _is_stopped.set()
    _is_stopped.set()
    # The task in hand first removes its draft.
    _is_busy.acquire(timeout=STOPPING_SECONDS)
    os._exit(0)


def _while_busy(task: Callable[..., Any], *arguments: Any) -> Any:
    with _is_busy:
        return task(*arguments)
