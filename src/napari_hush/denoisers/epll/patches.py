"""EPLL's patch step on a sparse grid whose jitter depends on the place in the whole image."""

from dataclasses import dataclass

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.kernel import mean_noise
from napari_hush.denoisers.epll.prior import PATCH, Prior
from napari_hush.denoisers.epll.tables import SHORTLIST, WHITE, Grain, tables
from napari_hush.tiling.tile import Tile


@dataclass(frozen=True)
class PatchStep:
    prior: Prior
    stride: int
    shortlist: int = SHORTLIST
    grain: Grain = WHITE

    def __call__(self, tile: Tile, variance: float, round_: int, margin: int) -> Array:
        """Each pixel's mean patch estimate. It is valid up to `margin` pixels around the core."""
        height, width = tile.pixels.shape
        image = np.ascontiguousarray(tile.pixels)
        if min(height, width) < PATCH:
            lacking = ((0, max(PATCH - height, 0)), (0, max(PATCH - width, 0)))
            image = np.pad(image, lacking, "symmetric")
        wanted = np.True_
        corners = []
        for along, length, part in zip(
            self._grid(tile, round_), image.shape, tile.core, strict=True
        ):
            inside = along.clip(0, length - PATCH)
            wanted = wanted & (inside + PATCH > part.start - margin) & (inside < part.stop + margin)
            corners.append(inside)
        flat = (corners[0] * image.shape[1] + corners[1])[wanted]
        noise = mean_noise(image, flat, tables(self.prior, self.grain, variance), self.shortlist)
        estimate: Array = tile.pixels - noise[:height, :width]
        return estimate

    def _grid(self, tile: Tile, round_: int) -> tuple[Array, Array]:
        """Patch corners in the tile's coordinates. The jitter leaves no pixel out."""
        stride = self.stride
        # Patches may hang over the image's edge by this much, and are then moved inside.
        overhang = 0 if stride == 1 else PATCH
        shifts = (round_ * (stride // 2 + 1) % stride, round_ * (round_ + 1) // 2 % stride)
        top, left = (start + shift for start, shift in zip(tile.origin, shifts, strict=True))
        rows, columns = (
            np.arange(
                (start - overhang) // stride, (start + length - PATCH + overhang) // stride + 1
            )
            for start, length in zip((top, left), np.maximum(tile.pixels.shape, PATCH), strict=True)
        )
        rows = rows[:, None]
        scrambled = _scramble(rows * 73_856_093 + columns * 19_349_663 + round_ * 83_492_791)
        jitter = min(stride, PATCH + 1 - stride)
        return (
            rows * stride - top + (scrambled >> 16) % jitter,
            columns * stride - left + (scrambled & 0xFFFF) % jitter,
        )


def _scramble(keys: Array) -> Array:
    bits = keys.astype(np.uint32)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        bits = (bits ^ bits >> 16) * np.uint32(multiplier)
    scrambled: Array = bits ^ bits >> 16
    return scrambled
