"""The level of white noise, from the fine detail of the plainest patches.

Patches are picked by their coarse detail and measured on their fine detail, which in white noise
are independent (Ponomarenko et al., 2007). Picking within each band of brightness keeps a dim
background from speaking for the whole image.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct

from napari_hush.aliases import Array

#: From the most exact to those that fit between holes or in a single row.
_PATCH_SHAPES = ((7, 7), (5, 5), (1, 12), (12, 1), (3, 3), (1, 5), (5, 1), (2, 2), (1, 2), (2, 1))
_ENOUGH_PATCHES = 20_000
_FEWEST_PATCHES = 100
_BANDS = 8
_PLAIN_SHARE = 0.15
#: Fine detail this many times the usual is a hot pixel, which would outweigh all else.
_HOT = 400


def white_sigma(regions: Sequence[Array]) -> float:
    """The noise's standard deviation. NaN marks the pixels to leave out."""
    pixels = sum(np.isfinite(region).sum() for region in regions)
    stride = max(1, math.isqrt(pixels // _ENOUGH_PATCHES))
    spectra = np.empty((0, 0))
    for shape in _PATCH_SHAPES:
        found = _spectra(regions, shape, stride)
        spectra = found if len(found) > len(spectra) else spectra
        # Whole patches that cover little of the data would not speak for it.
        if len(spectra) >= max(_FEWEST_PATCHES, pixels / stride**2 / 50):
            break
    if not len(spectra):
        return 0.0
    split = max(spectra.shape[1] // 2, 1)
    coarse, fine = (np.einsum("ij,ij->i", a, a) for a in (spectra[:, 1:split], spectra[:, split:]))
    by_brightness = np.argsort(spectra[:, 0])
    if usual := np.quantile(fine, 0.6):
        by_brightness = by_brightness[fine[by_brightness] <= _HOT * usual]
    bands = min(_BANDS, math.ceil(len(spectra) / (10 * _FEWEST_PATCHES)))
    variances = []
    for band in np.array_split(by_brightness, bands):
        count = min(max(round(_PLAIN_SHARE * len(band)), 5 * _FEWEST_PATCHES), len(band))
        limit = np.partition(coarse[band], count - 1)[count - 1]
        variances.append(fine[band][coarse[band] <= limit].mean())
    return math.sqrt(np.mean(variances) / (spectra.shape[1] - split))


def is_smooth(regions: Sequence[Array], sigma: float) -> bool:
    """Whether what measured as `sigma` is the curvature of objects that have no noise.

    Noise dips at every third pixel, and single photons have no steps smaller than itself.
    """
    steps = np.concatenate([np.empty(0), *(np.diff(r, append=np.nan).ravel() for r in regions)])
    sizes = np.abs(steps[np.abs(steps) > 0])
    dips = np.count_nonzero((steps[:-1] < 0) & (steps[1:] > 0))
    return bool(dips < 0.02 * len(sizes) and np.quantile(sizes, 0.05) < sigma / 2)


def _spectra(regions: Sequence[Array], shape: tuple[int, int], stride: int) -> Array:
    """The cosine transforms of all whole patches, from the lowest frequency to the highest."""
    size = math.prod(shape)
    pieces = [
        sliding_window_view(region, shape)[::stride, ::stride].reshape(-1, size)
        for region in regions
        if region.shape[0] >= shape[0] and region.shape[1] >= shape[1]
    ]
    basis = np.kron(*(dct(np.eye(length), norm="ortho") for length in shape))
    frequencies = np.hypot(*np.indices(shape)).ravel()
    basis = basis[:, np.argsort(frequencies, kind="stable")].astype(np.float32)
    spectra = np.concatenate([np.empty((0, size), np.float32), *pieces]) @ basis
    whole: Array = spectra[np.isfinite(spectra[:, 0])]
    return whole
