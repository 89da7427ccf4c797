"""Take the docs' pictures in a real window: python -m scripts.take_screenshots"""

import threading
import time
from collections.abc import Callable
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
from benchmarks.blurred_stacks import fibres_and_spots, photographed
from napari_hush.kernels.compiled import is_compiling
from napari_hush.widgets.docking import open_panel

FIGURES = Path(__file__).parent.parent / "docs/figures"


def wait(done: Callable[[], bool] = lambda: True) -> None:
    settled = time.perf_counter() + 1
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
    Image.open(FIGURES / name).convert("RGB").quantize(128).save(FIGURES / name, optimize=True)


def single_image() -> None:
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1280, 700)

    def panel(title: str) -> Any:
        return open_panel(viewer, title)

    def press(text: str) -> None:
        next(one for one in denoise.native.findChildren(QPushButton) if one.text() == text).click()

    denoise = panel("Denoise")
    stain = 1 - skimage.data.immunohistochemistry()[..., 2] / np.float32(255)
    noisy = 100 + hush.add_noise(400 * stain**2, 8, gain=10)
    layer = viewer.add_image(noisy, name="tissue", contrast_limits=(90, 450))
    wait()
    viewer.reset_view()
    denoise.preview.switch.value, denoise.preview.wipe.value = True, 45
    wait(lambda: denoise.preview.layer is not None)
    shoot("preview.png")

    denoise.preview.switch.value = False
    press("Compare")
    compare = panel("Compare methods")
    # The first run shares the cores with the panel's warm-up, which lengthens its times.
    wait(lambda: not compare.running and is_idle())
    compare.start()
    wait(lambda: not compare.running)
    shoot("compare.png")

    viewer.window.remove_dock_widget(viewer.window.dock_widgets["Hush comparison"])
    viewer.theme = "light"
    press("Check")
    check = panel("Check result")
    check.noisy.value = layer
    check.result.value = viewer.add_image(gaussian_filter(noisy, 2), name="blurred")
    check.start()
    wait(lambda: not check.running)
    shoot("check.png")
    viewer.close()


def channels() -> None:
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1280, 700)
    stains = np.moveaxis(rgb2hed(skimage.data.immunohistochemistry())[..., ::2], -1, 0)
    photons = 25 * stains / np.quantile(stains, 0.999, axis=(1, 2), keepdims=True)
    noisy = np.random.default_rng(0).poisson(photons).astype(np.uint16)
    stated = {"axes": "CYX", "Channel": {"Name": ["Haematoxylin", "DAB"]}}
    with TemporaryDirectory() as folder:
        tifffile.imwrite(Path(folder, "tissue.ome.tif"), noisy, metadata=stated)
        opening = open_panel(viewer, "Open as channels")
        opening.path.value = Path(folder, "tissue.ome.tif")
        opening.start()
        wait(lambda: not opening.running)
        denoise = open_panel(viewer, "Denoise")
        denoise.start()
        wait(lambda: not denoise.running)
        viewer.reset_view()
        shoot("channels.png")
    viewer.close()


def deconvolution() -> None:
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1280, 760)
    optics = {"microscope": "widefield", "na": 1.3, "wavelength": 520, "immersion": 1.51}
    rng = np.random.default_rng(0)
    stack = photographed("", fibres_and_spots((32, 200, 200), rng), "widefield", 200, rng).noisy
    viewer.add_image(
        stack, name="cell", axis_labels=tuple("zyx"), scale=(0.25, 0.1, 0.1), units="µm"
    )
    panel = open_panel(viewer, "Deconvolve")
    for name, value in optics.items():
        panel.settings.form.fields[name].value = str(value)
    panel.preview.switch.value, panel.preview.wipe.value = True, 50
    wait(lambda: panel.preview.layer is not None)
    shoot("deconvolve.png")
    viewer.close()


if __name__ == "__main__":
    deconvolution()
    single_image()
    channels()
