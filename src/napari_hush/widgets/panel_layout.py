"""Where things stand in every panel: fields that scroll, over a status and buttons that stay."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QScrollArea, QVBoxLayout, QWidget

from napari_hush.widgets.status import Status

_HIDDEN_ON_PURPOSE = Qt.WidgetAttribute.WA_WState_ExplicitShowHide
_BUTTON_HEIGHT = 32
#: It stands out in the dark theme and in the light one.
_MAIN_BUTTON = """
QPushButton { background: #2f6fde; color: white; font-weight: bold; }
QPushButton:hover { background: #4583ec; }
QPushButton:pressed { background: #2459b5; }
"""


class PanelLayout:
    """The buttons keep their distance from the bottom, and a longer status grows upwards."""

    def __init__(
        self, panel: QWidget, fields: Sequence[QWidget], run: QWidget, cancel: QWidget
    ) -> None:
        layout, area, content = panel.layout(), QScrollArea(), QWidget()
        assert isinstance(layout, QVBoxLayout)
        self._layout, self._body = layout, QVBoxLayout(content)
        self._body.setContentsMargins(0, 0, 0, 0)
        self._body.addStretch()
        for field in fields:
            self.add(field)
        # Fields shrink with a narrow dock, and are never cut off.
        content.setMinimumWidth(1)
        area.setWidget(content)
        area.setWidgetResizable(True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.status, self.progress_bar, self._main = Status(), QProgressBar(), QWidget()
        self._run, self._cancel, self._row = run, cancel, QHBoxLayout(self._main)
        self._row.setContentsMargins(0, 0, 0, 0)
        run.setStyleSheet(_MAIN_BUTTON)
        for widget, stretch in (run, 1), (self.progress_bar, 1), (cancel, 0):
            self.beside_button(widget, stretch)
        layout.addWidget(area, 1)
        layout.addWidget(self.status)
        layout.addWidget(self._main)
        # Qt overrates the height of wrapped text, and would push the window off a laptop's screen.
        panel.setMinimumSize(330, 300)

    def add(self, widget: QWidget, stretch: int = 0, *, before: QWidget | None = None) -> None:
        """Among the fields, by default after all others."""
        is_hidden = widget.isHidden() and widget.testAttribute(_HIDDEN_ON_PURPOSE)
        place = self._body.indexOf(before) if before else self._body.count() - 1
        self._body.insertWidget(place, widget, stretch)
        widget.setHidden(is_hidden)

    def above_status(self, widget: QWidget) -> None:
        """For what comes and goes, and must not scroll out of sight."""
        self._layout.insertWidget(self._layout.indexOf(self.status), widget)

    def above_button(self, widget: QWidget) -> None:
        self._layout.insertWidget(self._layout.indexOf(self._main), widget)

    def beside_button(self, widget: QWidget, stretch: int = 0) -> None:
        widget.setFixedHeight(_BUTTON_HEIGHT)
        self._row.addWidget(widget, stretch)

    def below_button(self, widget: QWidget) -> None:
        self._layout.addWidget(widget)

    def show_running(self, running: bool) -> None:
        """The progress and Cancel take the main button's place."""
        self._run.setEnabled(not running)
        self._run.setHidden(running)
        self.progress_bar.setRange(0, 0)
        for widget in (self.progress_bar, self._cancel):
            widget.setVisible(running)
