"""Waiting times in a real napari window. It needs a display."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.protocol import Figure
from benchmarks.scale import virtual_slide


def _wait(done: Callable[[], bool]) -> tuple[float, float]:
    """The seconds until it is done, and the longest for which the GUI thread was blocked."""
    from qtpy.QtWidgets import QApplication

    start = last = time.perf_counter()
    longest, finished = 0.0, False
    while not finished:
        QApplication.processEvents()
        finished = done()
        time.sleep(0.002)
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return last - start, longest


def _next_preview(window: Any, panel: Any, center: tuple[int, int, int]) -> tuple[float, float]:
    """The wait from moving the view until a preview lies in the new place."""

    def place() -> tuple[float, ...] | None:
        return None if panel.preview.layer is None else tuple(panel.preview.layer.translate)

    before = place()
    window.scene.camera.center = center
    return _wait(lambda: place() not in (None, before))


def _previews(window: Any, panel: Any) -> Iterator[Figure]:
    camera = window.scene.camera
    camera.zoom = min(window.canvas.size) / 512
    panel.preview.switch.value = True
    for method, target in (("nlm", 0.3), ("deep", 1)):
        panel.method.value = method
        centers = [(0, 30_000 + 700 * step, 60_000) for step in range(13)]
        waits = [_next_preview(window, panel, center) for center in centers]
        height, width = panel.preview.layer.data.shape
        update, blocked = np.max(waits[3:], axis=0)
        yield Figure(
            f"`{method}`, the slowest of 10 previews of {height} × {width}, s", update, under=target
        )
        yield Figure(f"`{method}`, the longest block of the GUI thread, s", blocked, under=0.1)
    panel.preview.switch.value = False


def viewer(_data: Path) -> Iterator[Figure]:
    import napari

    window = napari.Viewer()
    _, panel = window.window.add_plugin_dock_widget("napari-hush", "Denoise")
    levels = [virtual_slide(100_000 // 4**level) for level in range(5)]
    # Hidden, so that napari's own reading of the source is not counted.
    window.add_image(levels, contrast_limits=(400, 3000), visible=False)
    window.window.resize(1200, 590)
    settled = time.perf_counter() + 1
    _wait(lambda: time.perf_counter() > settled)
    yield from _previews(window, panel)
    window.reset_view()
    panel.start()
    seconds, blocked = _wait(lambda: not panel.running)
    yield Figure("adding a lazy result of 100,000 × 100,000, s", seconds, under=2)
    yield Figure("its longest block of the GUI thread, s", blocked)
    window.close()
