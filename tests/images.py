"""Images and measures that the tests share."""

import numpy as np
import skimage.data
from scipy.ndimage import gaussian_filter


def photo(size=128):
    return skimage.data.camera()[100 : 100 + size, 200 : 200 + size].astype(np.float32)


def steps(size=96):
    """Flat squares with sharp edges, which a blur cannot denoise without ruining."""
    y, x = np.indices((size, size)) // 24
    return (50 + 150 * ((y + x) % 2)).astype(np.float32)


def noisy(clean, sigma=20, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, np.shape(clean))
    return (clean + noise).astype(np.float32)


def rms(difference):
    return float(np.sqrt(np.mean(np.square(difference, dtype=np.float64))))


def gain_db(clean, before, after):
    return 20 * np.log10(rms(before - clean) / rms(after - clean))


def best_blur(clean, image):
    blurs = (gaussian_filter(image, width) for width in np.arange(0.3, 3, 0.1))
    return min(blurs, key=lambda blurred: rms(blurred - clean))


def stripes(size, seed):
    """Fine diagonal fibres, which no shipped model has seen much of."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((size, size))
    phase, envelope = gaussian_filter(rng.normal(size=(2, size, size)), (0, 12, 12))
    fibres = 30 * np.sin(0.65 * (x + y) + 2 * phase / phase.std())
    return (128 + fibres + 90 * envelope / np.abs(envelope).max()).astype(np.float32)


def cells(size=256):
    """A smooth micrograph, from 0 to 1."""
    image = gaussian_filter(skimage.data.cell().astype(float), 1)[
        380 - size // 2 :, 430 - size // 2 :
    ]
    return image[:size, :size] / 255
