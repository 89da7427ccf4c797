"""A piece of a plane, with where it came from."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_hush.aliases import Array


@dataclass(frozen=True, eq=False)
class Piece:
    #: Of contrast 255, if it is clean.
    pixels: Array
    #: Of its image, for the user.
    name: str
    #: The same for all planes and channels that are known to show one field of view.
    field: Hashable
    #: Its first row and column in the plane.
    corner: tuple[int, int]
    #: What is learnt from in its place, if that is not the pixels themselves.
    scene: Any = None
    #: Of a mosaic, its pixels are those of one phase, and its scene holds all four.
    phases: int = 1

    @property
    def detail(self) -> float:
        return float(np.abs(np.diff(self.pixels)).mean())

    def halves(self) -> tuple[Self, Self]:
        """Cut across its longer side."""
        (height, width), (top, left) = self.pixels.shape, self.corner
        if height >= width:
            first, second = np.split(self.pixels, [height // 2], axis=0)
            corner = (top + height // 2, left)
        else:
            first, second = np.split(self.pixels, [width // 2], axis=1)
            corner = (top, left + width // 2)
        return replace(self, pixels=first), replace(self, pixels=second, corner=corner)
