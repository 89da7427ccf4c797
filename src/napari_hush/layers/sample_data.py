"""Sample data: a clean layer and a noisy copy. The pictures are those that scikit-image bundles."""

from typing import Any

import numpy as np
import skimage.data
from scipy.signal import fftconvolve
from skimage.color import rgb2gray

from napari_hush.aliases import Array
from napari_hush.image.image import Image
from napari_hush.layers import specimens
from napari_hush.noise.synthesis import with_noise
from napari_hush.optics.description import WIDEFIELD, Optics
from napari_hush.optics.diffraction import psf_of

SIGMA = 25
#: In µm.
_VOXEL = (0.25, 0.1, 0.1)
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


def spots() -> list[LayerData]:
    return _counted("spots", specimens.spots_in_a_cell(), "ZYX", (specimens.Z_STEP, 1, 1))


def wide_field() -> list[LayerData]:
    """Through an oil objective of NA 1.3 at 520 nm, on a camera with an offset of 100."""
    clean, psf = specimens.fibres_and_beads(), psf_of(Optics(WIDEFIELD, 1.3, 520, 1.51), _VOXEL)
    rng = np.random.default_rng(0)
    photons = rng.poisson(fftconvolve(clean, psf, "same").clip(0) + 10)
    noisy = np.rint(rng.normal(photons + 100, 1.5)).astype(np.uint16)
    looks = {"axis_labels": tuple("ZYX"), "scale": _VOXEL, "units": "µm"}
    return _pair("wide-field stack", (clean + 110).astype(np.float32), noisy, looks)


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
