import os
import sys
from pathlib import Path

import pytest
from npe2 import PluginManifest
from qtpy.QtWidgets import QFileDialog


@pytest.fixture
def viewer(request):
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        pytest.fail("The widget tests need a display. Run: python3 scripts/launch.py tox")
    make_viewer = request.getfixturevalue("make_napari_viewer")
    request.getfixturevalue("npe2pm").register(PluginManifest.from_distribution("napari-hush"))
    return make_viewer()


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    """Save suggests a name there."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path)


@pytest.fixture
def open_panel(viewer):
    return lambda title: viewer.window.add_plugin_dock_widget("napari-hush", title)[1]


@pytest.fixture
def finish(qtbot):
    def wait(panel):
        qtbot.waitUntil(lambda: not panel.running, timeout=120_000)
        return panel.status.value

    return wait


@pytest.fixture
def click(finish):
    def run(panel):
        panel.run_button.native.click()
        return finish(panel)

    return run


@pytest.fixture
def choose_file(monkeypatch, tmp_path):
    """Answer file dialogs with this name."""

    def choose(name):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / name), ""))
        return tmp_path / name

    return choose
