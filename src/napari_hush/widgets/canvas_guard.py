"""A guard against a crash in napari, which previews invite by removing layers often.

napari frees a removed layer's shaders in whichever OpenGL context is current, and after the window
was painted that is Qt's own. Mesa then crashes at the canvas's next draw.
"""

from napari.viewer import Viewer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QMainWindow, QOpenGLWidget  # type: ignore[attr-defined]


class _Guard(QObject):
    """It belongs to the canvas, since layers are also removed after their panel is closed."""

    def __init__(self, canvas: QOpenGLWidget, viewer: Viewer) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        viewer.layers.events.removing.connect(self._make_current)

    def _make_current(self) -> None:
        if self._canvas.isValid():
            self._canvas.makeCurrent()


def guard_canvas(window: QMainWindow, viewer: Viewer) -> None:
    centre = window.centralWidget()
    assert centre is not None
    for canvas in centre.findChildren(QOpenGLWidget):
        if canvas.findChild(_Guard) is None:
            _Guard(canvas, viewer)
