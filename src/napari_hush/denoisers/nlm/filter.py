"""Non-local means on one tile."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.nlm.kernel import GUARD, Patch, Taps, accumulate, spread_weights
from napari_hush.products import aligned_zeros
from napari_hush.tile import Tile

#: Rows are a multiple of this long, so that no loop ends in a slow scalar tail.
_ROW_UNIT = 32
_WIDE_SEARCH = 17


@dataclass(frozen=True)
class NonLocalMeans:
    """Weights are exp(-max(d - floor, 0) / h²), where d is the windowed mean squared distance."""

    patch_size: int
    search_size: int
    alpha: float
    h: float
    floor: float
    patchwise: bool
    patch_depth: int = 1
    search_depth: int = 1

    def __call__(self, tile: Tile) -> Array:
        if tile.pixels.ndim == 2:
            slab = Tile(tile.pixels[None], (0, *tile.origin), (slice(0, 1), *tile.core))
            plane: Array = self(slab)[0]
            return plane
        z_halo = self.search_depth // 2 + self.patch_depth // 2
        halo = plane_halo(self.patch_size, self.search_size)
        depth, height, width = tile.core_shape
        padded = tile.padded((z_halo, halo, halo))
        # A spare row at each end takes the reads that run past a row's end.
        planes, rows, columns = padded.shape
        block = aligned_zeros(planes, rows + 2, columns + -columns % _ROW_UNIT)
        block[:, 1:-1, :columns] = padded
        top = halo + 1

        spread, stride = self._spread()
        patch = self._patch(spread, stride)
        sums = aligned_zeros(4, *block.shape)
        accumulate(
            block.ravel(),
            block.shape[1:],
            (z_halo, z_halo + depth, top, top + height),
            tile.core_origin[1] - top,
            self._offsets(),
            patch,
            sums.reshape(4, -1),
            aligned_zeros(4, len(spread) * block.shape[2] + 2 * GUARD),
        )
        pull, weight, opposite_pull, opposite_weight = sums
        if self._paired:
            pull -= opposite_pull
            weight += opposite_weight
        spread_weights(weight.ravel(), block.shape[2], patch.spread, opposite_weight.ravel())
        core = np.s_[z_halo : z_halo + depth, top : top + height, halo : halo + width]
        result: Array = block[core] + pull[core] / (1 + stride * weight[core])
        return result

    @property
    def _paired(self) -> bool:
        """Whether each offset has its opposite in the window, so that one weight serves both."""
        return self.search_size % 2 == 1

    def _offsets(self) -> Array:
        in_plane = range(-(self.search_size // 2), (self.search_size + 1) // 2)
        across = range(-(self.search_depth // 2), self.search_depth // 2 + 1)
        offsets = [
            offset
            for offset in product(across, in_plane, in_plane)
            if (offset > (0, 0, 0) if self._paired else any(offset))
        ]
        return np.array(offsets).reshape(-1, 3)

    def _patch(self, spread: Array, stride: int) -> Patch:
        window = gaussian_window(self.patch_size, self.alpha)
        scale = math.log2(math.e) / self.h**2
        by_phase = np.pad(spread * stride, (0, -len(spread) % stride)).reshape(-1, stride).T
        return Patch(
            _taps(window),
            _taps(window * scale / self.patch_depth),
            np.float32(self.floor * scale),
            self.patch_depth,
            _taps(spread[::-1]),
            tuple(map(_taps, by_phase)),
        )

    def _spread(self) -> tuple[Array, int]:
        """How a weight is shared among its patch's pixels, and the rows from patch to patch."""
        if not self.patchwise:
            return np.ones(1), 1
        # Patches that overlap by half lose 0.04 dB to patches on every row, at a third of the cost.
        # A wide search finds so many partners that the patches hardly need to overlap.
        wide = self.search_size >= _WIDE_SEARCH
        stride = max(self.patch_size - 1, 1) if wide else (self.patch_size + 1) // 2
        shares = gaussian_window(self.patch_size, self.patch_size / 5)
        return np.pad(shares, (0, 1 - self.patch_size % 2)), stride


def plane_halo(patch_size: int, search_size: int) -> int:
    return search_size // 2 + 2 * (patch_size // 2)


def gaussian_window(size: int, alpha: float) -> Array:
    """Taps that sum to one. An even window has its extra tap before the centre."""
    taps = np.exp(-0.5 * ((np.arange(size) - size // 2) / alpha) ** 2)
    window: Array = taps / taps.sum()
    return window


def _taps(values: Array) -> Taps:
    return tuple(values.astype(np.float32))
