"""The deep network's training examples. It is told the noise as Hush measures it, right or not."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.ndimage import maximum_filter

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.inputs import network_inputs
from napari_hush.image.missing import SHORT_BRIDGE, bridged
from napari_hush.kernels.means import triangle_mean
from napari_hush.networks.cells import Area
from napari_hush.networks.squares import folded, halved
from napari_hush.noise.blanks import blank_areas
from napari_hush.noise.counting import sparse_photons
from napari_hush.noise.map import NoiseMap
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.random_noise import random_noise
from napari_hush.noise.regions import Regions
from napari_hush.noise.sampling import live_pixels
from napari_hush.noise.traits import ChannelNoise, Traits
from napari_hush.tiling.tile import Tile
from napari_hush.training.any_noise import AnyNoise
from napari_hush.training.pairs import Pair
from napari_hush.training.pool import Example
from napari_hush.training.scenes import Random, log_uniform, smooth_field

#: Where each kind of target lies among the channels: the noise of each pixel, what its error counts
#: for, and where the truth is even, the inverse of the σ in which an invented object is measured.
NOISE, WEIGHT, EVENNESS = slice(0, 4), slice(4, 5), slice(5, 6)
#: The noise is measured on a frame of this edge, which then gives four examples.
_FRAME = 160
#: In units of the noise's root mean square: quieter places weigh no more than this one does.
_QUIET = 0.2
#: The truth is even where it has no detail of this many σ within this radius.
_EVEN, _EVEN_RADIUS = 0.04, 6


def examples(source: AnyNoise, rng: Random) -> list[Example]:
    while True:
        truth, noisy = source.frames(_FRAME, 1, rng)
        line, traits = _measured(noisy)
        if line.typical > 1e-3:
            break
    if line.gain < 0:
        truth, noisy, line = -truth, -noisy, line.rescaled(-1)
    return _cut(truth, noisy, _missing(noisy, line, traits, rng), ChannelNoise(line, traits))


def pair_examples(pairs: Sequence[Pair], rng: Random) -> list[Example]:
    """A crop of one pair is flipped but not turned, as a scan's noise has a direction."""
    pair = pairs[int(rng.integers(len(pairs)))]
    sizes = [min(length, _FRAME) for length in pair.noisy.shape]
    starts = (rng.integers(n - size + 1) for n, size in zip(pair.noisy.shape, sizes, strict=True))
    pair = pair.cut(tuple(slice(at, at + size) for at, size in zip(starts, sizes, strict=True)))
    flips, lacking = rng.choice([-1, 1], 2), [(0, -size % (_FRAME // 2)) for size in sizes]
    # In about the noise's σ, as the simulator's frames are.
    unit = float(pair.noise.line.typical or 1)
    noisy, target = (
        np.pad(one[:: flips[0], :: flips[1]] / unit, lacking, constant_values=np.nan)
        for one in (pair.noisy, pair.target)
    )
    noise = ChannelNoise(pair.noise.line.rescaled(1 / unit), pair.noise.traits.rescaled(1 / unit))
    missing = np.isnan(noisy)
    found = _cut(target, noisy, missing if missing.any() else None, noise)
    return [one for one in found if one.targets[..., WEIGHT].any()]


def _cut(
    truth: Array, noisy: Array, missing: Array | None, measured: ChannelNoise
) -> list[Example]:
    """An example for each square of half a frame's edge. The truth is NaN where it is not known."""
    seen = noisy if missing is None else bridged(noisy, missing, SHORT_BRIDGE)
    area = Area(0, 0, *noisy.shape)
    noise = NoiseMap.read(Tile.whole(seen), area, measured.line, measured.traits, missing)
    unknown = np.isnan(truth) if missing is None else np.isnan(truth) | missing
    targets = _targets(np.where(np.isnan(truth), seen, truth), seen, noise, unknown)
    both = [
        one.clip(-6e4, 6e4).astype(np.float16)
        for one in (network_inputs(seen, noise, missing), targets)
    ]
    edge = _FRAME // 4
    corners = product(*(range(0, length, edge) for length in targets.shape[:2]))
    return [Example(*(one[y : y + edge, x : x + edge] for one in both)) for y, x in corners]


def _measured(noisy: Array) -> tuple[PoissonGaussian, Traits]:
    if counted := sparse_photons(Regions.of([noisy])):
        return counted, Traits(sparse=bool(counted.gain))
    found = random_noise(Regions.of([live_pixels(noisy)]))
    return found.estimate.noise, found.traits


def _missing(noisy: Array, line: PoissonGaussian, traits: Traits, rng: Random) -> Array | None:
    blank = blank_areas(noisy, line, sparse=traits.sparse)
    if blank is not None or rng.random() > 0.03:
        return blank
    is_scattered = rng.random() < 0.5
    holes: Array = (
        rng.random(noisy.shape) < log_uniform(rng, 0.002, 0.4)
        if is_scattered
        else smooth_field(_FRAME, rng, log_uniform(rng, 2, 20)) > rng.uniform(0, 1.5)
    )
    return holes


def _targets(truth: Array, noisy: Array, noise: NoiseMap, unknown: Array) -> Array:
    known = 1 - unknown.astype(np.float32)
    # From the truth, since weights that follow the noise would favour the darker draws.
    deviation = noise.deviation(triangle_mean(truth, 2))
    is_whole, by_squares = halved(known) == 1, halved(deviation)
    detail = halved(np.abs(truth - triangle_mean(truth, _EVEN_RADIUS)) / deviation)
    is_even = maximum_filter(detail, _EVEN_RADIUS + 1) < _EVEN
    # Coarse noise leaves more mottle, whatever is done.
    coarseness = np.maximum(noise.grain_and_doubt()[4], 0)
    evenness = is_whole * is_even / (by_squares * np.exp(0.8 * coarseness))
    weights = halved(known) / (by_squares + _QUIET)
    return np.dstack([folded((noisy - truth) * known), weights, evenness])
