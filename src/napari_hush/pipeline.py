"""The image contract, kept once around all methods: channels, units, missing pixels and type."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from napari_hush.aliases import AnyArray, Array, Index, Progress
from napari_hush.arrays import convert
from napari_hush.missing import bridged
from napari_hush.noise.model import NoiseModel
from napari_hush.sampling import sample
from napari_hush.stack import Stack
from napari_hush.survey import Scale, Survey
from napari_hush.tile import Tile, TileFilter, unchanged
from napari_hush.tiling import map_groups, map_tiles

#: Luminance and two chrominances. It is orthonormal, so white noise stays white.
_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])

#: "bridge" hides missing pixels from the filter. "keep" and "fill" show them to it as NaN, and
#: only "fill" lets its values replace them.
Missing = Literal["bridge", "keep", "fill"]


@dataclass(frozen=True)
class Job:
    """One filter over one image. `prepare` makes the filter for a channel from its survey."""

    stack: Stack
    prepare: Callable[[Survey], TileFilter]
    halo: Index
    noise: NoiseModel | None
    dtype: np.dtype[Any]
    color: bool = False
    missing: Missing = "bridge"

    def run(self, chunks: int | None, progress: Progress | None) -> AnyArray:
        if self.color and not self.stack.rgb:
            raise ValueError("color=True needs an RGB image. Name its samples S, or leave it off.")
        if self.noise is not None:
            self.noise.per_channel(self.stack.channel_shape)
        bridging = self.missing == "bridge" and self.stack.data.dtype.kind == "f"
        halo = tuple(reach + bridging * max(self.halo) for reach in self.halo)
        return map_tiles(
            self.stack, self._plan, halo=halo, chunks=chunks, dtype=self.dtype, progress=progress
        )

    def _plan(self, group: Index) -> TileFilter:
        sigmas: Any = [None] * self.stack.samples
        if self.noise is not None:
            sigmas = np.atleast_1d(self.noise.per_channel(self.stack.channel_shape)[group])
            if self.color:
                sigmas = np.sqrt(_OPPONENT**2 @ sigmas**2)
        surveys = (
            survey_channel(self.stack, group, index, sigma, color=self.color)
            for index, sigma in enumerate(sigmas)
        )
        channels = [
            _ChannelFilter(self.prepare(survey), survey.scale, self.halo, self.missing)
            for survey in surveys
        ]
        return _GroupFilter(channels, len(self.halo), self.dtype, self.color)


def measure_noise(stack: Stack, progress: Progress | None = None) -> NoiseModel:
    sigmas = map_groups(stack, partial(_sigmas, stack), progress)
    return NoiseModel(np.reshape(sigmas, stack.channel_shape))


def _sigmas(stack: Stack, group: Index) -> list[float]:
    surveys = (
        survey_channel(stack, group, index, None, color=False) for index in range(stack.samples)
    )
    return [survey.sigma * survey.scale.unit for survey in surveys]


def survey_channel(
    stack: Stack, group: Index, index: int, sigma: float | None, *, color: bool
) -> Survey:
    return Survey.of(sample(stack.group(group), partial(_channel, index=index, color=color)), sigma)


def _channel(pixels: Array, index: int, *, color: bool) -> Array:
    if not color:
        return pixels[..., index].astype(np.float64)
    with np.errstate(invalid="ignore"):
        red, green, blue = (pixels[..., n] * _OPPONENT[index, n] for n in range(3))
        mixed: Array = (red + green + blue).astype(np.float64)
    return mixed


@dataclass(frozen=True)
class _ChannelFilter:
    """A method's filter, in the channel's own units."""

    inner: TileFilter
    scale: Scale
    halo: Index
    missing: Missing

    def __call__(self, tile: Tile) -> Array:
        original = tile.pixels[tile.core]
        if self.inner is unchanged:
            return original
        pixels = self.scale.normalise(tile.pixels)
        missing = np.isnan(pixels)
        if self.missing == "bridge" and missing.any():
            pixels = bridged(pixels, missing, max(self.halo))
        result = self.scale.denormalise(self.inner(tile.holding(pixels).narrowed(self.halo)))
        if self.missing != "fill":
            np.copyto(result, original, where=missing[tile.core])
        return result


@dataclass(frozen=True)
class _GroupFilter:
    """Filters each sample of a tile that has all the stack's axes."""

    channels: list[_ChannelFilter]
    spatial_axes: int
    dtype: np.dtype[Any]
    color: bool

    def __call__(self, tile: Tile) -> Array:
        spatial = slice(-1 - self.spatial_axes, -1)
        pixels = tile.pixels.reshape(tile.pixels.shape[spatial.start :])
        origin, core = tile.origin[spatial], tile.core[spatial]
        result = pixels[core].astype(np.float64)
        for index, channel in enumerate(self.channels):
            values = _channel(pixels, index, color=self.color)
            filtered = channel(Tile(values, origin, core))
            if self.color:
                # A pixel that lacks one sample keeps the others as they are.
                known = np.isfinite(values[core])
                change = np.subtract(filtered, values[core], np.zeros(known.shape), where=known)
                result[..., :3] += change[..., None] * _OPPONENT[index]
            else:
                result[..., index] = filtered
        return convert(result, self.dtype).reshape(tile.core_shape)
