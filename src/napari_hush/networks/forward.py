"""A U-Net's forward pass. It is what Keras computes, several times as fast and on any thread."""

import math
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.kernels.aligned import aligned_empty, aligned_zeros
from napari_hush.kernels.matrices import packed, whole_vectors
from napari_hush.kernels.vectors import (
    LANES,
    Integer,
    Lanes,
    Memory,
    loop,
    minimum,
    transposed,
    vector_kernel,
    when,
    where,
)
from napari_hush.networks import convolutions
from napari_hush.networks.architecture import SQUARE
from napari_hush.networks.cells import Box
from napari_hush.networks.convolutions import SPARE, run_layer
from napari_hush.networks.schedule import schedule
from napari_hush.networks.unet import UNet

_MODES = {"set": convolutions.SET, "rectify": convolutions.RECTIFY, "add": convolutions.ADD}
_CHANGES_OF_SCALE = {"down": convolutions.DOWN, "up": convolutions.UP}


def forward(network: UNet, inputs: Array, wanted: Box) -> Array:
    """The output for each 2 × 2 square of a box, which is in pixels and covers whole cells.

    The last three axes are rows, columns and channels. Any before them hold further planes.
    Inputs from `empty_channels` are not copied.
    """
    architecture, kernels = network.architecture, _prepared(network)
    *leading, height, width, channels = inputs.shape
    given = np.ascontiguousarray(np.moveaxis(inputs, -1, 0), np.float32)
    given = given.reshape(channels, -1, height, width)
    top, left, bottom, right = (at // 2 for at in wanted)
    found = aligned_empty(architecture.outputs, given.shape[1], bottom - top, right - left)

    plan = schedule(architecture, (given.shape[1], 2 * height, 2 * width), tuple(wanted))
    rings = _in_one_block([(n, 1 + cells + SPARE, whole_vectors(c)) for n, cells, c in plan.rings])
    by_shape = {kernel.shape: kernel for kernel in kernels.values()}
    scratch = {shape: convolutions.scratch_for(kernel) for shape, kernel in by_shape.items()}
    for band in range(len(plan.outputs.done) - 1):
        _load(given, plan.inputs.rows_in(band), plan.inputs.columns, rings[0])
        for layer, source, target, strips, columns, done in plan.layers:
            action = _MODES[layer.mode] if layer.kind == "same" else _CHANGES_OF_SCALE[layer.kind]
            kernel, part = kernels[layer.name], strips[done[band] : done[band + 1]]
            run_layer(
                action, rings[source], kernel, rings[target], part, columns, scratch[kernel.shape]
            )
        _unload(rings[-1], plan.outputs.rows_in(band), (top, left), found)
    if (shortcut := architecture.shortcut) is not None:
        found[:SQUARE] += given[shortcut : shortcut + SQUARE, :, top:bottom, left:right]
    return np.moveaxis(found.reshape(-1, *leading, *found.shape[2:]), 0, -1)


def _in_one_block(shapes: list[Index]) -> list[Array]:
    """Zeros. glibc would return many small blocks to the system after each small image."""
    ends = list(accumulate(map(math.prod, shapes), initial=0))
    block = aligned_zeros(ends[-1])
    return [block[a:b].reshape(shape) for (a, b), shape in zip(pairwise(ends), shapes, strict=True)]


@vector_kernel
def _load(inputs: Memory, rows: Memory, columns: tuple[Integer, Integer], ring: Memory) -> None:
    """From a plane for each channel to a vector for each cell."""
    channels, (left, right) = inputs.shape[0], columns
    for n in loop(0, rows.shape[0]):
        plane, y, place = (rows.row(n).integer(k) for k in range(3))
        for x in loop(left, right, LANES):
            for first in loop(0, channels, LANES):
                # No lane is read of a channel that is not there, so it holds zeros.
                vectors = [
                    inputs.row(first + k, plane, y)[
                        Lanes(x, where(first + k < channels, right - x, 0))
                    ]
                    for k in range(LANES)
                ]
                for k, cell in enumerate(transposed(vectors)):
                    ring.row(place, 1 + minimum(x + k, right))[first] = cell


@vector_kernel
def _unload(ring: Memory, rows: Memory, corner: tuple[Integer, Integer], outputs: Memory) -> None:
    (top, left), width = corner, outputs.shape[3]
    for n in loop(0, rows.shape[0]):
        plane, y, place = (rows.row(n).integer(k) for k in range(3))
        for x in loop(0, width, LANES):
            cells = [ring.row(place, 1 + left + minimum(x + k, width))[0] for k in range(LANES)]
            for channel, values in enumerate(transposed(cells)):
                with when(outputs.shape[0] > channel):
                    outputs.row(channel, plane, y - top)[Lanes(x, width - x)] = values


@lru_cache(maxsize=6)
def _prepared(network: UNet) -> dict[str, Array]:
    prepared = {}
    for layer in network.architecture.layers:
        kernel = network.kernels[layer.name]
        if layer.kind == "same":
            spare_inputs = whole_vectors(kernel.shape[2]) - kernel.shape[2]
            kernel = np.pad(kernel, [(0, 0), (0, 0), (0, spare_inputs), (0, 0)])
            prepared[layer.name] = convolutions.transformed(kernel)
        else:
            prepared[layer.name] = packed(kernel.reshape(1, -1, kernel.shape[-1]))
    return prepared
