"""Saving a result in its input's type, such as 16 bits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_hush.aliases import Array
from napari_hush.image.arrays import as_blocks, is_lazy
from napari_hush.image.no_data import NoData
from napari_hush.layers.lineage import least_filtered
from napari_hush.layers.snapshot import Snapshot
from napari_hush.tiling.graph import in_bulk

#: More values would keep the window waiting while they are counted.
_MOST_COUNTED = 2**25
_BLOCK = 1024


def input_type(results: Sequence[Layer], layers: Sequence[Layer]) -> np.dtype[Any] | None:
    """The integer type of the layers behind these, if they share one that the results lack."""
    sources = [least_filtered(result, layers) or result for result in results]
    types = {np.dtype(source.dtype) for source in sources}
    if len(types) != 1 or any(np.dtype(result.dtype).kind != "f" for result in results):
        return None
    return dtype if (dtype := types.pop()).kind in "ui" else None


def clipping(sources: Sequence[Snapshot], dtype: np.dtype[Any]) -> str:
    """A sentence on what the type cannot hold, or nothing."""
    limits, arrays = np.iinfo(dtype), [source.image.masked.data for source in sources]
    span, total = f"{limits.min:,} to {limits.max:,}", sum(one.size for one in arrays)
    if any(map(is_lazy, arrays)) or total > _MOST_COUNTED:
        return f"Any values outside {span} are clipped. There are too many to look through first."
    low, high = limits.min - 0.5, limits.max + 0.5
    if not (count := sum(np.count_nonzero((one < low) | (one > high)) for one in arrays)):
        return ""
    return f"{count:,} of {total:,} values lie outside {span}, and are clipped."


def retyped(source: Snapshot, dtype: np.dtype[Any]) -> Snapshot:
    """Rounded and clipped, with a recipe that says so."""
    image, recipe = source.image, source.origin.described.recipe
    data = as_blocks(in_bulk(image.data), tuple(_BLOCK if n in "YXS" else 1 for n in image.axes))
    data = data.map_blocks(partial(_converted, image.no_data, dtype), meta=np.empty(0, dtype))
    if recipe:
        recipe = recipe | {
            "settings": recipe["settings"] | {"dtype": "same"},
            "derived": recipe["derived"] | {"dtype": dtype.name},
        }
    image = replace(image, data=data, recipe=recipe)
    return replace(source, image=image, origin=source.origin.describing(recipe=recipe))


def _converted(no_data: NoData, dtype: np.dtype[Any], block: Array) -> Array:
    return no_data.put_back(no_data.as_nan(block), block, dtype)
