"""What a batch can do to each image."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from napari_hush.aliases import Progress
from napari_hush.image.image import Image
from napari_hush.noise import synthesis
from napari_hush.parameters import Options, check_all
from napari_hush.recipes.derived import HUSH_VERSION
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import find_declaration, reader_hash, shipped_stack_hash
from napari_hush.recipes.steps import steps_of
from napari_hush.run.following import Noted, follow, with_added_noise
from napari_hush.run.job import require_error_bars
from napari_hush.tiling.grid import CHUNKS

#: Takes an image, its label within the batch, and whether to round to its type. Gives a lazy
#: result, and anything else that its file's note should say.
Apply = Callable[[Image, str, bool, Progress], Noted]


@dataclass(frozen=True)
class Operation:
    #: Plain values that decide the result, beside the image.
    settings: Any
    apply: Apply
    #: What the user should be told once.
    remarks: tuple[str, ...] = ()
    #: The files that its settings came from, such as a mask. They are inputs too.
    paths: tuple[Path, ...] = ()
    #: The recipe that it follows, if it follows one.
    recipe: Recipe | None = None
    #: Like `apply`, but the pixels have the fields "result" and "error". It is None unless each
    #: result is to get a file of standard errors, which changes nothing in the result.
    apply_with_errors: Apply | None = None
    #: What the user calls each image's axes.
    axes: str | None = None


def following(
    recipe: Recipe,
    chunks: int | None = None,
    paths: Iterable[Path] = (),
    *,
    uncertainty: bool = False,
) -> Operation:
    CHUNKS.check(chunks)
    if uncertainty:
        require_error_bars(recipe)
    fixed = recipe.noise and recipe.noise.to_dict(), recipe.fixed_channels()
    # A model and a mask count by their content, wherever their files lie.
    settings = recipe.to_dict()["settings"] | {"model": recipe.model_hash()}
    settings |= {n: v.digest() for n, v in recipe.settings.items() if hasattr(v, "digest")}
    return Operation(
        [HUSH_VERSION, recipe.method, settings, fixed, recipe.earlier, _behind(recipe)],
        partial(_follow, recipe, chunks),
        tuple(recipe.remarks()),
        (*paths, *_model_files(recipe)),
        recipe,
        partial(_follow, recipe, chunks, uncertainty=True) if uncertainty else None,
        recipe.axes,
    )


def _model_files(recipe: Recipe) -> list[Path]:
    models = (step.get("settings", {}).get("model") for step in steps_of(recipe.to_dict()))
    return [Path(model) for model in models if isinstance(model, str)]


def _behind(recipe: Recipe) -> list[Any]:
    """What else decides a result: the models for stacks and maps, and the axis of a lock."""
    methods = [find_declaration(step.get("method", "")) for step in steps_of(recipe.to_dict())]
    locked = recipe.derived if recipe.locked else None
    hashes = [*map(shipped_stack_hash, methods), reader_hash()]
    return [*hashes, locked and (locked.axes, locked.volume)]


def adding_noise(options: Options, axes: str | None, dtype: str | None) -> Operation:
    check_all(synthesis.PARAMETERS, options, "add-noise")
    synthesis.require_some_noise(options)
    return Operation(
        [HUSH_VERSION, options, axes, dtype], partial(_add_noise, options, axes, dtype), axes=axes
    )


def _follow(
    recipe: Recipe,
    chunks: int | None,
    image: Image,
    _label: str,
    rounded: bool,
    progress: Progress,
    *,
    uncertainty: bool = False,
) -> Noted:
    return follow(
        image.as_worked_on(recipe.axes),
        recipe,
        chunks,
        lambda *_: progress(0, 0),
        rounded=rounded,
        uncertainty=uncertainty,
    )


def _add_noise(
    options: Options,
    axes: str | None,
    dtype: str | None,
    image: Image,
    label: str,
    rounded: bool,
    _progress: Progress,
) -> Noted:
    if label:
        # From the name, so that an image's noise stays the same when others join the folder.
        text = ascii((options.get("seed") or 0, label)).encode()
        options = {**options, "seed": int.from_bytes(hashlib.sha256(text).digest()[:6])}
    return with_added_noise(image.checked(axes), options, dtype, rounded=rounded)
