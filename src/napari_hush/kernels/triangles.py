"""Triangle means within a vector kernel, a row at a time, for kernels that only compare them.

They equal those of `means.triangle_mean` up to rounding. Radii are constants below `LANES`.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_zeros
from napari_hush.kernels.matrices import whole_vectors
from napari_hush.kernels.vectors import LANES, Integer, Row, Vector, across, loop

_REVERSED = range(LANES - 1, -1, -1)


def scratch_rows(*counts: int, width: int) -> Array:
    """Rows of whole vectors, with room for another before and after each."""
    return aligned_zeros(*counts, whole_vectors(width) + 2 * LANES)[..., LANES:]


@lru_cache(maxsize=64)
def mirrored_rows(height: int, radius: int) -> Array:
    """For each row of a plane, the numbers of the rows within this radius of it."""
    padded = np.pad(np.arange(height, dtype=np.int64), radius, "symmetric")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * radius + 1)


def filter_columns(rows: Sequence[Row], width: Integer, halfway: Mapping[int, Row]) -> None:
    """The first step, around the middle one of `rows`. It fills a scratch row for each radius."""
    middle = len(rows) // 2
    for x in across(width):
        # A triangle is the sum of all boxes up to its radius, so the radii share their work.
        box = triangle = rows[middle][x]
        for radius in range(1, max(halfway) + 1):
            box += rows[middle - radius][x] + rows[middle + radius][x]
            triangle += box
            if radius in halfway:
                halfway[radius][x.start] = triangle * (radius + 1) ** -4
    # A row that is shorter than a vector is mirrored to and fro.
    for _ in loop(0, LANES, width):
        for row in halfway.values():
            row[width] = row[width - LANES].shuffled(_REVERSED)
            row[-LANES] = row[0].shuffled(_REVERSED)


def mean_at(halfway: Row, x: Integer, radius: int) -> Vector:
    """The second step, for the vector that starts at `x`."""
    before, here, after = (halfway[x + step] for step in (-LANES, 0, LANES))
    total = here * (radius + 1)
    for step in range(1, radius + 1):
        left = before.shuffled(range(LANES - step, 2 * LANES - step), here)
        right = here.shuffled(range(step, LANES + step), after)
        total += (left + right) * (radius + 1 - step)
    return total
