"""The fixed regions of an image on which everything is estimated."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
from scipy.ndimage import uniform_filter

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.compiled import kernel
from napari_hush.missing import is_known
from napari_hush.tiling import read_now

_EDGE = 128
_WANTED_PIXELS = 16 * _EDGE**2
_MOST_REGIONS = 512
#: Noise never leaves a square of this edge constant, even at a tenth of a photon per pixel.
_FLAT_EDGE = 9
_PRIMES = [n for n in range(2, 320) if all(n % m for m in range(2, n))]


@dataclass(frozen=True)
class Samples:
    """Float64 regions of one channel, with NaN for what is missing."""

    regions: list[Array]
    #: The same, with NaN for padding and for masked-out and saturated areas as well.
    live: list[Array]

    @property
    def mostly_blank(self) -> bool:
        live, known = (sum(np.isfinite(r).sum() for r in rs) for rs in (self.live, self.regions))
        return bool(live < known / 2)

    @property
    def ceiling(self) -> float:
        """The value at which the detector clipped, which is commoner than the one below it."""
        values = np.concatenate([np.empty(0), *(r[np.isfinite(r)] for r in self.regions)])
        levels, counts = np.unique(values, return_counts=True)
        clipped = len(levels) > 2 and counts[-1] > max(2 * counts[-2], 3)
        return float(levels[-1]) if clipped else math.inf


def sample(planes: AnyArray, channel: Callable[[Array], Array]) -> Samples:
    """Sample (..., Y, X, samples), where `channel` turns a piece of it into one float64 plane.

    Regions are read until they hold enough live pixels, so a small specimen on a large blank
    slide is found too.
    """
    windows = spread_windows(planes.shape[:-1], _EDGE)
    area = min(planes.shape[-3], _EDGE) * min(planes.shape[-2], _EDGE)
    batch_size = min(math.ceil(_WANTED_PIXELS / area), _MOST_REGIONS)
    regions: list[Array] = []
    blank: list[Array] = []
    live: list[Array] = []
    pixels = 0
    while pixels < _WANTED_PIXELS / 2 and len(live) < _MOST_REGIONS:
        batch = [planes[window] for window in islice(windows, batch_size)]
        if not batch:
            break
        for piece in read_now(*batch):
            values = channel(piece)
            known = is_known(values)
            alive = known & ~_flat(np.where(known, values, np.finfo(float).max))
            if alive.any():
                regions.append(np.where(known, values, np.nan))
                live.append(np.where(alive, values, np.nan))
                pixels += alive.sum()
            elif known.any() and len(blank) < batch_size:
                blank.append(np.where(known, values, np.nan))
    return Samples(regions + blank, _without_saturation(_without_fill(regions, live)))


def spread_windows(shape: Index, edge: int) -> Iterator[tuple[int | slice, ...]]:
    """Every cell of a grid over all planes, in an order whose every start is evenly spread."""
    *leading, height, width = shape
    grid = (*leading, max(round(height / edge), 1), max(round(width / edge), 1))
    cells = math.prod(grid)
    # Steps of irrational ratio cover a grid evenly. The sweep after them leaves no cell out.
    ratios = np.sqrt(_PRIMES[: len(grid)]) % 1
    spread = ((0.5 + np.arange(min(cells, _MOST_REGIONS))[:, None] * ratios) % 1 * grid).astype(int)
    first = dict.fromkeys(map(tuple, spread.tolist()))
    step = next(n for n in count(round(cells * 0.618)) if math.gcd(n, cells) == 1)
    sweep = (tuple(map(int, np.unravel_index(n * step % cells, grid))) for n in range(cells))
    for *plane, row, column in chain(first, (cell for cell in sweep if cell not in first)):
        yield (
            *plane,
            slice(row * height // grid[-2], (row + 1) * height // grid[-2]),
            slice(column * width // grid[-1], (column + 1) * width // grid[-1]),
        )


@kernel
def _flat(values: Array) -> Array:
    """The pixels that lie in a constant square, or a constant run in a plane too thin for one."""
    height, width = values.shape
    rows = min(_FLAT_EDGE, height)
    columns = min(-(-(_FLAT_EDGE**2) // rows), width)
    rows = min(-(-(_FLAT_EDGE**2) // columns), height)
    flat = np.zeros(values.shape, np.bool_)
    stacked = np.zeros(width, np.int64)
    for y in range(height):
        run = 0
        for x in range(width):
            run = run + 1 if x > 0 and values[y, x] == values[y, x - 1] else 1
            if run < columns:
                stacked[x] = 0
                continue
            stacked[x] = stacked[x] + 1 if y > 0 and values[y, x] == values[y - 1, x] else 1
            if stacked[x] >= rows:
                flat[y - rows + 1 : y + 1, x - columns + 1 : x + 1] = True
    return flat


def _without_fill(regions: list[Array], live: list[Array]) -> list[Array]:
    """Blank a mask's value also in gaps too narrow to be flat.

    Its pixels lie together, whereas the zeros of a low photon count are scattered.
    """
    if not live:
        return live
    repeated, counts = np.unique(
        np.concatenate([r[:, 1:][r[:, 1:] == r[:, :-1]] for r in regions]), return_counts=True
    )
    commonest = repeated[np.argsort(counts)[-1:]]
    for value in {min(map(np.nanmin, regions)), max(map(np.nanmax, regions)), *commonest}:
        places = [region == value for region in regions]
        filled = sum(map(np.count_nonzero, places))
        if filled < _FLAT_EDGE**2:
            continue
        share = filled / sum(np.count_nonzero(np.isfinite(region)) for region in regions)
        # Adding zero times the region leaves missing pixels out.
        steps = np.concatenate(
            [_neighbour_steps(at + 0 * region) for at, region in zip(places, regions, strict=True)]
        )
        if len(steps) and np.mean(steps != 0) < 0.6 * 2 * share * (1 - share):
            live = [np.where(at, np.nan, region) for at, region in zip(places, live, strict=True)]
    return [region for region in live if np.isfinite(region).any()]


def _neighbour_steps(region: Array) -> Array:
    """The differences between known pixels that are side by side or one above the other."""
    steps = np.concatenate([np.diff(region, axis=axis).ravel() for axis in (0, 1)])
    known: Array = steps[np.isfinite(steps)]
    return known


def _without_saturation(regions: list[Array]) -> list[Array]:
    """Blank the places where many pixels sit at the highest value, since clipping hides noise."""
    top = max((np.nanmax(region) for region in regions), default=0)
    kept = []
    for region in regions:
        at_top = region == top
        if at_top.sum() > _FLAT_EDGE:
            crowded = uniform_filter(at_top.astype(np.float32), _FLAT_EDGE) > 0.1
            kept.append(np.where(crowded, np.nan, region))
        else:
            kept.append(region)
    # Two-level data sits at its highest value everywhere.
    return kept if any(np.isfinite(region).any() for region in kept) else regions
