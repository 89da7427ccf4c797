"""Sample data, from the images that scikit-image bundles: a clean layer and a noisy copy."""

from typing import Any

import numpy as np
import skimage.data
from skimage.color import rgb2gray

from napari_hush.aliases import Array
from napari_hush.image.image import Image
from napari_hush.noise.synthesis import with_noise

SIGMA = 25
LayerData = tuple[Array, dict[str, Any], str]


def tissue() -> list[LayerData]:
    grey = rgb2gray(skimage.data.immunohistochemistry())
    return _pair("tissue", np.rint(255 * grey).astype(np.uint8))


def cell() -> list[LayerData]:
    return _pair("cell", skimage.data.cell())


def _pair(name: str, clean: Array) -> list[LayerData]:
    noisy = with_noise(Image.of(clean), {"sigma": SIGMA}).compute()
    limits = {"contrast_limits": (0, 255)}
    return [
        (clean, {"name": name, "visible": False, **limits}, "image"),
        (noisy, {"name": f"noisy {name}", **limits}, "image"),
    ]
