"""Nothing of a panel outlives it: no timer, no listener, no run and no layer of its preview."""

import gc
import weakref

import pytest
from napari.utils.events import EventEmitter
from npe2 import PluginManifest
from qtpy.QtCore import QEvent, QTimer
from qtpy.QtWidgets import QApplication

from tests.images import noisy, photo
from tests.widgets.acting import wait_for_preview

TITLES = [
    one.display_name
    for one in PluginManifest.from_distribution("napari-hush").contributions.widgets
]


def listeners(viewer):
    """Those of Hush's widgets, by their class and method."""
    groups = [viewer.layers.events, viewer.layers.selection.events, viewer.dims.events]
    groups += [layer.events for layer in viewer.layers]
    emitters = [one for group in groups for one in (group, *group.emitters.values())]
    callbacks = [one for emitter in emitters for one in EventEmitter.callbacks.fget(emitter)]
    methods = [(type(one[0]()), one[1]) for one in callbacks if isinstance(one, tuple)]
    return {
        (kind.__name__, name)
        for kind, name in methods
        if kind.__module__.startswith("napari_hush.widgets") and kind.__name__ != "_Guard"
    }


def close(panel):
    panel.native.parentWidget().title.close_button.click()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def test_every_panel_can_be_opened_used_closed_and_collected(viewer, open_panel, finish, qtbot):
    for title in TITLES:
        viewer.layers.clear()
        viewer.add_image(noisy(photo(64)))
        panel = open_panel(title)
        assert listeners(viewer)
        panel.run_button.native.click()
        assert finish(panel), title
        if hasattr(panel, "preview"):
            wait_for_preview(panel, qtbot)
        close(panel)
        assert not any(timer.isActive() for timer in panel.native.findChildren(QTimer)), title
        assert not listeners(viewer), title
        assert not viewer.window.dock_widgets, title
        assert not any("preview" in layer.name for layer in viewer.layers), title
        gone = weakref.ref(panel)
        del panel
        qtbot.waitUntil(lambda gone=gone: gc.collect() is None or gone() is None)


@pytest.mark.parametrize("title", ["Gaussian", "Add noise"])
def test_a_run_ends_with_its_panel(viewer, open_panel, qtbot, title):
    viewer.add_image(noisy(photo(64)))
    panel = open_panel(title)
    panel.run_button.native.click()
    close(panel)
    assert not panel.running
    qtbot.wait(200)
    assert len(viewer.layers) == 1


def test_a_closed_panel_that_a_script_docks_again_works(viewer, open_panel, click):
    panel = open_panel("Gaussian")
    viewer.window.remove_dock_widget(panel.native)
    viewer.window.add_dock_widget(panel)
    viewer.add_image(noisy(photo(64)), name="first")
    viewer.add_image(noisy(photo(64)), name="second")
    assert "Added 'second (Gaussian)'" in click(panel)
