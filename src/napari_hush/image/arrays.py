"""What counts as an image, and which type a result has."""

import math
import uuid
from contextlib import suppress
from os import PathLike
from typing import Any

import dask.array as da
import numpy as np
import psutil
from dask.array.utils import meta_from_array
from numpy.typing import DTypeLike

from napari_hush.aliases import AnyArray, Array
from napari_hush.errors import HushError
from napari_hush.image.named import is_named

#: Chunks are joined up to this edge, or this many pixels.
_LEAST_READ = 512
_MOST_READ = 2**23
_FEWEST_PIXELS = 2**17


def checked_pixels(image: Any, role: str = "image") -> AnyArray:
    """A NumPy array, or a dask array if the input is lazy. No pixel is read or copied."""
    array = as_array(image)
    if array.dtype.kind not in "uif":
        raise HushError(
            f"The {role} holds {array.dtype} values. Convert it to integers or floats first."
        )
    if not np.isfinite(array.size):
        raise HushError(f"The {role}'s shape is unknown. Call compute_chunk_sizes() on it first.")
    if array.ndim < 2:
        raise HushError(
            f"The {role} has shape {array.shape}, but needs at least two axes. "
            "Give a single row the shape (1, n)."
        )
    if array.size == 0:
        raise HushError(f"The {role} is empty (shape {array.shape}). Choose one with pixels.")
    return array


def as_array(values: Any) -> AnyArray:
    if isinstance(values, str | PathLike):
        raise HushError(f"{values} is a file name. Pass hush.read({str(values)!r}) instead.")
    if hasattr(values, "array_keys"):
        raise HushError("That is a Zarr group. Pass one of its arrays, such as group['0'].")
    if hasattr(values, "data_vars"):
        raise HushError("That is an xarray Dataset. Pass one of its arrays, such as data['image'].")
    if is_named(values):
        values = values.data
    if isinstance(values, da.Array):
        masked = isinstance(meta_from_array(values), np.ma.MaskedArray)
        return da.ma.filled(as_floats(values), np.nan) if masked else values
    if getattr(values, "chunks", None):
        return da.from_array(values, chunks=_readable_chunks(values), name=False)
    if np.ma.is_masked(values):
        return as_floats(values).filled(np.nan)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise HushError(f"That is not an array of one shape: {error}") from error


def _readable_chunks(stored: Any) -> Any:
    """Stored chunks, joined within the plane and then across planes until each is worth a task."""
    chunks = list(stored.chunks)
    if all(isinstance(length, int) for length in chunks):
        colour = len(chunks) > 2 and stored.shape[-1] <= 4
        for axis in (-2, -3) if colour else (-1, -2):
            chunks[axis] *= max(
                min(_LEAST_READ // chunks[axis], _MOST_READ // math.prod(chunks)), 1
            )
        chunks = list(map(min, chunks, stored.shape))
        if frames := stored.shape[: -3 if colour else -2]:
            longest = frames.index(max(frames))
            chunks[longest] *= max(_FEWEST_PIXELS // max(math.prod(chunks), 1), 1)
    return tuple(chunks)


def as_blocks(array: AnyArray, chunks: tuple[int, ...]) -> AnyArray:
    """A dask array as it is, or one over a NumPy array, which unlike from_array copies nothing."""
    if is_lazy(array):
        return array
    name, sizes = f"hush-view-{uuid.uuid4().hex}", da.core.normalize_chunks(chunks, array.shape)
    pairs = zip(np.ndindex(*map(len, sizes)), da.core.slices_from_chunks(sizes), strict=True)
    graph = {(name, *position): array[window] for position, window in pairs}
    return da.Array(graph, name, sizes, meta=np.empty((0,) * array.ndim, array.dtype))


def as_floats(array: AnyArray) -> AnyArray:
    return array.astype(np.promote_types(array.dtype, np.float32))


def is_lazy(array: AnyArray) -> bool:
    return isinstance(array, da.Array)


def fits_in_memory(result: AnyArray) -> bool:
    # A cluster's tiles and the joined result exist side by side for a moment.
    return bool(2 * result.nbytes < psutil.virtual_memory().available)


def require_room(result: AnyArray) -> None:
    if not fits_in_memory(result):
        raise HushError(
            f"The result needs {2 * result.nbytes / 2**30:.1f} GiB of memory, which is not free. "
            "A dask or Zarr array gives a lazy result, and the hush command goes from file to file."
        )


def result_type(source: np.dtype[Any], *, rgb: bool, asked: DTypeLike | None) -> np.dtype[Any]:
    if asked is None:
        if rgb and source == np.uint8:
            return source
        return np.dtype(np.float64 if source.kind == "f" and source.itemsize > 4 else np.float32)
    if isinstance(asked, str) and asked == "same":
        return source.newbyteorder("=")
    if isinstance(asked, str | type | np.dtype) and asked in (
        "float32",
        "float64",
        np.float32,
        np.float64,
    ):
        return np.dtype(asked)
    raise HushError(f"dtype must be 'same', 'float32' or 'float64', not {asked!r:.80}.")


def convert(values: Array, dtype: np.dtype[Any]) -> Array:
    """Round and clip to a type, so that nothing wraps or overflows."""
    if dtype.kind == "f":
        with suppress(FloatingPointError), np.errstate(over="raise"):
            return values.astype(dtype)
        largest = float(np.finfo(dtype).max)
        return np.where(np.isinf(values), values, values.clip(-largest, largest)).astype(dtype)
    limits = np.iinfo(dtype)
    # The largest 64-bit integers round up, out of range, as floats.
    top = limits.max if float(limits.max) == limits.max else np.nextafter(float(limits.max), 0)
    rounded: Array = np.rint(values).clip(limits.min, top)
    return rounded.astype(dtype)
