"""Non-local means on one tile."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.nlm.kernel import KernelForm, accumulate, finish
from napari_hush.denoisers.nlm.lanes import LaneBlocks
from napari_hush.kernels.aligned import aligned_zeros
from napari_hush.kernels.vectors import LANES, has_avx512
from napari_hush.tiling.tile import Tile

#: The most offsets in a group, and columns in a comb.
_GROUP, _COLUMNS = 7, 4
#: If more than this share of the groups are as large as the largest, one table serves for all.
_MOSTLY_FULL = 0.7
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
        reach = plane_halo(self.patch_size, self.search_size)
        halo = self.search_depth // 2 + self.patch_depth // 2, reach, reach
        shares, stride = self._shares_and_stride()
        # Twice as many offsets then share their rows of patches, and with them their loads.
        spacing = stride // 2 if self._is_trimmed else stride
        tables = _groups(self.search_size, self.search_depth, stride, spacing)
        sizes = [int(groups[:, -1].max()) for groups in tables]
        columns = min(_COLUMNS, _most_sums() // max(sizes, default=1))
        # Patches and combs lie at the same places of the image in every tile and every block.
        periods = stride, columns * spacing
        blocks = LaneBlocks.of(tile.core_shape, halo, periods)
        # Combs and groups reach this far beyond a row's ends. What they do there is not used.
        spare = (2 * _COLUMNS + _GROUP) * spacing + reach + self.patch_size
        pixels, pulls, weights = blocks.zeros(3, halo, spare)
        blocks.fill(pixels, tile.padded(halo, beyond=np.subtract(blocks.shape, tile.core_shape)))

        scratch = aligned_zeros(_GROUP, pixels.shape[2] + 3 * spare, LANES)[:, 2 * spare :]
        is_paired, taps = self.search_size % 2 == 1, self._taps(shares, stride)
        for groups, group in zip(tables, sizes, strict=True):
            accumulate(
                (pixels, pulls, weights),
                (*halo[:2], blocks.size[2]),
                ((tile.core_origin[1] - reach) % stride, tile.core_origin[2] % periods[1]),
                groups,
                taps,
                scratch,
                form=KernelForm(self.patch_depth, stride, group, columns, spacing, is_paired),
            )
        core = tuple(slice(n, n + length) for n, length in zip(halo, blocks.size, strict=True))
        finish(pixels[core], pulls[core], weights[core], taps[-1])
        result: Array = blocks.joined(pulls[core])[tuple(map(slice, tile.core_shape))]
        return result

    def _taps(self, shares: Array, stride: int) -> tuple[Any, ...]:
        """In the order of the kernel's `Taps`. The last are each row's share of a weight."""
        window = gaussian_window(self.patch_size, self.alpha)
        distances = np.arange(self.patch_size // 2, 0, -1)
        ratios = np.exp((0.5 - distances) / self.alpha**2)
        scale = math.log2(math.e) / self.h**2
        exponent = window * window.max() * scale / self.patch_depth
        across, down = shares[::-1], shares * stride
        return (
            tuple(ratios),
            tuple(exponent),
            self.floor * scale,
            tuple(across),
            down.astype(np.float32),
        )

    @property
    def _is_trimmed(self) -> bool:
        return self.patchwise and self.search_size >= _WIDE_SEARCH and self.patch_size == _TRIMMED

    def _shares_and_stride(self) -> tuple[Array, int]:
        """How a weight is shared among its patch's pixels, and the rows from patch to patch."""
        if not self.patchwise:
            return np.ones(1), 1
        # Patches that overlap by half lose 0.04 dB to patches on every row, at a third of the cost.
        # A wide search finds so many partners that the patches hardly need to overlap.
        wide = self.search_size >= _WIDE_SEARCH
        stride = max(self.patch_size - 1, 1) if wide else (self.patch_size + 1) // 2
        if self._is_trimmed:
            return gaussian_window(_TRIMMED - 2, 2), stride
        shares = gaussian_window(self.patch_size, self.patch_size / 5)
        return np.pad(shares, (0, 1 - self.patch_size % 2)), stride


def _most_sums() -> int:
    """Those of so many pairs of an offset and a column fit the processor's registers."""
    return 21 if has_avx512() else 4


@lru_cache(maxsize=16)
def _groups(size: int, depth: int, stride: int, spacing: int) -> list[Array]:
    """The search window's offsets, as the kernel takes them. An odd one needs only half.

    All groups of a table take as long as its largest, so many smaller ones get their own table.
    """
    in_plane = range(-(size // 2), (size + 1) // 2)
    offsets = [
        offset
        for offset in product(range(-(depth // 2), depth // 2 + 1), in_plane, in_plane)
        if (offset > (0, 0, 0) if size % 2 else any(offset))
    ]
    groups, left, most = [], set(offsets), min(_GROUP, _most_sums())
    for dz, dy, dx in offsets:
        count = 0
        while count < most and (member := (dz, dy, dx + count * spacing)) in left:
            left.remove(member)
            count += 1
        if count:
            # The rows that are compared change with the offset, so that none stands out.
            groups.append((dz, dy, (stride // spacing * dx + dy) % stride, dx, count))
    if not groups:
        return []
    table = np.array(groups, np.int64)
    is_full = table[:, -1] == table[:, -1].max()
    return [table] if is_full.mean() > _MOSTLY_FULL else [table[is_full], table[~is_full]]


def plane_halo(patch_size: int, search_size: int) -> int:
    return search_size // 2 + 2 * (patch_size // 2)


def gaussian_window(size: int, alpha: float) -> Array:
    """Taps that sum to one. An even window has its extra tap before the centre."""
    taps = np.exp(-0.5 * ((np.arange(size) - size // 2) / alpha) ** 2)
    window: Array = taps / taps.sum()
    return window
