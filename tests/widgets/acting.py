"""Reading and working the panels as a user does: by what is written on them."""

from qtpy.QtWidgets import QLabel, QPushButton, QTableWidget


def button(panel, text):
    (found,) = (one for one in panel.native.findChildren(QPushButton) if one.text() == text)
    return found


def table_of(panel):
    table = panel.native.findChild(QTableWidget)
    columns = range(table.columnCount())
    return [[table.item(row, n).text() for n in columns] for row in range(table.rowCount())]


def words_on(panel):
    """With the details of its status open."""
    panel.status.toggle.click()
    labels = panel.native.findChildren(QLabel)
    words = " ".join(label.text() for label in labels if label.isVisibleTo(panel.native))
    panel.status.toggle.click()
    return words


def pick(box, name):
    box.native.setCurrentIndex(box.native.findText(name))
    assert box.native.currentText() == name


def wait_for_preview(panel, qtbot):
    """One that is not on yet is wiped aside, so that it shows only the result."""
    if not panel.preview.switch.value:
        panel.preview.wipe.value = 0
        panel.preview.switch.native.click()
    # It looks for changes every 15 ms.
    qtbot.wait(50)
    qtbot.waitUntil(lambda: panel.preview.status.value != "Updating…", timeout=120_000)
