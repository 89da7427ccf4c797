"""Reducing two images of one shape, block by block."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
from dask.delayed import delayed

from napari_hush.aliases import AnyArray, Array, Progress
from napari_hush.image.arrays import is_lazy
from napari_hush.tiling.scheduling import COUNTED, compute_all


def reduce_pairs(
    function: Callable[[Array, Array], Any],
    first: AnyArray,
    second: AnyArray,
    progress: Progress | None = None,
) -> Sequence[Any]:
    """Call a function on each pair of matching blocks, with only a few in memory at a time."""
    lazy = [array for array in (first, second) if is_lazy(array)]
    sizes = lazy[0].chunks if lazy else da.core.normalize_chunks("16MiB", first.shape, dtype="f8")
    windows = da.core.slices_from_chunks(sizes)
    blocks = [
        array.rechunk(sizes).to_delayed().ravel()
        if is_lazy(array)
        else [array[window] for window in windows]
        for array in (first, second)
    ]
    name = COUNTED + uuid.uuid4().hex
    call = delayed(function)
    pairs = enumerate(zip(*blocks, strict=True))
    return compute_all([call(*pair, dask_key_name=(name, n)) for n, pair in pairs], progress)
