"""Local medians. They equal scipy's, and come several times as fast."""

import math

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.kernels.aligned import aligned_empty
from napari_hush.kernels.vectors import (
    Lanes,
    Memory,
    Row,
    Variable,
    Vector,
    across,
    as_planes,
    loop,
    maximum,
    minimum,
    vector_kernel,
    when,
    where,
)


def medians_within(padded: Array, radii: Index) -> Array:
    """Of a plane or a volume that has margins of these radii. The result has none."""
    padded, window = np.ascontiguousarray(padded, np.float32), 2 * np.array(radii) + 1
    offsets = np.ravel_multi_index(tuple(np.indices(window.tolist())), padded.shape)
    medians = aligned_empty(*(padded.shape - window + 1))
    _medians(as_planes(padded), offsets.ravel().astype(np.int64), as_planes(medians))
    return medians


@vector_kernel
def _medians(padded: Memory, offsets: Memory, out: Memory) -> None:
    depth, height, width = out.shape
    for z in loop(0, depth):
        for y in loop(0, height):
            for x in across(width):
                out.row(z, y)[x] = _median(padded.row(z, y), offsets, x)


def _median(corner: Row, offsets: Memory, x: Lanes) -> Vector:
    """Torben Mogensen's method, which halves a range whose ends are always values of the window."""
    count = offsets.shape[0]
    low, high = (Variable(Vector.of(end)) for end in (math.inf, -math.inf))
    for n in loop(0, count):
        value = (corner + offsets.first.integer(n))[x]
        low.value, high.value = minimum(value, low.value), maximum(value, high.value)
    # Each round rules out at least one value, and as a rule half of them.
    for _ in loop(0, count):
        with when((low.value < high.value).any()):
            middle = (low.value + high.value) / 2
            # Between neighbouring floats, it may have been rounded up.
            middle = where(middle < high.value, middle, low.value)
            below, above, votes = Variable(low.value), Variable(high.value), Variable(Vector.of(0))
            for n in loop(0, count):
                value = (corner + offsets.first.integer(n))[x]
                is_above = value > middle
                votes.value += where(is_above, -1, 1)
                below.value = maximum(where(is_above, -math.inf, value), below.value)
                above.value = minimum(where(is_above, value, math.inf), above.value)
            high.value = where(votes.value > 0, below.value, high.value)
            low.value = where(votes.value > 0, low.value, above.value)
    return low.value
