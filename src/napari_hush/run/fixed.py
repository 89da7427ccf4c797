"""The values of each channel that are not measured: what a lock fixes, or the metadata states."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.parameters import Options
from napari_hush.recipes.derived import Derived
from napari_hush.recipes.recipe import Recipe


def fixed_values(image: Image, recipe: Recipe, options: Options) -> list[Options]:
    """One set for all channels, or one for each. It reads no pixel."""
    locked: list[Options] = [*recipe.fixed_channels()] or [{}]
    if (states := recipe.declaration.states) is None:
        return locked
    require_channel_count(locked, image)
    derived, recorded = recipe.derived, []
    # Only a bare array of the recipe's own shape is taken for the recipe's image.
    if derived and derived.shape == list(image.shape) and not image.paths:
        recorded = derived.channels
    return [{**a, **b} for a, b in zip(cycle(locked), states(image, options, recorded))]


def require_channel_count(fixed: Sequence[Options], image: Image) -> None:
    if len(fixed) not in (1, channels := math.prod(image.channel_shape)):
        raise HushError(
            f"The recipe is locked for {len(fixed)} channels, but the image has {channels}. If "
            "they are planes of one channel, name their axis Z or T, and lock again."
        )


def under_lock(recipe: Recipe, derived: Derived) -> Derived:
    """What to record of a run. A lock that serves any number of channels must go on doing so."""
    if not (recipe.locked and recipe.derived and (noise := recipe.derived.noise)):
        return derived
    if recipe.declaration.states:
        # Its channels hold this image's metadata.
        return replace(derived, noise=noise)
    channels = recipe.derived.channels or derived.channels[: math.prod(noise.shape)]
    return replace(derived, noise=noise, channels=channels)
