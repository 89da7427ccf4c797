"""A table in which users' text stays text."""

import os
import re
from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
)

from napari_hush.widgets.form import tooltip

#: A line may end after an underscore or a dot, and within a long run of letters.
_BREAKS = re.compile(r"[_.]|[^\s_.]{8}(?=[^\s_.]{3})")
_LONGEST_SHARED_START = 16
_MARGIN = 4


class Table(QTableWidget):
    """`wide` is the column that takes the room that is left. Its text wraps, and is never cut."""

    def __init__(self, columns: Sequence[str], wide: int = 0) -> None:
        super().__init__(0, len(columns))
        self.setHorizontalHeaderLabels(columns)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self._wide, self._names = wide, _Names(self)
        self.setItemDelegateForColumn(wide, self._names)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setMinimumHeight(150)
        header, numbers = self.horizontalHeader(), self.verticalHeader()
        assert header is not None
        assert numbers is not None
        numbers.hide()
        numbers.setMinimumSectionSize(self.fontMetrics().height() + 8)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)
        # The new width is known only once Qt has laid out the columns and the scroll bar.
        self._refit = QTimer(self)
        self._refit.setSingleShot(True)
        self._refit.timeout.connect(self.resizeRowsToContents)
        header.sectionResized.connect(self._refit_soon)

    def _refit_soon(self, *_: int) -> None:
        self._refit.start(0)

    def fill(self, rows: Sequence[Sequence[str]]) -> None:
        self._names.omitted = _shared_start([row[self._wide] for row in rows])
        self.setRowCount(0)
        self.setRowCount(len(rows))
        for number, row in enumerate(rows):
            for column, text in enumerate(row):
                item = QTableWidgetItem(text)
                if column == self._wide:
                    item.setToolTip(tooltip(text))
                self.setItem(number, column, item)
        self.resizeRowsToContents()


class _Names(QStyledItemDelegate):
    """Shows the part in which long names differ, and all of that."""

    omitted = ""

    def displayText(self, value: Any, locale: Any) -> str:  # noqa: N802
        text = "…" + value.removeprefix(self.omitted) if self.omitted else value
        # Qt wraps only between words, and a file's name is often one long word.
        return _BREAKS.sub("\\g<0>\N{ZERO WIDTH SPACE}", super().displayText(text, locale))

    def sizeHint(self, option: Any, index: Any) -> QSize:  # noqa: N802
        # Qt measures with more width than it paints in, and would lose the last line.
        narrower = QStyleOptionViewItem(option)
        narrower.rect = option.rect.adjusted(0, 0, -_MARGIN, 0)
        return super().sizeHint(narrower, index)


def _shared_start(names: Sequence[str]) -> str:
    """The whole words with which all these names begin, if those are long."""
    shared = os.path.commonprefix(names) if len(set(names)) > 1 else ""  # noqa: RUF071
    words = shared[: max(shared.rstrip().rfind(" "), shared.rfind("_"), 0)]
    return words if len(words) > _LONGEST_SHARED_START else ""
