"""What is done to each tile of an image, and what is worked out before."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from napari_hush.aliases import AnyArray, Array, Index, Progress, Window
from napari_hush.image.axes import from_planar, planar, planar_order
from napari_hush.image.image import Image
from napari_hush.kernels.blas import serial_blas
from napari_hush.tiling.scheduling import map_in_threads
from napari_hush.tiling.tile import Halo, Tile, halo_axes, widest

#: Takes the plan of a tile's group of planes and the tile, whose last axis holds its samples.
PlannedFilter = Callable[[Any, Tile], Array]


@dataclass(eq=False)
class Plans:
    """What is worked out once for each group of planes, and remembered."""

    make: Callable[[Index], Any]
    made: dict[Index, Any] = field(default_factory=dict)

    def __call__(self, group: Index) -> Any:
        if group not in self.made:
            with serial_blas():
                self.made[group] = self.make(group)
        return self.made[group]

    def make_all(self, groups: Sequence[Index], progress: Progress) -> list[Any]:
        return map_in_threads(self, groups, progress)


class PartLearner(Protocol):
    """Learns from parts of the image, which are larger than tiles and shared between them."""

    def parts(self, plane: Index, core: Window) -> list[Index]:
        """Those that a tile needs for one `plane`. Each begins with that."""

    def __call__(self, plans: Any, part: Index) -> Any: ...

    def taught(self, plans: Any, *found: Any) -> Any:
        """A group's plan, with what was found in a tile's parts."""


@dataclass(frozen=True)
class TileWork:
    image: Image
    halo: Halo
    plans: Plans
    #: It travels to each worker once, so it may hold weights.
    apply: PlannedFilter
    #: An array of the image's shape, whose samples follow the image's own in each tile.
    beside: AnyArray | None = None
    #: The rows and columns of each tile's `guide`.
    guide: tuple[slice, slice] | None = None
    #: Gives the halo for a group's plan, which may be less than the one that serves any.
    planned_halo: Callable[[Any], Halo] | None = None
    first_pass: PartLearner | None = None

    def halo_of(self, groups: Iterable[Index]) -> Halo:
        made, groups = self.plans.made, set(groups)
        if self.planned_halo is None or not groups <= made.keys():
            return self.halo
        return widest(self.planned_halo(made[group]) for group in groups)

    @property
    def separate_axes(self) -> Index:
        """Those along which a tile's planes are filtered one by one, in the order of `plane`."""
        axes, together = self.image.axes, halo_axes(self.halo)
        return tuple(n for n in planar_order(axes, together) if axes[n] not in together + "S")


def filter_block(
    axes: str,
    together: str,
    window: Window,
    core: Window,
    apply: PlannedFilter,
    plans: list[Any],
    guide: Array | None,
    *pieces: Array,
) -> Array:
    """The result for `core`, from the pixels in `window`. There is a plan for each `plane`."""
    views = [planar(piece, axes, together) for piece in pieces]
    pixels = views[0] if len(views) == 1 else np.concatenate(views, -1)
    order = [axis for axis in planar_order(axes, together) if axes[axis] != "S"]
    separate, seen = order[: -len(together)], order[-len(together) :]
    origin = tuple(window[axis].start for axis in seen)
    own_core = tuple(
        slice(core[axis].start - start, core[axis].stop - start)
        for axis, start in zip(seen, origin, strict=True)
    )
    leading, results = pixels.shape[: len(separate)], []
    with serial_blas():
        for index, plan in zip(np.ndindex(leading), plans, strict=True):
            plane = tuple(window[axis].start + n for axis, n in zip(separate, index, strict=True))
            own_guide = None if guide is None else planar(guide, axes, together)[index]
            results.append(apply(plan, Tile(pixels[index], origin, own_core, plane, own_guide)))
    block = results[0] if len(results) == 1 else np.stack(results)
    restored: Array = from_planar(block.reshape(*leading, *results[0].shape), axes, together)
    return restored
