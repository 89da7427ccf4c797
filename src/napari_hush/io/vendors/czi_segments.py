"""The segments of a CZI, and the description that a sub-block has in the index and in itself."""

import math
import struct
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.io.vendors.pixels import COMPLEX, DAMAGED_INDEX, TRUNCATED, read_at

#: A segment's name, the room that it has, and how much of that it uses.
_SEGMENT = struct.Struct("<16sqq")
#: A sub-block's sizes of metadata, attachments and pixels. Its description follows.
_SIZES, _SHORTEST_HEADER = struct.Struct("<iiq"), 256
#: A mark, the pixel type, the position, the file in a set, the compression, the kind of pyramid
#: and the number of dimensions.
_DESCRIPTION = struct.Struct("<2siqiiB5xi")
#: A dimension's letter, its start, its size and its stored size.
_DIMENSION, _MOST_DIMENSIONS = struct.Struct("<4sii4xi"), 40
#: Each pixel type's samples and their number.
_TYPES = {
    0: ("u1", 1),
    1: ("<u2", 1),
    2: ("<f4", 1),
    3: ("u1", 3),
    4: ("<u2", 3),
    8: ("<f4", 3),
    9: ("u1", 4),
    12: ("<i4", 1),
    13: ("<f8", 1),
}
_COMPLEX_TYPES = (10, 11)


class Block(NamedTuple):
    position: int
    file_part: int
    is_overview: bool
    compression: int
    dtype: np.dtype[Any]
    #: The rows, columns and samples of a plane.
    shape: Index
    #: The lengths of its other dimensions, slowest first, in the rare block of several planes.
    stack: dict[str, int]
    #: By the letters of CZI, in which S is the scene and M the tile.
    starts: dict[str, int]
    #: How many of the file's pixels one stored pixel spans, along Y and X.
    scale: tuple[float, float]

    @property
    def plane_count(self) -> int:
        return math.prod(self.stack.values())


class SubblockParts(NamedTuple):
    """Where the parts of a sub-block start, and where the last ends."""

    metadata: int
    pixels: int
    attachments: int
    end: int


def require_segment(file: BinaryIO, position: int, name: bytes) -> tuple[int, int]:
    """Where its content starts and ends, if the segment is there and whole."""
    found, room, used = _SEGMENT.unpack(read_at(file, position, _SEGMENT.size))
    if found.rstrip(b"\0") != name:
        raise _damaged_at(position)
    start = position + _SEGMENT.size
    if start + used > file.seek(0, 2):
        raise HushError(TRUNCATED)
    return start, start + (used or room)


def read_block(file: BinaryIO) -> Block:
    """From the description at the file's current position."""
    fields = _DESCRIPTION.unpack(file.read(_DESCRIPTION.size))
    mark, kind, position, part, compression, pyramid, count = fields
    if kind in _COMPLEX_TYPES:
        raise HushError(COMPLEX)
    if mark != b"DV" or kind not in _TYPES or not 0 < count <= _MOST_DIMENSIONS:
        raise HushError(DAMAGED_INDEX)
    starts, spans = {}, {}
    dimensions = list(_DIMENSION.iter_unpack(file.read(count * _DIMENSION.size)))
    for name, start, size, stored in reversed(dimensions):
        letter = name.rstrip(b"\0").decode("latin-1")
        starts[letter], spans[letter] = start, (size, stored or size)
    (height, rows), (width, columns) = (spans.pop(axis, (1, 1)) for axis in "YX")
    if min(height, rows, width, columns) < 1:
        raise HushError(DAMAGED_INDEX)
    dtype, samples = _TYPES[kind]
    shape, scale = (rows, columns, samples), (height / rows, width / columns)
    stack = {letter: n for letter, (_, n) in spans.items() if n > 1 and letter not in "SM"}
    is_overview = bool(pyramid) and max(scale) > 1
    return Block(
        position, part, is_overview, compression, np.dtype(dtype), shape, stack, starts, scale
    )


def parts_of(file: BinaryIO, listed: Block) -> SubblockParts:
    """If the sub-block is whole, and describes itself as the index does."""
    start, end = require_segment(file, listed.position, b"ZISRAWSUBBLOCK")
    metadata_size, attachments_size, pixels_size = _SIZES.unpack(read_at(file, start, _SIZES.size))
    own = read_block(file)
    # The fields that say nothing of the pixels or their place are not always repeated.
    own = own._replace(
        position=listed.position, file_part=listed.file_part, is_overview=listed.is_overview
    )
    if own != listed:
        raise HushError(DAMAGED_INDEX)
    metadata = max(start + _SHORTEST_HEADER, file.tell())
    pixels = metadata + metadata_size
    parts = SubblockParts(
        metadata, pixels, pixels + pixels_size, pixels + pixels_size + attachments_size
    )
    if min(metadata_size, attachments_size, pixels_size) < 0 or parts.attachments > end:
        raise _damaged_at(listed.position)
    return parts


def _damaged_at(position: int) -> HushError:
    return HushError(f"it is damaged at byte {position}. Copy it again.")
