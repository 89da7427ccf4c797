"""Learned NLM carried further: a U-Net that is shown NLM's result and a map of the noise."""

from dataclasses import dataclass, replace

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.forward import forward
from napari_hush.denoisers.deep.inputs import MARGIN, network_inputs, unfolded
from napari_hush.denoisers.deep.unet import UNet
from napari_hush.denoisers.method import SIGMA, Method, Setup, model_parameter
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.noise.channel_stats import Scale
from napari_hush.noise.profile import Profile
from napari_hush.parameters import Parameter
from napari_hush.tiling.tile import Halo, Tile, TileFilter, in_plane, unchanged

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
        cell, reach = self.network.architecture.cell, self.network.architecture.reach + MARGIN
        # Cells lie at the same places of the whole image in every tile.
        starts, stops = np.array([[part.start, part.stop] for part in tile.core]).T + tile.origin
        first, last = starts // cell * cell, -(-stops // cell) * cell
        low, high = np.maximum(first - reach, tile.origin), last + reach
        pixels = tile.pixels[*map(slice, low - tile.origin, high - tile.origin)]
        pixels = np.pad(pixels, [(0, -length % cell) for length in pixels.shape], "symmetric")
        inputs = network_inputs(pixels, self.noise, tuple(low.tolist()))
        top, left, bottom, right = np.append(first - low, last - low).tolist()
        noise = unfolded(forward(self.network, inputs, (top, left, bottom, right)))
        return noise[*map(slice, starts - first, stops - first)]


def _constant(pixels: Array) -> Array:
    """Where there is no noise to find, such as deep in padding."""
    steps = np.zeros(pixels.shape, bool)
    steps[1:] = pixels[1:] != pixels[:-1]
    steps[:, 1:] |= pixels[:, 1:] != pixels[:, :-1]
    constant: Array = box_mean(steps, _SUM_RADIUS // 2) == 0
    return constant


def _build(setup: Setup, noise: Profile, _scale: Scale) -> TileFilter:
    options = setup.options
    strength = options["strength"]
    if not (noise.typical and strength):
        return unchanged
    # Told too little noise, a network leaves it in patches. Mixing some back in looks even.
    factor = max(strength, 1)
    told = replace(noise, sigma=noise.sigma * factor, gain=noise.gain * factor**2)
    return Deep(options["model"], told, min(strength, 1))


def _halo(setup: Setup) -> Halo:
    architecture = setup.options["model"].architecture
    return in_plane(_SUM_RADIUS + architecture.cell - 1 + architecture.reach + MARGIN)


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
    halo=_halo,
    build=_build,
)
