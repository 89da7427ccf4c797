"""The pieces of a channel on which a result is judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from napari_hush.aliases import AnyArray, Array, Index, Window
from napari_hush.image.axes import planar
from napari_hush.image.image import Image
from napari_hush.image.missing import bridged, is_known
from napari_hush.kernels.maxima import highest_within
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.defects import without_defects
from napari_hush.noise.placed import placed_noise
from napari_hush.noise.sampling import live_pixels, spread_cells
from napari_hush.noise.scale import in_units
from napari_hush.noise.traits import ChannelNoise
from napari_hush.tiling.scheduling import read_now
from napari_hush.tiling.tile import Tile

_EDGE_OF_PLANES, _EDGE_OF_STACKS, _DEPTH = 256, 160, 20
#: The live pixels that are enough for a channel of single planes, and for a stack.
_PIXELS_OF_PLANES, _PIXELS_OF_STACKS = 2**20, 2**21
#: Windows that are blank are passed over, until this many times as much has been read.
_SEARCH = 4
_RIM = 6
#: In σ. Squares and their sums then still fit a float32.
_FURTHEST = 1e12


@dataclass(frozen=True)
class Slab:
    """A window in consecutive planes. Values are in units of the channel's typical noise."""

    #: The axis along which its planes follow each other. It is empty for a single plane.
    axis: str
    noisy: Array
    result: Array
    #: What stripes and ripple, and what hot and dead pixels, added to the noisy planes.
    pattern: Array
    defects: Array
    #: The noisy planes without those, and the variance of the noise that is then left.
    plain: Array
    variance: Array
    #: Where both are known, and the noisy planes are neither padding nor saturated.
    live: Array

    @classmethod
    def of(cls, axis: str, noisy: Array, result: Array, noise: ChannelNoise) -> Self:
        """From planes in the image's own units, whose noise is not zero."""
        unit, level = noise.line.typical, noise.line.level
        line = noise.line.rescaled(1 / unit, -level / unit)
        scaled = ChannelNoise(line, noise.traits.rescaled(1 / unit))
        live = np.array([~np.isnan(live_pixels(plane.astype(float))) for plane in noisy])
        before, after = (_normalised(planes, level, unit) for planes in (noisy, result))
        live &= ~np.isnan(before + after)
        pattern, deviation = np.zeros((2, *before.shape), np.float32)
        if scaled.traits.is_read or scaled.traits.patterns:
            found = [placed_noise(Tile.whole(plane), scaled) for plane in before]
            pattern, deviation = np.nan_to_num(found).astype(np.float32).swapaxes(0, 1)
        before, after = (_filled(planes, live) for planes in (before, after))
        pattern = pattern * live
        plain = before - pattern
        if scaled.traits.hot_pixels:
            plain = without_defects(plain, line)
        variance = deviation**2 if scaled.traits.is_read else line.variance(triangle_mean(plain, 4))
        return cls(axis, before, after, pattern, before - pattern - plain, plain, variance, live)

    @cached_property
    def inner(self) -> Array:
        """The live pixels but for their rim, where filters and noise maps cannot be trusted."""
        outside = np.pad(~self.live, [(0, 0), (1, 1), (1, 1)], constant_values=True)
        return ~highest_within(outside, (0, _RIM, _RIM))[:, 1:-1, 1:-1]

    @cached_property
    def cautious_variance(self) -> Array:
        """Raised where the residual's grain shows more noise, so that none passes for an object."""
        grain = self.residual - triangle_mean(self.residual, 1)
        raised: Array = np.maximum(self.variance, triangle_mean(grain**2, _RIM))
        return raised

    @cached_property
    def residual(self) -> Array:
        removed: Array = self.plain - self.result
        return removed


def _normalised(planes: Array, level: float, unit: float) -> Array:
    scaled = in_units(planes, level, unit).clip(-_FURTHEST, _FURTHEST)
    scaled[~is_known(planes)] = np.nan
    return scaled


def _filled(planes: Array, live: Array) -> Array:
    """So that filters see no edge where the live pixels end."""
    if live.all():
        return planes
    pairs = zip(planes, live, strict=True)
    return np.array([bridged(plane, ~there, max(plane.shape)) for plane, there in pairs])


def read_pairs(noisy: Image, result: AnyArray, group: Index) -> list[tuple[str, Array, Array]]:
    """Evenly spread slabs of a group: an axis, and both images' planes, Y, X and samples."""
    along = [name for name in "TZ" if noisy.length(name) > 1] or [""]
    wanted = _PIXELS_OF_STACKS if along[0] else _PIXELS_OF_PLANES
    in_turn = zip(*(_windows(noisy, group, axis) for axis in along), strict=False)
    pairs, read, live = [], 0, 0
    for axis, window in chain.from_iterable(in_turn):
        before, after = (
            as_planes(piece, noisy.axes) for piece in read_now(noisy.data[window], result[window])
        )
        read += before[..., 0].size
        if varying := np.count_nonzero(before[..., 1:, :] != before[..., :-1, :]):
            pairs.append((axis, before, after))
            live += min(2 * int(varying), before[..., 0].size)
        if live >= wanted or read >= _SEARCH * wanted:
            break
    return pairs


def as_planes(piece: Array, axes: str) -> Array:
    """With the axes planes, Y, X and samples."""
    ordered: Array = planar(piece, axes)
    return ordered.reshape(-1, *ordered.shape[-3:])


def _windows(image: Image, group: Index, axis: str) -> Iterator[tuple[str, Window]]:
    edge = _EDGE_OF_STACKS if axis else _EDGE_OF_PLANES
    sizes = [{"Y": edge, "X": edge, axis: _DEPTH}.get(name, 1) for name in image.axes_in_group]
    lengths = image.shape_in_group
    grid = tuple(max(round(length / size), 1) for length, size in zip(lengths, sizes, strict=True))
    for cell in spread_cells(grid):
        parts = [
            slice(index * length // count, (index + 1) * length // count)
            for index, length, count in zip(cell, lengths, grid, strict=True)
        ]
        yield axis, image.window_in_group(group, parts)
