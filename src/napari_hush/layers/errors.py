"""A result's standard errors as a layer."""

from dataclasses import replace

import numpy as np
from napari.layers import Image as ImageLayer

from napari_hush.image.arrays import is_lazy
from napari_hush.layers.origin import STANDARD_ERROR
from napari_hush.layers.results import as_map_of, new_layer
from napari_hush.layers.snapshot import Snapshot
from napari_hush.run.result import Result

#: About this many pixels set the contrast.
_SAMPLED = 100_000
_IN_STORED_VALUES = "The errors are those of the stored values, before ImageJ's calibration."


def error_layer(result_layer: ImageLayer, result: Result) -> ImageLayer:
    """It lies where the result does. It has no recipe, since it is nothing to replay or check."""
    source = Snapshot.of(result_layer)
    origin = as_map_of(source.origin)
    if source.origin.described.calibration.values.get("function"):
        origin = origin.having_lost(_IN_STORED_VALUES)
    largest = _largest(result)
    look = {"gamma": 1, "opacity": 1, "blending": "translucent", "contrast_limits": (0, largest)}
    state = source.state | look | ({} if source.state["rgb"] else {"colormap": "magma"})
    like = replace(source, origin=origin, state=state, contrast_range=(0, 4 * largest))
    finest, *coarse = result.error
    return new_layer(like, Result(finest, STANDARD_ERROR, coarse))


def _largest(result: Result) -> float:
    """An error is seldom larger than the noise, which stands in where no pixel is computed yet."""
    errors = result.error[0]
    if is_lazy(errors):
        noise = result.recipe and result.recipe.derived and result.recipe.derived.noise
        return (float(np.max(noise.sigma)) if noise else 0) or 1
    some = errors.flat[:: errors.size // _SAMPLED + 1]
    return float(np.quantile(np.nan_to_num(some), 0.999)) or 1
