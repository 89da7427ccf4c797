"""Work on a background thread, as plain state that a view can poll."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, Self

from napari_hush.tiling.scheduling import is_quitting


class Task:
    def __init__(self, work: Callable[[Self], Any]) -> None:
        self.steps = (0, 0)
        self.result: Any = None
        self.error: Exception | None = None
        self.cancelled = False
        self._thread = threading.Thread(target=self._run, args=(work,), name="hush")
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self) -> None:
        """The work stops at its next report of progress."""
        self.cancelled = True

    def progress(self, done: int, total: int) -> None:
        if self.cancelled or is_quitting():
            raise CancelledError
        self.steps = (done, total)

    def _run(self, work: Callable[[Self], Any]) -> None:
        try:
            self.result = work(self)
        except CancelledError:
            self.cancelled = True
        except Exception as error:
            self.error = error
