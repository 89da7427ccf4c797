"""Decoding a CZI's sub-blocks, and laying them out as planes.

czifile's release for Python 3.11 decodes neither Zstandard nor LZW, and none reads part of a block.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.io.vendors.czi_segments import Block, SubblockParts, parts_of
from napari_hush.io.vendors.grids import Place
from napari_hush.io.vendors.pixels import Box, mapped, packed_strides, read_at

UNCOMPRESSED, _JPEG, _LZW, _LOSSLESS_JPEG, _JPEG_XR, _ZSTD, _ZSTD_WITH_HEADER, _CHUNKED = range(8)
#: From here on, the numbers are for an instrument's own raw data.
_FIRST_RAW = 100
#: How many rows and columns a picture may exceed its block by: one macroblock of JPEG XR.
_SURPLUS = 16
#: The identifier and size of the attachment that says which pixels are valid, then its width,
#: height, kind and bytes in a row.
_MASK, _MASK_ID = struct.Struct("<16siIIII"), bytes.fromhex("67eae3cbfc5b2b49a16aece378031448")


class MosaicTile(NamedTuple):
    """One plane of a block, at its place in an image."""

    block: Block
    plane: int
    top: int
    left: int


@dataclass(frozen=True)
class Mosaic:
    """A later tile covers an earlier one, and what no tile covers is zero, as in ZEN."""

    tiles: dict[Place, Sequence[MosaicTile]]

    def read(self, file: BinaryIO, box: Box, out: Array) -> None:
        *stack, rows, columns, samples = box
        reader = _BlockReader(file)
        for time, channel, depth in product(*(range(part.start, part.stop) for part in stack)):
            plane = out[time - stack[0].start, channel - stack[1].start, depth - stack[2].start]
            for tile in self.tiles[time, channel, depth]:
                down = _overlap(tile.top, tile.block.shape[0], rows)
                if down and (across := _overlap(tile.left, tile.block.shape[1], columns)):
                    pixels, valid = reader.window(tile, down[0], across[0])
                    np.copyto(plane[down[1], across[1]], pixels[..., samples], where=valid)


def _overlap(start: int, length: int, wanted: slice) -> tuple[slice, slice] | None:
    """As a slice of the tile, and as one of the wanted part."""
    low, high = max(start, wanted.start), min(start + length, wanted.stop)
    if low >= high:
        return None
    return slice(low - start, high - start), slice(low - wanted.start, high - wanted.start)


class _BlockReader:
    """It keeps the last block that it decoded, which may hold the next plane too."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._decoded: dict[int, Array] = {}

    def window(self, tile: MosaicTile, rows: slice, columns: slice) -> tuple[Array, Array | bool]:
        """Grey or RGB pixels, and which of them are valid."""
        block, file = tile.block, self._file
        parts = parts_of(file, block)
        count, size = block.plane_count, parts.attachments - parts.pixels
        needed = count * math.prod(block.shape) * block.dtype.itemsize
        is_instruments_plain = block.compression >= _FIRST_RAW and size == needed
        if is_instruments_plain or (block.compression == UNCOMPRESSED and size >= needed):
            lengths = dict(zip("YXS", block.shape, strict=True))
            strides = list(packed_strides(lengths, block.dtype.itemsize).values())
            start = parts.pixels + tile.plane * (needed // count)
            box = rows, columns, slice(0, block.shape[-1])
            pixels = _from_bgr(mapped(file, block.dtype, start, strides, box))
        else:
            if block.position not in self._decoded:
                self._decoded = {block.position: _decode(block, read_at(file, parts.pixels, size))}
            pixels = self._decoded[block.position][tile.plane, rows, columns]
        mask = _mask(file, parts, block.shape)
        return pixels, True if mask is None else mask[rows, columns, None]


def _decode(block: Block, content: bytes) -> Array:
    """Along planes, rows, columns and samples."""
    kind, shape = block.compression, (block.plane_count, *block.shape)
    # imagecodecs has it only for Python 3.12 and later.
    chunked = getattr(imagecodecs, "chunked_decode", None)
    if not UNCOMPRESSED <= kind <= _CHUNKED or (kind == _CHUNKED and chunked is None):
        what = "raw data of the instrument" if kind >= _FIRST_RAW else f"compression {kind}"
        raise HushError(f"it holds {what}, which is not supported. Save it uncompressed in ZEN.")
    size = math.prod(shape) * block.dtype.itemsize
    try:
        if kind in (_JPEG, _LOSSLESS_JPEG, _JPEG_XR):
            return _picture(block, content)
        if kind == _CHUNKED and chunked:
            rgb = chunked(content, itemsize=block.dtype.itemsize, samples=shape[-1], out=size)
            return np.frombuffer(rgb, block.dtype).reshape(shape)[..., :3]
        return _from_bgr(np.frombuffer(_expanded(kind, content, size), block.dtype).reshape(shape))
    # Each codec's error is a RuntimeError.
    except (RuntimeError, ValueError, IndexError) as error:
        # A block may be stored as it is, if compression gained nothing.
        if len(content) == size:
            return _from_bgr(np.frombuffer(content, block.dtype).reshape(shape))
        message = f"its pixels at byte {block.position} are damaged. Copy it again."
        raise HushError(message) from error


def _picture(block: Block, content: bytes) -> Array:
    """ZEN's JPEG XR may be a row or a column larger than its block is said to be."""
    count, (rows, columns, samples) = block.plane_count, block.shape
    # Without a buffer, the codec would allocate whatever size a damaged picture states.
    pixel_bytes = block.dtype.itemsize * (4 if samples > 1 else 1)
    room = bytearray(count * (rows + _SURPLUS) * (columns + _SURPLUS) * pixel_bytes)
    is_xr = block.compression == _JPEG_XR
    decode: Any = imagecodecs.jpegxr_decode if is_xr else imagecodecs.jpeg_decode
    picture = np.atleast_3d(decode(content, out=room))
    if count == 1:
        picture = picture[:rows, :columns]
    return picture.reshape(count, rows, columns, picture.shape[-1])[..., :3]


def _expanded(kind: int, content: bytes, size: int) -> bytes:
    if kind == UNCOMPRESSED:
        return content
    if kind == _LZW:
        return bytes(imagecodecs.lzw_decode(content, out=size))
    if kind == _ZSTD:
        return bytes(imagecodecs.zstd_decode(content, out=size))
    # The header gives its own length, and may say that all low bytes come before the high ones.
    expanded = bytes(imagecodecs.zstd_decode(content[content[0] :], out=size))
    if content[:2] == b"\3\1" and content[2] & 1:
        return np.frombuffer(expanded, np.uint8).reshape(2, -1).T.tobytes()
    return expanded


def _from_bgr(pixels: Array) -> Array:
    """A fourth sample is padding."""
    return pixels[..., :3][..., ::-1]


def _mask(file: BinaryIO, parts: SubblockParts, shape: Index) -> Array | None:
    """Stitching leaves tiles with invalid margins, which must not cover their neighbours."""
    if parts.end - parts.attachments < _MASK.size:
        return None
    header = read_at(file, parts.attachments, _MASK.size)
    identifier, _, width, height, kind, row_bytes = _MASK.unpack(header)
    if identifier != _MASK_ID or kind != 0 or height < shape[0] or width < shape[1]:
        return None
    if width > 8 * row_bytes or _MASK.size + height * row_bytes > parts.end - parts.attachments:
        raise HushError(f"its mask at byte {parts.attachments} is damaged. Copy it again.")
    bits = read_at(file, parts.attachments + _MASK.size, height * row_bytes)
    return np.unpackbits(np.frombuffer(bits, np.uint8).reshape(height, -1), axis=1).view(bool)
