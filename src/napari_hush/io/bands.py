"""Reading a stored array in the order of its pixels, for files that are written in one run."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from napari_hush.aliases import AnyArray, Array, Progress

#: How many bytes are read at once, unless one row of chunks is more. A band is held several
#: times over while it is copied.
BAND_BYTES = 2**23


def bands(level: AnyArray, rows: int, tick: Progress) -> Iterator[Array]:
    """In whole chunks and in the machine's byte order. `rows` is the last axis that is cut."""
    sizes = [level.dtype.itemsize * math.prod(level.shape[axis + 1 :]) for axis in range(rows + 1)]
    axis = next((axis for axis, size in enumerate(sizes) if size <= BAND_BYTES), rows)
    step = max(BAND_BYTES // sizes[axis], 1)
    chunk = getattr(level, "chunks", [1] * level.ndim)[axis]
    if step >= chunk or axis == rows:
        step = max(step // chunk, 1) * chunk
    for outer, start in product(np.ndindex(level.shape[:axis]), range(0, level.shape[axis], step)):
        tick(1, 1)
        yield np.asarray(level[*outer, start : start + step], level.dtype.name)
