"""The fixed regions of an image on which everything is estimated."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import compress, count, islice, product
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.image.axes import UNNAMED, planar
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.noise.blanks import constant_areas, without_fill, without_saturation
from napari_hush.noise.pulses import has_empty_areas
from napari_hush.noise.regions import Regions
from napari_hush.tiling.windows import WindowReader

_EDGE = 128
_WANTED_PIXELS = 16 * _EDGE**2
_MOST_REGIONS = 512
_PRIMES = [n for n in range(2, 320) if all(n % m for m in range(2, n))]


class Place(NamedTuple):
    """Where a region lies. Rows and columns are shares of the plane's size."""

    corner: tuple[float, ...]
    size: tuple[float, ...]
    #: Its plane's number among those of its channel.
    order: int


@dataclass(frozen=True)
class SampledRegions:
    """Float64 regions of one channel, with NaN for what is missing."""

    regions: Regions
    #: The same, with NaN for padding and for masked-out and saturated areas as well.
    live: Regions
    #: Of those.
    places: list[Place] = field(default_factory=list)

    @property
    def mostly_blank(self) -> bool:
        return bool(self.live.known_counts.sum() < self.regions.known_counts.sum() / 2)

    @property
    def ceiling(self) -> float:
        """The value at which the detector clipped, which is commoner than the one below it."""
        values = self.regions.stack
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        clipped = len(levels) > 2 and counts[-1] > max(2 * counts[-2], 3)
        return float(levels[-1]) if clipped else math.inf


def sample(
    image: Image,
    read: WindowReader,
    group: Index,
    channel: Callable[[Array], Array],
    *,
    searches: bool = True,
) -> SampledRegions:
    """Sample a group of planes, where `channel` turns pieces with samples into float64 planes.

    Regions are read until they hold enough live pixels. If it `searches`, there is no limit to
    that, so a small specimen on a large blank slide is found too.
    """
    leads: deque[Index] = deque()
    shape = image.shape_in_group
    grid = _grid(shape, _EDGE)
    cells = islice(_cells(grid, leads), None if searches else _MOST_REGIONS)
    area = math.prod(min(length, _EDGE) for length in shape[-2:])
    batch_size = min(math.ceil(_WANTED_PIXELS / area), _MOST_REGIONS)
    regions: list[Regions] = []
    live: list[Regions] = []
    blank: list[Array] = []
    live_cells: list[Index] = []
    pixels = 0
    while pixels < _WANTED_PIXELS / 2 and len(live_cells) < _MOST_REGIONS:
        if not (batch := list(islice(cells, batch_size))):
            break
        pieces = read([image.window_in_group(group, _window(c, shape, grid)) for c in batch])
        known = _known_values(pieces, image.axes, channel)
        alive = _live(known)
        counts = alive.known_counts
        regions.append(known.chosen(counts > 0))
        live.append(regions[-1] if alive is known else alive.chosen(counts > 0))
        leads.extend(found := list(compress(batch, counts)))
        live_cells += found
        pixels += int(counts.sum())
        if len(blank) < batch_size and not counts.all():
            blank += known.chosen((counts == 0) & (known.known_counts > 0))
    shown = Regions.joined(regions)
    alive = without_fill(shown, Regions.joined(live))
    is_kept = alive.known_counts > 0
    return SampledRegions(
        Regions.joined([shown, Regions.of(blank[:batch_size])]),
        without_saturation(alive.chosen(is_kept)),
        [_place(cell, grid) for cell in compress(live_cells, is_kept)],
    )


def _known_values(pieces: list[Array], axes: str, channel: Callable[[Array], Array]) -> Regions:
    """Of pieces of single planes, which have all of the image's axes."""

    def values(alike: list[Array]) -> Array:
        planes = planar(np.array(alike), UNNAMED + axes)
        return channel(planes.reshape(len(alike), *planes.shape[-3:]))

    if len({piece.shape for piece in pieces}) == 1:
        stack = values(pieces)
        found = Regions(stack, (stack.shape[1:],) * len(stack))
    else:
        found = Regions.of(values([piece])[0] for piece in pieces)
    return found.holding(_only_known(found.stack))


def _live(regions: Regions) -> Regions:
    stack = regions.stack
    for numbers, planes in regions.by_shape():
        if (live := live_pixels(planes)) is not planes:
            stack = stack.copy()
            stack[numbers, : live.shape[1], : live.shape[2]] = live
    return regions.holding(stack)


def _place(cell: Index, grid: Index) -> Place:
    (*planes, row, column), (*lengths, rows, columns) = cell, grid
    order = 0
    for index, length in zip(planes, lengths, strict=True):
        order = order * length + index
    return Place((row / rows, column / columns), (1 / rows, 1 / columns), order)


def live_pixels(planes: Array) -> Array:
    """With NaN for what is missing or constant, such as the padding of a registered plane."""
    known = _only_known(planes)
    # What is missing counts as a value of its own.
    filled = planes if known is planes else np.nan_to_num(known, nan=np.finfo(known.dtype).max)
    if (constant := constant_areas(filled)) is None:
        return known
    for index in np.ndindex(planes.shape[:-2]):
        if constant[index].any() and has_empty_areas(known[index]):
            constant[index] = False
    return np.where(constant, np.nan, known)


def _only_known(values: Array) -> Array:
    """With NaN for all that is missing. If nothing is, it is the same array."""
    if is_known(np.array([values.min(initial=0), values.max(initial=0)])).all():
        return values
    return np.where(is_known(values), values, np.nan)


def spread_cells(grid: Index) -> Iterator[Index]:
    """Every index of a grid, in an order whose every start is evenly spread."""
    return _cells(grid, deque())


def spread_windows(shape: Index, edge: int) -> Iterator[tuple[int | slice, ...]]:
    """Every cell of a grid over all planes, in an order whose every start is evenly spread."""
    grid = _grid(shape, edge)
    return (_window(cell, shape, grid) for cell in spread_cells(grid))


def _grid(shape: Index, edge: int) -> Index:
    return (*shape[:-2], *(max(round(length / edge), 1) for length in shape[-2:]))


def _window(cell: Index, shape: Index, grid: Index) -> tuple[int | slice, ...]:
    sides = zip(cell[-2:], shape[-2:], grid[-2:], strict=True)
    return (
        *cell[:-2],
        *(slice(n * side // parts, (n + 1) * side // parts) for n, side, parts in sides),
    )


def _cells(grid: Index, leads: deque[Index]) -> Iterator[Index]:
    """Once the first have not been enough, the neighbours of `leads` come before the others."""
    cells = math.prod(grid)
    # Steps of irrational ratio cover a grid evenly. The sweep after them leaves no cell out.
    ratios = np.sqrt(_PRIMES[: len(grid)]) % 1
    spread = ((0.5 + np.arange(min(cells, _MOST_REGIONS))[:, None] * ratios) % 1 * grid).astype(int)
    seen = dict.fromkeys(map(tuple, spread.tolist()))
    yield from seen
    step = next(n for n in count(round(cells * 0.618)) if math.gcd(n, cells) == 1)
    sweep = (tuple(map(int, np.unravel_index(n * step % cells, grid))) for n in range(cells))
    while coming := _around(leads.popleft(), grid) if leads else list(islice(sweep, 1)):
        for cell in coming:
            if cell not in seen:
                seen[cell] = None
                yield cell


def _around(cell: Index, grid: Index) -> list[Index]:
    sides = zip(cell[-2:], grid[-2:], strict=True)
    near = product(*(range(max(n - 1, 0), min(n + 2, parts)) for n, parts in sides))
    return [(*cell[:-2], *place) for place in near]
