"""What was found of a channel's noise beyond its line, in words."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.line import typical_grain
from napari_hush.noise.map import log_ratios
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.readings import Readings
from napari_hush.noise.sampling import Place
from napari_hush.noise.traits import Traits

#: In logarithms of σ over the line's: a spread from which the noise counts as uneven.
_UNEVEN = 0.12
#: A trend is named if it explains this share of how the noise differs.
_EXPLAINED = 0.35
#: The correlation between neighbours from which noise counts as filtered.
_FILTERED = 0.1
#: Random noise, as a doubt names it. What is proven of it goes, and that may be most of it.
GRAIN = "some of the grain"


def of_traits(traits: Traits) -> Iterator[str]:
    patterns = traits.patterns
    if traits.mosaic:
        yield "a colour mosaic"
    if traits.hot_pixels:
        yield "hot pixels"
    if traits.sparse:
        yield "lone photons"
    if patterns.row_stripes:
        yield "row stripes"
    if patterns.column_stripes:
        yield "column stripes"
    if patterns.ripple:
        yield "ripple"


def of_readings(readings: Readings, line: PoissonGaussian, places: Sequence[Place]) -> list[str]:
    """Of noise that the line does not describe. There is a place for each region."""
    found = list(_unevenness(readings, line, places))
    if typical_grain(readings)[[0, 2]].max() > _FILTERED:
        found.append("grainy, as after resampling, filtering or compression")
    return found or ["not quite following brightness"]


def _unevenness(
    readings: Readings, line: PoissonGaussian, places: Sequence[Place]
) -> Iterator[str]:
    ratios = log_ratios(readings.reading, readings.brightness, line).clip(-3, 3)
    if ratios.std() < _UNEVEN:
        return
    corners, sizes, order = (
        np.array(column)[readings.region] for column in zip(*places, strict=True)
    )
    rows, columns = (2 * (corners + sizes * readings.within_region.T) - 1).T
    trends = (
        (np.hypot(rows, columns), "towards the corners", "towards the middle"),
        (rows, "towards the bottom", "towards the top"),
        (columns, "towards the right", "towards the left"),
        (order, "in later planes", "in earlier planes"),
    )
    slopes = [(_correlation(along, ratios), up, down) for along, up, down in trends]
    slope, rising, falling = max(slopes, key=lambda one: abs(one[0]))
    if slope**2 > _EXPLAINED:
        yield f"stronger {rising if slope > 0 else falling}"
    elif _differs_by_plane(ratios, order):
        yield "differing from plane to plane"
    else:
        yield "differing from place to place"


def _correlation(first: Array, second: Array) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second) / (math.sqrt((first @ first) * (second @ second)) + 1e-12)


def _differs_by_plane(ratios: Array, order: Array) -> bool:
    _, plane, counts = np.unique(order, return_inverse=True, return_counts=True)
    means = np.bincount(plane, ratios) / counts
    return bool(means[plane].var() > 2 * _EXPLAINED * ratios.var())
