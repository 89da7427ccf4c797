"""The mean of the single beads in a stack. Arrays are along Z, Y and X."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.optics.background import (
    background_of,
    without_hot_pixels,
    without_noise,
)
from napari_hush.optics.centring import around, centre_of, resampled
from napari_hush.optics.diffraction import LARGEST_RADII
from napari_hush.optics.widths import widths

#: In voxels, the blur under which spots are found and compared.
_BLUR = 0.8
#: In standard deviations of the noise, the height of the faintest spot that can be centred.
_FAINTEST = 5
#: At d widths from a spot, its rings and haze stay under this share of its height, divided by d².
_SKIRT = 0.8
#: Relative to a typical bead: what is dirt, and what is a clump. Two beads give twice the light.
_DIMMEST, _BRIGHTEST, _WIDEST = 0.25, 1.7, 1.25
#: In widths: the room that a bead needs to the border and to the next, and how far it is followed.
_TO_BORDER, _TO_NEIGHBOUR, _REACH = 1.5, 3, (7, 12, 12)
#: A symmetric peak between pixels has this many equal ones. Any more were clipped.
_MOST_TIES = 4
_MOST_SPOTS, _MOST_BEADS = 3000, 50


class _Spots(NamedTuple):
    """One row for each, from the brightest down."""

    places: Array
    heights: Array
    widths: Array


def mean_bead(stack: Array) -> Array:
    """Without background or noise, but not yet normalised. NaN stands for missing voxels."""
    if (is_missing := ~np.isfinite(stack)).all():
        raise HushError("The image of beads has no finite value.")
    if is_missing.any():
        stack = np.where(is_missing, np.median(stack[~is_missing]), stack)
    level, sigma, _ = background_of(stack)
    light = without_hot_pixels(stack - level, sigma)
    spots = _spots(light, sigma)
    if not len(spots.places):
        raise HushError("No bead stands out from the noise. Give an image of bright, single beads.")
    width = np.quantile(spots.widths, 0.5, axis=0, method="lower").clip(1)
    faults = _faults(spots, width, _clipped(stack, light), is_missing)
    if not (singles := np.flatnonzero(~np.any(list(faults.values()), 0))).size:
        counts = ", ".join(f"{one.sum()} {fault}" for fault, one in faults.items() if one.any())
        raise HushError(
            f"No single bead is fit to use. Spots found: {len(spots.places)} ({counts}). "
            "Image sparse beads below saturation, with room on every side of their focus."
        )
    if len(spots.places) > 2:
        # The gaps show the medium's glow and the other beads' haze, which change with the focus.
        for plane in light:
            plane -= np.quantile(ndimage.uniform_filter(plane, 15)[::4, ::4], 0.1)
    radii = np.ceil(width * _REACH).clip(0, LARGEST_RADII).clip(0, np.array(stack.shape) - 1)
    total = weights = np.zeros(2 * radii.astype(int) + 1)
    for number in singles[:_MOST_BEADS]:
        bead, is_own = _cut_out(light, spots, number, width, radii.astype(int))
        # Least squares, for beads that differ in brightness only.
        total = total + is_own * spots.heights[number] * bead
        weights = weights + is_own * spots.heights[number] ** 2
    (covered,) = ndimage.find_objects((weights > 0).astype(int))
    weights = np.where(weights, weights, np.inf)[covered]
    return without_noise(total[covered] / weights, sigma / np.sqrt(weights))


def holds_beads(stack: Array) -> bool:
    """Whether a second spot, nearly as bright as the first, lies well to its side."""
    level, sigma, _ = background_of(stack)
    places, heights, sizes = _spots(without_hot_pixels(stack - level, sigma), sigma)
    if len(places) < 2:
        return False
    # Measured around the edges, since a PSF that is stored for an FFT lies in all corners.
    apart = np.abs(places - places[0])
    apart = np.minimum(apart, stack.shape - apart) / sizes[0].clip(1)
    aside = np.hypot(*apart[:, 1:].T) > _TO_NEIGHBOUR
    return bool((aside & (heights > heights[0] / 2)).any())


def _spots(light: Array, sigma: float) -> _Spots:
    smooth = ndimage.gaussian_filter(light, _BLUR)
    # Where there is no noise, rounding must not count as light.
    floor = max(_FAINTEST * sigma, 0.002 * smooth.max())
    places = np.argwhere((smooth == ndimage.maximum_filter(smooth, 3)) & (smooth > floor))
    places = places[np.argsort(-smooth[*places.T], kind="stable")]
    heights, found = smooth[*places.T].astype(float), list[tuple[Array, float, Array]]()
    while len(places) and len(found) < _MOST_SPOTS:
        width = np.array(widths(smooth, tuple(places[0])))
        found.append((places[0], heights[0], width))
        squares = (((places - places[0]) / width.clip(1)) ** 2).sum(1)
        is_other = heights * squares > _SKIRT * heights[0]
        places, heights = places[is_other], heights[is_other]
    spots = _Spots(*(np.array([one[n] for one in found]) for n in range(3)))
    if not found:
        return spots
    # This weighting lets neither many specks nor one large clump set the typical height.
    votes = np.sqrt(spots.heights).cumsum()
    typical = spots.heights[np.searchsorted(votes, votes[-1] / 2)]
    return _Spots(*(one[spots.heights > _DIMMEST * typical] for one in spots))


def _clipped(stack: Array, light: Array) -> Array:
    """Where the detector was saturated. The light has no hot pixels, which would hide that."""
    top = float(stack.flat[light.argmax()])
    is_top: Array = stack == top
    parts, _ = ndimage.label(is_top)
    is_full_scale = top in [2**bits - 1 for bits in range(8, 17)]
    return is_top & (is_full_scale or np.bincount(parts[is_top]).max() > _MOST_TIES)


def _faults(spots: _Spots, width: Array, is_clipped: Array, is_missing: Array) -> dict[str, Array]:
    """For each reason to leave out a spot, those that it holds for."""
    shape, places = np.array(is_clipped.shape), spots.places
    cores = [around(place, np.ceil(width).astype(int).tolist()) for place in places]
    room = np.minimum(places + 0.5, shape - 0.5 - places) / width
    nearest = [np.sort(np.linalg.norm((places - one) / width, axis=1))[1:2] for one in places]
    typical = np.quantile(spots.heights, 0.5, method="lower")
    is_wide = (spots.widths > _WIDEST * width).any(1)
    return {
        "saturated": np.array([is_clipped[core].any() for core in cores]),
        "with missing pixels": np.array([is_missing[core].any() for core in cores]),
        "cut by the border": (room < _TO_BORDER)[:, shape > 1].any(1),
        "crowded": np.array([(one < _TO_NEIGHBOUR).any() for one in nearest]),
        "clumped": is_wide | (spots.heights > _BRIGHTEST * typical),
    }


def _cut_out(
    light: Array, spots: _Spots, number: int, width: Array, radii: Array
) -> tuple[Array, Array]:
    """A centred bead, and which voxels lie in the image and are lit mainly by this bead."""
    place: Index = tuple(spots.places[number])
    window = around(place, (radii + 2).tolist())
    part, corner = light[window], np.array([one.start for one in window])
    # The background can differ across the field, so it is measured again beside each bead.
    part = part - background_of(part, tuple(place - corner)).level
    centre = centre_of(part, tuple(place - corner))
    offsets = np.ix_(*(np.arange(-radius, radius + 1) for radius in radii))

    def squares(to: Array) -> Array:
        z, y, x = (((one - at) / w) ** 2 for one, at, w in zip(offsets, to, width, strict=True))
        distances: Array = z + y + x
        return distances

    is_own, own = np.ones(2 * radii + 1, bool), squares(np.zeros(3))
    for one, at, length in zip(offsets, centre, part.shape, strict=True):
        is_own &= (one + at >= 0) & (one + at <= length - 1)
    for other, height in zip(spots.places - place, spots.heights, strict=True):
        if other.any() and (np.abs(other) <= 2 * radii).all():
            is_own &= own * height <= squares(other) * spots.heights[number]
    return resampled(part, centre, np.ones(3), radii.tolist()), is_own
