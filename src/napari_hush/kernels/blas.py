"""Keeping BLAS to one thread while tiles run, since dask already fills the cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  The controller only sees libraries that are already loaded.
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_users = 0
_controller = cache(ThreadpoolController)


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is process-wide, so the first tile in sets it and the last one out lifts it."""
    global _users
    with _lock:
        if _users == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limit.close()
