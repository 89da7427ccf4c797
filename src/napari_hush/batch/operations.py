"""What a batch can do to each image."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from napari_hush import api
from napari_hush.aliases import AnyArray, Progress
from napari_hush.image.arrays import as_blocks
from napari_hush.noise import synthesis
from napari_hush.parameters import Options, check_all
from napari_hush.recipes.recipe import HUSH_VERSION, Recipe
from napari_hush.run.job import Denoising
from napari_hush.run.result import Source
from napari_hush.tiling.tiles import CHUNKS


@dataclass(frozen=True)
class Operation:
    #: Plain values that decide the result, beside the image.
    settings: Any
    #: In place of each file's own.
    axes: str | None
    #: Takes an image, its label within the batch, and whether to round to its type. Gives a lazy
    #: result, and what its file's note should say of it.
    apply: Callable[[Source, str, bool, Progress], tuple[AnyArray, dict[str, Any]]]


def denoising(recipe: Recipe, chunks: int | None = None) -> Operation:
    CHUNKS.check(chunks)
    fixed = recipe.noise and recipe.noise.to_dict(), recipe.fixed_channels()
    # A model counts by its content, wherever its file lies.
    settings = replace(recipe, derived=None, locked=False).to_dict()["settings"] | {"model": None}
    return Operation(
        [HUSH_VERSION, recipe.method, settings, fixed, recipe.model_hash()],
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
    recipe: Recipe,
    chunks: int | None,
    source: Source,
    _label: str,
    rounded: bool,
    progress: Progress,
) -> tuple[AnyArray, dict[str, Any]]:
    if rounded:
        recipe = replace(recipe, settings={"dtype": "same", **recipe.settings})
    work = Denoising(source, recipe)
    record = work.record(progress)
    return work.tiles(chunks), {"recipe": record.to_dict()}


def _add_noise(
    options: Options,
    dtype: str | None,
    source: Source,
    label: str,
    rounded: bool,
    _progress: Progress,
) -> tuple[AnyArray, dict[str, Any]]:
    if label:
        # From the name, so that an image's noise stays the same when others join the folder.
        text = ascii((options.get("seed") or 0, label)).encode()
        options = {**options, "seed": int.from_bytes(hashlib.sha256(text).digest()[:6])}
    lazy = replace(source, data=as_blocks(source.data, source.data.shape))
    noisy = api.add_noise(lazy, dtype=dtype or ("same" if rounded else None), **options)
    return noisy, {"added_noise": dict(options)}
