"""Zeiss's CZI files: each scene is an image, with its tiles stitched.

Tiles are placed where the file says, without blending. Areas that no tile covers are zero, and so
are left out of the noise's measurement.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.io.part_names import joined
from napari_hush.io.vendors import czi_metadata
from napari_hush.io.vendors.czi_blocks import UNCOMPRESSED, Mosaic, MosaicTile
from napari_hush.io.vendors.czi_directory import Contents, read_contents
from napari_hush.io.vendors.czi_segments import Block, parts_of
from napari_hush.io.vendors.grids import Grid, Place, full_grids
from napari_hush.io.vendors.pixels import EDGE, MetadataFile
from napari_hush.io.vendors.series import Series

#: Beside the scene, these dimensions give separate images.
_SEPARATE = {"B": "block", "V": "view", "R": "angle", "I": "illumination", "H": "phase"}
#: A level of a pyramid is at least this much coarser than the next.
_LEVEL_RATIO = 1.4
#: Tiles that cover less of the area between them are separate positions.
_LEAST_COVER = 0.01
#: So many blocks can be visited within seconds, even on a spinning disk.
_FEW_BLOCKS = 256


class _Plane(NamedTuple):
    block: Block
    #: Within its block.
    number: int

    @property
    def corner(self) -> tuple[int, int]:
        starts, (down, across) = self.block.starts, self.block.scale
        return round(starts.get("Y", 0) / down), round(starts.get("X", 0) / across)

    @property
    def tile_index(self) -> int:
        return self.block.starts.get("M", 0)


#: The tiles of each plane of an image.
_Planes = dict[Place, list[_Plane]]


def find_series(path: Path) -> list[Series]:
    with MetadataFile(path) as file:
        contents = read_contents(file)
        for block in _checked_at_once(contents.blocks):
            parts_of(file, block)
        images = _sorted_into_images(_finest(contents.blocks))
        return list(_Acquisition(contents, images, file).series())


def _checked_at_once(blocks: list[Block]) -> list[Block]:
    """A damaged file is refused at once, and not after hours of work.

    Each block is checked when it is read. To visit them all now would take minutes on a slow drive.
    """
    in_order = sorted(blocks, key=lambda block: block.position)
    spread = in_order[:: len(blocks) // _FEW_BLOCKS + 1] + in_order[-1:]
    # A wrong size seldom equals another block's.
    one_of_each_size = {(b.shape, b.scale, b.plane_count): b for b in blocks}
    return [*spread, *one_of_each_size.values()]


def _finest(blocks: list[Block]) -> list[Block]:
    """Without the levels of a pyramid, which not every program marks as such."""
    blocks = [block for block in blocks if not block.is_overview] or blocks
    finest: dict[int, float] = defaultdict(lambda: math.inf)
    for block in blocks:
        channel = block.starts.get("C", 0)
        finest[channel] = min(finest[channel], max(block.scale))
    return [b for b in blocks if max(b.scale) < _LEVEL_RATIO * finest[b.starts.get("C", 0)]]


def _sorted_into_images(blocks: list[Block]) -> dict[tuple[int, ...], _Planes]:
    """By the scene and the indices along `_SEPARATE`."""
    images: dict[tuple[int, ...], _Planes] = defaultdict(lambda: defaultdict(list))
    for block in sorted(blocks, key=lambda one: one.starts.get("M", 0)):
        stack = block.stack
        for number, steps in enumerate(product(*map(range, stack.values()))):
            at = defaultdict(int, block.starts)
            for letter, step in zip(stack, steps, strict=True):
                at[letter] += step
            key = tuple(at[letter] for letter in ("S", *_SEPARATE))
            images[key][at["T"], at["C"], at["Z"]].append(_Plane(block, number))
    return images


def _unless_stitched(planes: _Planes) -> dict[str, _Planes]:
    """Tiles stay apart if they have no places of their own, or lie far from each other."""
    tiles = max(planes.values(), key=len)
    _, (height, width) = _extent(tiles)
    covered = sum(math.prod(tile.block.shape[:2]) for tile in tiles)
    corners, indices = {tile.corner for tile in tiles}, {tile.tile_index for tile in tiles}
    is_placed = len(corners) > 1 and covered >= _LEAST_COVER * height * width
    if len(indices) == 1 or is_placed:
        return {"": planes}
    apart: dict[int, _Planes] = defaultdict(lambda: defaultdict(list))
    for place, own in planes.items():
        for tile in own:
            apart[tile.tile_index][place].append(tile)
    return {f"tile{index}": apart[index] for index in sorted(apart)}


def _bounds(tiles: Sequence[_Plane]) -> tuple[Array, Array]:
    """Each one's first row and column, and those just after it."""
    corners = np.array([tile.corner for tile in tiles])
    return corners, corners + [tile.block.shape[:2] for tile in tiles]


