"""Panels in napari's docks: opening one, its tab, and when it comes and goes."""

import time
from typing import Any

from napari.viewer import Viewer
from npe2 import PluginManager
from qtpy.QtCore import QEvent, QObject, Qt, QTimer, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QDockWidget, QMainWindow, QTabBar, QWidget

from napari_hush.widgets.canvas_guard import guard_canvas

_PLUGIN = "napari-hush"
#: napari names one panel's dock in two ways, and does not see that they are the same.
_FROM_MENU, _FROM_SCRIPT = " (Hush)", f" ({_PLUGIN})"
#: The others lead back to it, so it is the last to make room.
_HOME = "Denoise"
_TABS = {
    "Open as channels": "Open",
    "Compare methods": "Compare",
    "Check result": "Check",
    "Save to disk": "Save",
    "Measure quality": "Quality",
    "Deblur and inpaint": "Deblur",
    "Non-local means": "NLM",
}


def open_panel(viewer: Viewer, title: str, *, in_front: bool = True) -> Any:
    """One of Hush's panels, which is opened if need be."""
    docked = viewer.window.dock_widgets
    names = [title + end for end in (_FROM_MENU, _FROM_SCRIPT) if title + end in docked]
    panel = docked[names[0]] if names else _dock_new_panel(viewer, title)
    if in_front:
        dock = panel.native.parentWidget()
        dock.show()
        dock.raise_()
    return panel


def _dock_new_panel(viewer: Viewer, title: str) -> Any:
    """Under the name by which whoever opened the other panels will look for it."""
    if any(name.endswith(_FROM_SCRIPT) for name in viewer.window.dock_widgets):
        return viewer.window.add_plugin_dock_widget(_PLUGIN, title)[1]
    entries = PluginManager.instance().get_manifest(_PLUGIN).contributions.widgets or ()
    (entry,) = (entry for entry in entries if entry.display_name == title)
    panel = entry.get_callable()(viewer)
    viewer.window.add_dock_widget(panel, name=title + _FROM_MENU, tabify=True)
    return panel


class DockWatcher(QObject):
    """Follows the dock that napari puts a panel into."""

    #: It was chosen from the menu again.
    reopened = Signal()
    #: It was hidden, closed, or covered by another tab, and it is in front again.
    left, returned = Signal(), Signal()
    #: It was put into a dock, or taken out of it.
    entered, closed = Signal(), Signal()

    def __init__(self, panel: QWidget, viewer: Viewer) -> None:
        super().__init__(panel)
        self._viewer = viewer
        self._dock: Any = None
        self._was_covered = self._put_away = False
        #: Whether its panel is at work, and when it was last in front.
        self.is_busy, self._last_seen = False, time.monotonic()
        self._crowding = QTimer(self)
        self._crowding.setSingleShot(True)
        self._crowding.timeout.connect(self._make_room)
        # Docking and floating hide a dock too, but only for a moment.
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.timeout.connect(self._after_hiding)
        panel.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:  # noqa: N802
        kind = event.type()
        if not isinstance(watched, QDockWidget):
            if kind == QEvent.Type.ParentChange:
                self._enter(watched.parentWidget())
        elif kind == QEvent.Type.ParentChange:
            if isinstance(window := watched.parentWidget(), QMainWindow):
                guard_canvas(window, self._viewer)
        elif kind == QEvent.Type.Hide and not event.spontaneous():
            # Qt parks the docks of covered tabs outside the window.
            self._was_covered = not watched.isFloating() and watched.geometry().right() < 0
            self._settle.start(0)
        elif kind == QEvent.Type.ShowToParent and self._put_away:
            self._put_away, self._last_seen = False, time.monotonic()
            watched.raise_()
            self.reopened.emit()
        return False

    def _enter(self, parent: QWidget | None) -> None:
        if self._dock is not None:
            self._dock.removeEventFilter(self)
            self._dock.visibilityChanged.disconnect(self._note_visibility)
            self._dock.topLevelChanged.disconnect(self._count_tabs_soon)
            self._dock = None
            self.left.emit()
            self.closed.emit()
        if isinstance(parent, QDockWidget):
            self._dock = parent
            # This is the tab's text. The title bar keeps the plugin's name.
            title = parent.windowTitle()
            title = title.removesuffix(_FROM_MENU).removesuffix(_FROM_SCRIPT)
            parent.setWindowTitle(_TABS.get(title, title))
            parent.installEventFilter(self)
            parent.visibilityChanged.connect(self._note_visibility)
            parent.topLevelChanged.connect(self._count_tabs_soon)
            self.entered.emit()

    def _note_visibility(self, visible: bool) -> None:
        if self._dock.window().isMinimized():
            return
        if visible:
            self._last_seen = time.monotonic()
            self._count_tabs_soon()
            self.returned.emit()
        else:
            self.left.emit()

    def _after_hiding(self) -> None:
        if self._dock is None or self._put_away or not self._dock.isHidden():
            return
        self._put_away = True
        # The menu hides any open panel, but whoever chooses a covered one wants to see it.
        if self._was_covered:
            self._dock.show()

    def _count_tabs_soon(self, *_: object) -> None:
        self._crowding.start(0)

    def _make_room(self) -> None:
        """If the tabs overflow, the panel that was used least lately is put away as it is."""
        if self._dock is None or not isinstance(window := self._dock.parentWidget(), QMainWindow):
            return
        docks = [one for one in window.tabifiedDockWidgets(self._dock) if not one.isHidden()]
        idle = [one for dock in docks for one in dock.findChildren(DockWatcher) if not one.is_busy]
        for tabs in window.findChildren(QTabBar):
            titles = map(tabs.tabText, range(tabs.count()))
            if tabs.parentWidget() is not window or self._dock.windowTitle() not in titles:
                continue
            # Qt would rather cut every title down to a letter.
            tabs.setElideMode(Qt.TextElideMode.ElideNone)
            if idle and tabs.isVisible() and tabs.sizeHint().width() > self._dock.width():
                oldest = min(
                    idle, key=lambda one: (one._dock.windowTitle() == _HOME, one._last_seen)
                )
                oldest._put_away = True
                oldest._dock.hide()
                self._count_tabs_soon()
