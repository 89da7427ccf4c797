"""The image step of half-quadratic splitting when H is a blur."""

from typing import Any

import numpy as np
from scipy.fft import ifft, irfft, irfft2, next_fast_len, rfft2

from napari_hush.aliases import Array

_MOST_ITERATIONS = 100
#: In σ, the misfit that may be left in any pixel. Twenty times less gains under 0.01 dB.
_TOLERANCE = 0.5


class ImageStep:
    """Minimises |Hx - y|² / `doubt` over the known pixels plus `tie` × |x - z|².

    x reaches beyond y by the PSF's radius. Nothing is assumed about what lies there, since a wrong
    guess, such as a mirrored or periodic image, is what rings at the borders.
    """

    def __init__(
        self, psf: Array, observed: Array, known: Array, doubt: Array, sigma: float
    ) -> None:
        radii = [length // 2 for length in psf.shape]
        self._size = [next_fast_len(int(n), real=True) for n in np.add(known.shape, psf.shape) + 8]
        padding = [(r, n - m - r) for r, n, m in zip(radii, self._size, known.shape, strict=True)]
        self._known = np.pad(known, padding).astype(np.float32)
        self._doubt = np.pad(doubt, padding, constant_values=1)
        self._tolerance = np.float32(_TOLERANCE * sigma) * np.sqrt(self._doubt)
        self._observed = np.pad(np.where(known, observed, 0), padding)
        wrapped = np.zeros(self._size, np.float32)
        wrapped[: psf.shape[0], : psf.shape[1]] = psf
        self._transfer = rfft2(np.roll(wrapped, np.negative(radii), (0, 1)))
        self._power = np.abs(self._transfer) ** 2
        self._multipliers = np.zeros(self._size, np.float32)
        #: The spectrum of Hᵀu.
        self._change = np.zeros_like(self._transfer)

    def __call__(self, prior_image: Array, tie: float) -> Array:
        """x is z + Hᵀu, where (HHᵀ + tie × doubt) u = y - Hz on the known pixels."""
        ties = np.float32(tie) * self._doubt
        # The last round's u is the first guess, and its spectrum is still at hand.
        guess = rfft2(prior_image, self._size) + self._change
        misfit = self._observed - self._filtered(guess, self._transfer) - ties * self._multipliers
        self._solve(self._known * misfit, np.float32(tie), ties)
        self._change = rfft2(self._multipliers) * self._transfer.conj()
        change = irfft2(self._change, self._size)
        image: Array = prior_image + change[: prior_image.shape[0], : prior_image.shape[1]]
        return image

    def _solve(self, residual: Array, tie: np.float32, ties: Array) -> None:
        """Conjugate gradients from the last round's u, preconditioned as if all were known."""
        inverse = 1 / (self._power + tie)
        # Doubted pixels take smaller steps, once their tie outweighs a typical power of the blur.
        damping = self._known * np.sqrt((tie + 0.1) / (ties + 0.1))
        direction, previous = np.zeros_like(residual), np.float32(1)
        for _ in range(_MOST_ITERATIONS):
            if (np.abs(residual) <= self._tolerance).all():
                break
            step = self._filtered(rfft2(damping * residual), inverse)
            step *= damping
            energy: Any = np.vdot(residual, step)
            direction *= energy / previous
            direction += step
            response = self._filtered(rfft2(direction), self._power)
            response += ties * direction
            response *= self._known
            length = energy / np.vdot(direction, response)
            self._multipliers += length * direction
            residual -= length * response
            previous = energy

    def _filtered(self, spectrum: Array, gains: Array) -> Array:
        """The image, from a spectrum that is not needed again."""
        spectrum *= gains
        # In two parts, since irfft2 would copy the spectrum.
        filtered: Array = irfft(ifft(spectrum, axis=0, overwrite_x=True), self._size[1])
        return filtered
