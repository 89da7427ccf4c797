"""A panel's status: two lines, with the rest behind a click."""

from typing import Any

from qtpy.QtCore import QRect, Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QScrollArea, QToolButton, QVBoxLayout, QWidget

from napari_hush.widgets.form import breakable, note

_LINES, _MOST_LINES = 2, 12
#: More characters never fit two lines.
_LONGEST = 400
_MORE, _LESS = "Details", "Less"


class Urgent(str):
    """A status that is shown whole at once, such as an error or a loss."""

    __slots__ = ()


class Status(QWidget):
    """`value` is all of its text. The first line of that should sum up the others."""

    def __init__(self) -> None:
        super().__init__()
        self._value, self._wants_details = "", False
        #: Labels that belong to the details. Whoever changes one calls `refresh`.
        self._details: list[QLabel] = []
        self._label, self._area, content = note().native, QScrollArea(), QWidget()
        self._lines = QVBoxLayout(content)
        self._lines.setContentsMargins(0, 0, 0, 0)
        self._lines.addWidget(self._label)
        self._label.setMinimumHeight(1)
        self._area.setWidget(content)
        self._area.setWidgetResizable(True)
        self._area.setFrameShape(QScrollArea.Shape.NoFrame)
        self._area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.toggle = QToolButton()
        self.toggle.setText(_MORE)
        self.toggle.setStyleSheet("text-decoration: underline")
        self.toggle.setFixedWidth(self.toggle.sizeHint().width() + 8)
        self.toggle.clicked.connect(self._flip)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._area, 1)
        row.addWidget(self.toggle, 0, Qt.AlignmentFlag.AlignBottom)
        self.refresh()

    @property
    def value(self) -> str:
        return self._value

    @value.setter
    def value(self, text: str) -> None:
        self._value = text
        self.refresh()

    def add_detail(self, label: QLabel) -> None:
        self._details.append(label)
        self._lines.addWidget(label)

    def refresh(self) -> None:
        is_urgent = isinstance(self._value, Urgent)
        is_whole = is_urgent or self._wants_details
        text = breakable(self._value)
        brief = self._shortened(text.partition("\n")[0])
        details = [label.text() for label in self._details if label.text()]
        self._label.setText(text if is_whole else brief)
        self._label.setVisible(bool(self._value))
        for label in self._details:
            label.setVisible(self._wants_details and bool(label.text()))
        self.toggle.setVisible(bool(details) or (brief != text and not is_urgent))
        self.toggle.setText(_LESS if self._wants_details else _MORE)
        shown = [self._label.text(), *(details if self._wants_details else ())]
        line = self._label.fontMetrics().lineSpacing()
        height = sum(self._height_of(one) + line for one in shown if one)
        self._area.setFixedHeight(min(max(height, (_LINES + 1) * line), _MOST_LINES * line))
        policy = Qt.ScrollBarPolicy
        bar = policy.ScrollBarAsNeeded if height > _MOST_LINES * line else policy.ScrollBarAlwaysOff
        self._area.setVerticalScrollBarPolicy(bar)

    def resizeEvent(self, event: Any) -> None:  # noqa: N802
        if event.size().width() != event.oldSize().width():
            self.refresh()

    def _flip(self) -> None:
        self._wants_details = not self._wants_details
        self.refresh()

    def _shortened(self, text: str) -> str:
        most = _LINES * self._label.fontMetrics().lineSpacing()
        while self._height_of(text) > most + 2:
            text = text[:_LONGEST][:-3].rstrip() + "…"
        return text

    def _height_of(self, text: str) -> int:
        # napari's style pads a label.
        room = QRect(0, 0, max(self.width() - self.toggle.width() - 20, 100), 0)
        wrapped = int(Qt.TextFlag.TextWordWrap)
        return int(self._label.fontMetrics().boundingRect(room, wrapped, text).height())
