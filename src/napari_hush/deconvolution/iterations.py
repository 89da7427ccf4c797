"""Richardson-Lucy's iterations, on a volume that goes on beyond what the camera saw.

With the blur H, the light y above the offset, and a margin c for the read noise, a step is

    x ← x (1 + B((y - Hx) / (Hx + c)) / w),

where w is the share of each voxel's light that falls on known pixels. B is H's transpose with its
weak frequencies raised, after Guo et al. (2020), and each step starts ahead of the last, as in
Nesterov's method. Both save steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import fft

from napari_hush.aliases import Array, Index, Window
from napari_hush.kernels.vectors import Vector, elementwise, maximum, minimum, where
from napari_hush.optics.widths import widths

# These were set on simulated stacks from the training volumes, for the least error in few steps.
#: In the noise of the dark, the margin c.
_MARGIN = 1.5
#: Frequencies with less of their power than this are raised no further. Less made steps too coarse.
_WEAK = 0.15
#: So often B is the plain transpose, which also moves the voxels that the other cannot.
_PLAIN_EVERY = 3
#: Added to w, so that voxels which the camera hardly sees hardly move.
_LEAST_SEEN = 0.01
#: The most by which one step, or the start ahead of it, multiplies or divides a voxel.
_LONGEST = 3.0
#: The share of a PSF's light that may reach around the transform, from one end to the other.
_NEGLIGIBLE = 0.03
#: In the PSF's widths along Z, Y and X, the σ of the window in which light is conserved.
_SUMMED = 0.6, 1.2, 1.2


@dataclass(frozen=True, eq=False)
class Observation:
    """A blurred volume along Z, Y and X. Estimates have `shape`, and `frame` is the part seen."""

    #: Above the offset, with NaN for what is missing.
    light: Array
    psf: Array
    #: The standard deviation of the noise without light.
    dark_noise: float
    #: Pixels at or above this are saturated, and only say that there is at least so much light.
    ceiling: float = np.inf

    @cached_property
    def shape(self) -> Index:
        """The transform wraps around, so the margin keeps each end's light from the other end."""
        sizes = zip(self.light.shape, self.psf.shape, _radii(self.psf), strict=True)
        return tuple(
            fft.next_fast_len(max(n + max(width // 2, 2 * radius), width), True)
            for n, width, radius in sizes
        )

    @property
    def frame(self) -> Window:
        return tuple(slice(0, length) for length in self.light.shape)

    @cached_property
    def seen(self) -> Array:
        """w, over `shape`."""
        return self._spread(~np.isnan(self.light), self._transfer.conj())

    def blurred(self, estimate: Array) -> Array:
        """Within the frame. Each axis is cut as soon as it is transformed back."""
        spectrum, (depth, height, width) = fft.rfftn(estimate), self.light.shape
        spectrum *= self._transfer
        spectrum = fft.ifft(spectrum, axis=0, overwrite_x=True)[:depth]
        spectrum = fft.ifft(spectrum, axis=1, overwrite_x=True)[:, :height]
        blurred: Array = fft.irfft(spectrum, self.shape[2])[..., :width]
        return blurred

    def first_estimate(self) -> Array:
        """The data, blurred once more."""
        spread = self._spread(np.nan_to_num(self.light), self._transfer.conj())
        return self.lit(spread / np.maximum(self.seen, np.float32(1e-4)))

    def lit(self, estimate: Array) -> Array:
        """With a trace of light everywhere, since a step can only multiply it."""
        return np.maximum(estimate, np.float32(self.dark_noise / 20))

    def steps(self, estimate: Array, known: Array | None = None) -> Iterator[Array]:
        """Endless further estimates. Within the frame they are `known`, where that is not NaN."""
        ahead, margin, count = estimate.copy(), _MARGIN * self.dark_noise, 0
        while count := count + 1:
            misses = _misses(self.light, self.blurred(ahead), margin, self.ceiling)
            is_plain = count % _PLAIN_EVERY == 0
            change = self._spread(misses, self._transfer.conj() if is_plain else self._back)
            seen, push = self.seen if is_plain else self._seen_by_back, count / (count + 2)
            _stepped(ahead, estimate, change, seen, push, out=(change, ahead))
            if known is not None:
                for one in (change, ahead):
                    np.copyto(one[self.frame], known, where=~np.isnan(known))
            yield (estimate := change)

    def conserved(self, estimate: Array) -> Array:
        """Scaled place by place to the light that the camera saw, over a few widths of the PSF."""
        lengths = zip(self.shape, (fft.fftfreq, fft.fftfreq, fft.rfftfreq), strict=True)
        axes = np.meshgrid(*(along(n) for n, along in lengths), indexing="ij", sparse=True)
        transfer = self._transfer.conj()
        for frequencies, width in zip(axes, np.multiply(widths(self.psf), _SUMMED), strict=True):
            transfer *= np.exp(-2 * (np.pi * width * frequencies) ** 2).astype(np.float32)
        expected = self.blurred(estimate).clip(0)
        misses = np.nan_to_num(self.light - expected)
        misses[(self.light >= self.ceiling) & (misses < 0)] = 0
        expected[np.isnan(self.light)] = 0
        ratios = self._spread(misses, transfer)
        ratios /= self._spread(expected, transfer) + np.float32(self.dark_noise / 20)
        scaled: Array = estimate * (1 + ratios).clip(1 / _LONGEST, _LONGEST)
        return scaled

    @cached_property
    def _transfer(self) -> Array:
        radii = [-(width // 2) for width in self.psf.shape]
        padded = np.pad(self.psf, [(0, more) for more in np.subtract(self.shape, self.psf.shape)])
        transfer: Array = fft.rfftn(np.roll(padded.astype(np.float32), radii, (0, 1, 2)))
        return transfer

    @cached_property
    def _back(self) -> Array:
        power = self._transfer.real**2 + self._transfer.imag**2
        back: Array = self._transfer.conj() * np.sqrt((1 + _WEAK) / (power + _WEAK))
        return back

    @cached_property
    def _seen_by_back(self) -> Array:
        """Infinite where the camera sees mostly B's negative lobes, under which steps diverge."""
        by_back = self._spread(~np.isnan(self.light), self._back)
        return np.where(by_back > self.seen / 2, self.seen, np.float32(np.inf))

    def _spread(self, values: Array, transfer: Array) -> Array:
        """From the frame to `shape`. Rows and planes of padding need no transform of their own."""
        (depth, height, _), spectrum = values.shape, np.zeros_like(transfer)
        spectrum[:depth, :height] = fft.rfft(np.asarray(values, np.float32), self.shape[2])
        spectrum[:depth] = fft.fft(spectrum[:depth], axis=1, overwrite_x=True)
        spectrum = fft.fft(spectrum, axis=0, overwrite_x=True)
        spectrum *= transfer
        # In two parts, since irfftn would copy the spectrum.
        spectrum = fft.ifftn(spectrum, axes=(0, 1), overwrite_x=True)
        spread: Array = fft.irfft(spectrum, self.shape[2])
        return spread


def _radii(psf: Array) -> Iterator[int]:
    """Along each axis, how far nearly all of its light reaches."""
    for axis, width in enumerate(psf.shape):
        profile = np.moveaxis(psf, axis, 0).sum((1, 2))
        yield width // 2 - int(np.sum((profile + profile[::-1]).cumsum() < _NEGLIGIBLE))


def after(count: int, steps: Iterator[Array]) -> Array:
    return next(islice(steps, count - 1, None))


@elementwise
def _misses(light: Vector, expected: Vector, margin: Vector, ceiling: Vector) -> Vector:
    miss = (light - expected) / (maximum(expected, 0) + margin)
    # Neither comparison holds for NaN.
    return where(light < ceiling, miss, where(miss > 0, miss, 0))


@elementwise
def _stepped(
    ahead: Vector, before: Vector, change: Vector, seen: Vector, push: Vector
) -> tuple[Vector, Vector]:
    """The next estimate, and the start of the step after it."""
    factor = minimum(maximum(1 + change / (seen + _LEAST_SEEN), 1 / _LONGEST), _LONGEST)
    # Smaller numbers would slow the processor down.
    estimate = maximum(ahead * factor, 1e-20)
    return estimate, maximum(estimate + push * (estimate - before), estimate / _LONGEST)
