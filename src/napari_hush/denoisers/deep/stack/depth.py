"""Evidence of dim objects from a stack: matched filters along it, and the mean of many planes."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.evidence import MEAN, OWN, SpotEvidence
from napari_hush.denoisers.deep.stack.neighbours import REACH, Neighbours, gain_and_offset, overlap
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.matrices import whole_vectors
from napari_hush.kernels.vectors import (
    LANES,
    Memory,
    Vector,
    across,
    as_planes,
    loop,
    vector_kernel,
    where,
)

#: The widths of objects across planes, each with the distances at which their centres are tried.
_DEPTHS = {1.25: range(-4, 5), 2.6: range(-6, 7, 3)}
_FURTHEST = 10
_DISTANCES = np.arange(-_FURTHEST, _FURTHEST + 1)
_WIDTHS, _CENTRES, _IS_OUTERMOST = np.array(
    [(width, at, abs(at) == centres[-1]) for width, centres in _DEPTHS.items() for at in centres]
).T[..., None]
#: Along filters and distances.
_BELLS = np.exp(-0.5 * ((_DISTANCES - _CENTRES) / _WIDTHS) ** 2)
_BELLS[_BELLS <= 1e-3] = 0
#: The filters' pictures follow the planes themselves and their mean.
_FIRST = MEAN + 1


def evidence(
    own: Array, neighbours: Neighbours, mean: Array, variance_left: Array, shared: float
) -> SpotEvidence:
    """All arrays lie along planes, Y and X. `variance_left` is the mean's share of the noise."""
    weights, variances = _filters(neighbours, shared)
    planes, height, width = own.shape
    shape = _FIRST + len(_BELLS), planes, height, whole_vectors(width)
    pictures = aligned_empty(*shape)[..., :width]
    pictures[OWN], pictures[MEAN] = own, mean
    rows = aligned_zeros(len(_DISTANCES), whole_vectors(width))
    _filter(as_planes(own), neighbours, weights, rows, pictures[_FIRST:])
    return SpotEvidence(
        pictures,
        np.vstack([np.ones((_FIRST, len(own))), variances.T]),
        # A mean of few is handicapped, since it would thin out what only the plane itself has.
        variance_left * (1 + variance_left),
        np.append(np.ones(_FIRST, bool), _IS_OUTERMOST == 0),
    )


def _filters(neighbours: Neighbours, shared: float) -> tuple[Array, Array]:
    """Along planes and filters: the weights by distance, and the share of the variance left."""
    is_there = neighbours.are_there[:, None, _DISTANCES + REACH] | (_DISTANCES == 0)
    bells = _BELLS * is_there
    totals = bells.sum(-1)
    weights = bells / np.maximum(totals, 1e-9)[..., None]
    gains = neighbours.brightness[:, None, _DISTANCES + REACH, 0]
    variances = shared + (1 - shared) * np.square(weights * gains).sum(-1)
    # A filter's centre must lie among the planes that are there.
    is_used = (is_there & (_DISTANCES <= _CENTRES)).any(-1) & (is_there.sum(-1) > 1)
    is_used &= (is_there & (_DISTANCES >= _CENTRES)).any(-1) & (totals > 0)
    return weights.astype(np.float32, order="C"), np.where(is_used, variances, np.inf)


@vector_kernel
def _filter(
    own: Memory, neighbours: tuple[Memory, ...], weights: Memory, rows: Memory, pictures: Memory
) -> None:
    """`rows` takes a row at each distance. The plane's own pixels stand in for missing ones.

    Rows of `pictures` have room for whole vectors.
    """
    planes, height, width = own.shape
    for plane in loop(0, planes):
        for y in loop(0, height):
            for distance in loop(-_FURTHEST, _FURTHEST + 1):
                row = rows.row(distance + _FURTHEST)
                gain, offset = gain_and_offset(neighbours, plane, distance)
                for x in across(width):
                    row[x.start] = own.row(plane, y)[x]
                for x, value in overlap(neighbours, plane, distance, y, width):
                    row[x] = where(value.equals(value), gain * value + offset, row[x])
            for at in loop(0, width, LANES):
                values = [rows.row(k)[at] for k in range(len(_DISTANCES))]
                for number, bell in enumerate(_BELLS):
                    taps = weights.row(plane, number)
                    terms = (taps.one(k) * values[k] for k in np.flatnonzero(bell).tolist())
                    pictures.row(number, plane, y)[at] = sum(terms, Vector.of(0))
