"""A channel's blur, and how far each pixel can be trusted to follow it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft2, next_fast_len, rfft2
from scipy.ndimage import gaussian_filter

from napari_hush.aliases import Array
from napari_hush.restoration.image_step import ImageStep

_ERASED_POWER = 1e-3
_LEAST_ERASED = 0.05
_DOUBT_WIDTH = 2.5
_DOUBT_MARGIN = 1.5
_MOST_DOUBT = 1e10


@dataclass(frozen=True)
class Blur:
    psf: Array
    sigma: float
    #: Pixels of this value are saturated. It is NaN if none are.
    ceiling: float

    def image_step(self, observed: Array, known: Array) -> ImageStep:
        unclipped = known & (observed != self.ceiling)
        return ImageStep(self.psf, observed, unclipped, self._doubt(observed), self.sigma)

    def _doubt(self, observed: Array) -> Array:
        """How many times σ² each pixel's error is, going by detail that the blur cannot have left.

        Such detail is shot noise in bright objects, a hot pixel or the edge of padding. Taken at
        face value, it would be amplified many times over.
        """
        reach = 2 * max(self.psf.shape)
        mirrored = np.pad(observed, reach, "symmetric")
        size = [next_fast_len(length, real=True) for length in mirrored.shape]
        mirrored = np.pad(
            mirrored, [(0, n - m) for n, m in zip(size, mirrored.shape, strict=True)], "edge"
        )
        detail = irfft2(rfft2(mirrored) * self._erased(size), size)[reach:, reach:]
        power = gaussian_filter(detail[: observed.shape[0], : observed.shape[1]] ** 2, _DOUBT_WIDTH)
        expected = self.sigma**2 * max(np.mean(self._erased([256, 256]) ** 2), _LEAST_ERASED)
        # Noise of the expected level stays below the margin.
        return np.asarray(np.clip(power / expected - _DOUBT_MARGIN, 1, _MOST_DOUBT), np.float32)

    def _erased(self, size: Sequence[int]) -> Array:
        """One at the frequencies that the blur all but removes, and zero at the others."""
        erased: Array = 1 / (1 + np.abs(rfft2(self.psf, size)) ** 2 / _ERASED_POWER)
        return erased
