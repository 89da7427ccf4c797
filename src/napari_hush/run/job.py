"""One recipe applied to one image."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from napari_hush.aliases import AnyArray, Index, Progress, Window
from napari_hush.denoisers.method import Method, across_planes
from napari_hush.errors import HushError
from napari_hush.image.arrays import require_room, result_type
from napari_hush.image.axes import Stack
from napari_hush.image.calibration import Calibration
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import Options
from napari_hush.recipes.recipe import Derived, Recipe
from napari_hush.recipes.settings import checked_spacing, method_options
from napari_hush.run.contract import ChannelPlan, Pipeline
from napari_hush.run.result import Result, Source
from napari_hush.tiling.tiles import Plans, map_tiles

#: A result that is lazy or partial has more groups of planes than this measured only when needed.
_MOST_GROUPS_AHEAD = 16


class Denoising:
    """`surveyor` may be an earlier one for the same image, whose measurements are then reused."""

    def __init__(self, source: Source, recipe: Recipe, surveyor: ImageStats | None = None) -> None:
        source = _as_recorded(source, recipe.derived)
        self._source, self._recipe = source, recipe
        method, settings = recipe.declaration, recipe.settings
        options = method_options(method, settings)
        stack, self._spacing = source.stack, None
        if settings.get("volume"):
            stack, self._spacing = _volume(source, settings.get("spacing"))
            # No method reaches further across planes than within one.
            options["z_step"] = max(2 * self._spacing[0] / sum(self._spacing[1:]), 1)
        fixed, channels = recipe.fixed_channels() or [{}], math.prod(stack.channel_shape)
        if len(fixed) not in (1, channels):
            raise HushError(
                f"The recipe is locked for {len(fixed)} channels, but the image has {channels}. "
                "If they are planes of one channel, name their axis Z or T, and lock again."
            )
        wanted = (stack.axes, recipe.noise, settings.get("color", False))
        if surveyor is None or (surveyor.stack.axes, surveyor.noise, surveyor.color) != wanted:
            surveyor = ImageStats(stack, *wanted[1:], memory=surveyor.memory if surveyor else 0)
        self.surveyor = surveyor

        self._plans = Plans(partial(_tune, surveyor, method, options, fixed))
        reach = max(method.reach(options | values) for values in ({}, *map(dict, fixed)))
        self._pipeline = Pipeline(
            partial(method.filter, options),
            # Rounding each part of a halo to whole planes can add one.
            (
                *(planes + 2 for planes in across_planes(method.halo(options), options)),
                reach,
                reach,
            ),
            result_type(stack.data.dtype, rgb=stack.rgb, asked=settings.get("dtype")),
            surveyor.color,
        )

    def tiles(self, chunks: int | None = None, within: Window | None = None) -> AnyArray:
        """The result, or a window of it, as a dask array."""
        stack, pipeline = self.surveyor.stack, self._pipeline
        halo = pipeline.halo(stack.data.dtype)
        return map_tiles(
            stack,
            self._plans,
            pipeline,
            halo=halo,
            dtype=pipeline.dtype,
            chunks=chunks,
            within=within,
        )

    def run(
        self, chunks: int | None, progress: Progress | None, within: Window | None = None
    ) -> Result:
        """The result as its source wants it: in memory, or lazy with overviews."""
        source, stack = self._source, self.surveyor.stack
        tiles = self.tiles(chunks, within)
        if not (lazy := source.stays_lazy(tiles)):
            require_room(tiles)
        waiting = progress and (lambda *_: progress(0, tiles.npartitions))
        few = math.prod(stack.group_shape) <= _MOST_GROUPS_AHEAD
        if within is not None and not few:
            recipe = self.record_within(within, waiting)
        else:
            recipe = self.record(waiting, measure=not lazy or (few and source.carries_metadata))
        result = Result(tiles, recipe.declaration.title, recipe=recipe)
        if not lazy:
            return result.computed(progress)
        # A coarse level has less noise than the finest, so what was said of that does not hold.
        settings = recipe.settings_without_noise() | {"h": None}
        coarse = [
            Denoising(level, Recipe(recipe.method, settings)).tiles(chunks)
            for level in source.part(within).overviews()
        ]
        return replace(result, coarse=coarse)

    def record(self, progress: Progress | None = None, *, measure: bool = True) -> Recipe:
        """The recipe with all that is derived from this image."""
        groups = list(np.ndindex(self.surveyor.stack.group_shape)) if measure else []
        return self._record(groups, self.surveyor.stack.channel_shape, progress)

    def record_within(self, window: Window, progress: Progress | None) -> Recipe:
        """The recipe with what is derived for the channels that a window shows."""
        stack = self.surveyor.stack
        spans = stack.spans(window)
        shape = (*map(len, stack.group_spans(spans)), *[stack.samples] * stack.rgb)
        return self._record(stack.groups(spans), shape, progress)

    def _record(self, groups: list[Index], shape: Index, progress: Progress | None) -> Recipe:
        recipe = self._recipe
        tunings = [one for group in self._plans.make_all(groups, progress) for one in group]
        measured = [one.noise for one in tunings]
        noise = (
            NoiseModel.of(measured, shape, color=self.surveyor.color) if groups else recipe.noise
        )
        derived = Derived(
            shape=list(self._source.data.shape),
            axes=self._source.stack.input_axes,
            spacing=self._spacing,
            defaults={
                parameter.name: parameter.default
                for parameter in recipe.declaration.parameters
                if parameter.default is not None and parameter.name not in recipe.settings
            },
            model_sha256=recipe.model_hash(),
            noise=noise,
            channels=[one.derived for one in tunings] or recipe.fixed_channels(),
        )
        if recipe.locked and recipe.derived and recipe.derived.noise:
            # A lock that serves any number of channels must go on doing so.
            fixed = (
                recipe.derived.channels or derived.channels[: math.prod(recipe.derived.noise.shape)]
            )
            derived = replace(derived, noise=recipe.noise, channels=fixed)
        return replace(recipe, derived=derived)


def _as_recorded(source: Source, derived: Derived | None) -> Source:
    """A bare array of the recipe's own shape is read as the recipe's image was."""
    is_bare = not (source.carries_metadata or source.paths)
    if not (is_bare and derived and derived.shape == list(source.data.shape)):
        return source
    sizes = checked_spacing(derived.spacing) if derived.spacing else ()
    calibration = Calibration(dict(zip("ZYX", sizes, strict=False)))
    return replace(source, axes=source.axes or derived.axes, calibration=calibration)


def _tune(
    surveyor: ImageStats, method: Method, options: Options, fixed: list[Options], group: Index
) -> list[ChannelPlan]:
    first = surveyor.stack.group_number(group) * surveyor.stack.samples
    return [
        ChannelPlan(
            stats.scale,
            stats.own_noise,
            {**method.tune(options, stats), **fixed[(first + sample) % len(fixed)]},
        )
        for sample, stats in enumerate(surveyor.group(group))
    ]


def _volume(source: Source, spacing: list[float] | None) -> tuple[Stack, list[float]]:
    """The stack with its third axis as Z, and a voxel's size."""
    axes = source.stack.input_axes
    if "Z" in axes:
        return source.stack, checked_spacing(spacing or source.calibration.spacing or (1, 1, 1))
    if "T" in axes:
        return Stack.of(source.data, axes.replace("T", "Z")), spacing or [1.0, 1.0, 1.0]
    raise HushError(
        "A volume needs a Z axis or a T axis, and an unnamed axis might be channels. Name the "
        "axes, for example 'ZYX'."
    )
