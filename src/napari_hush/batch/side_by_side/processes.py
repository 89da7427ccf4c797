"""Helpers on this machine: some worker processes, and the batch's own while it would wait."""

import pickle
import threading
import uuid
from collections import deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field

from napari_hush import processes
from napari_hush.aliases import Progress
from napari_hush.batch.operations import Operation
from napari_hush.batch.side_by_side.work import FileOutcome, Order, Work

_POLL_SECONDS = 0.1
#: Orders in hand spare a worker the wait for the batch, which only sends more between its tiles.
_MOST_IN_HAND = 3
#: Within a worker, the batch's operation. A mask or a lock thus travels only once.
_operations: list[Operation] = []


@dataclass
class _Worker:
    helper: processes.Helper
    #: Ends when it has started and has the operation.
    prepared: Future[None]
    #: By the works' numbers, in the order in which it carries them out.
    in_hand: dict[int, Future[FileOutcome]] = field(default_factory=dict)


class ProcessHelpers:
    """`count` includes this process. `operation` is pickled.

    Workers get orders only while the batch waits for them, so a large image has all cores.
    """

    def __init__(self, works: dict[int, Work], operation: bytes, count: int, threads: int) -> None:
        self._works, self._count, self._threads = works, count, threads
        self._operation, self._id = operation, uuid.uuid4().hex
        self._waiting = deque(works)
        self._workers: list[_Worker] = []
        self._outcomes: dict[int, FileOutcome] = {}
        #: The works that were in hand when a worker died.
        self._suspects: set[int] = set()
        #: Progress may be told from several threads.
        self._tending = threading.Lock()

    def start(self) -> None:
        for _ in range(self._count - 1):
            self._start_worker([])

    def outcome(self, number: int, progress: Progress) -> FileOutcome:
        def tend(_done: int = 0, _total: int = 0) -> None:
            progress(0, 0)
            with self._tending:
                for worker in list(self._workers):
                    self._tend(worker)

        while number in self._works:
            tend()
            if number in self._outcomes:
                return self._outcomes.pop(number)
            if not self._waiting:
                wait(self._futures(), _POLL_SECONDS, FIRST_COMPLETED)
                continue
            own = self._waiting.popleft()
            outcome = self._outcomes[own] = FileOutcome()
            # With no worker left, the batch does better with all of its threads.
            if self._workers:
                self._works[own].attempt(outcome, self._threads, tend)
        return FileOutcome()

    def stop(self) -> dict[int, FileOutcome]:
        try:
            for worker in self._workers:
                worker.helper.ask_to_stop()
            wait(self._futures(), processes.STOPPING_SECONDS)
        finally:
            for worker in list(self._workers):
                self._collect(worker)
                self._dismiss(worker)
        for number in self._outcomes:
            self._works[number].discard_drafts()
        return self._outcomes

    def _futures(self) -> list[Future[FileOutcome]]:
        return [future for worker in self._workers for future in worker.in_hand.values()]

    def _start_worker(self, numbers: list[int]) -> None:
        if helper := processes.new_helper():
            self._workers.append(
                worker := _Worker(helper, helper.submit(_prepare, self._operation))
            )
            for number in numbers:
                self._send(worker, number)

    def _send(self, worker: _Worker, number: int) -> None:
        order = self._works[number].order(self._id)
        worker.in_hand[number] = worker.helper.submit(_carry_out, order, self._threads)
        self._outcomes.pop(number, None)

    def _tend(self, worker: _Worker) -> None:
        if not worker.prepared.done():
            return
        if worker.prepared.exception():
            self._dismiss(worker)
        elif not self._collect(worker):
            self._replace(worker)
        else:
            # Towards the end, orders in hand would keep the others waiting.
            wanted = min(_MOST_IN_HAND, 1 + len(self._waiting) // (2 * self._count))
            while self._waiting and len(worker.in_hand) < wanted:
                self._send(worker, self._waiting.popleft())

    def _collect(self, worker: _Worker) -> bool:
        """Take the outcomes that are ready. It tells whether the worker is still alive."""
        for number, future in list(worker.in_hand.items()):
            if not future.done():
                break
            if isinstance(error := future.exception(), BrokenExecutor):
                return False
            self._outcomes[number] = FileOutcome() if error else future.result()
            del worker.in_hand[number]
        return True

    def _replace(self, dead: _Worker) -> None:
        """Its image gets one more try, since the system may have killed it for another reason."""
        guilty, *others = dead.in_hand
        again = others if guilty in self._suspects else [guilty, *others]
        self._suspects.add(guilty)
        self._dismiss(dead)
        self._start_worker(again)

    def _dismiss(self, worker: _Worker) -> None:
        """What it has in hand is left to the batch, unless that may kill the batch too."""
        worker.helper.close()
        self._workers.remove(worker)
        for number in worker.in_hand:
            self._works[number].discard_drafts()
            self._outcomes[number] = FileOutcome(crashed=number in self._suspects)


def _prepare(operation: bytes) -> None:
    _operations.append(pickle.loads(operation))


def _carry_out(order: Order, threads: int) -> FileOutcome:
    return order.carry_out(_operations[0], threads, processes.stop_if_asked)
