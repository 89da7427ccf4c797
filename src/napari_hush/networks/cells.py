"""Rectangles of whole network cells, which lie at the same places of the image in every tile."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.tiling.tile import Tile

#: The first row and column, and one past the last.
Box = tuple[int, int, int, int]


class Area(NamedTuple):
    """In the whole image's rows and columns. It may end up to a cell beyond the image."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of_core(cls, tile: Tile) -> Self:
        (top, left), (height, width) = tile.core_origin[-2:], tile.core_shape[-2:]
        return cls(top, left, top + height, left + width)

    @classmethod
    def of_pixels(cls, tile: Tile) -> Self:
        (top, left), (height, width) = tile.origin[-2:], tile.pixels.shape[-2:]
        return cls(top, left, top + height, left + width)

    @classmethod
    def around(cls, areas: Sequence[Self]) -> Self:
        tops, lefts, bottoms, rights = zip(*areas, strict=True)
        return cls(min(tops), min(lefts), max(bottoms), max(rights))

    @property
    def corner(self) -> Index:
        return self.top, self.left

    def grown(self, margin: int, cell: int, limits: Self) -> Self:
        """By this margin, as far as `limits` go, and then to whole cells."""
        top, left = (max(at - margin, end) for at, end in zip(self[:2], limits[:2], strict=True))
        bottom, right = (
            min(at + margin, end) for at, end in zip(self[2:], limits[2:], strict=True)
        )
        return type(self)(
            top // cell * cell,
            left // cell * cell,
            -(-bottom // cell) * cell,
            -(-right // cell) * cell,
        )

    def as_core_of(self, tile: Tile) -> Tile:
        top, left, bottom, right = self.box_in(self.of_pixels(tile))
        return replace(tile, core=(*tile.core[:-2], slice(top, bottom), slice(left, right)))

    def box_in(self, outer: Self) -> Box:
        top, left = self.top - outer.top, self.left - outer.left
        return top, left, top + self.bottom - self.top, left + self.right - self.left

    def cut_from(self, planes: Array, outer: Self, step: int = 1) -> Array:
        """`planes` cover `outer`, with a value for every `step` pixels."""
        top, left, bottom, right = (at // step for at in self.box_in(outer))
        return planes[..., top:bottom, left:right]


def to_whole_cells(planes: Array, cell: int) -> Array:
    """Mirrored beyond the image's end."""
    lacking = [(0, -length % cell) for length in planes.shape[-2:]]
    if not any(after for _, after in lacking):
        return planes
    return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + lacking, "symmetric")
