import gc
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from napari_hush.denoisers import gaussian
from tests.images import noisy, photo


@pytest.fixture
def slow_run(viewer, open_panel, qtbot, monkeypatch):
    """A run of 1024 slow tiles, caught after its first few."""
    run = SimpleNamespace(threads=[], error=None)

    def slow_blur(_widths, _radii, tile):
        run.threads.append(threading.current_thread())
        time.sleep(0.1)
        if run.error:
            raise run.error
        return tile.pixels[tile.core]

    monkeypatch.setattr(gaussian, "_blur", slow_blur)
    viewer.add_image(noisy(photo(128)), name="cells")
    run.panel = open_panel("Gaussian")
    run.panel.forms["gaussian"].fields["chunks"].value = "4"
    run.panel.run_button.native.click()
    qtbot.waitUntil(lambda: run.panel.progress_bar.value() > 0, timeout=60_000)
    return run


def test_cancel_stops_at_once_and_adds_nothing(viewer, slow_run, finish):
    panel = slow_run.panel
    assert panel.progress_bar.maximum() == 1024
    assert not panel.run_button.enabled
    panel.cancel_button.native.click()
    assert finish(panel) == "Cancelled."
    assert len(slow_run.threads) < 512
    assert threading.main_thread() not in slow_run.threads
    assert len(viewer.layers) == 1


def test_deleting_the_layer_stops_the_run(viewer, slow_run, finish):
    viewer.layers.clear()
    assert "'cells' was deleted" in finish(slow_run.panel)
    assert not viewer.layers


def test_closing_the_viewer_stops_the_run(viewer, slow_run, qtbot):
    viewer.close()
    qtbot.waitUntil(lambda: "hush" not in [t.name for t in threading.enumerate()], timeout=20_000)
    assert len(slow_run.threads) < 512
    assert not viewer.layers


def test_a_failing_tile_is_reported(viewer, slow_run, finish):
    slow_run.error = RuntimeError("the disk is gone")
    assert "the disk is gone" in finish(slow_run.panel)
    assert len(viewer.layers) == 1
    assert slow_run.panel.run_button.enabled


def test_two_hundred_cancelled_runs_leave_threads_and_memory_level(viewer, open_panel, qtbot):
    viewer.add_image(noisy(photo(256)).repeat(4, 0).repeat(4, 1))
    panel = open_panel("Non-local means")
    panel.forms["nlm"].fields["chunks"].value = "64"

    def cycles(count):
        for number in range(count):
            panel.run_button.native.click()
            time.sleep(0.01 * (number % 8))
            panel.cancel_button.native.click()
            qtbot.waitUntil(lambda: not panel.running, timeout=60_000)
        gc.collect()
        return threading.active_count(), psutil.Process().memory_info().rss

    (threads, memory), (threads_after, memory_after) = cycles(16), cycles(200)
    assert len(viewer.layers) == 1
    assert threads_after <= threads
    assert memory_after - memory < 60 * 2**20
