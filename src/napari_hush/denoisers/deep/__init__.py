"""Learned NLM carried further: a U-Net that is shown NLM's result and a map of the noise."""

from dataclasses import dataclass, replace

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.forward import CELL, REACH, find_noise
from napari_hush.denoisers.deep.inputs import MARGIN, network_inputs, unfolded
from napari_hush.denoisers.deep.unet import UNet
from napari_hush.denoisers.method import SIGMA, Method, model_parameter
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.noise.profile import Profile
from napari_hush.parameters import Options, Parameter
from napari_hush.tiling.tile import Tile, TileFilter, unchanged

#: Sums of intensity are kept over about this many pixels, but for hot pixels of this many σ.
_SUM_RADIUS = 32
_DEFECT = 12


@dataclass(frozen=True)
class Deep:
    network: UNet
    noise: Profile
    #: How much of the noise that is found is removed.
    share: float

    def __call__(self, tile: Tile) -> Array:
        wide = tile.widened(_SUM_RADIUS)
        found = self._noise(wide)
        # Noise has no mean, so whatever mean was taken for noise is given back.
        limit = _DEFECT * self.noise.deviation(wide.pixels[wide.core] - found)
        found -= triangle_mean(found.clip(-limit, limit), _SUM_RADIUS)
        found[_constant(wide.pixels[wide.core])] = 0
        return tile.pixels[tile.core] - np.float32(self.share) * found[tile.core_within(wide)]

    def _noise(self, tile: Tile) -> Array:
        # Cells lie at the same places of the whole image in every tile.
        starts, stops = np.array([[part.start, part.stop] for part in tile.core]).T + tile.origin
        first, last = starts // CELL * CELL, -(-stops // CELL) * CELL
        low, high = np.maximum(first - REACH - MARGIN, tile.origin), last + REACH + MARGIN
        pixels = tile.pixels[*map(slice, low - tile.origin, high - tile.origin)]
        pixels = np.pad(pixels, [(0, -length % CELL) for length in pixels.shape], "symmetric")
        inputs = network_inputs(pixels, self.noise, tuple(low.tolist()))
        top, left, bottom, right = np.append(first - low, last - low).tolist()
        noise = unfolded(find_noise(self.network, inputs, (top, left, bottom, right)))
        return noise[*map(slice, starts - first, stops - first)]


def _constant(pixels: Array) -> Array:
    """Where there is no noise to find, such as deep in padding."""
    steps = np.zeros(pixels.shape, bool)
    steps[1:] = pixels[1:] != pixels[:-1]
    steps[:, 1:] |= pixels[:, 1:] != pixels[:, :-1]
    constant: Array = box_mean(steps, _SUM_RADIUS // 2) == 0
    return constant


def _build(options: Options, noise: Profile, _unit: float) -> TileFilter:
    strength = options["strength"]
    if not (noise.typical and strength):
        return unchanged
    # Told too little noise, a network leaves it in patches. Mixing some back in looks even.
    factor = max(strength, 1)
    told = replace(noise, sigma=noise.sigma * factor, gain=noise.gain * factor**2)
    return Deep(options["model"], told, min(strength, 1))


DEEP = Method(
    name="deep",
    title="Deep",
    description="A small network that is told the measured noise. The cleanest, on any camera.",
    citation="A U-Net (Ronneberger, Fischer and Brox, MICCAI 2015) on the idea of Liu and Liu, "
    "Non-local mean filtering algorithm based on deep learning.",
    parameters=(
        Parameter(
            "strength",
            "Strength",
            "1 removes the noise as measured. Below 1, that share of it is removed, and dim "
            "objects fade less. Above 1, the noise is taken to be that many times as strong.",
            float,
            default=1.0,
            high=4,
        ),
        SIGMA,
        model_parameter(UNet),
    ),
    halo=lambda _: _SUM_RADIUS + CELL - 1 + REACH + MARGIN,
    build=_build,
)
