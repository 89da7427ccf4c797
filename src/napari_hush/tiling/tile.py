"""A tile, as a method sees it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from napari_hush.aliases import Array, Index

#: For Y, X and any other axis that a filter sees, how far from a pixel the input can affect it.
Halo: TypeAlias = Mapping[str, int]


def in_plane(reach: int) -> dict[str, int]:
    return {"Y": reach, "X": reach}


def halo_axes(halo: Halo) -> str:
    """The axes of a tile with this halo, in their order."""
    return "".join(name for name in "TZYX" if name in halo)


def widest(halos: Iterable[Halo]) -> dict[str, int]:
    first, *others = halos
    return {axis: max(one[axis] for one in (first, *others)) for axis in first}


@dataclass(frozen=True)
class Tile:
    """A piece of an image with a halo around it, which ends where the image does.

    `origin` is the place of the first of `pixels` in the whole image, and `core` is the part of
    `pixels` for which a result is wanted. Both cover its `halo_axes`. Samples may follow.
    """

    pixels: Array
    origin: Index
    core: tuple[slice, ...]
    #: Its index along each of the image's axes that it does not have.
    plane: Index = ()
    #: The same planes in one window that all tiles share, for filters that align planes.
    guide: Array | None = None
    #: If it holds only every n-th row and column, the first of each in the image.
    phase: Index = ()

    @classmethod
    def whole(cls, image: Array) -> Self:
        return cls(image, (0,) * image.ndim, tuple(slice(0, length) for length in image.shape))

    @property
    def core_origin(self) -> Index:
        return tuple(start + part.start for start, part in zip(self.origin, self.core, strict=True))

    @property
    def core_shape(self) -> Index:
        return tuple(part.stop - part.start for part in self.core)

    def holding(self, pixels: Array) -> Self:
        return replace(self, pixels=pixels)

    def at(self, axis: int, index: int) -> Self:
        """Without one of its leading axes. The index counts from the first of `pixels`."""
        where = (slice(None),) * axis + (index,)
        origin = self.origin[:axis] + self.origin[axis + 1 :]
        core = self.core[:axis] + self.core[axis + 1 :]
        guide = None if self.guide is None else self.guide[where]
        return replace(self, pixels=self.pixels[where], origin=origin, core=core, guide=guide)

    def planes(self, numbers: Array) -> Self:
        """Only these along its first axis, which are then all of the core."""
        core = slice(0, len(numbers)), *self.core[1:]
        return type(self)(self.pixels[numbers], (0, *self.origin[1:]), core)

    def widened(self, margin: int) -> Self:
        """The same pixels, with a core that is larger within the plane, as far as they go."""
        *planes, rows, columns = self.core
        grown = (
            slice(max(part.start - margin, 0), min(part.stop + margin, length))
            for part, length in zip((rows, columns), self.pixels.shape[-2:], strict=True)
        )
        return replace(self, core=(*planes, *grown))

    def core_within(self, wider: Self) -> tuple[slice, ...]:
        """Where this core lies in the result for a wider one."""
        return tuple(
            slice(part.start - outer.start, part.stop - outer.start)
            for part, outer in zip(self.core, wider.core, strict=True)
        )

    def narrowed(self, halo: Index) -> Self:
        """The same core with no more than this halo."""
        window = tuple(
            slice(max(part.start - reach, 0), part.stop + reach)
            for part, reach in zip(self.core, halo, strict=True)
        )
        return type(self)(
            self.pixels[window],
            tuple(start + part.start for start, part in zip(self.origin, window, strict=True)),
            tuple(
                slice(part.start - kept.start, part.stop - kept.start)
                for part, kept in zip(self.core, window, strict=True)
            ),
            self.plane,
            None if self.guide is None else self.guide[window[:-2]],
            self.phase,
        )

    def within(self, halo: Halo) -> Self:
        """As `narrowed`, for a halo by the names of its axes."""
        return self.narrowed(tuple(halo[axis] for axis in halo_axes(halo)))

    def every_nth(self, steps: Index, phases: Index) -> tuple[tuple[slice, ...], Self]:
        """The image's every n-th row and column from these on: where they are, and as a tile."""
        firsts = (np.subtract(phases, self.origin[-2:]) % steps).tolist()
        planes = (slice(None),) * (self.pixels.ndim - 2)
        picked = (*planes, *(slice(first, None, n) for first, n in zip(firsts, steps, strict=True)))
        core = (
            slice(-((first - part.start) // n), -((first - part.stop) // n))
            for first, part, n in zip(firsts, self.core[-2:], steps, strict=True)
        )
        origin = (np.add(self.origin[-2:], firsts) // steps).tolist()
        return picked, type(self)(
            self.pixels[picked],
            (*self.origin[:-2], *origin),
            (*self.core[:-2], *core),
            self.plane,
            None if self.guide is None else self.guide[..., :: steps[0], :: steps[1]],
            phases,
        )

    def padded(
        self,
        halo: Index,
        mode: Literal["reflect", "symmetric"] = "reflect",
        beyond: Iterable[int] | None = None,
    ) -> Array:
        """The core with exactly this halo, mirrored where the image ends.

        `beyond` lengthens each axis by so many values of filling, after the halo.
        """
        tile = self.narrowed(halo)
        extras = [0] * len(halo) if beyond is None else beyond
        lacking = [
            (reach - part.start, reach - (length - part.stop) + extra)
            for reach, part, length, extra in zip(
                halo, tile.core, tile.pixels.shape, extras, strict=True
            )
        ]
        return np.pad(tile.pixels, lacking, mode)


#: Takes a float32 tile and returns the result for its core.
TileFilter: TypeAlias = Callable[[Tile], Array]


def unchanged(tile: Tile) -> Array:
    return tile.pixels[tile.core]
