"""One recipe applied to one image, whatever its method does."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from napari_hush.aliases import AnyArray, Index, Progress, Window, no_progress
from napari_hush.denoisers.method import BOTH, ChannelPlan, Method, Setup, Volume
from napari_hush.denoisers.outputs import ERROR, RESULT
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy, result_type
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image
from napari_hush.kernels.blas import serial_blas
from napari_hush.noise.image_stats import ImageStats, sequence_axis
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import Options
from napari_hush.recipes.derived import Derived
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import (
    COLOR,
    REMOVE_DOUBTFUL,
    method_options,
    reader_hash,
    shipped_stack_hash,
)
from napari_hush.recipes.steps import steps_of
from napari_hush.run.contract import ContractFilter, output_type
from napari_hush.run.first_pass import FirstPass
from napari_hush.run.fixed import fixed_values, require_channel_count, under_lock
from napari_hush.run.misfit import misfit_sentence
from napari_hush.run.stack_tiles import stack_tiles
from napari_hush.run.volume import Insistence, NeighbourChoice, by_data, by_spacing, candidate_axes
from napari_hush.tiling.graph import map_tiles
from napari_hush.tiling.grid import EDGE, TileShape, frames_axis
from napari_hush.tiling.scheduling import map_in_threads
from napari_hush.tiling.work import PlannedFilter, Plans, TileWork

_VOLUME_EDGE, _VOLUME_DEPTH = 256, 16
#: The most groups of planes on which a given noise is compared with their own.
_MOST_COMPARED = 16


class Job:
    """Making one reads no lazy pixel. `stats` may be an earlier job's, and are used if they fit."""

    def __init__(
        self,
        image: Image,
        recipe: Recipe,
        stats: ImageStats | None = None,
        *,
        uncertainty: bool = False,
    ) -> None:
        self._recipe, self._method = recipe, recipe.declaration
        if uncertainty:
            require_error_bars(recipe)
            self._method = replace(self._method, outputs=(RESULT, ERROR))
        settings = recipe.settings
        self._input = image = image.checked(recipe.axes)
        self._before = _job_before(image, recipe)
        if self._before:
            image = replace(image, data=self._before.tiles(browsed=is_lazy(image.data)))
        # The peaks of a deconvolved picture would not fit its 8 bits.
        is_picture = image.rgb and self._method.verb != "deconvolved"
        self._dtype = result_type(image.data.dtype, rgb=is_picture, asked=settings.get("dtype"))
        self._options = method_options(self._method, settings)
        accepted = self._method.accept(image.masked, self._options)
        # Tiles are cut from the stored pixels, so that missing ones can come out as they went in.
        self._stored = image if accepted is image.masked else accepted.declaring(image.no_data)
        self._image = image = accepted
        self._fixed = fixed_values(image, recipe, self._options)
        color, remove_doubtful = (settings.get(one.name, False) for one in (COLOR, REMOVE_DOUBTFUL))
        self.stats = ImageStats.reusing(stats, image, recipe.noise, color, remove_doubtful)
        # A method that goes by the data settles on one of these axes once it has seen some.
        self._candidates = candidate_axes(image, recipe) if self._method.stack_model else []
        self._told = None if self._method.stack_model else by_spacing(image, self._method, recipe)
        if self._method.sees_depth(self._fixed[0]):
            self._told = NeighbourChoice(Volume("Z", 1), image.axes.index("Z"), image.axes)
        if not any(image.axes[axis] == UNNAMED for axis in self._candidates):
            self._require_fitting_channels(image)

    def tiles(
        self, chunks: int | None = None, within: Window | None = None, *, browsed: bool = False
    ) -> AnyArray:
        """The result, or a window of it, as a dask array. Several outputs are its fields.

        If it will be `browsed`, its tiles are small, so that a look at a part computes little else.
        """
        browsed &= not self._method.has_seams
        shape = self._tile_shape(within, browsed=browsed)
        dtype = output_type(self._method.outputs, self._dtype)
        twin = partial(self.tiles, chunks, within) if browsed else None
        return map_tiles(
            self._stored,
            lambda: self._work,
            dtype,
            chunks=chunks,
            within=within,
            shape=shape,
            twin=twin,
        )

    def tiles_beside(
        self, other: AnyArray, apply: Callable[[ContractFilter], PlannedFilter]
    ) -> AnyArray:
        """Another filter's result, in this job's tiles and with its plans, for two arrays."""
        own = self._work.apply
        assert isinstance(own, ContractFilter)
        work = replace(self._work, apply=apply(own), beside=other)
        shape = self._tile_shape(None, browsed=False)
        return map_tiles(self._stored, lambda: work, np.dtype(float), shape=shape, beside=other)

    def _tile_shape(self, within: Window | None, *, browsed: bool) -> TileShape:
        if self._told and self._method.volume_tile:
            return self._method.volume_tile(self._image)
        if self._told:
            return TileShape(_VOLUME_EDGE, {self._told.axis: _VOLUME_DEPTH})
        if self._candidates:
            return stack_tiles(self._image, self._candidates, within, browsed=browsed)
        return TileShape(EDGE if browsed else self._method.tile_edge)

    def group_count(self, progress: Progress) -> int:
        """How many groups of planes are measured apart, which may take a look at the image."""
        return math.prod(self._watched_work(progress).image.group_shape)

    def record(
        self,
        progress: Progress = no_progress,
        within: Window | None = None,
        *,
        measure: bool = True,
    ) -> Recipe:
        """The recipe with all that is derived from the image, or from the channels in a window."""
        recipe, image = self._recipe, self._watched_work(progress).image
        earlier = steps_of(self._input.recipe)
        if self._before:
            earlier = steps_of(self._before.record(progress, within, measure=measure).to_dict())
        plans = self.measure(progress, within) if measure else []
        noise = recipe.noise
        if plans:
            groups = tuple(map(len, image.group_spans(within)))
            shape = (*groups, image.samples) if image.rgb else groups
            noise = NoiseModel.of([plan.noise for plan in plans], shape, color=self.stats.color)
            if recipe.noise:
                noise = replace(noise, findings=recipe.noise.findings, doubts=recipe.noise.doubts)
        derived = Derived(
            shape=list(image.shape),
            axes=self._image.axes,
            dtype=self._dtype.name,
            defaults={
                parameter.name: parameter.default
                for parameter in self._method.parameters
                if parameter.default is not None and parameter.name not in recipe.settings
            },
            model_sha256=recipe.model_hash(),
            map_model_sha256=reader_hash(),
            noise=noise,
            channels=[plan.derived for plan in plans] or recipe.fixed_channels(),
            **self._recorded_volume(),
        )
        return replace(recipe, derived=under_lock(recipe, derived), earlier=earlier)

    def measure(self, progress: Progress, within: Window | None = None) -> list[ChannelPlan]:
        """Plan all channels, or those in a window, now. Tiles would do it when they need to."""
        work = self._watched_work(progress)
        found = work.plans.make_all(work.image.groups(within), progress)
        return [plan for group in found for plan in group]

    def misfit(self, progress: Progress, within: Window | None = None) -> str:
        """A sentence if a locked or given noise is not the image's, going by some channels."""
        if self._recipe.noise is None:
            return ""
        image, stats = self._watched_work(progress).image, self._stats_in_use
        groups = [group for group in image.groups(within) if not image.is_alpha(group)]
        groups = groups[:: math.ceil(len(groups) / _MOST_COMPARED) or 1]
        is_single = math.prod(image.channel_shape) == 1
        channels = [
            ("" if is_single else str(image.group_number(group) * image.samples + n + 1), channel)
            for group, found in zip(
                groups, map_in_threads(stats.group, groups, progress), strict=True
            )
            for n, channel in enumerate(found)
        ]
        with serial_blas():
            return misfit_sentence(channels, locked=self._recipe.locked, adapts=self._method.adapts)

    def _watched_work(self, progress: Progress) -> TileWork:
        """On a thread that is watched, the look at a stack's axes can be cancelled too."""
        (work,) = map_in_threads(lambda _: self._work, [None], progress)
        return work

    @cached_property
    def _neighbours(self) -> NeighbourChoice | None:
        asked, is_locked = self._recipe.settings.get("volume"), self._is_locked_to_a_volume
        insist: Insistence = (
            "all" if is_locked or isinstance(asked, str) else "any" if asked else None
        )
        return self._told or by_data(self.stats, self._candidates, insist=insist)

    @property
    def _is_locked_to_a_volume(self) -> bool:
        derived, axes = self._recipe.derived, [self._image.axes[n] for n in self._candidates]
        return bool(
            self._recipe.locked
            and derived
            and derived.volume != UNNAMED
            and set(axes) == set(derived.volume or "")
            and axes
        )

    @property
    def _stats_in_use(self) -> ImageStats:
        if (used := self._neighbours) and not self._told:
            return self.stats.along(used.axes, used.volume.axis[0])
        # Differences between planes tell a still texture from noise, whatever the method.
        across = None if self.stats.noise else sequence_axis(self._image)
        return self.stats.along(self._image.axes, across) if across else self.stats

    @cached_property
    def _work(self) -> TileWork:
        method, stats, used = self._method, self._stats_in_use, self._neighbours
        image = stats.image
        self._require_fitting_channels(image)
        volume, with_error = used.volume if used else None, ERROR in method.outputs
        frames = frames_axis(image) if method.takes_frames and not volume else None
        setup = Setup(self._options, volume, with_error=with_error, frames=frames)
        dtype = output_type(method.outputs, self._dtype)
        apply = ContractFilter(method, setup, self._fixed, dtype, stats.color, self._stored.no_data)
        plans = Plans(partial(_plan_group, stats, method, setup, self._fixed))
        guide = used.guide if used else None
        halo = partial(apply.halo, image.data.dtype)
        stored = replace(image, data=self._stored.data)
        work = TileWork(stored, halo(), plans, apply, guide=guide, planned_halo=halo)
        if not (method.learns and used and used.is_recording):
            return work
        first_pass = FirstPass(image, used.volume.axis, work.separate_axes, apply)
        return replace(work, first_pass=first_pass)

    def _require_fitting_channels(self, image: Image) -> None:
        require_channel_count(self._fixed, image)
        if noise := self._recipe.noise:
            noise.require_shape(image.channel_shape)

    def _recorded_volume(self) -> dict[str, Any]:
        if (used := self._neighbours) is None:
            return {"volume": False}
        return {
            "volume": used.volume.axis if used.volume.axis == BOTH else self._image.axes[used.axis],
            "volume_axis": used.axis,
            "volume_planes": used.planes,
            "learnt": bool(self._work.first_pass) or None,
            "spacing": used.spacing,
            "stack_model_sha256": shipped_stack_hash(self._method),
        }


