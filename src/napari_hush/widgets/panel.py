"""What all panels share: running their work in the background, and telling how it went."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from magicgui import widgets
from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtCore import QTimer

from napari_hush.errors import HushError
from napari_hush.kernels.compiled import COMPILING, is_compiling
from napari_hush.layers import visibility
from napari_hush.widgets.connections import Connections
from napari_hush.widgets.docking import DockWatcher
from napari_hush.widgets.form import note, tooltip
from napari_hush.widgets.panel_layout import PanelLayout
from napari_hush.widgets.selection import selected_ids, selection_is_passing
from napari_hush.widgets.status import Urgent
from napari_hush.widgets.task import Task

_POLL_MS = 40
_COMPILING_POLL_MS = 150
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    #: Runs off the GUI thread, so it must not touch layers or widgets.
    work: Callable[[Task], Any]
    #: Takes the work's result on the GUI thread, and returns the status to show.
    finish: Callable[[Any], str]
    #: The run stops if one of these leaves the viewer.
    layers: Sequence[Layer]
    unit: str = "tiles"
    #: Whether work that ended before it saw the Cancel is reported as done, since it left a file.
    irreversible: bool = False


class Panel(widgets.Container[Any]):
    def __init__(self, viewer: Viewer, action: str, fields: Sequence[Any]) -> None:
        self._viewer = viewer
        self._active: tuple[Run, Task] | None = None
        self._stop_reason = ""
        self._selection = selected_ids(viewer)
        self.run_button = widgets.PushButton(text=action, name="run_button")
        self.cancel_button = widgets.PushButton(
            text="Cancel",
            name="cancel_button",
            tooltip=tooltip("Stop, and keep nothing of this run."),
        )
        self.compiling = note(COMPILING)
        self.compiling.native.hide()
        super().__init__(widgets=[*fields, self.run_button, self.cancel_button], labels=False)
        natives = [field.native for field in fields]
        self.areas = PanelLayout(
            self.native, natives, self.run_button.native, self.cancel_button.native
        )
        self.status, self.progress_bar = self.areas.status, self.areas.progress_bar
        self.areas.above_status(self.compiling.native)
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._poll)
        self.run_button.changed.connect(self.start)
        self.cancel_button.changed.connect(self.cancel)
        self.connections = Connections(self.native)
        for event in ("inserted", "removed", "reordered", "renamed"):
            self.connections.listen(getattr(viewer.layers.events, event), self.reset_choices)
        self.connections.listen(viewer.layers.selection.events.changed, self._selection_changed)
        self.connections.repeat(_COMPILING_POLL_MS, self._show_compiling)
        visibility.watch(viewer.layers)
        self.dock = DockWatcher(self.native, viewer)
        self.dock.reopened.connect(self.choose_layers)
        self.dock.entered.connect(self.connections.resume)
        self.dock.closed.connect(self.shut_down)
        self._show_running(False)

    def shut_down(self) -> None:
        """Called when the panel is closed. Its run stops, since nobody could cancel it."""
        self.connections.close()
        if self._active:
            self.cancel()
            self._end(*self._active)

    def _show_compiling(self) -> None:
        self.compiling.native.setVisible(is_compiling())

    def choose_layers(self) -> None:
        """Start on the layers that the user means. It is called again if the panel is reopened."""

    def follow_selection(self) -> None:
        """Called when the selection in the layer list changes, which a new layer does too."""

    def _selection_changed(self) -> None:
        # napari also reports the old selection again when a layer is added.
        if not selection_is_passing() and (now := selected_ids(self._viewer)) != self._selection:
            self._selection = now
            self.follow_selection()

    def prepare(self) -> Run:
        """Read the form, and raise HushError if it cannot run."""
        raise NotImplementedError

    def show_progress(self) -> None:
        """Called on the GUI thread while the work runs, and once after it."""

    @property
    def running(self) -> bool:
        return self._active is not None

    def start(self) -> None:
        if not self.running:
            self.attempt(lambda: self.launch(self.prepare()))

    def attempt(self, action: Callable[[], str | None]) -> None:
        """Show what an action returns, or why it failed."""
        try:
            if said := action():
                self.status.value = said
        except Exception as error:
            self._show_error(error)

    def launch(self, run: Run) -> None:
        if self.running:
            raise HushError("A run is under way. Wait for it, or cancel it.")
        task = Task(run.work)
        self._active = run, task
        self.native.destroyed.connect(task.cancel)
        self.status.value = ""
        self._show_running(True)
        self._timer.start(_POLL_MS)

    def cancel(self) -> None:
        self._stop("Cancelled.")

    def _stop(self, reason: str) -> None:
        if self._active and not (task := self._active[1]).cancelled:
            task.cancel()
            self._stop_reason = reason
            self.status.value = "Stopping…"

    def _poll(self) -> None:
        if self._active is None:
            return
        run, task = self._active
        for layer in run.layers:
            if layer not in self._viewer.layers:
                self._stop(f"Stopped, because {layer.name!r} was deleted.")
        running = task.running
        done, total = task.steps
        self.progress_bar.setRange(0, total)
        self.progress_bar.setValue(done)
        self.progress_bar.setFormat(f"%v of %m {run.unit}")
        self.show_progress()
        if not running:
            self._end(run, task)

    def _end(self, run: Run, task: Task) -> None:
        self._timer.stop()
        self.native.destroyed.disconnect(task.cancel)
        self._active = None
        self._show_running(False)
        if task.cancelled and not (run.irreversible and task.result):
            self.status.value = self._stop_reason
        elif task.error:
            self._show_error(task.error)
        else:
            self.attempt(lambda: run.finish(task.result))

    def _show_error(self, error: Exception) -> None:
        if isinstance(error, HushError | OSError):
            self.status.value = Urgent(error)
        else:
            _log.error("A Hush panel failed", exc_info=error)
            self.status.value = Urgent(
                f"It failed, and nothing was changed. {type(error).__name__}: {error}"
            )

    def _show_running(self, running: bool) -> None:
        self.dock.is_busy = running
        self.areas.show_running(running)
