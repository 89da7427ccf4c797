"""The image contract, kept once around all methods: channels, units, missing pixels and type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.method import ChannelPlan, Method, Setup
from napari_hush.denoisers.outputs import RESULT, Filter, Output, by_name
from napari_hush.image.arrays import convert
from napari_hush.image.missing import bridged
from napari_hush.image.no_data import NoData
from napari_hush.kernels.aligned import aligned_empty
from napari_hush.noise.image_stats import OPPONENT, channel
from napari_hush.noise.traits import WIDEST, Traits
from napari_hush.parameters import Options
from napari_hush.tiling.tile import Halo, Tile, halo_axes, unchanged, widest


def output_type(outputs: Sequence[Output], result: np.dtype[Any]) -> np.dtype[Any]:
    """That of the result, or a structure with a field for each output."""
    if tuple(outputs) == (RESULT,):
        return result
    spread = np.float64 if result == np.float64 else np.float32
    return np.dtype([(one.name, result if one.kind == "intensity" else spread) for one in outputs])


@dataclass(frozen=True)
class ContractFilter:
    """Runs a method on each channel of a tile, in normalised units, and undoes those after it."""

    method: Method
    setup: Setup
    #: What a lock or the image's metadata fixes for each channel, which may widen the halo.
    fixed: Sequence[Options]
    dtype: np.dtype[Any]
    color: bool
    no_data: NoData

    def halo(self, source: np.dtype[Any], plans: Sequence[ChannelPlan] | None = None) -> Halo:
        """For channels with these plans, or else for any."""
        traits = {plan.traits for plan in plans} if plans else {WIDEST}
        return widest(self._halo(source, one) for one in traits)

    def __call__(self, plans: Sequence[ChannelPlan], tile: Tile) -> Array:
        """A sample without a plan, which is the alpha of RGBA, passes through."""
        stored = tile.pixels[tile.core]
        guide = None if tile.guide is None else self.no_data.as_nan(tile.guide)
        tile = replace(tile, pixels=self.no_data.as_nan(tile.pixels), guide=guide)
        pixels = tile.pixels[tile.core]
        found = {
            index: self._filter_channel(plan, tile, index)
            for index, plan in enumerate(plans)
            if not plan.is_alpha
        }
        block = np.empty(pixels.shape, self.dtype)
        for output in self.method.outputs:
            target = block if self.dtype.names is None else block[output.name]
            channels = {index: one[output] for index, one in found.items() if one}
            if self.color:
                channels = _as_rgb(output, channels, pixels)
            for index in range(pixels.shape[-1]):
                values = channels[index] if index in channels else _untouched(output, pixels, index)
                target[..., index] = (
                    self.no_data.put_back(values, stored[..., index], target.dtype)
                    if output.kind == "intensity"
                    else convert(values, target.dtype)
                )
        return block

    @cached_property
    def _missing(self) -> str:
        return self.method.missing(self.setup)

    @cached_property
    def _reaches(self) -> dict[Traits, Halo]:
        """Those that `_reach` has worked out so far."""
        return {}

    def _reach(self, traits: Traits) -> Halo:
        """The method's own halo."""
        if traits not in self._reaches:
            possible = self.fixed if self.method.states else ({}, *self.fixed)
            setups = map(self.setup.with_values, possible)
            self._reaches[traits] = widest(self.method.full_halo(one, traits) for one in setups)
        return self._reaches[traits]

    def _halo(self, source: np.dtype[Any], traits: Traits) -> Halo:
        """A bridged value depends on the pixels around it. Across planes it needs no more."""
        extra = self._bridging_reach if self._missing == "bridge" and source.kind == "f" else 0
        return {axis: n + extra if axis in "YX" else n for axis, n in self._reach(traits).items()}

    @cached_property
    def _bridging_reach(self) -> int:
        return max(self._reach(Traits()).values())

    def _filter_channel(self, plan: ChannelPlan, tile: Tile, index: int) -> dict[Output, Array]:
        if (inner := self.method.filter(self.setup, plan)) is unchanged:
            return {}
        tile, reach = (
            tile.within(self._halo(tile.pixels.dtype, plan.traits)),
            self._reach(plan.traits),
        )
        source = tile.pixels[tile.core]
        guide = None if tile.guide is None else self.normalised(tile.guide, index, plan)
        tile = replace(tile, pixels=self.normalised(tile.pixels, index, plan), guide=guide)
        if self._missing == "bridge" and np.isnan(tile.pixels).any():
            found = self._across_holes(inner, tile, reach)
        else:
            found = _run(inner, tile, reach)
        results, before = {}, tile.pixels[tile.core]
        missing = np.zeros(before.shape, bool) if self._missing == "fill" else np.isnan(before)
        for output in self.method.outputs:
            if output.kind == "intensity":
                values = plan.scale.denormalise(found[output.name])
                # What the filter left alone, such as padding, must not take on float32's rounding.
                kept = np.flatnonzero(missing | (found[output.name] == before))
                at = np.unravel_index(kept, values.shape)
                values[at] = channel(source[at], index, color=self.color)
            else:
                values = found[output.name] * np.float64(plan.scale.unit)
                values[missing] = np.nan
            results[output] = values
        return results

    def normalised(self, pixels: Array, index: int, plan: ChannelPlan) -> Array:
        """Plane by plane, since a float64 copy of a deep tile would not fit the cache."""
        values = aligned_empty(*pixels.shape[:-1])
        for plane in np.ndindex(values.shape[:-2]):
            own = pixels[plane]
            values[plane] = plan.scale.normalise(
                channel(own, index, color=True) if self.color else own[..., index]
            )
        return values

    def _across_holes(self, inner: Filter, tile: Tile, reach: Halo) -> Mapping[str, Array]:
        """In a volume, each plane gets holes bridged from its own neighbours, so tiles agree."""
        if tile.pixels.ndim == 2:
            return _run(inner, self._bridged(tile), reach)
        planes, *plane = tile.core
        halo = (reach[halo_axes(reach)[0]], *tile.pixels.shape[1:])
        found = []
        for index in range(planes.start, planes.stop):
            one = Tile(tile.pixels, tile.origin, (slice(index, index + 1), *plane)).narrowed(halo)
            found.append(_run(inner, self._bridged(one), reach))
        return {name: np.concatenate([one[name] for one in found]) for name in found[0]}

    def _bridged(self, tile: Tile) -> Tile:
        return tile.holding(bridged(tile.pixels, np.isnan(tile.pixels), self._bridging_reach))


def _run(inner: Filter, tile: Tile, reach: Halo) -> Mapping[str, Array]:
    return by_name(inner(tile.within(reach)))


def _untouched(output: Output, pixels: Array, index: int) -> Array:
    if output.kind == "spread":
        return np.zeros(pixels.shape[:-1])
    return channel(pixels, index, color=False)


def _as_rgb(output: Output, opponents: dict[int, Array], pixels: Array) -> dict[int, Array]:
    """Carry what was found for luminance and the chrominances over to red, green and blue."""
    rgb = np.stack([_untouched(output, pixels, index) for index in range(3)], -1)
    for index, found in opponents.items():
        if output.kind == "spread":
            rgb = np.hypot(rgb, found[..., None] * OPPONENT[index])
            continue
        # A pixel that lacks one sample keeps the others as they are.
        before = channel(pixels, index, color=True)
        change = np.subtract(found, before, np.zeros(before.shape), where=np.isfinite(before))
        rgb += change[..., None] * OPPONENT[index]
    return {index: rgb[..., index] for index in range(3)}
