"""The public functions that give a PSF."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.arguments import image_of
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.optics.beads import mean_bead
from napari_hush.optics.description import Optics, along_axes, checked_spacing
from napari_hush.optics.diffraction import focal_plane, psf_of
from napari_hush.optics.preparation import prepared_psf
from napari_hush.parameters import Parameter

_LENGTH = Parameter("shape", "Shape", "", int, low=1, high=1025)
_MOST_VOXELS = 2**26
#: In pixels. The middle of a field holds enough beads, and has the least aberration.
_WIDEST_FIELD = 1024


def make_psf(
    *,
    microscope: str,
    na: float,
    wavelength: float,
    immersion: float | str,
    spacing: Sequence[float],
    shape: Sequence[int] | None = None,
    excitation: float | None = None,
    pinhole: float | None = None,
    sample_index: float | str | None = None,
    depth: float | None = None,
) -> Array:
    """Compute a point spread function from a microscope's optics, by scalar diffraction theory.

    It is a float32 array with a sum of 1, and its brightest voxel is at `shape // 2`.

    Parameters
    ----------
    microscope
        "widefield", "confocal" or "two-photon". A spinning disk counts as confocal.
    na
        The objective's numerical aperture.
    wavelength
        Of the emitted light, in nm. For a two-photon microscope, give the laser's.
    immersion
        The refractive index in front of the objective, or "air", "water", "silicone", "glycerol"
        or "oil".
    spacing
        A voxel's size along Z, Y and X, in µm. Two sizes give the plane of best focus.
    shape
        The number of voxels along each axis. By default it holds all but the faint haze.
    excitation, pinhole
        A confocal laser's wavelength in nm, which is the emitted light's by default, and the
        pinhole's diameter in Airy units, which is 1.
    sample_index, depth
        The mounting medium's index or name, and the distance from the coverslip in µm. Together
        they give the spherical aberration of a medium that differs from the immersion.
    """
    given = {"microscope": microscope, "na": na, "wavelength": wavelength, "depth": depth}
    media = {"immersion": immersion, "sample_index": sample_index}
    optics = Optics.given({**given, **media, "excitation": excitation, "pinhole": pinhole})
    if any(isinstance(value, list) for value in optics.known.values()):
        raise HushError("make_psf gives one PSF. Call it once for each wavelength.")
    if optics.missing:
        raise HushError(f"make_psf needs {' and '.join(one.name for one in optics.missing)}.")
    optics.require_possible()
    sizes = checked_spacing(spacing)
    lengths = None if shape is None else along_axes(_LENGTH, shape, "in voxels")
    if lengths and len(lengths) > len(sizes):
        raise HushError("A shape along Z, Y and X needs a spacing with three sizes too.")
    if lengths and math.prod(lengths) > _MOST_VOXELS:
        raise HushError(f"A PSF of shape {lengths} is too large. Leave out shape.")
    if len(lengths or sizes) == 3:
        return psf_of(optics, sizes, lengths)
    return focal_plane(optics, sizes[-2:], lengths)


def measure_psf(beads: Any, *, axes: str | None = None) -> Array:
    """Distil a point spread function from a stack or a plane of beads, at its own voxel size.

    It finds the single beads, centres and averages up to 50, and removes the background. Clumps
    are left out, as are beads that are saturated, crowded or cut by the border. Of a larger field,
    the middle 1024 × 1024 pixels are used. The result is a centred float32 array with a sum of 1.
    It includes the beads' own size, so use beads well below the resolution.

    Parameters
    ----------
    beads
        One channel, as an array, a layer or an image from `read`.
    axes
        A letter for each axis, such as "ZYX". One axis without a name is taken for Z.
    """
    image = image_of(beads, axes, "image of beads").masked.in_order("YX")
    stacked = [name for name, n in zip(image.axes[:-2], image.shape, strict=False) if n > 1]
    if stacked not in ([], ["Z"], [UNNAMED]):
        raise HushError(
            f"The image of beads has the axes {image.axes} and the shape {image.shape}. Give one "
            "channel at one time, or pass axes='ZYX' if its planes lie along Z."
        )
    starts = (max(length - _WIDEST_FIELD, 0) // 2 for length in image.shape[-2:])
    field = np.asarray(image.data[..., *(slice(at, at + _WIDEST_FIELD) for at in starts)])
    stack = field.reshape(-1, *field.shape[-2:]).astype(np.float32)
    psf = prepared_psf(mean_bead(stack), None, None)
    return psf if stacked else psf[0]
