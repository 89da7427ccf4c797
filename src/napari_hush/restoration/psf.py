"""Point spread functions, checked and centred."""

import math
from functools import lru_cache

import numpy as np
from scipy.fft import irfft2, rfft2

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.denoisers.nlm.filter import gaussian_window
from napari_hush.errors import HushError

LARGEST_PSF = 65
WIDEST_GAUSSIAN = 8
#: With its margins of zeros.
_LARGEST_PADDED = 4096


def gaussian_psf(width: float) -> Array:
    taps = gaussian_window(2 * math.ceil(4 * width) + 1, width)
    return np.outer(taps, taps)


def ringing_reach(psf: Array) -> Index:
    """How far along each axis undoing this blur carries. A sharp-edged PSF carries furthest."""
    return _ringing_reach(np.asarray(psf, float).tobytes(), psf.shape)


@lru_cache(maxsize=8)
def _ringing_reach(values: bytes, shape: Index) -> Index:
    psf = np.frombuffer(values).reshape(shape)
    power = np.abs(rfft2(psf, (1024, 1024))) ** 2
    energy = irfft2(power / (power + 1e-3))[:512, :512] ** 2
    tails = (energy.sum(across)[::-1].cumsum() / energy.sum() for across in (1, 0))
    return tuple(
        max(int((tail > 1e-5).sum()), length // 2)
        for tail, length in zip(tails, psf.shape, strict=True)
    )


def checked_psf(given: AnyArray) -> Array:
    """A PSF that sums to one, of odd size, without margins of zeros."""
    if given.size == 0:
        raise HushError("The PSF is empty. Give an image of a single point of light.")
    if given.dtype.kind not in "buif" or given.ndim < 2 or math.prod(given.shape[:-2]) > 1:
        raise HushError(
            f"The PSF must be one plane of numbers, not {given.dtype} of shape {given.shape}. "
            "For a PSF in 3D, use deconvolve. Or give its plane of best focus, or a Gaussian's "
            "width as width."
        )
    size = " × ".join(map(str, given.shape[-2:]))
    if max(given.shape) > _LARGEST_PADDED:
        raise _too_large(size)
    values = np.asarray(given, float).reshape(given.shape[-2:])
    if not np.isfinite(values).all():
        raise HushError("The PSF is not finite. Replace its NaN and infinite values by 0.")
    if not values.any():
        raise HushError("The PSF is empty: all its values are 0.")
    # A measured PSF has some negative noise, but a blur adds light up.
    if values.sum() < 0.1 * np.abs(values).sum():
        raise HushError("The PSF is largely negative. Give a bright point on a dark background.")
    if _has_background(values):
        raise HushError(
            "The PSF stands on a flat background, such as the camera's offset, or is inverted. "
            "Subtract the level at its edges, so that it is a bright point on zero."
        )
    # The centre of an even PSF is the later of its two middle pixels, as in scipy.ndimage.
    offsets = np.argwhere(values) - np.array(values.shape) // 2
    radii = np.abs(offsets).max(0)
    if 2 * radii.max() + 1 > LARGEST_PSF:
        raise _too_large(size)
    centred = np.zeros(2 * radii + 1)
    centred[*(offsets + radii).T] = values[values != 0]
    return np.asarray(centred / centred.sum())


def _too_large(size: str) -> HushError:
    return HushError(
        f"The PSF ({size}) is past the limit of {LARGEST_PSF} × {LARGEST_PSF}. Crop it around its "
        "centre, or check that it and the image are not swapped."
    )


def _has_background(psf: Array) -> bool:
    """Whether much of its light is a level that its two outermost rings share."""
    if min(psf.shape) < 9:
        return False
    rows, columns = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in psf.shape)
    outer, inner = (np.median(psf[np.minimum.outer(rows, columns) == ring]) for ring in (0, 1))
    level = abs(outer - inner) < 0.05 * outer and outer * psf.size > 0.25 * psf.sum()
    # A box is level too, but has nothing standing on it.
    return bool(level and not psf.max() / 2 < outer < 2 * psf.min())
