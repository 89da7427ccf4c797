"""The image contract, kept once around all methods: channels, units, missing pixels and type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.image.arrays import convert
from napari_hush.image.missing import bridged
from napari_hush.noise.channel_stats import Scale
from napari_hush.noise.image_stats import OPPONENT, channel
from napari_hush.noise.profile import Profile
from napari_hush.parameters import Options
from napari_hush.tiling.tile import Tile, TileFilter, unchanged

#: "bridge" hides missing pixels from the filter. "keep" and "fill" show them to it as NaN, and
#: only "fill" lets its values replace them.
Missing = Literal["bridge", "keep", "fill"]


class ChannelPlan(NamedTuple):
    """All that was measured or derived for one channel. It is small, and travels with each tile."""

    scale: Scale
    #: In the channel's own units.
    noise: Profile
    derived: Options


@dataclass(frozen=True)
class Pipeline:
    """Filters each sample of a tile that has all the stack's axes."""

    #: Makes the filter for a channel's normalised values.
    build: Callable[[ChannelPlan], TileFilter]
    reach: Index
    dtype: np.dtype[Any]
    color: bool = False
    missing: Missing = "bridge"

    def halo(self, source: np.dtype[Any]) -> Index:
        bridging = self.missing == "bridge" and source.kind == "f"
        return tuple(reach + bridging * max(self.reach) for reach in self.reach)

    def __call__(self, tunings: Sequence[ChannelPlan], tile: Tile) -> Array:
        spatial = slice(-1 - len(self.reach), -1)
        pixels = tile.pixels.reshape(tile.pixels.shape[spatial.start :])
        origin, core = tile.origin[spatial], tile.core[spatial]
        result = pixels[core].astype(np.float64)
        for index, tuning in enumerate(tunings):
            values = channel(pixels, index, color=self.color)
            filtered = self._filter(tuning, Tile(values, origin, core))
            if self.color:
                # A pixel that lacks one sample keeps the others as they are.
                known = np.isfinite(values[core])
                change = np.subtract(filtered, values[core], np.zeros(known.shape), where=known)
                result[..., :3] += change[..., None] * OPPONENT[index]
            else:
                result[..., index] = filtered
        return convert(result, self.dtype).reshape(tile.core_shape)

    def _filter(self, tuning: ChannelPlan, tile: Tile) -> Array:
        original, inner = tile.pixels[tile.core], self.build(tuning)
        if inner is unchanged:
            return original
        pixels = tuning.scale.normalise(tile.pixels)
        missing = np.isnan(pixels)
        if self.missing == "bridge" and missing.any():
            pixels = bridged(pixels, missing, max(self.reach))
        result = tuning.scale.denormalise(inner(tile.holding(pixels).narrowed(self.reach)))
        if self.missing != "fill":
            np.copyto(result, original, where=missing[tile.core])
        return result
