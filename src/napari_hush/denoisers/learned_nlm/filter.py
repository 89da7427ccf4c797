"""Learned NLM on one tile: blocks at stride 2, and their aggregation."""

from dataclasses import dataclass

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.learned_nlm.inputs import BlockInputs, margin
from napari_hush.denoisers.learned_nlm.network import BLOCK, Network
from napari_hush.kernels.compiled import inner_loop
from napari_hush.tiling.tile import Tile

STRIDE = 2
AGGREGATIONS = ("weighted", "plain", "gaussian")
_BATCH = 512


def halo(network: Network) -> int:
    return BLOCK - 1 + margin(network.features)


def position_weights(network: Network, aggregation: str) -> Array:
    """Each position's share of a pixel. The 16 positions that meet in one pixel sum to one."""
    bell = np.exp(-0.5 * ((np.arange(BLOCK) - (BLOCK - 1) / 2) / 2) ** 2)
    weights = {
        "weighted": 1 / network.errors,
        "plain": np.ones((BLOCK, BLOCK)),
        "gaussian": np.outer(bell, bell),
    }[aggregation].reshape(BLOCK // STRIDE, STRIDE, BLOCK // STRIDE, STRIDE)
    shares = weights / weights.sum(axis=(0, 2), keepdims=True)
    return np.asarray(shares, np.float32).reshape(BLOCK, BLOCK)


@dataclass(frozen=True)
class LearnedMeans:
    network: Network
    sigma: float
    aggregation: str

    def __call__(self, tile: Tile) -> Array:
        reach, overhang = halo(self.network), BLOCK - 1
        padded = tile.padded((reach, reach)) / np.float32(self.sigma)
        origin = tuple(start - reach for start in tile.core_origin)
        inputs = BlockInputs(self.network.features, padded, origin)
        # Blocks start at even places in the whole image, so that tiles agree.
        starts = [
            np.arange((overhang - start) % STRIDE, length + overhang, STRIDE)
            for start, length in zip(tile.core_origin, tile.core_shape, strict=True)
        ]
        rows, columns = (grid.ravel() for grid in np.meshgrid(*starts, indexing="ij"))
        weights = position_weights(self.network, self.aggregation)
        noise = np.zeros(np.add(tile.core_shape, 2 * overhang), np.float32)
        for first in range(0, len(rows), _BATCH):
            corners = rows[first : first + _BATCH], columns[first : first + _BATCH]
            values, spreads = inputs.at(*corners)
            _aggregate(self.network(values), spreads, weights, *corners, noise)
        core = noise[overhang:-overhang, overhang:-overhang]
        result: Array = tile.pixels[tile.core] - np.float32(self.sigma) * core
        return result


@inner_loop
def _aggregate(
    blocks: Array, spreads: Array, weights: Array, rows: Array, columns: Array, noise: Array
) -> None:
    for n in range(len(rows)):
        # A block that varies far less than the noise would holds that much less of it.
        share = min(np.float32(2) * spreads[n], np.float32(1))
        for y in range(BLOCK):
            for x in range(BLOCK):
                place = np.uint64(rows[n] + y), np.uint64(columns[n] + x)
                noise[place] += share * weights[y, x] * blocks[n, y * BLOCK + x]
