"""The network's inputs and outputs, for training and denoising alike.

All are free of the image's offset and grow in proportion to its gain, and the network has no
biases, so one set of weights serves any units and any noise level.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.nlm.filter import NonLocalMeans
from napari_hush.kernels.corners import corners, mean_of
from napari_hush.kernels.means import triangle_mean
from napari_hush.kernels.vectors import (
    Memory,
    Vector,
    across,
    arcsinh,
    as_planes,
    elementwise,
    loop,
    minimum,
    vector_kernel,
)
from napari_hush.networks.squares import doubled, empty_channels, halved
from napari_hush.noise.map import NoiseMap
from napari_hush.tiling.tile import Tile

#: Where each kind of input lies among the channels. Users' models depend on this order.
DETAIL, RESIDUAL = slice(0, 4), slice(4, 8)
DEVIATION, CORRELATIONS, GAIN, COARSENESS, DOUBT = 8, slice(9, 13), 13, 14, 15
INPUTS = 16
#: And each output.
NOISE, SPREAD = slice(0, 4), slice(4, 8)
OUTPUTS = 8
#: The radii over which the brightness that sets the noise is averaged, and the background.
_BRIGHTNESS, _BACKGROUND = 3, 16
_MEANS = NonLocalMeans(patch_size=5, search_size=9, alpha=3.5, h=0.8, floor=2, patchwise=True)
#: How far beyond a pixel its inputs look.
MARGIN = _BRIGHTNESS + _BACKGROUND + 8
#: Contrasts beyond this many σ are compressed, so that errors do not grow with them.
_LINEAR_RANGE = 40
#: In σ. More would overflow in NLM.
_PLAINLY_AN_EDGE = 1e4


def network_inputs(
    pixels: Array, noise: NoiseMap, missing: Array | None = None, variance_left: Array | None = None
) -> Array:
    """Planes of half the size: 2 × 2 pixels of detail and of NLM's residual, then the noise.

    Pixels may be one plane, or several along a first axis. All inputs are zero where they are
    `missing`, as they are beyond the image. For a mean of planes, `variance_left` is each square's
    share of one plane's variance.
    """
    deviation = noise.deviation(triangle_mean(pixels, _BRIGHTNESS))
    gain = np.float32(noise.gain) * (1 if noise.ratios is None else halved(noise.ratios) ** 2)
    # A plain mean would draw a frame around a bright bead.
    weights, weighted = _weighed(pixels, deviation, noise.typical)
    if missing is not None:
        weights[missing] = weighted[missing] = 0
    sums = [triangle_mean(one, _BACKGROUND) for one in (weighted, weights)]
    if variance_left is not None:
        deviation, gain = deviation * doubled(np.sqrt(variance_left)), gain * variance_left
    detail, stable = _detail(pixels, *sums, deviation, out=(weights, weighted))
    del sums
    whole = Tile.whole(stable)
    means = _MEANS(replace(whole, origin=(*whole.origin[:-2], *noise.area.corner)))
    if missing is not None:
        detail[missing] = deviation[missing] = 0
        gain = gain * halved(1 - missing.astype(np.float32))
    inputs = empty_channels(pixels[..., ::2, ::2].shape, INPUTS)
    by_channel = np.moveaxis(inputs, -1, 0)
    planes = tuple(map(as_planes, (detail, stable, means, deviation)))
    _fold(planes, by_channel.reshape(INPUTS, -1, *by_channel.shape[-2:], copy=False))
    by_squares, inputs[..., GAIN] = inputs[..., DEVIATION], gain
    channels = *range(INPUTS)[CORRELATIONS], COARSENESS, DOUBT
    for channel, values in zip(channels, noise.grain_and_doubt(), strict=True):
        factor = 2 if channel < GAIN else 1
        np.multiply(by_squares, factor * values, out=inputs[..., channel])
    return inputs


def standard_errors(spread: Any, deviation: Any) -> Any:
    """From the network's output, which may be below zero. It takes arrays or tensors."""
    return (spread + (spread**2 + (0.2 * deviation) ** 2 + 1e-30) ** 0.5) / 2


@elementwise
def _weighed(pixels: Vector, deviation: Vector, typical: Vector) -> tuple[Vector, Vector]:
    """Weights for the background, and the pixels times those."""
    root = minimum(typical / deviation, 1)
    return root * root, root * root * pixels


@vector_kernel
def _fold(planes: tuple[Memory, ...], channels: Memory) -> None:
    """The planes are the detail, the pixels and their non-local means in σ, and σ."""
    _, depth, height, width = channels.shape
    for z in loop(0, depth):
        for y in loop(0, height):
            for x in across(width):
                details, stable, means, sigmas = (corners(one, z, y, x=x) for one in planes)
                for n, sigma in enumerate(sigmas):
                    channels.row(DETAIL.start + n, z, y)[x] = details[n]
                    channels.row(RESIDUAL.start + n, z, y)[x] = (stable[n] - means[n]) * sigma
                channels.row(DEVIATION, z, y)[x] = mean_of(sigmas)


@elementwise
def _detail(
    pixels: Vector, weighted: Vector, weights: Vector, deviation: Vector
) -> tuple[Vector, Vector]:
    """What stands out from the background: compressed, and in σ."""
    in_sigmas = (pixels - weighted / (weights + 1e-20)) / deviation
    detail = _LINEAR_RANGE * deviation * arcsinh(in_sigmas / _LINEAR_RANGE)
    return detail, in_sigmas.clip(-_PLAINLY_AN_EDGE, _PLAINLY_AN_EDGE)