def _extent(tiles: Sequence[_Plane]) -> tuple[list[int], list[int]]:
    """The corner and the shape of the rectangle around them."""
    corners, ends = _bounds(tiles)
    return corners.min(axis=0).tolist(), (ends.max(axis=0) - corners.min(axis=0)).tolist()


def _outermost(tiles: Sequence[_Plane]) -> list[_Plane]:
    corners, ends = _bounds(tiles)
    return [tiles[number] for number in {*corners.argmin(axis=0), *ends.argmax(axis=0)}]


class _Acquisition:
    def __init__(
        self, contents: Contents, images: dict[tuple[int, ...], _Planes], file: BinaryIO
    ) -> None:
        self._images, self._file = images, file
        root = contents.metadata
        places = {place for planes in images.values() for place in planes}
        times, channels = (sorted({place[axis] for place in places}) for axis in (0, 1))
        self._times = czi_metadata.times(root, contents.time_stamps, times)
        self._channels = czi_metadata.channels(root, channels)
        self._sizes = czi_metadata.pixel_sizes(root)
        self._scenes = czi_metadata.scenes(root)

    def series(self) -> Iterator[Series]:
        varies = [len(set(indices)) > 1 for indices in zip(*self._images, strict=True)]
        for (scene, *indices), whole in sorted(self._images.items()):
            names = [czi_metadata.scene_name(self._scenes.get(scene), scene)]
            names += [f"{word}{n}" for word, n in zip(_SEPARATE.values(), indices, strict=True)]
            name = joined(*(one for one, tells in zip(names, varies, strict=True) if tells))
            for tile, planes in _unless_stitched(whole).items():
                kinds = {place[1]: _kind(tiles[0].block) for place, tiles in planes.items()}
                for detail, grid in full_grids(planes, kinds):
                    yield self._one_series(joined(name, tile, detail), scene, planes, grid)

    def _one_series(self, name: str, scene: int, planes: _Planes, grid: Grid) -> Series:
        stacked = [planes[place] for place in product(*grid)]
        every = [tile for tiles in stacked for tile in tiles]
        # One wrong place in the index would make a huge, empty image.
        for tile in (every[-1], *_outermost(every)):
            parts_of(self._file, tile.block)
        (top, left), plane_shape = _extent(every)
        placed: dict[Place, Sequence[MosaicTile]] = {}
        for (time, channel, depth), tiles in zip(np.ndindex(grid.shape), stacked, strict=True):
            placed[time, channel, depth] = [
                MosaicTile(one.block, one.number, one.corner[0] - top, one.corner[1] - left)
                for one in tiles
            ]
        first, block = placed[0, 0, 0][0], every[0].block
        steps = dict(zip("ZYX", (grid.depth_step(), *every[0].block.scale), strict=True))
        sizes = {axis: size * steps[axis] for axis, size in self._sizes.items()}
        return Series(
            name,
            Mosaic(placed),
            (*grid.shape, *plane_shape, min(block.shape[-1], 3)),
            np.result_type(*{tile.block.dtype for tile in every}),
            sizes,
            self._origins(scene, first, plane_shape, sizes),
            times=[self._times[time] for time in grid.times],
            channels=[self._channels[channel] for channel in grid.channels],
            tile=(EDGE, EDGE) if block.compression == UNCOMPRESSED else block.shape[:2],
        )

    def _origins(
        self, scene: int, first: MosaicTile, plane_shape: list[int], sizes: dict[str, float]
    ) -> dict[str, float]:
        """The first pixel's place. ZEN states the centre of a tile, or else that of the scene."""
        places = czi_metadata.block_centre(self._file, first.block)
        corner, shape = (first.top, first.left), list(first.block.shape[:2])
        if not places:
            places = czi_metadata.scene_centre(self._scenes.get(scene))
            corner, shape = (0, 0), plane_shape
        for axis, start, length in zip("YX", corner, shape, strict=True):
            if axis in places:
                places[axis] -= (start + (length - 1) / 2) * sizes[axis]
        return places


def _kind(block: Block) -> tuple[bool, float, float]:
    """Grey and colour share no image, and nor do channels with pixels of unlike size."""
    return block.shape[-1] > 1, round(block.scale[0], 2), round(block.scale[1], 2)
