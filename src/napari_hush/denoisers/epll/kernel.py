"""One round of EPLL's patch step: each patch's most probable component, and its Wiener estimate.

Scoring every component in full would be nearly all of the cost, so only a shortlist is. No sum
depends on the other patches of a batch, and so no result depends on the tile.
"""

import math

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.grouping import grouped
from napari_hush.denoisers.epll.prior import PATCH, PIXELS
from napari_hush.denoisers.epll.products import PARTS, dot, multiply
from napari_hush.denoisers.epll.shortlist import Shortlists
from napari_hush.denoisers.epll.tables import Tables
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.matrices import ROWS, block_from
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Lanes,
    Memory,
    Variable,
    Vector,
    across,
    evens_and_odds,
    interleaved,
    loop,
    maximum,
    minimum,
    vector_kernel,
    where,
)

#: Enough patches for each filter to serve many, and few enough to stay in the cache.
_BATCH = 4096


def mean_estimate(image: Array, corners: Array, tables: Tables) -> Array:
    """Each pixel's mean estimate from the patches at these flat indices, or else its own value."""
    # Each pixel's sum of noise lies beside its count of patches.
    totals = aligned_zeros(len(image), 2 * image.shape[1])
    shortlists, scratch = Shortlists(tables), aligned_zeros(ROWS, PIXELS)
    buffers = aligned_zeros(2, min(len(corners), _BATCH) + ROWS, PIXELS)
    for start in range(0, len(corners), _BATCH):
        batch = corners[start : start + _BATCH]
        patches, noise = buffers[:, : len(batch)]
        _gather(image, batch, patches)
        if len(tables.whitening):
            _transform(patches, tables.whitening[0], noise)
            patches, noise = noise, patches
        candidates = grouped(shortlists(patches), len(tables.base_costs))
        lowest = np.full(len(batch), math.inf, np.float32)
        filters = tables.noise_filters, tables.base_costs
        _best_noise(patches, tuple(candidates), filters, scratch, lowest, noise)
        if len(tables.whitening):
            _transform(noise, tables.whitening[1], patches)
            noise = patches
        _scatter(noise, batch, totals)
    estimate = aligned_empty(*image.shape)
    _subtract(image, totals, estimate)
    return estimate


@vector_kernel
def _gather(image: Memory, corners: Memory, patches: Memory) -> None:
    """Without their means. A vector takes two rows of a patch."""
    first_halves = [*range(PATCH), *range(LANES, LANES + PATCH)]
    for n in loop(0, corners.shape[0]):
        start = Lanes(corners.first.integer(n), Integer.of(PATCH))
        rows = [image.row(y)[start] for y in range(PATCH)]
        parts = [rows[y].shuffled(first_halves, rows[y + 1]) for y in range(0, PATCH, 2)]
        mean = sum(parts, Vector.of(0)).total() / PIXELS
        for place, part in zip(PARTS, parts, strict=True):
            patches.row(n)[place] = part - mean


@vector_kernel
def _transform(patches: Memory, matrix: Memory, out: Memory) -> None:
    """Both need room for a whole block after their last patch."""
    for first in loop(0, patches.shape[0], ROWS):
        block = block_from(first)
        multiply([patches.row(n) for n in block], matrix.first, [out.row(n) for n in block])


@vector_kernel
def _best_noise(
    patches: Memory,
    candidates: tuple[Memory, Memory],
    tables: tuple[Memory, Memory],
    scratch: Memory,
    lowest: Memory,
    noise: Memory,
) -> None:
    """Filter the patches by component, and keep each patch's result of lowest exact cost."""
    (members, ends), (filters, base_costs) = candidates, tables
    start = Variable(Integer.of(0))
    for component in loop(0, base_costs.shape[0]):
        end = ends.first.integer(component)
        for first in loop(start.value, end, ROWS):
            # The last member fills up the last block.
            block = [members.first.integer(minimum(n, end - 1)) for n in block_from(first)]
            results = [scratch.row(n) for n in range(ROWS)]
            multiply([patches.row(n) for n in block], filters.row(component), results)
            for place in loop(first, minimum(first + ROWS, end)):
                n, result = members.first.integer(place), scratch.row(place - first)
                cost = base_costs.first.one(component) + dot(patches.row(n), result)
                # Written so that a cost that overflowed still leaves a result.
                is_worse = cost > lowest.first.one(n)
                lowest.first.set_one(n, where(is_worse, lowest.first.one(n), cost))
                for part in PARTS:
                    noise.row(n)[part] = where(is_worse, noise.row(n)[part], result[part])
        start.value = end


@vector_kernel
def _scatter(noise: Memory, corners: Memory, totals: Memory) -> None:
    for n in loop(0, corners.shape[0]):
        start = 2 * corners.first.integer(n)
        rows = [row for part in PARTS for row in interleaved(noise.row(n)[part], Vector.of(1))]
        for y, row in enumerate(rows):
            totals.row(y)[start] += row


@vector_kernel
def _subtract(image: Memory, totals: Memory, out: Memory) -> None:
    for y in loop(0, image.shape[0]):
        for x in across(image.shape[1]):
            noise, count = evens_and_odds(*(totals.row(y)[half] for half in x.doubled()))
            out.row(y)[x] = image.row(y)[x] - noise / maximum(count, 1)
