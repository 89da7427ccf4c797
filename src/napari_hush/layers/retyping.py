"""Saving a result in its input's type, such as 16 bits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from napari.layers import Layer

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_blocks, is_lazy
from napari_hush.image.no_data import NoData
from napari_hush.layers.lineage import is_map, least_filtered
from napari_hush.layers.snapshot import Snapshot
from napari_hush.tiling.graph import in_bulk

#: More values would keep the window waiting while they are counted.
_MOST_COUNTED = 2**25
#: In pixels, the edge of what is converted at once: a few megabytes.
_BLOCK = 1024


def input_type(results: Sequence[Layer], layers: Sequence[Layer]) -> np.dtype[Any] | None:
    """The integer type of the layers behind these, if they share one that the results lack."""
    sources = [least_filtered(result, layers) or result for result in results]
    types = {np.dtype(source.dtype) for source in sources}
    if len(types) != 1 or any(is_map(one) or np.dtype(one.dtype).kind != "f" for one in results):
        return None
    return dtype if (dtype := types.pop()).kind in "ui" else None


def clipping(sources: Sequence[Snapshot], dtype: np.dtype[Any]) -> str:
    """A sentence on what the type would not hold, or nothing."""
    arrays = [source.image.masked.data for source in sources]
    if any(map(is_lazy, arrays)) or sum(one.size for one in arrays) > _MOST_COUNTED:
        return f"Any values outside {_span(dtype)} will be clipped. They are counted as it saves."
    return clipped(sum(_count_outside(one, dtype) for one in arrays), dtype)


def clipped(count: int, dtype: np.dtype[Any]) -> str:
    return f"Values outside {_span(dtype)} are clipped: {count:,} of them." if count else ""


def retyped(source: Snapshot, dtype: np.dtype[Any], counts: list[int]) -> Snapshot:
    """Rounded and clipped, with a recipe that says so. Blocks add what they clip to `counts`."""
    image, recipe = source.image, source.origin.described.recipe
    data = as_blocks(in_bulk(image.data), tuple(_BLOCK if n in "YXS" else 1 for n in image.axes))
    convert = partial(_converted, image.no_data, dtype, counts)
    data = data.map_blocks(convert, meta=np.empty(0, dtype), name=f"hush-retyped-{uuid4().hex}")
    if recipe:
        recipe = recipe | {
            "settings": recipe["settings"] | {"dtype": "same"},
            "derived": recipe["derived"] | {"dtype": dtype.name},
        }
    image = replace(image, data=data, recipe=recipe)
    return replace(source, image=image, origin=source.origin.describing(recipe=recipe))


def _span(dtype: np.dtype[Any]) -> str:
    return f"{np.iinfo(dtype).min:,} to {np.iinfo(dtype).max:,}"


def _count_outside(values: Array, dtype: np.dtype[Any]) -> int:
    limits = np.iinfo(dtype)
    return int(np.count_nonzero((values < limits.min - 0.5) | (values > limits.max + 0.5)))


def _converted(no_data: NoData, dtype: np.dtype[Any], counts: list[int], block: Array) -> Array:
    values = no_data.as_nan(block)
    if not no_data.may_be_in(dtype) and np.isnan(values).any():
        raise HushError("It has missing pixels, which integers cannot hold. Save it as it is.")
    counts.append(_count_outside(values, dtype))
    return no_data.put_back(values, block, dtype)
