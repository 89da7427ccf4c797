"""Finding the padded, masked-out and saturated pixels, which say nothing about the noise."""

import numpy as np
from scipy.ndimage import uniform_filter

from napari_hush.aliases import Array
from napari_hush.noise.flats import in_constant_boxes, twins
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import Regions

#: Noise never leaves a square of this edge constant, even at a tenth of a photon per pixel.
_FLAT_EDGE = 9
#: Shapes of 49 pixels, which noise does not leave constant at a fifth of a photon per pixel.
_PADDING = ((7, 7), (1, 49), (49, 1))
REACH = 48


def blank_areas(planes: Array, line: PoissonGaussian, *, sparse: bool) -> Array | None:
    """The padded, masked-out and saturated pixels of a tile. None if there are none."""
    constant = in_constant_boxes(planes, _PADDING)
    if constant is None or not (sparse and line.gain):
        return constant
    # Among lone photons, an area that none has reached is data.
    photons = np.abs(line.sigma**2 + line.gain * (planes - line.level)) / line.gain**2
    constant &= photons > 0.5
    return constant if constant.any() else None


def constant_areas(planes: Array) -> Array | None:
    """The pixels in a constant square, or in a constant line. None if there are none."""
    height, width = planes.shape[-2:]
    # A plane that is too thin for a square needs a run of as many pixels.
    columns = min(-(-(_FLAT_EDGE**2) // min(_FLAT_EDGE, height)), width)
    rows = min(-(-(_FLAT_EDGE**2) // columns), height)
    flat, lines = in_constant_boxes(planes, [(rows, columns)]), _constant_lines(planes)
    if flat is None or lines is None:
        return lines if flat is None else flat
    either: Array = flat | lines
    return either


def _constant_lines(planes: Array) -> Array | None:
    """Rows and columns that hold one value each: long ones anywhere, and any along the border."""

    def constant(lines: Array) -> Array:
        found: Array = (lines == lines[..., :1]).all(axis=-1)
        if lines.shape[-1] > REACH:
            return found
        from_start, from_end = (np.logical_and.accumulate(found[..., ::n], -1) for n in (1, -1))
        ends: Array = from_start | from_end[..., ::-1]
        return ends

    if min(planes.shape[-2:]) < _FLAT_EDGE:
        return None
    rows, columns = constant(planes), constant(planes.swapaxes(-1, -2))
    if not (rows.any() or columns.any()):
        return None
    lines: Array = rows[..., None] | columns[..., None, :]
    return lines


def without_fill(regions: Regions, live: Regions) -> Regions:
    """Blank a mask's value also in gaps too narrow to be flat.

    Its pixels lie together, whereas the zeros of a low photon count are scattered.
    """
    stack = regions.stack
    has_twin = twins(stack, -1)
    if not (has_twin.any() or twins(stack, -2).any()):
        return live
    repeated, counts = np.unique(stack.take(np.flatnonzero(has_twin)), return_counts=True)
    commonest = repeated[np.argsort(counts)[-1:]]
    for value in {*regions.extremes(), *commonest}:
        places = stack == value
        if np.count_nonzero(places) >= _FLAT_EDGE**2 and _lie_together(places, ~np.isnan(stack)):
            live = live.holding(np.where(places, np.nan, live.stack))
    return live


def _lie_together(places: Array, known: Array) -> bool:
    """Whether far fewer pairs of known neighbours are half inside than chance would give."""
    pairs = parted = 0
    for axis in (-1, -2):
        is_pair = twins(known, axis) & known
        pairs += int(np.count_nonzero(is_pair))
        parted += int(np.count_nonzero(is_pair & ~twins(places, axis)))
    share = np.count_nonzero(places) / np.count_nonzero(known)
    return bool(parted < 0.6 * 2 * share * (1 - share) * pairs)


def without_saturation(regions: Regions) -> Regions:
    """Blank the places where many pixels sit at the highest value, since clipping hides noise."""
    at_top = regions.stack == np.fmax.reduce(regions.stack, None, initial=-np.inf)
    if np.count_nonzero(at_top) <= _FLAT_EDGE:
        return regions
    kept = regions.holding(regions.stack.copy())
    for region, places in zip(kept, regions.holding(at_top), strict=True):
        if np.count_nonzero(places) > _FLAT_EDGE:
            region[uniform_filter(places.astype(np.float32), _FLAT_EDGE) > 0.1] = np.nan
    # Two-level data sits at its highest value everywhere.
    return kept if kept.known_counts.any() else regions