def require_error_bars(recipe: Recipe) -> None:
    if not recipe.declaration.gives_error:
        raise HushError(f"Only deep gives an uncertainty, and the method is {recipe.method}.")
    if recipe.earlier:
        raise HushError(
            "The recipe has several steps, and the last cannot know the errors of those before it. "
            "Denoise the original in one step for an uncertainty."
        )


def _job_before(image: Image, recipe: Recipe) -> Job | None:
    """For a recipe's earlier steps, unless the image has been through them already."""
    if not recipe.earlier or recipe.goes_on_from(image.recipe):
        return None
    previous = recipe.previous()
    then, now = (one.derived.axes if one.derived else None for one in (previous, recipe))
    # The axes were renamed between the steps, and the image comes with the later names.
    if then and now and then != now and len(then) == len(image.axes):
        image = image.checked(then)
    return Job(image, previous)


def _plan_group(
    stats: ImageStats, method: Method, setup: Setup, fixed: list[Options], group: Index
) -> list[ChannelPlan]:
    first = stats.image.group_number(group) * stats.image.samples
    plans = []
    for number, channel in enumerate(stats.group(group), first):
        own = fixed[number % len(fixed)]
        derived = {**own, **method.derive(setup.with_values(own), channel)}
        is_alpha = stats.image.is_alpha(group)
        plans.append(ChannelPlan(channel.scale, channel.description, derived, is_alpha))
    return plans
