"""Working on many small files at once, in several processes or on a cluster.

Much of a small file's time is spent in Python, which threads cannot share out. Helpers only work
ahead of the batch. What they leave undone, for whatever reason, the batch does itself in its turn,
so every failure is met and worded in one place.
"""

import math
import pickle
from collections.abc import Sequence
from typing import Protocol

import psutil

from napari_hush.aliases import Progress
from napari_hush.batch.side_by_side.cluster import ClusterHelpers
from napari_hush.batch.side_by_side.processes import ProcessHelpers
from napari_hush.batch.side_by_side.work import FileOutcome, Work, small_among
from napari_hush.processes import FILES_PER_PROCESS
from napari_hush.tiling.scheduling import active_client, runs_on_threads, worker_count

#: What a process may need, with the libraries, the models and its largest image.
_BYTES_PER_PROCESS = 2**30
#: A small image has at most about this many tiles, so as many files keep more workers busy.
_FILES_FOR_ANY_CLUSTER = 16


class Helpers(Protocol):
    def start(self) -> None: ...

    def outcome(self, number: int, progress: Progress, /) -> FileOutcome:
        """Wait for as much of this work as they will do. They are asked in order."""

    def stop(self) -> dict[int, FileOutcome]:
        """Leave no draft and no process. It gives the outcomes that were not asked for yet."""


class _NoHelpers:
    def start(self) -> None:
        pass

    def outcome(self, _number: int, _progress: Progress) -> FileOutcome:
        return FileOutcome()

    def stop(self) -> dict[int, FileOutcome]:
        return {}


def helpers_for(works: Sequence[Work]) -> Helpers:
    client = active_client()
    if len(works) < 2 or not (client or runs_on_threads()):
        return _NoHelpers()
    cores, small = worker_count(), small_among(works)
    if client:
        is_worth_it = len(small) >= min(cores, _FILES_FOR_ANY_CLUSTER)
        if is_worth_it and (operation := _pickled_operation(works)):
            return ClusterHelpers(client, small, operation)
        return _NoHelpers()
    processes = _within_memory(min(cores, len(small) // FILES_PER_PROCESS))
    if processes > 1 and (operation := _pickled_operation(works)):
        # Fewer processes than cores get several threads each.
        threads = min(math.ceil(cores / processes), cores // 2)
        return ProcessHelpers(small, operation, min(cores // threads, processes), threads)
    return _NoHelpers()


def _pickled_operation(works: Sequence[Work]) -> bytes | None:
    """None if it cannot leave this process, as a mask from a lazy layer may not."""
    try:
        return pickle.dumps(works[0].item.operation)
    except (pickle.PicklingError, TypeError, AttributeError):
        return None


def _within_memory(processes: int) -> int:
    """The count includes this process."""
    free = psutil.virtual_memory().available
    if processes > 2:
        # It knows the limit of a container or a queued job, but takes long to import.
        from distributed.system import MEMORY_LIMIT

        free = min(free, MEMORY_LIMIT - _BYTES_PER_PROCESS)
    return min(processes, 1 + int(free // _BYTES_PER_PROCESS))
