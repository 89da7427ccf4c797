"""A table in which users' text stays text, on screen and in CSV."""

import csv
from collections.abc import Sequence
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from napari_hush.atomic import replacing

#: Spreadsheets take a cell for a formula if it starts with one of these.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")  # noqa: RUF001


class Table(QTableWidget):
    """`wide` is the column that takes the room that is left."""

    def __init__(self, columns: Sequence[str], wide: int = 0) -> None:
        super().__init__(0, len(columns))
        self.setHorizontalHeaderLabels(columns)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setWordWrap(False)
        self.setMinimumHeight(150)
        header, numbers = self.horizontalHeader(), self.verticalHeader()
        assert header is not None
        assert numbers is not None
        numbers.hide()
        numbers.setDefaultSectionSize(self.fontMetrics().height() + 8)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)
        self.rows: list[Sequence[str]] = []

    def fill(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows = list(rows)
        self.setRowCount(0)
        self.setRowCount(len(rows))
        for number, row in enumerate(rows):
            for column, text in enumerate(row):
                self.setItem(number, column, QTableWidgetItem(text))


def write_csv(path: Path, rows: Sequence[Sequence[str | float]]) -> None:
    # Without the byte order mark, Excel garbles names that are not ASCII.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        # Quoting keeps a name in one piece where the separator is a semicolon.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(
            [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def _as_text(text: str) -> str:
    pieces = text.split(";")
    return ";".join(
        f"'{p}" if p.lstrip().lstrip('"').startswith(_FORMULA_STARTS) else p for p in pieces
    )
