"""Computing a large array in batches of blocks, without reading its source again and again."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from napari_hush.aliases import AnyArray, Index


def batches(array: AnyArray, positions: Sequence[Index], size: int) -> Iterator[list[Index]]:
    """About `size` blocks in each, except that those which read the same chunks stay together."""
    runs = _shared_runs(array) if len(positions) > size else array.numblocks

    def family(position: Index) -> Index:
        return tuple(index // run for index, run in zip(position, runs, strict=True))

    batch: list[Index] = []
    for _, members in groupby(sorted(positions, key=family), family):
        batch += members
        if len(batch) >= size:
            yield batch
            batch = []
    if batch:
        yield batch


def _shared_runs(array: AnyArray) -> Index:
    """Along each axis, how many blocks need no other chunks of the source than the first does."""
    graph = array.dask
    # A layer that reads chunks starts from nothing, or from the one node that holds the store.
    readers = {
        name
        for name, needs in graph.dependencies.items()
        if all(len(graph.layers[need]) == 1 and not graph.dependencies[need] for need in needs)
    }

    def chunks_read(axis: int, index: int) -> set[Any]:
        position = [index if other == axis else 0 for other in range(array.ndim)]
        keys = dict(graph.cull({(array.name, *position)}))
        return {key for key in keys if isinstance(key, tuple) and key[0] in readers}

    def run(axis: int) -> int:
        first, blocks = chunks_read(axis, 0), range(array.numblocks[axis])
        if not first:
            return 1
        return bisect_left(blocks, True, 1, key=lambda index: not chunks_read(axis, index) <= first)

    return tuple(map(run, range(array.ndim)))
