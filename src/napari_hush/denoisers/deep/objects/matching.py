"""Running many matched filters over planes, and keeping the best one at each pixel.

It is all done a row at a time, so that no filtered picture is ever written out.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.evidence import MEAN, SpotEvidence
from napari_hush.kernels.aligned import aligned_empty
from napari_hush.kernels.means import triangle_taps
from napari_hush.kernels.triangles import filter_columns, mean_at, mirrored_rows, scratch_rows
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Memory,
    Row,
    Vector,
    across,
    as_planes,
    loop,
    maximum,
    vector_kernel,
    when,
    where,
)
from napari_hush.noise.poisson_gaussian import PoissonGaussian


class Triangles(NamedTuple):
    """For each scale, the radius of its filter, and that of a wider one for the background."""

    radii: tuple[int, ...]
    wider: tuple[int, ...]
    #: A spot gives this share in the wider triangle, while its background gives the same in both.
    spills: tuple[float, ...]


class Matches(NamedTuple):
    """Along reliefs, planes, Y and X."""

    #: The highest significance of any filter.
    scores: Array
    #: The filter that gave it. They are numbered by scale, and then by picture.
    winners: Array


def best_matches(
    evidence: SpotEvidence,
    reliefs: Array,
    deviation: Array,
    triangles: Triangles,
    noise: PoissonGaussian,
) -> Matches:
    """The first relief is the denoised planes. What is no bump of a relief is its background."""
    (searches, _, height, width), scales = reliefs.shape, len(triangles.radii)
    by_row = np.array([_axis_precisions(height, radius, noise) for radius in triangles.radii])
    by_column = scratch_rows(scales, width=width)
    by_column[:, :width] = [_axis_precisions(width, radius, noise) for radius in triangles.radii]
    by_picture = np.ascontiguousarray(evidence.variances**-0.5, np.float32)
    # In the order of `_Scratch`.
    shapes = (2 * scales,), (scales,), (searches, scales), (searches, 2), (1,)
    found = Matches(*(aligned_empty(*reliefs.shape) for _ in Matches._fields))
    _match(
        evidence.pictures,
        as_planes(evidence.mean_variance),
        reliefs,
        deviation,
        mirrored_rows(height, max(triangles.wider)),
        (by_picture, by_row, by_column),
        tuple(scratch_rows(*shape, width=width) for shape in shapes),
        found,
        triangles=triangles,
    )
    return found


class _Scratch(NamedTuple):
    """What is known of the row in hand."""

    #: By radius, a picture or a relief that is filtered along Y.
    halfway: Memory
    #: By scale, the filtered result. Then by relief and scale, its background.
    whole: Memory
    grounds: Memory
    #: By relief, the highest score and its filter.
    best: Memory
    #: 1 / the noise of the mean of many planes.
    of_mean: Memory


@vector_kernel
def _match(
    pictures: Memory,
    mean_variance: Memory,
    reliefs: Memory,
    deviation: Memory,
    mirrored: Memory,
    precisions: tuple[Memory, ...],
    rows: tuple[Memory, ...],
    found: tuple[Memory, ...],
    *,
    triangles: Triangles,
) -> None:
    """`precisions` are factors of 1 / a filter's noise: by picture, by row and by column."""
    (count, planes, height, width), scratch = pictures.shape, _Scratch(*rows)
    by_picture, by_row, by_column = precisions

    def try_filters(picture: Sequence[Row], number: Integer, precision: Vector, y: Integer) -> None:
        halfway = _halfway(picture, width, triangles.radii, scratch)
        for x in loop(0, width, LANES):
            # The processor does not foresee the next row among so many pictures.
            picture[len(picture) // 2 + max(triangles.radii) + 1].prefetch(x)
            of_picture = where(number.equals(MEAN), scratch.of_mean.first[x], precision)
            filters = [
                _Filtered(
                    mean_at(halfway[radius], x, radius),
                    of_picture * by_row.row(scale).one(y) * by_column.row(scale)[x],
                    Vector.of(scale * count + number),
                )
                for scale, radius in enumerate(triangles.radii)
            ]
            _keep_best(filters, x, scratch)

    for plane in loop(0, planes):
        for y in loop(0, height):
            around = [mirrored.row(y).integer(n) for n in range(2 * max(triangles.wider) + 1)]
            for search in loop(0, reliefs.shape[0]):
                relief = [reliefs.row(search, plane, row) for row in around]
                _split(relief, search, width, triangles, scratch)
            with when(count > MEAN):
                for x in across(width):
                    scratch.of_mean.first[x] = 1 / mean_variance.row(plane, y)[x].sqrt()
            for number in loop(0, count):
                precision = by_picture.row(number).one(plane)
                with when((precision > 0).any()):
                    picture = [pictures.row(number, plane, row) for row in around]
                    try_filters(picture, number, precision, y)
            for search in loop(0, reliefs.shape[0]):
                scores, winners = (one.row(search, plane, y) for one in found)
                highest, winner = scratch.best.row(search, 0), scratch.best.row(search, 1)
                for x in across(width):
                    scores[x] = highest[x] / deviation.row(plane, y)[x]
                    winners[x] = winner[x]
                    highest[x.start] = winner[x.start] = 0


def _halfway(
    rows: Sequence[Row], width: Integer, radii: Sequence[int], scratch: _Scratch
) -> dict[int, Row]:
    halfway = {radius: scratch.halfway.row(n) for n, radius in enumerate(radii)}
    filter_columns(rows, width, halfway)
    return halfway


def _split(
    relief: Sequence[Row], search: Integer, width: Integer, triangles: Triangles, scratch: _Scratch
) -> None:
    """What lies beneath the bumps of a relief, in the filtered result."""
    halfway = _halfway(relief, width, triangles.radii + triangles.wider, scratch)
    for x in loop(0, width, LANES):
        for scale, (radius, wider, spill) in enumerate(zip(*triangles, strict=True)):
            smooth, whole = mean_at(halfway[radius], x, radius), scratch.whole.row(scale)
            bump = (smooth - mean_at(halfway[wider], x, wider)) * (1 / (1 - spill))
            whole[x] = where(search.equals(0), smooth, whole[x])
            scratch.grounds.row(search, scale)[x] = whole[x] - bump


class _Filtered(NamedTuple):
    values: Vector
    #: 1 / their noise, were that of a pixel 1.
    precision: Vector
    label: Vector


def _keep_best(filters: Sequence[_Filtered], x: Integer, scratch: _Scratch) -> None:
    for search in loop(0, scratch.best.shape[0]):
        scores, winners = scratch.best.row(search, 0), scratch.best.row(search, 1)
        highest, winner = scores[x], winners[x]
        for scale, one in enumerate(filters):
            score = (one.values - scratch.grounds.row(search, scale)[x]) * one.precision
            highest, winner = maximum(score, highest), where(score > highest, one.label, winner)
        scores[x], winners[x] = highest, winner


def _axis_precisions(length: int, radius: int, noise: PoissonGaussian) -> Array:
    """One axis's factor of 1 / the filter's noise, which is stronger where an end is mirrored."""
    to_end = np.minimum(np.arange(length), np.arange(length)[::-1])
    correlations = noise.correlation_y, noise.correlation_x, noise.falloff
    precisions: Array = _precisions_from_end(radius, *correlations)[np.minimum(to_end, radius)]
    return precisions


@lru_cache(maxsize=64)
def _precisions_from_end(radius: int, along_y: float, along_x: float, falloff: float) -> Array:
    noise = PoissonGaussian(1, correlation_y=along_y, correlation_x=along_x, falloff=falloff)
    mirrored, taps = np.pad(np.arange(2 * radius + 1), radius, "symmetric"), triangle_taps(radius)
    folded = (np.bincount(mirrored[at : at + len(taps)], taps) for at in range(radius + 1))
    return np.array([noise.filtered_variance(one) ** -0.25 for one in folded], np.float32)
