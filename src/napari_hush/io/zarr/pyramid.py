"""Computing an image into Zarr arrays chunk by chunk, so that an interrupted run can go on."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from zarr.codecs import BloscCodec

from napari_hush.aliases import AnyArray, Array, Index, Progress
from napari_hush.image.arrays import as_blocks, is_lazy
from napari_hush.image.missing import is_known
from napari_hush.image.no_data import NoData
from napari_hush.io.zarr.folders import missing_chunks, open_draft
from napari_hush.tiling.scheduling import for_each_block

_EDGE = 512
#: A lazy image's own chunks are kept if they hold about this many pixels.
_KEPT_CHUNKS = (2**14, 2**23)
#: A smaller plane gets no overview.
_SMALLEST_SIDE = 32


def fill(
    store: Path,
    data: AnyArray,
    axes: str,
    names: Sequence[str],
    *,
    pyramid: bool,
    no_data: NoData,
    progress: Progress,
    is_kept: bool,
) -> list[Any]:
    """The finest level and its overviews. A chunk's file appears only once it is whole.

    A store is compressed if it `is_kept`, and not if it is only copied from.
    """
    group = open_draft(store)
    plane = tuple(axes.index(name) for name in "YX")
    shapes = _level_shapes(data.shape, plane) if pyramid else [data.shape]
    levels: list[Any] = []
    for number, shape in enumerate(shapes):
        chunks = _chunk_shape(data, axes, shape, own=not number)
        level = _array(group, str(number), shape, data.dtype.name, chunks, names, is_kept=is_kept)
        if levels:
            doubled = [2 * n if axis in plane else n for axis, n in enumerate(level.chunks)]
            source = da.from_array(levels[-1], tuple(doubled), name=False)
        else:
            source = as_blocks(data, level.chunks).rechunk(level.chunks)
        write = partial(_write_block, level, plane if levels else (), no_data)
        missing, total = _missing(store, level), [*levels, level][0].nchunks
        # Overviews take little of the time, so the bar stays full for them.
        before = total if levels else total - len(missing)
        for_each_block(source, missing, write, partial(_report, progress, before, total))
        _require_whole(store, level)
        levels.append(level)
    return levels


def fill_fields(store: Path, data: AnyArray, axes: str, progress: Progress) -> dict[str, AnyArray]:
    """Each field of a structured array, stored in one pass and given as a lazy array."""
    group = open_draft(store)
    chunks = _chunk_shape(data, axes, data.shape, own=True)
    arrays = {}
    for name in data.dtype.names:
        arrays[name] = _array(group, name, data.shape, data.dtype[name].name, chunks)
        # Those of an earlier run hold, which may have had other tiles.
        chunks = arrays[name].chunks
    missing = sorted({at for array in arrays.values() for at in _missing(store, array)})
    total = math.prod(arrays[name].cdata_shape)
    report = partial(_report, progress, total - len(missing), total)
    source = as_blocks(data, chunks).rechunk(chunks)
    for_each_block(source, missing, partial(_write_fields, arrays), report)
    for array in arrays.values():
        _require_whole(store, array)
    return {name: da.from_array(array, chunks, name=False) for name, array in arrays.items()}


def _array(
    group: Any,
    name: str,
    shape: Index,
    dtype: str,
    chunks: Index,
    axis_names: Sequence[str] | None = None,
    *,
    is_kept: bool = False,
) -> Any:
    """The one that an interrupted run began, or else a new one."""
    if name not in group:
        group.create_array(
            name,
            shape=shape,
            dtype=dtype,
            chunks=chunks,
            compressors=BloscCodec(cname="zstd", clevel=1, shuffle="shuffle") if is_kept else None,
            dimension_names=axis_names,
        )
    return group[name].with_config({"write_empty_chunks": True})


def _require_whole(store: Path, array: Any) -> None:
    if _missing(store, array):
        raise missing_chunks(store)


def _report(progress: Progress, before: int, total: int, done: int, _of: int) -> None:
    progress(min(before + done, total), total)


def _level_shapes(shape: Index, plane: Index) -> list[Index]:
    shapes = [shape]
    while max(shapes[-1][axis] for axis in plane) > (_EDGE if shapes[1:] else _SMALLEST_SIDE):
        shapes.append(tuple(-(-n // 2) if a in plane else n for a, n in enumerate(shapes[-1])))
    return shapes


def _chunk_shape(data: AnyArray, axes: str, shape: Index, *, own: bool) -> Index:
    fewest, most = _KEPT_CHUNKS
    if own and is_lazy(data) and fewest <= math.prod(data.chunksize) <= most:
        return tuple(data.chunksize)
    pairs = zip(axes, shape, strict=True)
    chunks = [min(length, _EDGE if name in "YXS" else 1) for name, length in pairs]
    # Small frames share a chunk, since a file for each would cost more than its pixels.
    series = [axis for axis, name in enumerate(axes) if name not in "CYXS"]
    if series and math.prod(chunks) < fewest:
        axis = max(series, key=shape.__getitem__)
        chunks[axis] = min(_EDGE**2 // math.prod(chunks), shape[axis])
    return tuple(chunks)


def _missing(store: Path, level: Any) -> list[Index]:
    folder, name = store / level.path, level.metadata.encode_chunk_key
    return [at for at in np.ndindex(level.cdata_shape) if not (folder / name(at)).exists()]


def _write_block(level: Any, halved: Index, no_data: NoData, position: Index, block: Array) -> None:
    level.blocks[position] = _halved(block, halved, no_data) if halved else block


def _write_fields(arrays: dict[str, Any], position: Index, block: Array) -> None:
    for name, array in arrays.items():
        array.blocks[position] = np.ascontiguousarray(block[name])


def _halved(block: Array, plane: Index, no_data: NoData) -> Array:
    """The mean of the known pixels in each 2 × 2 square."""
    known = is_known(no_data.as_nan(block))
    sums = np.where(known, block, 0).astype(np.promote_types(block.dtype, np.float32)) / 4
    counts = known.astype(np.float32) / 4
    for axis in plane:
        sums, counts = (_pair_sums(values, axis) for values in (sums, counts))
    means = np.divide(sums, counts, np.full_like(sums, np.nan), where=counts > 0)
    corners = block[*(slice(None, None, 2 if axis in plane else 1) for axis in range(block.ndim))]
    return no_data.put_back(means, corners, block.dtype)


def _pair_sums(values: Array, axis: int) -> Array:
    before = (slice(None),) * axis
    sums, odd = values[*before, ::2].copy(), values[*before, 1::2]
    sums[*before, : odd.shape[axis]] += odd
    return sums
