import os
import sys

import pytest
from npe2 import PluginManifest


@pytest.fixture
def viewer(request):
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        pytest.fail("The widget tests need a display. Run: python3 scripts/launch.py tox")
    make_viewer = request.getfixturevalue("make_napari_viewer")
    request.getfixturevalue("npe2pm").register(PluginManifest.from_distribution("napari-hush"))
    return make_viewer()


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
