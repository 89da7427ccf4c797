"""What counts as an image, and which type a result has."""

from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from napari_hush.aliases import AnyArray, Array


def as_image(image: Any, role: str = "image") -> AnyArray:
    """A NumPy array, or a dask array if the input is lazy. No pixel is read or copied."""
    array = as_array(image)
    if array.dtype.kind not in "uif":
        raise ValueError(
            f"The {role} holds {array.dtype} values. Convert it to integers or floats first."
        )
    if not np.isfinite(array.size):
        raise ValueError(f"The {role}'s shape is unknown. Call compute_chunk_sizes() on it first.")
    if array.ndim < 2:
        raise ValueError(
            f"The {role} has shape {array.shape}, but needs at least two axes. "
            "Give a single row the shape (1, n)."
        )
    if array.size == 0:
        raise ValueError(f"The {role} is empty (shape {array.shape}). Choose one with pixels.")
    return array


def as_array(values: Any) -> AnyArray:
    if isinstance(values, da.Array):
        return values
    if getattr(values, "chunks", None):
        return da.from_array(values, chunks=values.chunks, name=False)
    if np.ma.is_masked(values):
        return values.astype(np.promote_types(values.dtype, np.float32)).filled(np.nan)
    return np.asarray(values)


def is_lazy(array: AnyArray) -> bool:
    return isinstance(array, da.Array)


def result_type(source: np.dtype[Any], *, rgb: bool, asked: DTypeLike | None) -> np.dtype[Any]:
    if asked is None:
        if rgb and source == np.uint8:
            return source
        return np.dtype(np.float64 if source.kind == "f" and source.itemsize > 4 else np.float32)
    if isinstance(asked, str) and asked == "same":
        return source.newbyteorder("=")
    if asked in ("float32", "float64", np.float32, np.float64):
        return np.dtype(asked)
    raise ValueError(f"dtype must be 'same', 'float32' or 'float64', not {asked!r}.")


def convert(values: Array, dtype: np.dtype[Any]) -> Array:
    """Round and clip to a type, so that nothing wraps or overflows."""
    if dtype.kind == "f":
        if dtype.itemsize < values.itemsize:
            largest = float(np.finfo(dtype).max)
            values = np.where(np.isinf(values), values, values.clip(-largest, largest))
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    # The largest 64-bit integers round up, out of range, as floats.
    top = limits.max if float(limits.max) == limits.max else np.nextafter(float(limits.max), 0)
    rounded: Array = np.rint(values).clip(limits.min, top)
    return rounded.astype(dtype)
