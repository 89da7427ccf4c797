"""A PSF as people have it, made fit for deconvolution."""

import math
from collections.abc import Sequence

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.optics.background import CERTAIN, background_of, without_hot_pixels, without_noise
from napari_hush.optics.beads import holds_beads, mean_bead
from napari_hush.optics.centring import around, brightest, centre_of, resampled
from napari_hush.optics.diffraction import LARGEST_RADII
from napari_hush.optics.widths import widths

#: In voxels, a shift that is not worth the blur of interpolating.
_NEGLIGIBLE = 0.05
#: In widths of four voxels or more, how far a parabola can miss the peak of a lopsided PSF.
_LOPSIDED = 0.05
_MOST_PASSES = 8


def prepared_psf(
    given: Array, own_spacing: Sequence[float] | None, spacing: Sequence[float] | None
) -> Array:
    """Along Z, Y and X: odd-sized, centred, free of background, not negative, with a sum of 1.

    If both spacings are known, it is resampled from its own to the other. A field of several beads
    gives their mean.
    """
    psf = _checked(given)
    if holds_beads(psf):
        psf = mean_bead(psf)
    steps = np.ones(3)
    if own_spacing is not None and spacing is not None:
        steps = _steps(own_spacing, spacing)
    # Cropping and resampling can move the centre, so go on until nothing is left to do.
    for _ in range(_MOST_PASSES):
        psf, before = _centred(_light(psf, steps), steps), psf
        if np.array_equal(psf, before):
            break
        steps = np.ones(3)
    if abs((total := psf.sum(dtype=float)) - 1) > 1e-6:
        psf = psf / total
    return np.array(psf, np.float32, order="C")


def _checked(given: Array) -> Array:
    psf = np.asarray(given)
    if psf.size == 0:
        raise HushError("The PSF is empty. Give an image of a single point of light.")
    if psf.dtype.kind not in "buif" or psf.ndim < 2 or math.prod(psf.shape[:-3]) > 1:
        raise HushError(
            f"The PSF must be one plane or one stack of numbers, not {psf.dtype} of shape "
            f"{psf.shape}. Give a single channel and time point."
        )
    if not np.isfinite(psf).all():
        raise HushError("The PSF is not finite. Replace its NaN and infinite values by 0.")
    if not psf.any():
        raise HushError("The PSF holds no light: all its values are 0.")
    if psf.size > 1 and psf.min() == psf.max():
        raise HushError("The PSF is flat: all its values are equal. Give a single point of light.")
    return psf.reshape((1, *psf.shape)[-3:]).astype(np.promote_types(psf.dtype, np.float32))


def _steps(own_spacing: Sequence[float], spacing: Sequence[float]) -> Array:
    """The new voxel in old ones. An axis without a size, such as a plane's Z, stays as it is."""
    own, new = (np.array([0, *sizes][-3:], float) for sizes in (own_spacing, spacing))
    steps = np.divide(new, own, out=np.ones(3), where=(own > 0) & (new > 0))
    if np.abs(np.log10(steps)).max() > 2:
        raise HushError(
            f"The PSF's voxels of {' × '.join(f'{size:g}' for size in own_spacing)} µm are nothing "
            f"like the image's, of {' × '.join(f'{size:g}' for size in spacing)} µm. Check both."
        )
    # Files round their sizes.
    return np.where(np.abs(steps - 1) < 0.002, 1, steps)


def _light(psf: Array, steps: Array) -> Array:
    """The point's own light, as far out as it can be used."""
    lit = psf[*(slice(at.min(), at.max() + 1) for at in psf.nonzero())]
    if lit.all() and lit.min() < lit.max() and background_of(lit)[2]:
        # A border of zeros would hide the offset.
        psf = lit
    level, sigma, is_even = background_of(psf)
    has_noise = -psf[psf < 0].sum() > 1e-3 * psf.sum()
    if is_measured := is_even or has_noise:
        psf = without_hot_pixels(psf - level, sigma)
    if psf.max() <= (max(CERTAIN * sigma, -psf.min()) if is_measured else 0):
        raise HushError(
            "No light stands out from the PSF's background. Give a bright point on a dark ground."
        )
    psf = _unwrapped(psf)
    # With room for the centre to lie beside the brightest voxel.
    psf = psf[around(brightest(psf), np.ceil((np.array(LARGEST_RADII) + 8) * steps).astype(int))]
    return without_noise(psf, sigma) if is_measured else psf.clip(0)


def _unwrapped(psf: Array) -> Array:
    """For an FFT, the peak is stored in a corner, and the light goes on at the opposite sides."""
    for axis, length in enumerate(psf.shape):
        peak = brightest(psf)
        line, at = _line(psf, peak, axis), peak[axis]
        line, inside = line - line.min(), min(at, length - 1 - at)
        if length < 3 or inside > length // 8 or inside == length // 2:
            continue
        line = line if at == inside else line[::-1]
        if line[-1] >= line[2 * inside + 1] / 4:
            psf = np.roll(psf, length // 2 - at, axis)
        elif inside == 0:
            raise HushError(
                f"The PSF is cut off: its brightest point lies at its edge along {'ZYX'[axis]}. "
                "Give one that reaches to both sides."
            )
    return psf


def _centred(psf: Array, steps: Array) -> Array:
    shape, peak = np.array(psf.shape), brightest(psf)
    centre = shape // 2 if _peaks_in_the_middle(psf) else centre_of(psf, peak)
    centre = np.where(np.abs(centre - centre.round()) < _NEGLIGIBLE, centre.round(), centre)
    reach = np.maximum(centre, shape - 1 - centre) / steps
    radii = np.ceil(reach - 0.5 - _NEGLIGIBLE).clip(0, LARGEST_RADII).astype(int).tolist()
    return resampled(psf, centre, steps, radii).clip(0)


def _peaks_in_the_middle(psf: Array) -> bool:
    """A computed PSF is centred on its peak, even if more of its light lies above or below."""
    middle = tuple(length // 2 for length in psf.shape)
    if brightest(psf) != middle or not psf.size % 2:
        return False
    slacks = _LOPSIDED * max(widths(psf)[0], 4), _NEGLIGIBLE, _NEGLIGIBLE
    for axis, (at, slack) in enumerate(zip(middle, slacks, strict=True)):
        if at:
            a, b, c = _line(psf, middle, axis)[at - 1 : at + 2]
            # A parabola through them peaks at (c - a) / (2 (2b - a - c)).
            if abs(c - a) > 2 * (2 * b - a - c) * slack:
                return False
    return True


def _line(psf: Array, place: Index, axis: int) -> Array:
    line: Array = np.moveaxis(psf, axis, -1)[place[:axis] + place[axis + 1 :]]
    return line
