"""The U-Net's forward pass. It is what Keras computes, in a third of the time and on any thread."""

from functools import lru_cache

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep import convolutions
from napari_hush.denoisers.deep.convolutions import ADD, GROUP, KEEP, RECTIFY, SPARE, Box
from napari_hush.denoisers.deep.unet import INPUTS, OUTPUTS, WIDTHS, UNet
from napari_hush.kernels.matrices import COLUMNS, aligned_zeros, packed
from napari_hush.kernels.vectors import LANES

#: The coarsest cell's edge in pixels.
CELL = 8
#: How many pixels beyond whole cells the result looks.
REACH = 48


def find_noise(network: UNet, inputs: Array, wanted: Box) -> Array:
    """The noise in each 2 × 2 square of a region, which is in pixels and covers whole cells."""
    run = _Pass(_prepared(network), inputs.shape[:2], wanted)
    given = run.map(0, COLUMNS)
    given[1:-SPARE, 1:-SPARE, :INPUTS] = inputs
    fine, middle, coarse = (run.map(scale, width) for scale, width in enumerate(WIDTHS))
    between = [run.map(scale, width) for scale, width in enumerate(WIDTHS)]
    # Each layer computes only the margin, in pixels, that the later ones look at.
    run.convolve("head", given, fine, 0, 44, KEEP)
    run.block("in0", fine, between[0], 0, 40)
    run.change_scale("down0", fine, middle, 1, 40)
    run.block("in1", middle, between[1], 1, 32)
    run.change_scale("down1", middle, coarse, 2, 32)
    run.block("bottom", coarse, between[2], 2, 16)
    run.change_scale("up1", middle, coarse, 2, 16)
    run.block("out1", middle, between[1], 1, 8)
    run.change_scale("up0", fine, middle, 1, 8)
    run.block("out0", fine, between[0], 0, 2)
    result = run.map(0, LANES)
    run.convolve("tail", fine, result, 0, 0, KEEP)
    top, left, bottom, right = run.region(0, 0)
    noise: Array = result[1:, 1:][top:bottom, left:right, :OUTPUTS]
    return noise + inputs[top:bottom, left:right, 4:8]


@lru_cache(maxsize=4)
def _prepared(network: UNet) -> dict[str, Array]:
    spare_inputs = [(0, 0), (0, 0), (0, COLUMNS - INPUTS), (0, 0)]
    kernels = network.kernels | {"head": np.pad(network.kernels["head"], spare_inputs)}
    return {
        name: convolutions.transformed(kernel)
        if len(kernel) == 3
        else packed(kernel.reshape(-1, kernel.shape[-1]))
        for name, kernel in kernels.items()
    }


class _Pass:
    def __init__(self, kernels: dict[str, Array], shape: tuple[int, ...], wanted: Box) -> None:
        self._kernels, self._shape, self._wanted = kernels, shape, wanted

    def map(self, scale: int, channels: int) -> Array:
        return aligned_zeros(*((length >> scale) + 1 + SPARE for length in self._shape), channels)

    def region(self, scale: int, margin: int) -> Box:
        top, left, bottom, right = self._wanted
        height, width = (2 * length for length in self._shape)
        return (
            max(top - margin, 0) >> scale + 1,
            max(left - margin, 0) >> scale + 1,
            min(bottom + margin, height) >> scale + 1,
            min(right + margin, width) >> scale + 1,
        )

    def convolve(
        self, name: str, source: Array, target: Array, scale: int, margin: int, mode: int
    ) -> None:
        kernel = self._kernels[name]
        # The spare row keeps the 36 planes from sharing their places in the cache.
        scratch = (
            aligned_zeros(36, GROUP + 1, source.shape[2]),
            aligned_zeros(36, GROUP + 1, kernel.shape[1] * COLUMNS),
            aligned_zeros(36 * max(WIDTHS)),
        )
        convolutions.convolve(source, kernel, target, self.region(scale, margin), mode, scratch)

    def block(self, name: str, values: Array, between: Array, scale: int, margin: int) -> None:
        self.convolve(f"{name}a", values, between, scale, margin + (2 << scale), RECTIFY)
        self.convolve(f"{name}b", between, values, scale, margin, ADD)

    def change_scale(self, name: str, fine: Array, coarse: Array, scale: int, margin: int) -> None:
        scratch = aligned_zeros(GROUP, 4 * fine.shape[2]), aligned_zeros(GROUP, coarse.shape[2])
        region, up = self.region(scale, margin), name.startswith("up")
        convolutions.change_scale(fine, self._kernels[name], coarse, region, up, *scratch)
