"""Pictures side by side, which pan and zoom together."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QGridLayout, QLabel, QSizePolicy, QWidget

from napari_hush.aliases import Array

_ZOOM_PER_NOTCH = 1.25


class LinkedViews(QWidget):
    """Drag to pan, scroll to zoom, and click to choose a picture."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(2, 2, 2, 2)
        self._grid.setSpacing(4)
        #: The place in the middle of every view, and the screen's pixels for each of the picture's.
        self.centre, self.zoom = QPointF(), 1.0

    def fill(self, pictures: Mapping[str, Array]) -> None:
        """Each is 8-bit RGBA, and all are of one size."""
        while item := self._grid.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        columns = math.ceil(math.sqrt(len(pictures)))
        for number, (title, pixels) in enumerate(pictures.items()):
            row, column = divmod(number, columns)
            label = QLabel(title)
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._grid.addWidget(label, 2 * row, column)
            self._grid.addWidget(View(self, title, pixels), 2 * row + 1, column)
        height, width, _ = next(iter(pictures.values())).shape
        self.look_at(QPointF(width / 2, height / 2), max(400 // min(height, width), 1))

    def look_at(self, centre: QPointF, zoom: float) -> None:
        self.centre, self.zoom = centre, min(max(zoom, 0.1), 64)
        self.update()


class View(QWidget):
    def __init__(self, views: LinkedViews, title: str, pixels: Array) -> None:
        super().__init__()
        self._views, self._title = views, title
        height, width, _ = pixels.shape
        packed = np.ascontiguousarray(pixels).tobytes()
        self._picture = QImage(packed, width, height, QImage.Format.Format_RGBX8888).copy()
        self._grabbed = self._pressed = QPointF()
        self.setMinimumSize(80, 80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def paintEvent(self, _event: Any) -> None:  # noqa: N802
        painter = QPainter(self)
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        painter.translate(QRectF(self.rect()).center())
        painter.scale(self._views.zoom, self._views.zoom)
        painter.drawImage(-self._views.centre, self._picture)
        painter.end()

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
        self._grabbed = self._pressed = event.position()

    def mouseMoveEvent(self, event: Any) -> None:  # noqa: N802
        views, moved = self._views, event.position() - self._grabbed
        self._grabbed = event.position()
        views.look_at(views.centre - moved / views.zoom, views.zoom)

    def mouseReleaseEvent(self, event: Any) -> None:  # noqa: N802
        if event.position() == self._pressed:
            self._views.chosen.emit(self._title)

    def wheelEvent(self, event: Any) -> None:  # noqa: N802
        views = self._views
        views.look_at(views.centre, views.zoom * _ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120))
