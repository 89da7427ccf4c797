"""A deconvolved result as the camera would have seen it, which can be checked like any other."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from napari_hush.aliases import AnyArray, Array, Progress
from napari_hush.deconvolution import DECONVOLVE, deconvolution_for
from napari_hush.denoisers.method import ChannelPlan
from napari_hush.denoisers.stages import BlanksAsMissing
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.contract import ContractFilter
from napari_hush.run.job import Job
from napari_hush.tiling.scheduling import compute
from napari_hush.tiling.tile import Tile

#: Up to this size it is computed once, since a check looks at it several times.
_MOST_KEPT = 2**26


def deconvolving_step(recipe: Recipe | None) -> Recipe | None:
    while recipe and recipe.declaration is not DECONVOLVE:
        steps = (step.get("method") for step in recipe.earlier)
        recipe = recipe.previous() if DECONVOLVE.name in steps else None
    return recipe


def as_seen(noisy: Image, result: AnyArray, recipe: Recipe | None, progress: Progress) -> AnyArray:
    """Any other result is given back as it is."""
    if (recipe := deconvolving_step(recipe)) is None:
        return result
    if noisy.shape != result.shape:
        raise HushError(
            f"The noisy image has shape {noisy.shape}, but the result has shape {result.shape}. A "
            "deconvolved result is checked whole, against the image that it came from."
        )
    job = Job(noisy, replace(recipe, earlier=()).overridden({"axes": noisy.axes}))
    blurred = job.tiles_beside(result, lambda contract: partial(_blurred, contract))
    return compute(blurred, progress) if blurred.size <= _MOST_KEPT else blurred


def _blurred(contract: ContractFilter, plans: Sequence[ChannelPlan], tile: Tile) -> Array:
    noisy, result = np.split(contract.no_data.as_nan(tile.pixels), 2, -1)
    block: Array = result[tile.core].astype(float)
    for index, plan in enumerate(plans):
        if plan.is_alpha:
            continue
        before, after = (contract.normalised(one, index, plan) for one in (noisy, result))
        noise = plan.scale.normalise_noise(plan.noise.line)
        blanks = BlanksAsMissing(noise, plan.traits.sparse, bright_too=False)
        if plan.derived["is_padded"] and (is_padding := blanks.hidden(before)) is not None:
            before[is_padding] = after[is_padding] = np.nan
        blur = deconvolution_for(contract.setup.with_values(plan.derived), noise, plan.scale)
        seen = plan.scale.denormalise(blur.blurred_again(tile.holding(before), after))
        np.copyto(block[..., index], seen, where=~np.isnan(seen))
    return block
