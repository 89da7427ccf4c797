"""A channel's noise at each pixel of a plane, in the image's own units, whatever its traits."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import AnyArray, Array
from napari_hush.image.image import Image
from napari_hush.image.missing import SHORT_BRIDGE, bridged, is_known
from napari_hush.kernels.means import triangle_mean
from napari_hush.networks.cells import Area
from napari_hush.noise import map as noise_map
from napari_hush.noise.map import NoiseMap
from napari_hush.noise.patterns import without_patterns
from napari_hush.noise.scale import Scale
from napari_hush.noise.traits import ChannelNoise, Traits
from napari_hush.tiling.graph import map_tiles
from napari_hush.tiling.tile import Tile, in_plane
from napari_hush.tiling.work import Plans, TileWork

#: Holes are bridged this far, and the intensity is smoothed over this radius.
_SMOOTHING = 2


class PlacedNoise(NamedTuple):
    """For each pixel of a tile's core. Missing ones are NaN."""

    #: What stripes and ripple added.
    pattern: Array
    #: The standard deviation of the random noise.
    deviation: Array


def halo(traits: Traits) -> int:
    reach = SHORT_BRIDGE + traits.patterns.reach + (noise_map.reach(traits) + _SMOOTHING)
    return reach * traits.step


def placed_noise(tile: Tile, noise: ChannelNoise, intensity: Array | None = None) -> PlacedNoise:
    """A line is read at `intensity`, such as a result for all the pixels, or else at their mean."""
    found = np.full((2, *tile.pixels.shape), np.nan)
    steps = (noise.traits.step,) * 2
    for phase in product(*map(range, steps)):
        picked, part = tile.every_nth(steps, phase)
        if min(part.core_shape):
            values = _of_one_phase(part, noise, None if intensity is None else intensity[picked])
            for plane, value in zip(found, values, strict=True):
                plane[picked][part.core] = value
    known = is_known(tile.pixels[tile.core])
    return PlacedNoise(*(np.where(known, plane[tile.core], np.nan) for plane in found))


def _of_one_phase(tile: Tile, noise: ChannelNoise, intensity: Array | None) -> tuple[Array, Array]:
    if not noise.line.typical:
        return np.zeros(tile.core_shape), np.zeros(tile.core_shape)
    scale = Scale(noise.line.level, noise.line.typical, inverts=noise.line.gain < 0)
    pixels = plain = scale.normalise(tile.pixels)
    if patterns := noise.traits.patterns.rescaled(1 / scale.step):
        plain = without_patterns(pixels, patterns, tile.origin)
    missing, line = np.isnan(plain), scale.normalise_noise(noise.line)
    filled = _without_holes(plain)
    read = NoiseMap.read(tile.holding(filled), Area.of_core(tile), line, noise.traits, missing)
    smooth = filled if intensity is None else _without_holes(scale.normalise(intensity))
    deviation = read.deviation(
        triangle_mean(smooth, _SMOOTHING if intensity is None else 1)[tile.core]
    )
    pattern = (pixels - plain)[tile.core]
    return pattern * np.float64(scale.step), deviation * np.float64(scale.unit)


def _without_holes(plane: Array) -> Array:
    missing = np.isnan(plane)
    return bridged(plane, missing, SHORT_BRIDGE) if missing.any() else plane


def deviations(image: Image, channels: Sequence[ChannelNoise]) -> AnyArray:
    """A whole image's, as a dask array. `channels` are in row-major order."""
    by_group = {
        group: channels[image.group_number(group) * image.samples :][: image.samples]
        for group in image.groups()
    }
    plans = Plans(by_group.__getitem__, dict(by_group))
    reach = max(halo(channel.traits) for channel in channels)
    work = TileWork(image, in_plane(reach), plans, _deviations_of_samples)
    return map_tiles(image, lambda: work, np.dtype(np.float32))


def _deviations_of_samples(channels: Sequence[ChannelNoise], tile: Tile) -> Array:
    samples = (
        placed_noise(tile.holding(tile.pixels[..., index]), noise).deviation
        for index, noise in enumerate(channels)
    )
    return np.stack(list(samples), -1, dtype=np.float32)
