"""Lazy results of a file's image, which keep all that the file said of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

from napari_hush.aliases import Progress
from napari_hush.errors import HushError
from napari_hush.image.calibrated import CalibratedImage
from napari_hush.image.image import Image
from napari_hush.io import channel_recipes
from napari_hush.io.note import ADDED_NOISE, ERRORS_OF, MISFIT
from napari_hush.noise import synthesis
from napari_hush.parameters import Options
from napari_hush.recipes.channels import of_whole
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.job import Job

#: A result, and anything else that its file's note should say.
Noted = tuple[Image, dict[str, Any]]


def follow(
    image: Image,
    recipe: Recipe,
    chunks: int | None,
    progress: Progress,
    *,
    rounded: bool = False,
    uncertainty: bool = False,
) -> Noted:
    """The noise is measured at once, for the recipe. `rounded` makes "same" the default type."""
    if rounded:
        recipe = replace(recipe, settings={"dtype": "same", **recipe.settings})
    job = Job(image, _without_steps_done(recipe, image), uncertainty=uncertainty)
    record, misfit = job.record(progress), job.misfit(progress)
    result = replace(image, data=job.tiles(chunks), recipe=record.to_dict())
    return result, {MISFIT: misfit} if misfit else {}


def with_added_noise(
    image: Image, options: Options, dtype: DTypeLike | None, *, rounded: bool = False
) -> Noted:
    """It is no recipe's result any more."""
    image = channel_recipes.with_each_changed(image, lambda _: None)
    noisy = synthesis.with_noise(image, options, "same" if rounded and dtype is None else dtype)
    return replace(image, data=noisy, recipe=None), {ADDED_NOISE: dict(options)}


def made_from(source: CalibratedImage, make: Callable[..., Noted], **more: Any) -> CalibratedImage:
    """`make` gives the result, in its input's type if it is told `rounded=True`."""
    image, note = make(**more)
    rounded = partial(made_from, source, make, rounded=True)
    return replace(source, image=image, note=note, rounded=rounded)


def with_errors_apart(both: CalibratedImage) -> tuple[CalibratedImage, CalibratedImage]:
    from napari_hush.io.error_files import apart

    result, errors = apart(both.image)
    note = {ERRORS_OF: result.recipe}
    return replace(both, image=result), replace(both, image=errors, note=note, rounded=None)


def _without_steps_done(recipe: Recipe, image: Image) -> Recipe:
    """A job skips the earlier steps that an image went through, but not those of its channels."""
    if recipe.earlier and any(own := channel_recipes.of_channels(image.channels)):
        # Channels that were made in different ways have no steps in common.
        with suppress(HushError):
            if recipe.goes_on_from(of_whole(own, image.recipe)):
                return replace(recipe, earlier=())
    return recipe
