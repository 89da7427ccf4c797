"""Where a command's work runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask.config

from napari_hush.errors import HushError

_CONNECT_SECONDS = 15


@contextmanager
def running_on(scheduler: str | None, workers: int | None) -> Iterator[None]:
    if workers is not None and workers < 1:
        raise HushError(f"--workers must be 1 or more, not {workers}.")
    if scheduler is None:
        with dask.config.set(num_workers=workers):
            yield
        return
    from distributed import Client

    if scheduler == "processes":
        client = Client(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            # Even without a dashboard, dask would claim port 8787, and warn if another run has it.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )
    else:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    # Small files are read here and sent to the workers, which is as it should be.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
        if len(client.nthreads()) < (workers or 1):
            print(f"Waiting until {scheduler} has {workers or 1} or more workers.", flush=True)
            client.wait_for_workers(workers or 1)
        yield
