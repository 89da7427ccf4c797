"""Reducing images of one shape, block by block."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
from dask.delayed import delayed

from napari_hush.aliases import AnyArray, Progress
from napari_hush.image.arrays import is_lazy
from napari_hush.tiling.scheduling import COUNTED, compute_all


def reduce_blocks(
    function: Callable[..., Any], arrays: Sequence[AnyArray], progress: Progress | None
) -> Sequence[Any]:
    """Call a function on each set of matching blocks, with only a few in memory at a time."""
    lazy, shape = list(filter(is_lazy, arrays)), arrays[0].shape
    sizes = lazy[0].chunks if lazy else da.core.normalize_chunks("16MiB", shape, dtype="f8")
    windows = da.core.slices_from_chunks(sizes)
    blocks = [
        array.rechunk(sizes).to_delayed().ravel()
        if is_lazy(array)
        else [array[window] for window in windows]
        for array in arrays
    ]
    name = COUNTED + uuid.uuid4().hex
    call = delayed(function)
    sets = enumerate(zip(*blocks, strict=True))
    return compute_all([call(*one, dask_key_name=(name, n)) for n, one in sets], progress)
