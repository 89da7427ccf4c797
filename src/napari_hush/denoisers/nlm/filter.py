"""Non-local means on one tile."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.nlm.kernel import (
    GROUP,
    GUARD,
    Layout,
    Patch,
    Taps,
    accumulate,
    finish,
    interleave,
)
from napari_hush.kernels.matrices import aligned_zeros
from napari_hush.kernels.vectors import LANES
from napari_hush.tiling.tile import Tile

_WIDE_SEARCH = 17
#: In a wide search, a patch of this size validates as well if its outer ring takes no weight.
_TRIMMED = 7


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
        planes, rows, columns = padded.shape
        run, margin = -(-columns // LANES), self.search_size // 2
        block = aligned_zeros(planes * rows, run + 2 * margin, LANES)
        interleave(np.ascontiguousarray(padded).reshape(-1, columns), margin, block)

        patch, layout = self._patch(), Layout(rows, block[0].size, run * LANES)
        sums = aligned_zeros(2, block.size)
        accumulate(
            block.ravel(),
            layout,
            (z_halo, z_halo + depth, halo, halo + height),
            tile.core_origin[1] - halo,
            _groups(self.search_size, self.search_depth, patch.stride),
            patch,
            sums,
            aligned_zeros(GROUP + 2, layout.width + 2 * GUARD),
        )
        result = np.empty((depth, height, LANES, run), np.float32)
        for z, plane in enumerate(result, z_halo):
            finish(block.ravel(), sums, z * rows + halo, layout, patch.down, plane)
        return result.reshape(depth, height, -1)[..., halo : halo + width]

    def _patch(self) -> Patch:
        window = gaussian_window(self.patch_size, self.alpha)
        scale = math.log2(math.e) / self.h**2
        spread, stride = self._spread()
        return Patch(
            _taps(window),
            _taps(window * scale / self.patch_depth),
            np.float32(self.floor * scale),
            self.patch_depth,
            _taps(spread[::-1]),
            _taps(spread * stride),
            stride,
            paired=self.search_size % 2 == 1,
        )

    def _spread(self) -> tuple[Array, int]:
        """How a weight is shared among its patch's pixels, and the rows from patch to patch."""
        if not self.patchwise:
            return np.ones(1), 1
        # Patches that overlap by half lose 0.04 dB to patches on every row, at a third of the cost.
        # A wide search finds so many partners that the patches hardly need to overlap.
        wide = self.search_size >= _WIDE_SEARCH
        stride = max(self.patch_size - 1, 1) if wide else (self.patch_size + 1) // 2
        if wide and self.patch_size == _TRIMMED:
            return gaussian_window(_TRIMMED - 2, 2), stride
        shares = gaussian_window(self.patch_size, self.patch_size / 5)
        return np.pad(shares, (0, 1 - self.patch_size % 2)), stride


@lru_cache(maxsize=16)
def _groups(size: int, depth: int, stride: int) -> Array:
    """The search window's offsets, as the kernel takes them. An odd one needs only half."""
    in_plane = range(-(size // 2), (size + 1) // 2)
    alike = defaultdict(list)
    for dz, dy, dx in product(range(-(depth // 2), depth // 2 + 1), in_plane, in_plane):
        if (dz, dy, dx) > (0, 0, 0) if size % 2 else any((dz, dy, dx)):
            # The rows that are compared change with the offset, so that none stands out.
            alike[dz, dy, (dx + dy) % stride].append(dx)
    parts = (
        (key, dxs[n : n + GROUP]) for key, dxs in alike.items() for n in range(0, len(dxs), GROUP)
    )
    rows = [[*key, len(dxs), *dxs, *[0] * (GROUP - len(dxs))] for key, dxs in parts]
    return np.array(rows, np.int64).reshape(-1, 4 + GROUP)


def plane_halo(patch_size: int, search_size: int) -> int:
    return search_size // 2 + 2 * (patch_size // 2)


def gaussian_window(size: int, alpha: float) -> Array:
    """Taps that sum to one. An even window has its extra tap before the centre."""
    taps = np.exp(-0.5 * ((np.arange(size) - size // 2) / alpha) ** 2)
    window: Array = taps / taps.sum()
    return window


def _taps(values: Array) -> Taps:
    return tuple(values.astype(np.float32))
