"""The deep network's training examples. It is told the noise as Hush measures it, right or not."""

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
from napari_hush.noise.profile import Profile
from napari_hush.noise.random_noise import random_noise
from napari_hush.noise.regions import Regions
from napari_hush.noise.sampling import live_pixels
from napari_hush.noise.traits import Traits
from napari_hush.tiling.tile import Tile
from napari_hush.training.any_noise import AnyNoise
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
    missing = _missing(noisy, line, traits, rng)
    seen = noisy if missing is None else bridged(noisy, missing, SHORT_BRIDGE)
    noise = NoiseMap.read(Tile.whole(seen), Area(0, 0, _FRAME, _FRAME), line, traits, missing)
    inputs = network_inputs(seen, noise, missing)
    both = inputs, _targets(truth, noisy, noise, missing)
    quarters = (
        one.clip(-6e4, 6e4).astype(np.float16).reshape(2, _FRAME // 4, 2, _FRAME // 4, -1)
        for one in both
    )
    inputs, targets = quarters
    return [Example(inputs[y, :, x], targets[y, :, x]) for y, x in np.ndindex(2, 2)]


def _measured(noisy: Array) -> tuple[Profile, Traits]:
    if counted := sparse_photons(Regions.of([noisy])):
        return counted, Traits(sparse=bool(counted.gain))
    found = random_noise(Regions.of([live_pixels(noisy)]))
    return found.estimate.noise, found.traits


def _missing(noisy: Array, line: Profile, traits: Traits, rng: Random) -> Array | None:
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


def _targets(truth: Array, noisy: Array, noise: NoiseMap, missing: Array | None) -> Array:
    known = np.ones_like(truth) if missing is None else 1 - missing.astype(np.float32)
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
