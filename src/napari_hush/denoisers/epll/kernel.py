"""One round of EPLL's patch step: each patch's most probable component, and its Wiener estimate.

Scoring every component in full would be nearly all of the cost. A rough score of all makes a
shortlist instead, and only that is scored exactly.
"""

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.prior import PATCH, PIXELS
from napari_hush.denoisers.epll.tables import LEADING, Tables
from napari_hush.kernels.compiled import inner_loop, kernel, summing_loop

_BATCH = 2048
#: Patches are scored roughly in groups of this many, which stay in the cache.
_GROUP = 128
#: Products get a multiple of this many rows. BLAS rounds leftover rows differently, which would
#: let a patch's result depend on its place in a tile.
_ROW_UNIT = 16


@kernel
def mean_noise(image: Array, corners: Array, tables: Tables, shortlist: int) -> Array:
    """The noise in each pixel, averaged over the patches that start at these flat indices."""
    pixels, width = image.ravel(), image.shape[1]
    places = (tables.order // PATCH * width + tables.order % PATCH).astype(np.uint64)
    totals = np.zeros((image.size, 2), np.float32)
    patches = np.zeros((_BATCH, PIXELS), np.float32)
    noise = np.zeros((_BATCH, PIXELS), np.float32)
    for start in range(0, len(corners), _BATCH):
        batch = corners[start : start + _BATCH]
        _gather(pixels, batch, places, patches)
        if len(tables.whitening):
            patches = np.dot(patches, tables.whitening[0])
        candidates = _shortlists(patches, len(batch), tables, shortlist)
        _best_noise(patches, candidates, tables, noise)
        if len(tables.whitening):
            noise = np.dot(noise, tables.whitening[1])
        _scatter(noise, batch, places, totals)
    return (totals[:, 0] / np.maximum(totals[:, 1], np.float32(1))).reshape(image.shape)


@inner_loop
def _gather(pixels: Array, corners: Array, places: Array, patches: Array) -> None:
    for n in range(len(corners)):
        mean = np.float32(0)
        for i in range(PIXELS):
            patches[n, i] = pixels[uint64(corners[n]) + places[i]]
            mean += patches[n, i]
        for i in range(PIXELS):
            patches[n, i] -= mean / np.float32(PIXELS)


@inner_loop
def _scatter(noise: Array, corners: Array, places: Array, totals: Array) -> None:
    for n in range(len(corners)):
        for i in range(PIXELS):
            place = uint64(corners[n]) + places[i]
            totals[place, 0] += noise[n, i]
            totals[place, 1] += np.float32(1)


@kernel
def _shortlists(patches: Array, count: int, tables: Tables, length: int) -> Array:
    """For each patch, the components of lowest rough cost. A group's patches lie along the rows."""
    components, terms = tables.rough_costs.shape
    length = min(length, components)
    shortlists = np.empty((count, length), np.int32)
    coordinates = np.empty((PIXELS, _GROUP), np.float32)
    products = np.ones((terms, _GROUP), np.float32)
    costs = np.empty((components, _GROUP), np.float32)
    lowest = np.empty(_GROUP, np.float32)
    best = np.empty(_GROUP, np.int32)
    for start in range(0, count, _GROUP):
        np.dot(tables.basis.T, patches[start : start + _GROUP].T, coordinates)
        _multiply(coordinates, products)
        np.dot(tables.rough_costs, products, costs)
        for rank in range(length):
            _take_lowest(costs, lowest, best)
            for n in range(min(_GROUP, count - start)):
                shortlists[start + n, rank] = best[n]
    return shortlists


@inner_loop
def _multiply(coordinates: Array, products: Array) -> None:
    term = 0
    for i in range(PIXELS):
        for j in range(i, max(LEADING, i + 1)):
            for n in range(coordinates.shape[1]):
                products[uint64(term), n] = coordinates[uint64(i), n] * coordinates[uint64(j), n]
            term += 1


@inner_loop
def _take_lowest(costs: Array, lowest: Array, best: Array) -> None:
    for n in range(len(best)):
        lowest[n], best[n] = costs[0, n], 0
    for component in range(1, len(costs)):
        for n in range(len(best)):
            cost, so_far = costs[component, n], lowest[n]
            best[n] = max(best[n], np.int32(component) * np.int32(cost < so_far))
            lowest[n] = min(cost, so_far)
    for n in range(len(best)):
        costs[best[n], n] = np.float32(3e38)


@kernel
def _best_noise(patches: Array, candidates: Array, tables: Tables, noise: Array) -> None:
    """Filter the patches by component, and keep each patch's result of lowest exact cost."""
    counts = np.zeros(len(tables.base_costs), np.int64)
    members = np.empty((len(counts), len(candidates)), np.int32)
    for n, rank in np.ndindex(candidates.shape):
        listed = candidates[n, rank]
        members[listed, counts[listed]] = n
        counts[listed] += 1

    lowest = np.full(len(candidates), np.float32(3e38))
    inputs = np.zeros((_GROUP, PIXELS), np.float32)
    outputs = np.empty((_GROUP, PIXELS), np.float32)
    for component in range(len(counts)):
        count = counts[component]
        for start in range(0, count, _GROUP):
            group = members[component, start : min(start + _GROUP, count)]
            rows = len(group) + -len(group) % _ROW_UNIT
            _copy_rows(patches, group, inputs)
            np.dot(inputs[:rows], tables.noise_filters[component], outputs[:rows])
            _keep_better(inputs, outputs, tables.base_costs[component], group, lowest, noise)


@inner_loop
def _copy_rows(source: Array, rows: Array, target: Array) -> None:
    for n in range(len(rows)):
        row = uint64(rows[n])
        for i in range(source.shape[1]):
            target[n, i] = source[row, i]


@inner_loop
def _keep_better(
    patches: Array, estimates: Array, base: np.float32, group: Array, lowest: Array, noise: Array
) -> None:
    for n in range(len(group)):
        row = uint64(group[n])
        cost = base + _dot(patches, estimates, n)
        if cost < lowest[row]:
            lowest[row] = cost
            for i in range(noise.shape[1]):
                noise[row, i] = estimates[n, i]


@summing_loop
def _dot(first: Array, second: Array, row: int) -> np.float32:
    total = np.float32(0)
    for i in range(PIXELS):
        total += first[uint64(row), i] * second[uint64(row), i]
    return total
