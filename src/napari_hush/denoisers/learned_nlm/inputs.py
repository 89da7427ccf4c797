"""The network's inputs, for training and denoising alike. Pixels are in units of σ.

All inputs are bounded and free of the block's mean, so one network serves any noise level,
contrast and offset.
"""

import math

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array, Index
from napari_hush.denoisers.learned_nlm.network import BLOCK, PIXELS, Features
from napari_hush.denoisers.nlm.filter import NonLocalMeans, gaussian_window, plane_halo
from napari_hush.kernels.compiled import kernel, scalar_exp2_negative
from napari_hush.tiling.tile import Tile

#: The paper's similarity window. Its search window is the block itself.
SIMILARITY_WINDOW = 4
SIMILARITY_ALPHA = 1.5
SIMILARITY_H = 2.0
_TAPS = gaussian_window(SIMILARITY_WINDOW, SIMILARITY_ALPHA)
_WINDOW = (np.outer(_TAPS, _TAPS) * math.log2(math.e) / SIMILARITY_H**2).astype(np.float32)


def margin(features: Features) -> int:
    """How far beyond a block its inputs look."""
    wide = plane_halo(features.patch_size, features.search_size)
    return max(SIMILARITY_WINDOW // 2, wide if features.inputs == "means" else 0)


class BlockInputs:
    """The inputs of any block in a region. `padded` holds the region with its `margin`."""

    def __init__(self, features: Features, padded: Array, origin: Index = (0, 0)) -> None:
        self._count, self._margin = features.count, margin(features)
        self._padded = np.ascontiguousarray(padded)
        core = tuple(slice(self._margin, length - self._margin) for length in padded.shape)
        self._residual = np.zeros((0, 0), np.float32)
        if features.inputs == "means":
            sizes = (features.patch_size, features.search_size)
            means = NonLocalMeans(*sizes, features.alpha, features.h, floor=2, patchwise=True)
            self._residual = np.ascontiguousarray(padded[core] - means(Tile(padded, origin, core)))

    def at(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """The inputs of the blocks that start here, and each one's standard deviation."""
        inputs = np.empty((len(rows), self._count), np.float32)
        spreads = np.empty(len(rows), np.float32)
        _fill(self._padded, self._margin, self._residual, _WINDOW, rows, columns, inputs, spreads)
        return inputs, spreads


@kernel
def _fill(
    padded: Array,
    margin: int,
    residual: Array,
    window: Array,
    rows: Array,
    columns: Array,
    inputs: Array,
    spreads: Array,
) -> None:
    # A block with its surroundings, flat, so that all its similarities are one long loop.
    reach, pitch = SIMILARITY_WINDOW // 2, BLOCK + SIMILARITY_WINDOW
    local = np.zeros(pitch * pitch, np.float32)
    distances = np.empty(BLOCK * pitch, np.float32)
    for n in range(len(rows)):
        top, left = uint64(rows[n] + margin - reach), uint64(columns[n] + margin - reach)
        for y in range(uint64(pitch - 1)):
            for x in range(uint64(pitch - 1)):
                local[y * uint64(pitch) + x] = padded[top + y, left + x]
        for y in range(BLOCK):
            for x in range(BLOCK):
                inputs[n, y * BLOCK + x] = local[(y + reach) * pitch + x + reach]
        mean = variance = 0.0
        for i in range(PIXELS):
            mean += inputs[n, i] / PIXELS
        for i in range(PIXELS):
            inputs[n, i] -= np.float32(mean)
            variance += inputs[n, i] ** 2 / PIXELS
        spreads[n] = math.sqrt(variance)
        flatness = np.float32(1 / math.sqrt(variance + 1))
        for i in range(PIXELS):
            inputs[n, i] *= flatness
        inputs[n, -1] = flatness

        if inputs.shape[1] > 2 * PIXELS:
            distances[:] = 0
            for y, x in np.ndindex(window.shape):
                start, share = uint64(y * pitch + x), window[y, x]
                centre = local[start + uint64(BLOCK // 2 * (pitch + 1))]
                for i in range(BLOCK * pitch):
                    difference = local[start + uint64(i)] - centre
                    distances[i] += share * difference * difference
            for y in range(BLOCK):
                for x in range(BLOCK):
                    inputs[n, PIXELS + y * BLOCK + x] = scalar_exp2_negative(
                        distances[y * pitch + x]
                    )
        if inputs.shape[1] > 3 * PIXELS:
            for y in range(BLOCK):
                for x in range(BLOCK):
                    place = uint64(rows[n] + y), uint64(columns[n] + x)
                    inputs[n, 2 * PIXELS + y * BLOCK + x] = residual[place]
