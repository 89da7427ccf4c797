"""Where a command's work runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask.config

_CONNECT_SECONDS = 15


@contextmanager
def running_on(scheduler: str | None, workers: int | None) -> Iterator[None]:
    if workers is not None and workers < 1:
        raise ValueError(f"--workers must be 1 or more, not {workers}.")
    if scheduler is None:
        with dask.config.set(num_workers=workers):
            yield
        return
    from distributed import Client

    options = {"timeout": _CONNECT_SECONDS}
    if scheduler == "processes":
        local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
        client = Client(n_workers=workers, threads_per_worker=1, **local, **options)  # type: ignore[arg-type]
    else:
        client = Client(scheduler, **options)  # type: ignore[arg-type]
    with client:
        print(
            f"Waiting for {workers or 1} or more workers of {client.scheduler.address}", flush=True
        )  # type: ignore[union-attr]
        client.wait_for_workers(workers or 1)
        yield
