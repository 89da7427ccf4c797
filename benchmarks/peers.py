"""Other programs' denoisers, on one thread. Each takes an image of 0 to 255 and its noise level."""

import numpy as np
from skimage.restoration import denoise_nl_means

from napari_hush.aliases import Array


def _opencv(image: Array, sigma: float) -> Array:
    import cv2

    cv2.setNumThreads(1)
    as_bytes = image.clip(0, 255).round().astype(np.uint8)
    return cv2.fastNlMeansDenoising(as_bytes, None, sigma, 7, 21)


def _scikit_image(image: Array, sigma: float) -> Array:
    return denoise_nl_means(image, 7, 10, 0.6 * sigma, sigma=sigma)


def _bm3d(image: Array, sigma: float) -> Array:
    import bm3d

    profile = bm3d.BM3DProfile()
    profile.num_threads = 1
    return 255 * bm3d.bm3d(image / 255, sigma / 255, profile)


PEERS = {"OpenCV": _opencv, "scikit-image": _scikit_image, "bm3d": _bm3d}
