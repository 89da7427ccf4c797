"""Sample data: a clean layer and a noisy copy. The pictures are those that scikit-image bundles."""

from typing import Any

import numpy as np
import skimage.data
from skimage.color import rgb2gray

from napari_hush.aliases import Array
from napari_hush.image.image import Image
from napari_hush.layers import specimens
from napari_hush.noise.synthesis import with_noise

SIGMA = 25
LayerData = tuple[Array, dict[str, Any], str]


def tissue() -> list[LayerData]:
    grey = rgb2gray(skimage.data.immunohistochemistry())
    return _picture("tissue", np.rint(255 * grey).astype(np.uint8))


def cell() -> list[LayerData]:
    return _picture("cell", skimage.data.cell())


def stack() -> list[LayerData]:
    return _counted("stack", specimens.nuclei_and_fibres(), "ZYX", (specimens.Z_STEP, 1, 1))


def time_lapse() -> list[LayerData]:
    return _counted("time-lapse", specimens.firing_cells(), "TYX", (1, 1, 1))


def _picture(name: str, clean: Array) -> list[LayerData]:
    noisy = with_noise(Image.of(clean), {"sigma": SIGMA}).compute()
    return _pair(name, clean, noisy, {"contrast_limits": (0, 255)})


def _counted(name: str, photons: Array, axes: str, scale: tuple[int, ...]) -> list[LayerData]:
    """As a camera with shot noise, and read noise of one photon, records them."""
    clean = photons.astype(np.float32)
    noisy = with_noise(Image.of(clean, axes), {"sigma": 1, "gain": 1}).compute()
    looks = {"contrast_limits": (0, 30), "axis_labels": tuple(axes), "scale": scale}
    return _pair(name, clean, noisy, looks)


def _pair(name: str, clean: Array, noisy: Array, looks: dict[str, Any]) -> list[LayerData]:
    return [
        (clean, {"name": name, "visible": False, **looks}, "image"),
        (noisy, {"name": f"noisy {name}", **looks}, "image"),
    ]
