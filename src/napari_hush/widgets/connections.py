"""A panel's timers and its listeners to the viewer, which end when the panel is closed.

napari only drops a closed panel, and Python collects it at any later time. Until then it would go
on reacting, and a call into a half-collected panel aborts the process.
"""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject, QTimer
from qtpy.QtWidgets import QWidget


class Connections(QObject):
    """Give it methods, never lambdas: napari and Qt then hold no reference to the panel."""

    def __init__(self, panel: QWidget) -> None:
        super().__init__(panel)
        self._panel = panel
        self._listeners: list[tuple[Any, Callable[..., None]]] = []
        self._repeating: list[QTimer] = []
        # Closing the window destroys a panel without closing it.
        self._watch = panel.destroyed.connect(self._stop_listening)

    def listen(self, event: Any, method: Callable[..., None]) -> None:
        self._listeners.append((event, method))
        event.connect(method)

    def repeat(self, milliseconds: int, method: Callable[[], None]) -> None:
        timer = QTimer(self)
        timer.timeout.connect(method)
        timer.start(milliseconds)
        self._repeating.append(timer)

    def close(self) -> None:
        self._stop_listening()
        # A closed panel may be collected first, and PySide then fails to find the method.
        QObject.disconnect(self._watch)
        for timer in self._panel.findChildren(QTimer):
            timer.stop()

    def resume(self) -> None:
        """A script may dock a closed panel again."""
        QObject.disconnect(self._watch)
        self._watch = self._panel.destroyed.connect(self._stop_listening)
        for event, method in self._listeners:
            event.connect(method)
        for timer in self._repeating:
            timer.start()

    def _stop_listening(self) -> None:
        for event, method in self._listeners:
            event.disconnect(method)
