"""What a batch can do to each image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from napari_hush import api
from napari_hush.aliases import AnyArray, Progress
from napari_hush.arrays import as_blocks
from napari_hush.denoising import Denoising
from napari_hush.noise import synthesis
from napari_hush.parameters import Options, check_all
from napari_hush.recipes.recipe import HUSH_VERSION, Recipe
from napari_hush.source import Source
from napari_hush.tiling import CHUNKS


@dataclass(frozen=True)
class Operation:
    #: Plain values that decide the result, beside the image.
    settings: Any
    #: In place of each file's own.
    axes: str | None
    #: Takes an image and whether to round to its type. Gives a lazy result, and its recipe.
    apply: Callable[[Source, bool, Progress], tuple[AnyArray, dict[str, Any] | None]]


def denoising(recipe: Recipe, chunks: int | None = None) -> Operation:
    CHUNKS.check(chunks)
    fixed = recipe.noise and recipe.noise.to_dict(), recipe.fixed_channels()
    settings = [HUSH_VERSION, replace(recipe, derived=None, locked=False).to_dict(), fixed]
    return Operation(
        [*settings, recipe.model_hash()],
        recipe.settings.get("axes"),
        partial(_denoise, recipe, chunks),
    )


def adding_noise(options: Options, axes: str | None, dtype: str | None) -> Operation:
    check_all(synthesis.PARAMETERS, options, "add-noise")
    synthesis.require_some_noise(options)
    return Operation(
        [HUSH_VERSION, options, axes, dtype], axes, partial(_add_noise, options, dtype)
    )


def _denoise(
    recipe: Recipe, chunks: int | None, source: Source, rounded: bool, progress: Progress
) -> tuple[AnyArray, dict[str, Any]]:
    if rounded:
        recipe = replace(recipe, settings={"dtype": "same", **recipe.settings})
    work = Denoising(source, recipe)
    record = work.record(progress)
    return work.tiles(chunks), record.to_dict()


def _add_noise(
    options: Options, dtype: str | None, source: Source, rounded: bool, _progress: Progress
) -> tuple[AnyArray, None]:
    lazy = replace(source, data=as_blocks(source.data, source.data.shape))
    return api.add_noise(lazy, dtype=dtype or ("same" if rounded else None), **options), None
