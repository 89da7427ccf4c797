"""Finding the peaks of matched filters, over the background that the denoised plane shows."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.evidence import SpotEvidence
from napari_hush.denoisers.deep.objects.matching import Triangles, best_matches
from napari_hush.denoisers.deep.objects.windows import ring_variances
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.kernels.vectors import (
    Memory,
    Variable,
    across,
    loop,
    maximum,
    vector_kernel,
    when,
    where,
)
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: The widths of Gaussian spots, the radii of the triangles that stand in for them as filters, and
#: the radii of triangles that are twice as wide.
WIDTHS = np.array([1.05, 1.5, 2.05, 2.9])
_RADII, _WIDER = (2, 3, 4, 6), (5, 7, 9, 13)
#: Noise whose grain has this area is much like the narrowest spots, and these tell them apart best.
_GRAINY, _RADII_IN_GRAIN = 2.5, (1, 2, 4, 6)
#: A peak is the highest value within this many pixels.
_APART = 2
#: Scores outside these, before they are corrected, are not those of dim spots.
_LOWEST, _HIGHEST = 4.3, 24
#: The noise is checked on a ring between these radii. No pixel's square counts for more than the
#: limit, in σ².
_RING, _LIMIT = (5, 13), 9
#: By chance, its variance there is up to so many times what it should be: in pixels, and in the
#: narrowest filter.
_FINE_TOLERANCE, _COARSE_TOLERANCE = 1.05, 1.25
REACH = max(_WIDER[-1] + _APART, _RADII[0] + _RING[1])


class Peaks(NamedTuple):
    """Each field has a value for each peak."""

    #: Three columns: the plane, Y and X.
    places: Array
    #: From that pixel to the peak, by up to half a pixel.
    down: Array
    across: Array
    #: Which of `WIDTHS` fits best, and which picture of the evidence.
    scales: Array
    evidence: Array
    #: In σ of the filter's noise.
    significance: Array
    #: Above the background, in the evidence.
    height: Array

    def only(self, chosen: Array) -> Self:
        return type(self)(*(field[chosen] for field in self))


def find_peaks(
    evidence: SpotEvidence, reliefs: Array, removed: Array, deviation: Array, noise: PoissonGaussian
) -> list[Peaks]:
    """For each relief: that part of the result which may hold spots, over the rest as background.

    The first relief is the whole result, and `removed` is what the planes had beyond that.
    """
    radii = _RADII if noise.grain_area < _GRAINY else _RADII_IN_GRAIN
    responses = _responses(radii)
    spreads = np.sqrt([noise.filtered_variance(triangle_taps(radius)) for radius in radii])
    triangles = Triangles(radii, _WIDER, tuple((_responses(_WIDER) / responses).tolist()))
    matches = best_matches(evidence, reliefs, deviation, triangles, noise)
    filtered = triangle_mean(removed, _RADII[0])

    found = []
    for scores, winners in zip(*matches, strict=True):
        places = _maxima(scores)
        at = tuple(places.T)
        scales, numbers = np.divmod(winners[at].astype(np.intp), len(evidence.pictures))
        down, sideways, top = _between_pixels(scores, *at)
        sigma = deviation[at]
        error = sigma * spreads[scales] * np.sqrt(evidence.variance_at(numbers, places))
        unrest = _unrest(removed, filtered, sigma, noise, places)
        significance = without_skew(top / unrest, 4 / 3 * noise.gain * error / sigma**2)
        height = top * error / responses[scales]
        found.append(Peaks(places, down, sideways, scales, numbers, significance, height))
    return found


def _maxima(scores: Array) -> Array:
    is_peak = np.zeros(scores.shape, np.float32)
    _mark_peaks(np.pad(scores, [(0, 0), (_APART, _APART), (_APART, _APART)]), is_peak)
    return np.stack(np.unravel_index(np.flatnonzero(is_peak > 0), scores.shape), 1, dtype=np.int64)


@vector_kernel
def _mark_peaks(padded: Memory, is_peak: Memory) -> None:
    planes, height, width = is_peak.shape
    for plane in loop(0, planes):
        for y in loop(0, height):
            for x in across(width):
                score = padded.row(plane, y + _APART)[x + _APART]
                is_wanted = (score > _LOWEST) & (score < _HIGHEST)
                with when(is_wanted.any()):
                    highest = Variable(score)
                    for row in loop(y, y + 2 * _APART + 1):
                        for shift in range(2 * _APART + 1):
                            highest.value = maximum(
                                highest.value, padded.row(plane, row)[x + shift]
                            )
                    is_peak.row(plane, y)[x] = where(
                        is_wanted & score.equals(highest.value), 1.0, 0.0
                    )


def _responses(radii: Sequence[int]) -> Array:
    """What a spot of each width gives in its triangle, as a share of its height."""
    variances = np.array([radius * (radius + 2) / 6 for radius in radii])
    responses: Array = WIDTHS**2 / (WIDTHS**2 + variances)
    return responses


def _between_pixels(
    scores: Array, planes: Array, rows: Array, columns: Array
) -> tuple[Array, Array, Array]:
    """The vertices of parabolas through the peaks: how far down and across, and how high."""

    def beside(step: int) -> Array:
        row = (rows + step).clip(0, scores.shape[1] - 1)
        column = (columns + step).clip(0, scores.shape[2] - 1)
        return np.array([scores[planes, row, columns], scores[planes, rows, column]])

    before, middle, after = beside(-1), scores[planes, rows, columns], beside(1)
    slopes = (after - before) / 2
    shifts = slopes / np.maximum(2 * middle - before - after, 1e-6)
    return shifts[0], shifts[1], middle + (slopes * shifts).sum(0) / 2


def _unrest(
    removed: Array, filtered: Array, deviations: Array, noise: PoissonGaussian, places: Array
) -> Array:
    """How many times as strong the noise is around each peak as it is said to be, or else 1."""
    spread = np.float32(np.sqrt(noise.filtered_variance(triangle_taps(_RADII[0]))))
    fine = ring_variances(removed, deviations, places, _RING, _LIMIT) / _FINE_TOLERANCE
    coarse = (
        ring_variances(filtered, deviations * spread, places, _RING, _LIMIT) / _COARSE_TOLERANCE
    )
    unrest: Array = np.sqrt(np.maximum(np.maximum(fine, coarse), 1))
    return unrest


def without_skew(scores: Array, skewness: Array) -> Array:
    """Few photons have a long bright tail: Cornish and Fisher's skew term, less its constant."""
    normal: Array = 2 * scores / (1 + np.sqrt(1 + 2 / 3 * np.maximum(skewness, 0) * scores))
    return normal
