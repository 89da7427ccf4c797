"""The stages that prepare a tile, so that a filter sees only random noise of a kind that it takes.

Each is called with the rest of the way as `inner`, and states how far it widens the halo.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Protocol

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.denoisers.outputs import ERROR, RESULT, Filter, Outputs, by_name
from napari_hush.kernels.means import triangle_mean
from napari_hush.networks.cells import Area
from napari_hush.noise import blanks, defects, stabilise
from napari_hush.noise import map as noise_map
from napari_hush.noise.map import NoiseMap
from napari_hush.noise.patterns import Patterns, without_patterns
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.traits import Traits
from napari_hush.tiling.tile import Tile

#: Radii: of the background about which `Evened` scales pixels, and of its map's smoothing.
_BACKGROUND, _SMOOTHING = 12, 5
#: An output that no stage changes on the way back.
_SEEN = "seen"


class Stage(Protocol):
    def halo(self, inner: int) -> int: ...

    def __call__(self, inner: Filter, tile: Tile) -> Outputs: ...


def around(inner: Filter, stages: Sequence[Stage]) -> Filter:
    """A tile meets the stages in their order, and then the filter."""
    for stage in reversed(stages):
        inner = partial(stage, inner)
    return inner


def as_seen(stages: Sequence[Stage], tile: Tile) -> Array:
    """The core as it reaches the filter."""

    def look(seen: Tile) -> Outputs:
        return dict.fromkeys((RESULT.name, _SEEN), seen.pixels[seen.core])

    return by_name(around(look, stages)(tile))[_SEEN]


def halo_around(inner: int, stages: Sequence[Stage]) -> int:
    for stage in reversed(stages):
        inner = stage.halo(inner)
    return inner


@dataclass(frozen=True)
class Partly:
    """Makes only this share of the change."""

    share: float

    def halo(self, inner: int) -> int:
        return inner

    def __call__(self, inner: Filter, tile: Tile) -> Outputs:
        found, pixels = by_name(inner(tile)), tile.pixels[tile.core]
        change = found[RESULT.name] - pixels
        return {**found, RESULT.name: pixels + np.float32(self.share) * change}


@dataclass(frozen=True)
class ByPhase:
    """Filters the four images that every second row and column of a mosaic make, each by itself."""

    def halo(self, inner: int) -> int:
        return 2 * inner

    def __call__(self, inner: Filter, tile: Tile) -> Outputs:
        woven: dict[str, Array] = defaultdict(lambda: np.empty_like(tile.pixels))
        for phase in product((0, 1), repeat=2):
            picked, part = tile.every_nth((2, 2), phase)
            if min(part.core_shape):
                for name, found in by_name(inner(part)).items():
                    woven[name][picked][part.core] = found
        return {name: output[tile.core] for name, output in woven.items()}


@dataclass(frozen=True)
class BlanksAsMissing:
    """Shows padding and saturated areas as NaN. They come back as they were, with no error."""

    noise: PoissonGaussian
    sparse: bool
    #: Whether bright areas count. To a deconvolution, saturation still says where the light is.
    bright_too: bool

    def halo(self, inner: int) -> int:
        # Only a run of one value that ends in the halo's outermost pixels can be overlooked.
        return max(inner, blanks.REACH)

    def hidden(self, pixels: Array) -> Array | None:
        is_blank = blanks.blank_areas(pixels, self.noise, sparse=self.sparse)
        return is_blank if is_blank is None or self.bright_too else is_blank & (pixels <= 0)

    def __call__(self, inner: Filter, tile: Tile) -> Outputs:
        if (is_blank := self.hidden(tile.pixels)) is None:
            return by_name(inner(tile))
        found = by_name(inner(tile.holding(np.where(is_blank, np.float32("nan"), tile.pixels))))
        kept = {RESULT.name: tile.pixels[tile.core], ERROR.name: np.zeros((), np.float32)}
        return {
            name: np.where(is_blank[tile.core], kept.get(name, values), values)
            for name, values in found.items()
        }


@dataclass(frozen=True)
class WithoutPatterns:
    """Takes stripes and ripple out of each plane."""

    patterns: Patterns

    def halo(self, inner: int) -> int:
        return inner + self.patterns.reach

    def __call__(self, inner: Filter, tile: Tile) -> Outputs:
        plain = self._plain(tile.pixels, tile.origin[-2:])
        guide = None if tile.guide is None else self._plain(tile.guide, (0, 0))
        return by_name(inner(replace(tile, pixels=plain, guide=guide)))

    def _plain(self, planes: Array, origin: Index) -> Array:
        plain = np.empty(planes.shape, np.float32)
        for index in np.ndindex(planes.shape[:-2]):
            plain[index] = without_patterns(planes[index], self.patterns, origin)
        return plain


@dataclass(frozen=True)
class WithoutHotPixels:
    noise: PoissonGaussian

    def halo(self, inner: int) -> int:
        return inner + defects.REACH

    def __call__(self, inner: Filter, tile: Tile) -> Outputs:
        return by_name(inner(tile.holding(defects.without_defects(tile.pixels, self.noise))))


@dataclass(frozen=True)
class Stabilised:
    """Shows values whose noise is `noise.typical` at every brightness."""

    noise: PoissonGaussian

    def halo(self, inner: int) -> int:
        return inner + stabilise.REACH

    def __call__(self, inner: Filter, tile: Tile) -> Outputs:
        found = stabilise.filtered(lambda seen: by_name(inner(seen))[RESULT.name], tile, self.noise)
        return {RESULT.name: found}


@dataclass(frozen=True)
class Evened:
    """Scales the detail of each place so that its noise is the line's, and undoes that after."""

    line: PoissonGaussian
    traits: Traits
    #: How far the filter looks.
    reach: int

    def halo(self, inner: int) -> int:
        return inner + max(noise_map.reach(self.traits) + _SMOOTHING, _BACKGROUND)

    def __call__(self, inner: Filter, tile: Tile) -> Outputs:
        wide = tile.widened(self.reach + _SMOOTHING)
        found = NoiseMap.read(tile, Area.of_core(wide), self.line, self.traits).ratios
        if found is None:
            return by_name(inner(tile))
        ratios = np.ones_like(tile.pixels)
        # An uneven scale would draw itself into bright objects, so it must change slowly.
        ratios[..., wide.core[-2], wide.core[-1]] = np.exp(triangle_mean(np.log(found), _SMOOTHING))
        background = triangle_mean(tile.pixels, _BACKGROUND)
        even = background + (tile.pixels - background) / ratios
        removed = even[tile.core] - by_name(inner(tile.holding(even)))[RESULT.name]
        return {RESULT.name: tile.pixels[tile.core] - removed * ratios[tile.core]}
