"""Each channel's PSF: a given one at the image's voxel size, or one computed from its optics."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.deconvolution.given_psfs import values_of
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.cross_sections import Y_STANDS_FOR
from napari_hush.image.image import Image
from napari_hush.optics import description
from napari_hush.optics.description import Optics
from napari_hush.optics.diffraction import focal_plane, nyquist_spacing, psf_of
from napari_hush.optics.metadata import optics_of
from napari_hush.optics.preparation import prepared_psf
from napari_hush.parameters import Options, Parameter

#: The voxel along Z, Y and X, in µm. It is 0 where it is not known, and along Z for single planes.
VOXEL = tuple(
    Parameter(name, name, "A side of a voxel, in µm.", float, high=1e4)
    for name in ("z_step", "pixel_height", "pixel_width")
)
IN_3D = Parameter("in_3d", "in_3d", "Whether the blur is undone across planes too.", bool)
SIDEWAYS = Parameter("sideways", "sideways", "Whether its rows lie along the optical axis.", bool)
IS_OFFSET_GIVEN = Parameter("is_offset_given", "is_offset_given", "Whether the user set it.", bool)
PSF_NUMBER = Parameter("psf_number", "psf_number", "Which of the given PSFs it takes.", int)
#: By how much a voxel may be larger than Nyquist's before that is worth saying.
_TOLERANCE = 1.25


class MissingOpticsError(HushError):
    def __init__(self, names: list[str], whose: str) -> None:
        super().__init__(names, whose)
        self.names, self._whose = names, whose

    def __str__(self) -> str:
        return (
            f"The PSF{self._whose} cannot be computed, since the image does not state all of its "
            f"optics. Give {', '.join(self.names)}, or give a PSF."
        )


def with_depth_named(image: Image, options: Options) -> Image:
    """A PSF or a voxel of three dimensions says that a stack's unnamed axis is depth."""
    psfs, spacing = options["psf"], options["spacing"]
    is_flat = max(one["shape"][0] for one in psfs) == 1 if psfs else len(spacing or "ZYX") == 2
    unnamed = [n for n, name in enumerate(image.axes) if name == UNNAMED and image.shape[n] > 1]
    if is_flat or "Z" in image.axes or not unnamed:
        return image
    if len(unnamed) > 1:
        raise HushError("It is not clear which axis is depth. Name the axes, such as 'CZYX'.")
    return image.checked(f"{image.axes[: unnamed[0]]}Z{image.axes[unnamed[0] + 1 :]}")


def stated_values(image: Image, options: Options, recorded: Sequence[Options]) -> list[Options]:
    """For each channel, all that its PSF follows from.

    What the user gave comes first, then what the file states, and then what a recipe recorded.
    """
    count = math.prod(image.channel_shape)
    recorded = recorded if len(recorded) == count else [{}] * count
    found: list[Options] = []
    for number, before in enumerate(recorded):
        own = {name: _of_channel(options, name, number, count) for name in ("offset", "psf")}
        voxel = _voxel(image, options["spacing"], before)
        values: dict[str, Any] = {one.name: size for one, size in zip(VOXEL, voxel, strict=True)}
        # Optics that are not used must not linger from a lock.
        values |= dict.fromkeys(one.name for one in description.PARAMETERS)
        in_3d = image.length("Z") > 1
        if own["psf"]:
            values[PSF_NUMBER.name] = number % len(options["psf"])
            in_3d &= own["psf"]["shape"][0] > 1
        else:
            optics = channel_optics(image, options, number).overriding(Optics.given(before))
            in_3d &= len(options["spacing"] or "ZYX") == 3
            _require_all(optics, voxel[not in_3d :], f" of channel {number + 1}" * (count > 1))
            values |= {**optics.known, SIDEWAYS.name: _is_sideways(image)}
        offset = {} if own["offset"] is None else {"offset": own["offset"]}
        found.append({**values, IN_3D.name: in_3d, IS_OFFSET_GIVEN.name: bool(offset), **offset})
    if len({one[IN_3D.name] for one in found}) > 1:
        raise HushError("Some of the PSFs are planes and some are stacks. Give all of one kind.")
    return found


