"""The tiles of a method that uses neighbouring planes. Its halo is wide, and deep."""

import math

import psutil

from napari_hush.aliases import Window
from napari_hush.image.image import Image
from napari_hush.tiling.grid import TileShape
from napari_hush.tiling.scheduling import local_workers, worker_count

#: Edges and depths. Depth saves reading the neighbours, and preparing them for alignment.
_LARGE, _SMALL = (1024, 8), (768, 4)
#: In bytes for each thread. One of the larger tiles takes up to half of it with its neighbours.
_ROOM_FOR_LARGE = 2 * 2**30
#: Small planes leave room for up to this many times the depth.
_MOST_DEEPER = 8


def stack_tiles(
    image: Image, axes: list[int], within: Window | None, *, browsed: bool
) -> TileShape:
    """For neighbours along any of these axes. It reads no pixel."""
    is_roomy = psutil.virtual_memory().total > _ROOM_FOR_LARGE * local_workers()
    edge, depth = _LARGE if is_roomy and not browsed else _SMALL
    room = (
        1
        if browsed
        else min(max(edge**2 // (image.length("Y") * image.length("X")), 1), _MOST_DEEPER)
    )
    longest = max(axes, key=image.shape.__getitem__)
    depths = {longest: depth * room}
    if {image.axes[axis] for axis in axes} == {"T", "Z"}:
        # Both may be used, and then their neighbours multiply.
        depths = dict.fromkeys(axes, min(2 * room, 2 * depth))
    # Sharing out planes costs less than cutting them up.
    each = math.ceil(len(image.spans(within)[longest]) / worker_count())
    return TileShape(edge, depths | {longest: min(depths[longest], each)})
