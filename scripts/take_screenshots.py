"""Take the docs' pictures in a real window: python -m scripts.take_screenshots"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import napari
import numpy as np
import skimage.data
import tifffile
from PIL import Image
from qtpy.QtWidgets import QApplication, QPushButton
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2hed

import napari_hush as hush
from napari_hush.kernels.compiled import is_compiling
from napari_hush.layers import sample_data
from napari_hush.widgets.docking import open_panel
from scripts import walk_throughs

FIGURES = Path(__file__).parent.parent / "docs/figures"


def wait(done: Callable[[], bool] = lambda: True) -> None:
    settled = time.perf_counter() + 0.5
    while not done() or time.perf_counter() < settled:
        QApplication.processEvents()
        time.sleep(0.01)


def is_idle() -> bool:
    """Whether the panels have finished their background work, and no longer tell of compiling."""
    return not is_compiling() and all(one.name != "hush" for one in threading.enumerate())


def shoot(name: str) -> None:
    """The screen, since floating docks are windows of their own."""
    wait(is_idle)
    wait()
    place = max(QApplication.topLevelWidgets(), key=lambda w: w.isVisible() * w.width()).geometry()
    QApplication.primaryScreen().grabWindow(0, *place.getRect()).save(str(FIGURES / name))
    Image.open(FIGURES / name).convert("RGB").quantize(200).save(FIGURES / name, optimize=True)


@contextmanager
def window() -> Iterator[napari.Viewer]:
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1280, 760)
    yield viewer
    viewer.close()


def press(panel: Any, text: str) -> None:
    next(one for one in panel.native.findChildren(QPushButton) if one.text() == text).click()
    wait(is_idle)
    wait(lambda: not panel.running)


def before_and_after() -> None:
    """A plane of the sample stack, with the noisy one on the left."""
    _, (noisy, *_) = sample_data.stack()
    planes = noisy[16], hush.denoise(noisy, axes="ZYX")[16]
    picture = np.hstack([planes[0], np.full((len(planes[0]), 4), np.inf), planes[1]])
    levels = np.rint(255 * (picture / 24).clip(0, 1) ** 0.8).astype(np.uint8)
    Image.fromarray(levels.repeat(2, 0).repeat(2, 1)).save(FIGURES / "before-after.png")


def single_image(viewer: napari.Viewer) -> None:
    denoise = open_panel(viewer, "Denoise")
    stain = 1 - skimage.data.immunohistochemistry()[..., 2] / np.float32(255)
    noisy = 100 + hush.add_noise(400 * stain**2, 8, gain=10)
    layer = viewer.add_image(noisy, name="tissue", contrast_limits=(90, 450))
    wait()
    viewer.reset_view()
    denoise.preview.switch.value = True
    wait(lambda: denoise.preview.layer is not None)
    shoot("preview.png")

    denoise.preview.switch.value = False
    press(denoise, "Compare")
    # The first run shares the cores with the panel's warm-up, which lengthens its times.
    press(open_panel(viewer, "Compare methods"), "Compare")
    shoot("compare.png")

    viewer.window.remove_dock_widget(viewer.window.dock_widgets["Hush comparison"])
    viewer.theme = "light"
    check = open_panel(viewer, "Check result")
    check.noisy.value = layer
    check.result.value = viewer.add_image(gaussian_filter(noisy, 2), name="blurred")
    press(check, "Check")
    shoot("check.png")


def channels(viewer: napari.Viewer) -> None:
    stains = np.moveaxis(rgb2hed(skimage.data.immunohistochemistry())[..., ::2], -1, 0)
    photons = 25 * stains / np.quantile(stains, 0.999, axis=(1, 2), keepdims=True)
    noisy = np.random.default_rng(0).poisson(photons).astype(np.uint16)
    stated = {"axes": "CYX", "Channel": {"Name": ["Haematoxylin", "DAB"]}}
    with TemporaryDirectory() as folder:
        tifffile.imwrite(Path(folder, "tissue.ome.tif"), noisy, metadata=stated)
        opening = open_panel(viewer, "Open as channels")
        opening.path.value = Path(folder, "tissue.ome.tif")
        press(opening, "Open")
        press(open_panel(viewer, "Denoise"), "Denoise")
        viewer.reset_view()
        shoot("channels.png")


def spots(viewer: napari.Viewer) -> None:
    walk_throughs.count_spots(viewer, press)
    for layer in viewer.layers[1:3]:
        layer.contrast_limits = 2, 15
    viewer.reset_view()
    shoot("spots.png")


def traces(viewer: napari.Viewer) -> None:
    walk_throughs.measure_responses(viewer, press)
    viewer.layers["cells"].contour = 1
    viewer.reset_view()
    shoot("traces.png")


def deconvolution(viewer: napari.Viewer) -> None:
    walk_throughs.sum_beads(viewer, press)
    del viewer.layers[-2:], viewer.layers[0]
    viewer.layers[-1].contrast_limits = 100, 1500
    open_panel(viewer, "Deconvolve")
    viewer.dims.set_current_step(0, 16)
    viewer.canvas.grid.enabled = True
    wait()
    viewer.reset_view()
    shoot("deconvolve.png")


if __name__ == "__main__":
    before_and_after()
    for scene in (spots, traces, deconvolution, channels, single_image):
        with window() as one:
            scene(one)
