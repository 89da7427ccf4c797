"""Whether a result lost more than the spectrum's white floor allows. It rests on no noise model.

A lens passes nothing in the corner of the spectrum, whereas a raw frame's shot noise is white. So
if the corner is flat, and rises with the light, it holds the whole noise, whatever else is there.
"""

import math

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.quality.bands import TINY
from napari_hush.quality.evidence import Evidence, joined
from napari_hush.quality.slabs import Slab

#: Differences of these orders pass the corner alone, and a little more.
_CORNER, _WIDER = 10, 6
#: Raw frames meet these ratios of variances, and enlarged or deconvolved ones hardly ever do.
_FLAT, _RISING = 1.15, 1.2
#: Rotating a frame can lower its floor to a quarter of its noise's variance.
_MOST_LOST = 4
_FEWEST_PIXELS = 2000


def beyond_the_floor(evidence: Evidence) -> str:
    found = map(_powers, evidence.slabs)
    corner, wider, lost, brightness = map(joined, zip(*found, strict=True))
    if len(corner) < _FEWEST_PIXELS or not 1 / _FLAT < wider.sum() / (corner.sum() + TINY) < _FLAT:
        return ""
    low, high = np.quantile(brightness, [0.25, 0.75])
    weaker, stronger = sorted(
        corner[part].mean() for part in (brightness <= low, brightness >= high)
    )
    times = lost.mean() / (corner.mean() + TINY)
    if stronger < _RISING * weaker or times < _MOST_LOST:
        return ""
    return f"{times:.0f} times as much was removed as the camera's noise accounts for"


def _powers(slab: Slab) -> list[Array]:
    """For each inner pixel: the squares of both differences and of the residual, and the light."""
    differences = (_differences(slab.plain, order) for order in (_CORNER, _WIDER))
    squares = [np.square(one[slab.inner], dtype=float) for one in (*differences, slab.residual)]
    return [*squares, triangle_mean(slab.plain, 2)[slab.inner]]


def _differences(planes: Array, order: int) -> Array:
    """Along both axes, scaled so that white noise keeps its variance."""
    padded = np.pad(planes.astype(float), [(0, 0), *[(order // 2, order // 2)] * 2], "edge")
    found: Array = np.diff(np.diff(padded, order, 1), order, 2) / math.comb(2 * order, order)
    return found
