"""Where an image is cut into tiles."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import dask.array as da

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.image import Image
from napari_hush.parameters import Parameter
from napari_hush.tiling.scheduling import worker_count

#: Tiles of this edge keep a kernel's arrays in the cache, and take under a second.
EDGE = 512
#: The most pixels in all planes of the stored blocks under a tile.
_COLUMN_PIXELS = 2**28
_FEWEST_ROWS = 128
#: Tiles for each worker, so that none waits long for the last.
_TILES_EACH = 8
#: Beyond this many tiles, listing them takes longer than filtering them.
_MOST_TILES = 10**7

CHUNKS = Parameter(
    "chunks",
    "Tile size",
    "The edge, in pixels, of the pieces that Hush works on. It changes speed and memory, not the "
    "result.",
    int,
    low=1,
    advanced=True,
)


class TileShape(NamedTuple):
    """What suits a filter, unless the user sets the edge."""

    edge: int
    #: By the number of an axis along which a tile holds several planes, how many.
    depths: Mapping[int, int] = {}


PLANES = TileShape(EDGE)


def tile_sizes(
    image: Image, spans: Sequence[range], chunks: int | None, shape: TileShape
) -> list[Index]:
    """Along each axis."""
    lengths, y, x = list(map(len, spans)), image.axes.index("Y"), image.axes.index("X")
    sizes = [
        _split(length, length if name in "YXS" else shape.depths.get(axis, 1))
        for axis, (name, length) in enumerate(zip(image.axes, lengths, strict=True))
    ]
    slabs = math.prod(map(len, sizes))
    if (chunks := CHUNKS.check(chunks)) is not None:
        if chunks < EDGE and slabs * (lengths[y] // chunks) * (lengths[x] // chunks) > _MOST_TILES:
            raise HushError(f"chunks={chunks} makes over {_MOST_TILES:,} tiles. Raise it.")
        plane = lengths[y], lengths[x]
        sizes[y], sizes[x] = da.core.normalize_chunks(min(chunks, max(plane)), plane)
    else:
        edge = min(shape.edge, _widest_column(image))
        sizes[x] = _split(lengths[x], edge)
        sizes[y] = _split(lengths[y], _tile_height(lengths[y], edge, len(sizes[x]) * slabs))
    # A task or a file for each small frame would cost more than filtering it.
    if (axis := _longest_series(image.axes, lengths)) is not None:
        pixels = math.prod(size[0] for size in sizes)
        spare_tiles = math.prod(map(len, sizes)) // (_TILES_EACH * worker_count())
        joined = max(min(EDGE**2 // pixels, spare_tiles), 1)
        sizes[axis] = _split(lengths[axis], joined * sizes[axis][0])
    return sizes


def _tile_height(height: int, edge: int, tiles_in_row: int) -> int:
    """Few tiles are cut so that they come out even, and no worker idles in the last round."""
    rows, workers = math.ceil(height / edge), worker_count()
    if rows * tiles_in_row < workers:
        wanted = math.ceil(workers / tiles_in_row)
    elif rows * tiles_in_row < _TILES_EACH * workers:
        even = (n for n in range(rows, 2 * rows + 1) if n * tiles_in_row % workers == 0)
        wanted = next(even, rows)
    else:
        wanted = rows
    rows = max(rows, min(wanted, height // _FEWEST_ROWS))
    return math.ceil(height / rows)


def frames_axis(image: Image) -> str | None:
    """T or Z, if the image's planes are so small that a tile holds several along that axis."""
    axis = _longest_series(image.axes, image.shape)
    is_small = 2 * image.length("Y") * image.length("X") <= EDGE**2
    return image.axes[axis] if axis is not None and is_small and image.axes[axis] in "TZ" else None


def _longest_series(axes: str, lengths: Sequence[int]) -> int | None:
    series = [axis for axis, name in enumerate(axes) if name not in "CYXS"]
    return max(series, key=lengths.__getitem__, default=None)


def _widest_column(image: Image) -> int:
    """A tile needs all planes of the stored blocks that it touches, so deep ones narrow it."""
    block = image.data.chunksize if is_lazy(image.data) else [1] * len(image.axes)
    stored = math.prod(n for name, n in zip(image.axes, block, strict=True) if name not in "YX")
    return max(math.isqrt(_COLUMN_PIXELS // stored), _FEWEST_ROWS)


def _split(length: int, largest: int) -> Index:
    """Even parts of one size and a remainder, which is the only layout that Zarr can store."""
    size = math.ceil(length / math.ceil(length / largest))
    return tuple(min(size, length - start) for start in range(0, length, size))
