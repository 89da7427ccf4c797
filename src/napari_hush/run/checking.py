"""Checking a result, with what its recipe adds: the axis of a stack, and the faint limit."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from napari_hush.aliases import Index, Progress, Window
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.model import NoiseModel
from napari_hush.noise.sampling import spread_cells
from napari_hush.quality.check import channel_name
from napari_hush.quality.faint import FaintCurve
from napari_hush.quality.regions.outlines import Outlines, time_axis
from napari_hush.recipes.derived import HUSH_VERSION
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.steps import derived_of, steps_of
from napari_hush.run.faint import faint_curves
from napari_hush.run.job import Job
from napari_hush.run.reblurring import deconvolving_step
from napari_hush.run.volume import name_for

#: The groups of planes in which a check plants spots, and whose measurements it keeps.
_MOST_PLANTED, _MEMORY = 4, 16


class Inspection:
    """The check's own measurements of a noisy image. Making one may read samples of it.

    The recipe is the one that made the result. It plays no part in the verdict's noise, but for
    the user's word that what is in doubt is noise.
    """

    def __init__(
        self,
        image: Image,
        recipe: Recipe | None,
        noise: NoiseModel | None,
        progress: Progress,
        outlines: Outlines | None = None,
    ) -> None:
        timed = _with_time_named(image, outlines, noise)
        named = timed or _with_stack_named(image, recipe, noise, progress)
        remove_doubtful = bool(recipe and recipe.settings.get("remove_doubtful"))
        self.stats = ImageStats.using_neighbours(
            named, noise, memory=_MEMORY, remove_doubtful=remove_doubtful
        )
        self.image = self.stats.image
        self._recipe, self._progress = None, progress
        if recipe and recipe.declaration.verb == "denoised" and not deconvolving_step(recipe):
            self._recipe = recipe.overridden({"axes": self.image.axes})

    def groups(self, most: int, within: Window | None = None) -> list[Index]:
        """Evenly spread, if there are more."""
        spans = self.image.group_spans(within)
        cells = (
            tuple(span[index] for span, index in zip(spans, cell, strict=True))
            for cell in spread_cells(tuple(map(len, spans)))
        )
        return sorted(islice((one for one in cells if not self.image.is_alpha(one)), most))

    def curves(self, group: Index) -> list[FaintCurve]:
        """For each of a group's samples. They are empty unless the recipe can be run again."""
        channels = self.stats.group(group)
        if not (self._recipe and any(one.own_noise.typical for one in channels)):
            return [FaintCurve()] * len(channels)
        if obstacle := _why_not_repeatable(self._recipe):
            return [FaintCurve(obstacle=obstacle)] * len(channels)
        try:
            return faint_curves(self.stats, self._recipe, group, self._progress)
        except HushError as error:
            # An earlier step may have had a mask, which no recipe holds. The verdict stands.
            return [FaintCurve(obstacle=str(error))] * len(channels)

    def named_curves(self, within: Window | None = None) -> dict[str, FaintCurve]:
        """Of a few channels, without those that have nothing to say."""
        return {
            channel_name(self.image, group, sample): curve
            for group in (self.groups(_MOST_PLANTED, within) if self._recipe else [])
            for sample, curve in enumerate(self.curves(group))
            if curve.sentence
        }


def rerunnable(data: dict[str, Any] | None) -> Recipe | None:
    """The recipe that a result carries, unless it cannot be run, as when its model is gone."""
    with suppress(HushError):
        return Recipe.from_dict(data) if data else None
    return None


def misfit_of(
    image: Image, recipe: Recipe | None, progress: Progress, within: Window | None
) -> str:
    """A sentence if the recipe's locked or given noise is not the image's."""
    if recipe and recipe.noise:
        # A recipe that cannot be run on this image must not keep its result from being judged.
        with suppress(HushError):
            return Job(image, recipe.overridden({"axes": image.axes})).misfit(progress, within)
    return ""


def _why_not_repeatable(recipe: Recipe) -> str:
    """A limit that was measured with today's methods would not hold for an older result."""
    versions = {derived_of(step).hush_version for step in steps_of(recipe.to_dict())}
    if others := sorted(versions - {HUSH_VERSION}):
        return f"The recipe is from Hush {others[0]}, whose result this one may not repeat."
    return " ".join(recipe.remarks())


def _with_time_named(
    image: Image, outlines: Outlines | None, noise: NoiseModel | None
) -> Image | None:
    """Regions that hold all along an unnamed axis ask for their traces along it."""
    axis = None if "T" in image.axes or (noise and noise.shape) else time_axis(image)
    if axis is None or outlines is None or not outlines.hold_along(axis):
        return None
    return replace(image, axes=f"{image.axes[:axis]}T{image.axes[axis + 1 :]}")


def _with_stack_named(
    image: Image, recipe: Recipe | None, noise: NoiseModel | None, progress: Progress
) -> Image:
    """An unnamed axis gets a name if the recipe, or else the default one, takes it for a stack."""
    unnamed = [n for n, name in enumerate(image.axes) if name == UNNAMED and image.shape[n] > 1]
    if not unnamed or (noise and noise.shape):
        return image
    used = (recipe or Recipe(settings={"noise": noise})).overridden({"axes": image.axes})
    with suppress(HushError):
        derived = Job(image, used).record(progress, measure=False).derived
        if derived and (axis := derived.volume_axis) in unnamed:
            name = name_for(image, axis)
            return replace(image, axes=image.axes[:axis] + name + image.axes[axis + 1 :])
    return image
