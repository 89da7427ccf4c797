"""The second network, which corrects the denoised mean of many planes towards the one in hand.

Like the first it is free of the image's offset and has no biases, so it follows any units.
"""

import math
from pathlib import Path
from typing import ClassVar

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.stack.blending import Blend
from napari_hush.denoisers.deep.stack.runs import RUNS, SIDES, Runs
from napari_hush.kernels.corners import corners, mean_of
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.kernels.vectors import (
    Memory,
    Vector,
    across,
    as_planes,
    loop,
    vector_kernel,
    when,
)
from napari_hush.models.file import SHIPPED
from napari_hush.networks.squares import empty_channels, halved
from napari_hush.networks.unet import UNet
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: Where each kind of input starts among the channels. Those up to PRESENCE are 2 × 2 pixels each.
OWN, MEAN, DETAIL, FOLLOWED, RUN_MEANS = 0, 4, 8, 12, 20
PRESENCE, DEVIATION, MEAN_DEVIATION, CORRELATION, SHARED = 52, 60, 61, 62, 63
INPUTS = 64
#: How far beyond a pixel its inputs look.
MARGIN = 8
#: In σ: beyond these, more of a difference says nothing more.
_OWN_LIMIT, _MEAN_LIMIT, _NEIGHBOUR_LIMIT, _DETAIL_LIMIT = 24, 12, 6, 12
_RUN_ROOTS = np.sqrt([len(run) for run in RUNS], dtype=np.float32)


class Refiner(UNet):
    METHOD: ClassVar[str] = "deep_stack"
    SHIPPED: ClassVar[Path] = SHIPPED / "deep_stack.hush"
    INPUTS: ClassVar[int] = INPUTS


def refiner_inputs(
    own: Array, runs: Runs, blended: Blend, guess: Array, noise: PoissonGaussian, shared: float
) -> Array:
    """How planes and their neighbours differ from `guess`, which is the denoised mean."""
    deviation = as_planes(noise.deviation(box_mean(halved(guess), 1)))
    inputs = empty_channels(deviation.shape, INPUTS)
    channels = np.moveaxis(inputs, -1, 0)
    compared = as_planes(own), blended.mean, triangle_mean(guess, MARGIN)
    spread = np.sqrt(blended.variance_left)
    _of_plane(guess, deviation, spread, compared, channels)
    _of_runs(guess, deviation, runs, blended.followed, _RUN_ROOTS, channels)
    channels[DEVIATION], channels[MEAN_DEVIATION] = deviation, 2 * deviation * spread
    np.multiply(deviation, noise.correlation_y + noise.correlation_x, out=channels[CORRELATION])
    np.multiply(deviation, 2 * math.sqrt(shared), out=channels[SHARED])
    return inputs


@vector_kernel
def _of_plane(
    guess: Memory, deviation: Memory, spread: Memory, compared: tuple[Memory, ...], channels: Memory
) -> None:
    planes, height, width = deviation.shape
    for plane in loop(0, planes):
        for y in loop(0, height):
            for x in across(width):
                sigma, left = deviation.row(plane, y)[x], spread.row(plane, y)[x]
                pixels = (corners(one, plane, y, x=x) for one in (guess, *compared))
                for n, (base, own, mean, background) in enumerate(zip(*pixels, strict=True)):
                    detail = base - background
                    found = {
                        OWN: _limited(own - base, _OWN_LIMIT * sigma),
                        MEAN: _limited((mean - base) / left, _MEAN_LIMIT * sigma),
                        DETAIL: detail / (1 + abs(detail) / (_DETAIL_LIMIT * sigma)),
                    }
                    for first, value in found.items():
                        channels.row(first + n, plane, y)[x] = value


@vector_kernel
def _of_runs(
    guess: Memory,
    deviation: Memory,
    runs: tuple[Memory, Memory],
    followed: Memory,
    full_roots: Memory,
    channels: Memory,
) -> None:
    """A run's differences are scaled by the root of its count, which evens out their noise."""
    (planes, height, width), (means, counts) = deviation.shape, runs
    for plane in loop(0, planes):
        for y in loop(0, height):
            for number in loop(0, len(SIDES) * len(RUNS)):
                side, run = number // len(RUNS), number % len(RUNS)
                for x in across(width):
                    sigma, base = deviation.row(plane, y)[x], corners(guess, plane, y, x=x)
                    root = mean_of(corners(counts, side, run, plane, y, x=x)).sqrt()
                    presence = sigma * root / full_roots.first.one(run)
                    channels.row(PRESENCE + number, plane, y)[x] = presence
                    pixels = corners(means, side, run, plane, y, x=x)
                    for n, value in enumerate(_differences(pixels, base, root, sigma)):
                        channels.row(RUN_MEANS + 4 * number + n, plane, y)[x] = value
                    with when(run.equals(0)):
                        pixels = corners(followed, side, plane, y, x=x)
                        for n, value in enumerate(_differences(pixels, base, root, sigma)):
                            channels.row(FOLLOWED + 4 * side + n, plane, y)[x] = value


def _differences(
    run: list[Vector], guess: list[Vector], root: Vector, sigma: Vector
) -> list[Vector]:
    pairs = zip(run, guess, strict=True)
    return [_limited((pixel - base) * root, _NEIGHBOUR_LIMIT * sigma) for pixel, base in pairs]


def _limited(values: Vector, limit: Vector) -> Vector:
    return values.clip(-limit, limit)
