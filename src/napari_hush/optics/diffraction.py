"""A PSF from scalar diffraction theory, with Gibson and Lanni's term for a mismatch of index.

With k = 2π / λ, the amplitude at the radius r and the defocus z is the integral over the pupil

    ∫ J0(k r s) exp(i k (z √(ni² - s²) + d (√(ns² - s²) - √(ni² - s²)))) s ds,  s from 0 to NA,

where ni and ns are the indices of the immersion and the sample, and d is the depth.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import j0

from napari_hush.aliases import Array, Index
from napari_hush.optics.description import CONFOCAL, TWO_PHOTON, Optics

#: In λ / NA, the radius of the Airy pattern's first dark ring.
_AIRY = 0.61
#: Samples of a radial profile in λ / NA.
_SAMPLES = 24
#: The most places along each side of a pixel, over which its light is averaged.
_MOST_PLACES = 7
#: In axial widths, how far a PSF is followed. A wide-field one never ends.
_DEPTHS = {CONFOCAL: 3.0, TWO_PHOTON: 2.5}
_WIDEFIELD_DEPTHS = 7
#: In pixels and planes, the largest radii of a PSF whose shape is not given.
LARGEST_RADII = (40, 48, 48)


def psf_of(optics: Optics, spacing: Sequence[float], shape: Index | None = None) -> Array:
    """Along Z, Y and X, brightest at `shape // 2`, with a sum of 1. Sizes are in µm."""
    depth, height, width = shape = shape or default_shape(optics, spacing)
    step = _wavelength(optics) / _na(optics) / _SAMPLES
    furthest = math.hypot((height / 2 + 1) * spacing[1], (width / 2 + 1) * spacing[2])
    planes = _focus(optics, step, spacing) + (np.arange(depth) - depth // 2) * spacing[0]
    psf = _on_pixels(_profiles(optics, planes, furthest, step), step, shape[1:], spacing[1:])
    normalised: Array = (psf / psf.sum()).astype(np.float32)
    return normalised


def default_shape(optics: Optics, spacing: Sequence[float]) -> Index:
    """Large enough for all but the faint haze, which then counts as background."""
    sine = _na(optics) / (optics.immersion or 1)
    deep = _DEPTHS.get(optics.microscope or "", _WIDEFIELD_DEPTHS) * _axial_width(optics)
    deep += abs(_paraxial_focus(optics)) / 2
    wide = 4 * _wavelength(optics) / _na(optics)
    if optics.microscope not in _DEPTHS:
        wide = max(wide, deep * sine)
    reaches = zip((deep, wide, wide), spacing, LARGEST_RADII, strict=True)
    return tuple(2 * min(math.ceil(reach / size), most) + 1 for reach, size, most in reaches)


def nyquist_spacing(optics: Optics) -> tuple[float, float]:
    """In µm, the largest step and pixel that hold all that passes the optics with some strength."""
    wavelength, index = _wavelength(optics), optics.immersion or 1
    # In theory a scanned image is twice as fine, but little light is left at those frequencies.
    finer = 1 if optics.microscope not in _DEPTHS else math.sqrt(2)
    axial = wavelength / (2 * (index - math.sqrt(index**2 - _na(optics) ** 2)))
    return axial / finer, wavelength / (4 * _na(optics)) / finer


def _wavelength(optics: Optics) -> float:
    """In µm."""
    assert optics.wavelength
    return optics.wavelength / 1000


def _na(optics: Optics) -> float:
    assert optics.na
    return optics.na


def _indices(optics: Optics) -> tuple[float, float]:
    assert optics.immersion
    return optics.immersion, optics.sample_index or optics.immersion


def _axial_width(optics: Optics) -> float:
    """Of a wide-field PSF, at half of its height."""
    index, _ = _indices(optics)
    return 0.88 * _wavelength(optics) / (index - math.sqrt(index**2 - _na(optics) ** 2))


def _paraxial_focus(optics: Optics) -> float:
    immersion, sample = _indices(optics)
    return (optics.depth or 0) * (1 - immersion / sample)


def _focus(optics: Optics, step: float, spacing: Sequence[float]) -> float:
    """The defocus at which the middle pixel is brightest, which a mismatch of index moves."""
    if not (paraxial := _paraxial_focus(optics)):
        return 0
    ends = sorted((0.5 * paraxial, 3 * paraxial))
    best, reach = sum(ends) / 2, (ends[1] - ends[0]) / 2 + _axial_width(optics)
    for count in (601, 41):
        planes, reach = np.linspace(best - reach, best + reach, count, retstep=True)
        profiles = _profiles(optics, planes, max(spacing[1:]), step)
        best = float(planes[_on_pixels(profiles, step, (1, 1), spacing[1:]).argmax()])
    return best


def _profiles(optics: Optics, planes: Array, furthest: float, step: float) -> Array:
    """The light that is detected, along planes and radii."""
    emitted = _wavelength(optics)
    pinhole = (optics.pinhole or 1) * _AIRY * emitted / _na(optics)
    radii = np.arange(0, furthest + pinhole + 2 * step, step)
    profiles = _intensity(optics, emitted, planes, radii)
    if optics.microscope == TWO_PHOTON:
        profiles = profiles**2
    elif optics.microscope == CONFOCAL:
        laser = optics.excitation / 1000 if optics.excitation else emitted
        profiles = _intensity(optics, laser, planes, radii) * _through(profiles, radii, pinhole)
    return profiles


def _intensity(optics: Optics, wavelength: float, planes: Array, radii: Array) -> Array:
    """Along planes and radii. Rays that the sample cannot carry are left out."""
    immersion, sample = _indices(optics)
    k, aperture = 2 * math.pi / wavelength, min(_na(optics), sample)
    # Enough for the phase to change by under a radian from one ring of the pupil to the next.
    path = np.ptp(planes) * immersion + abs(_paraxial_focus(optics)) + radii[-1] * aperture
    count = min(100 + math.ceil(2 * k * path), 4000)
    rings = (np.arange(count) + 0.5) * aperture / count
    in_immersion, in_sample = (np.sqrt(n**2 - rings**2) for n in (immersion, sample))
    paths = planes[:, None] * in_immersion + (optics.depth or 0) * (in_sample - in_immersion)
    waves = rings[:, None] * j0(k * np.outer(rings, radii))
    intensity: Array = (np.cos(k * paths) @ waves) ** 2 + (np.sin(k * paths) @ waves) ** 2
    return intensity


def _through(profiles: Array, radii: Array, pinhole: float) -> Array:
    """For each radius, the light of the profiles that falls into a disc centred there."""
    # Of a ring about the point, the angle that lies inside the disc.
    cosines = (radii[:, None] ** 2 + radii**2 - pinhole**2) / (2 * np.outer(radii, radii) + 1e-12)
    passed: Array = (profiles * (radii + radii[1] / 8 * (radii == 0))) @ np.arccos(
        cosines.clip(-1, 1)
    )
    return passed


def _on_pixels(profiles: Array, step: float, shape: Index, spacing: Sequence[float]) -> Array:
    """The mean of radial profiles over each pixel."""
    count = min(math.ceil(max(spacing) / (2 * step)) | 1, _MOST_PLACES)
    within = (np.arange(count) + 0.5) / count - 0.5
    # One quarter gives the rest.
    down, across = (
        (np.arange(length // 2 + 1)[:, None] + within).ravel() * size / step
        for length, size in zip(shape, spacing, strict=True)
    )
    radii, known = np.hypot(down[:, None], across), np.arange(profiles.shape[1])
    fine = (np.interp(radii, known, one) for one in profiles)
    quarter = np.stack(
        [one.reshape(-1, count, len(across) // count, count).mean((1, 3)) for one in fine]
    )
    rows, columns = (np.abs(np.arange(length) - length // 2) for length in shape)
    whole: Array = quarter[:, rows][:, :, columns]
    return whole


def focal_plane(optics: Optics, pixel: Sequence[float], shape: Index | None = None) -> Array:
    """The PSF of single planes, along Y and X."""
    voxel = (1, *pixel)
    plane: Array = psf_of(optics, voxel, (1, *(shape or default_shape(optics, voxel)[1:])))[0]
    return plane
