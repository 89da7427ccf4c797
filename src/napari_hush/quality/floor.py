"""Whether a result lost more than the spectrum's white floor allows. It rests on no noise model.

A lens passes nothing in the corner of the spectrum, whereas a raw frame's shot noise is white. So
if the corner is flat, and rises with the light, it holds the whole noise, whatever else is there.
Very sharp spots reach the corner. But filtered noise is about normal and never repeats, so what is
far stronger than the corner, and lopsided or periodic, is still the specimen.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_hush.aliases import Array
from napari_hush.image.missing import is_known
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.findings import GRAIN
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.traits import ChannelNoise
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
#: Spots of up to 0.7 pixels have under a thousand times their corner's power. Interpolation leaves
#: far less there, and enlarged photons are lopsided too.
_EMPTY_CORNER = 1000
#: Enlarged counts of two photons have a skewness of 0.6, and spots at every third pixel of 1.
_LOPSIDED = 0.8
#: Noise whose corner is not empty has no correlation left at this distance.
_FAR, _PERIODIC = 12, 0.5
#: In cycles a pixel, where the outer rings of a spectrum begin.
_RINGS = (0.25, 0.35, 0.45, 0.55)
_LEAST_EDGE, _MOST_PLANES = 24, 4


def at_least_the_floor(noise: ChannelNoise, planes: Sequence[Array]) -> ChannelNoise:
    """Where grain is in doubt, far less is proven than may rightly go. The floor allows more."""
    if GRAIN not in noise.doubts:
        return noise
    whole = [one for one in planes if min(one.shape) >= _LEAST_EDGE and is_known(one).all()]
    floor = float(np.median([_floor(one) for one in whole[:_MOST_PLANES]] or [0]))
    if floor <= noise.line.typical:
        return noise
    traits = replace(noise.traits, mapped=False, finest_share=0)
    return noise._replace(line=PoissonGaussian(floor), traits=traits)


def _floor(plane: Array) -> float:
    """The σ of the spectrum's lowest ring. Its median passes over a lattice's peaks."""
    taper = np.outer(*map(np.hanning, plane.shape))
    powers = np.abs(np.fft.rfft2((plane - plane.mean()) * taper)) ** 2 / np.sum(taper**2)
    radii = np.hypot(np.fft.fftfreq(len(plane))[:, None], np.fft.rfftfreq(plane.shape[1]))
    medians = ndimage.median(powers, np.digitize(radii, _RINGS), range(1, len(_RINGS) + 1))
    return math.sqrt(min(medians) / math.log(2))


def beyond_the_floor(evidence: Evidence) -> str:
    slabs = evidence.slabs
    corner = joined(_powers(slab, _CORNER) for slab in slabs)
    lost = joined(np.square(slab.residual[slab.inner], dtype=float) for slab in slabs)
    if len(corner) < _FEWEST_PIXELS or (times := lost.mean() / (corner.mean() + TINY)) < _MOST_LOST:
        return ""
    if _is_a_cameras(slabs, corner):
        return f"{times:.0f} times as much was removed as the camera's noise accounts for"
    if times < _EMPTY_CORNER and (shape := _unlike_noise(slabs)):
        return f"most of the image's contrast was removed, and it was too {shape} to be noise"
    return ""


def _is_a_cameras(slabs: list[Slab], corner: Array) -> bool:
    wider = joined(_powers(slab, _WIDER) for slab in slabs)
    brightness = joined(triangle_mean(slab.plain, 2)[slab.inner] for slab in slabs)
    low, high = np.quantile(brightness, [0.25, 0.75])
    weaker, stronger = sorted(
        corner[part].mean() for part in (brightness <= low, brightness >= high)
    )
    is_flat = 1 / _FLAT < wider.sum() / (corner.sum() + TINY) < _FLAT
    return bool(is_flat and stronger >= _RISING * weaker)


def _unlike_noise(slabs: list[Slab]) -> str:
    """A word for the residual, if it holds most of the variance and has no noise's shape."""
    removed = joined(slab.residual[slab.inner] for slab in slabs)
    if removed.var() <= joined(slab.plain[slab.inner] for slab in slabs).var() / 2:
        return ""
    if abs(np.mean((removed - removed.mean()) ** 3)) > _LOPSIDED * removed.std() ** 3:
        return "lopsided"
    return "regular" if np.median([_repeat(slab) for slab in slabs]) > _PERIODIC else ""


def _repeat(slab: Slab) -> float:
    """The highest correlation of the first plane's residual with itself far away."""
    plane = slab.residual[0] * slab.inner[0]
    by_shift = np.fft.irfft2(np.abs(np.fft.rfft2(plane - plane.mean())) ** 2, plane.shape)
    down, across = (np.abs(np.fft.fftfreq(n, 1 / n)) for n in plane.shape)
    is_far = np.hypot(down[:, None], across) >= _FAR
    return float(by_shift.max(where=is_far, initial=0) / (by_shift[0, 0] + TINY))


def _powers(slab: Slab, order: int) -> Array:
    """Of the inner pixels' differences along both axes. White noise keeps its variance."""
    padded = np.pad(slab.plain.astype(float), [(0, 0), *[(order // 2, order // 2)] * 2], "edge")
    differences = np.diff(np.diff(padded, order, 1), order, 2)[slab.inner]
    powers: Array = np.square(differences / math.comb(2 * order, order))
    return powers
