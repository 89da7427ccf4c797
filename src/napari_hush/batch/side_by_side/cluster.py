"""Helpers on a dask cluster, whose workers each read, denoise and write whole files."""

import pickle
import uuid
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

from napari_hush.aliases import Progress, no_progress
from napari_hush.batch.fingerprint import made_by
from napari_hush.batch.operations import Operation
from napari_hush.batch.side_by_side.work import FileOutcome, Order, Work
from napari_hush.processes import STOPPING_SECONDS
from napari_hush.tiling.scheduling import worker_count

_POLL_SECONDS = 0.1


class ClusterHelpers:
    def __init__(self, client: Any, works: dict[int, Work], operation: bytes) -> None:
        self._client, self._works = client, works
        self._pickled, self._id = operation, uuid.uuid4().hex
        self._waiting = deque(works)
        self._futures: dict[int, Any] = {}
        self._operation: Any = None

    def start(self) -> None:
        # A task of its own, so that a mask or a lock travels once to each worker.
        self._operation = self._client.submit(pickle.loads, self._pickled, key=_key("settings"))

    def outcome(self, number: int, progress: Progress) -> FileOutcome:
        from distributed import wait

        while number in self._waiting or number in self._futures:
            progress(0, 0)
            self._top_up()
            if (future := self._futures.get(number)) and future.done():
                return self._collected(number)
            with suppress(TimeoutError):
                wait(self._running(), _POLL_SECONDS, "FIRST_COMPLETED")
        return FileOutcome()

    def stop(self) -> dict[int, FileOutcome]:
        """A task cannot be broken off, so those that were sent get time to end."""
        from distributed import wait

        with suppress(TimeoutError):
            wait(self._running(), STOPPING_SECONDS)
        self._client.cancel(self._running())
        outcomes = {number: self._collected(number) for number in list(self._futures)}
        self._operation = None
        return outcomes

    def _running(self) -> list[Any]:
        return [future for future in self._futures.values() if not future.done()]

    def _top_up(self) -> None:
        """Two orders for each thread, so that none waits and a stop comes soon."""
        for _ in range(min(2 * worker_count() - len(self._running()), len(self._waiting))):
            number = self._waiting.popleft()
            carry_out = partial(_carry_out, self._works[number].order(self._id))
            self._futures[number] = self._client.submit(
                carry_out, self._operation, key=_key("file")
            )

    def _collected(self, number: int) -> FileOutcome:
        from distributed import KilledWorker

        work, future = self._works[number], self._futures.pop(number)
        if future.status != "finished":
            work.discard_drafts()
            is_killer = future.status == "error" and isinstance(future.exception(), KilledWorker)
            return FileOutcome(crashed=is_killer)
        outcome: FileOutcome = future.result()
        # A worker may have had a folder of its own under the output's name.
        if outcome.is_converted and any(made_by(file) != job for file, job in work.item.outputs):
            return FileOutcome()
        return outcome


def _key(kind: str) -> str:
    return f"hush-{kind}-{uuid.uuid4().hex}"


def _carry_out(order: Order, operation: Operation) -> FileOutcome:
    return order.carry_out(operation, 1, no_progress)