def channel_optics(image: Image, options: Options, number: int) -> Optics:
    """What the user gave, and for the rest what the file states."""
    count = math.prod(image.channel_shape)
    names = [one.name for one in description.PARAMETERS]
    given = Optics.given({name: _of_channel(options, name, number, count) for name in names})
    group = np.unravel_index(number // image.samples, image.group_shape)
    places = dict(zip((image.axes[axis] for axis in image.group_axes), group, strict=True))
    return given.overriding(optics_of(image, int(places.get("C", 0))))


def psf_for(options: Options) -> Array:
    """From the settings, with a channel's `stated_values` in their place."""
    voxel, in_3d = tuple(options[one.name] for one in VOXEL), options[IN_3D.name]
    if not options["psf"]:
        compute = _computed_sideways if options[SIDEWAYS.name] else _computed
        return compute(Optics.given(options), voxel, in_3d)
    stored = options["psf"][options[PSF_NUMBER.name]]
    psf = values_of(stored)
    if any(own and new and own != new for own, new in zip(stored["spacing"], voxel, strict=True)):
        psf = _resampled(stored["values"], tuple(stored["shape"]), tuple(stored["spacing"]), voxel)
    return psf if in_3d else _middle_plane(psf)


def undersampling(values: Options) -> str:
    """A sentence if a channel's voxels are too large for its optics."""
    optics = Optics.given(values)
    if optics.missing or values[SIDEWAYS.name]:
        return ""
    step, pixel = nyquist_spacing(optics)
    sides = [("pixels", max(values[one.name] for one in VOXEL[1:]), pixel)]
    sides += [("Z steps", values[VOXEL[0].name], step)] * values[IN_3D.name]
    coarse = [
        f"{name} of {size:.3g} µm, where the optics allow {finest:.2g}"
        for name, size, finest in sides
        if size > _TOLERANCE * finest
    ]
    return f"It is undersampled, and so gains less: {'; '.join(coarse)}." if coarse else ""


def _of_channel(options: Options, name: str, number: int, count: int) -> Any:
    if not isinstance(value := options.get(name), list):
        return value
    if len(value) not in (1, count):
        raise HushError(
            f"{name} is given {len(value)} times, but the image has {count} "
            f"channel{'s' * (count > 1)}. Give it once, or once for each."
        )
    return value[number % len(value)]


def _voxel(image: Image, spacing: list[float] | None, recorded: Options) -> list[float]:
    given = [0, 0, 0, *(spacing or ())][-3:]
    return [
        size or image.calibration.microns(axis) or one.check(recorded.get(one.name)) or 0.0
        for size, axis, one in zip(given, "ZYX", VOXEL, strict=True)
    ]


def _is_sideways(image: Image) -> bool:
    if (rows := image.calibration.values.get(Y_STANDS_FOR)) == "T":
        raise HushError("The rows of a line scan follow each other in time. Use denoise for it.")
    return bool(rows == "Z")


def _require_all(optics: Optics, voxel: Sequence[float], whose: str) -> None:
    lacking = [one.name for one in optics.missing] + ["spacing"] * (not all(voxel))
    if lacking:
        raise MissingOpticsError(lacking, whose)
    optics.require_possible()


@lru_cache(maxsize=8)
def _computed(optics: Optics, voxel: tuple[float, ...], in_3d: bool) -> Array:
    return psf_of(optics, voxel) if in_3d else focal_plane(optics, voxel[1:])[None]


def _computed_sideways(optics: Optics, voxel: tuple[float, ...], in_3d: bool) -> Array:
    """For an XZ scan, whose Y and Z have each other's names."""
    across, deep, wide = voxel
    psf = _computed(optics, (deep, across if in_3d else wide, wide), True).swapaxes(0, 1)
    return psf if in_3d else _middle_plane(psf)


def _middle_plane(psf: Array) -> Array:
    middle = psf[len(psf) // 2][None]
    normalised: Array = middle / middle.sum()
    return normalised


@lru_cache(maxsize=8)
def _resampled(text: str, shape: Index, own: tuple[float, ...], voxel: tuple[float, ...]) -> Array:
    return prepared_psf(values_of({"values": text, "shape": shape}), own, voxel)
