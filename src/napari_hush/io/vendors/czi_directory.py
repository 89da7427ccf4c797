"""A CZI's index of sub-blocks, its XML and its time stamps."""

import struct
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

import numpy as np

from napari_hush.errors import HushError
from napari_hush.io.vendors.czi_segments import Block, read_block, require_segment
from napari_hush.io.vendors.pixels import DAMAGED_INDEX, read_at

#: The file's number in a set, and the places of its index, its XML and its list of attachments.
_HEADER = struct.Struct("<48xiqq4xq")
#: An attachment's place and its name.
_ATTACHMENT = struct.Struct("<12xq28x80s")
#: A segment's content follows a header of its own, which starts with a count or a size.
_INDEX_HEADER_BYTES, _HEADER_BYTES = 128, 256


class Contents(NamedTuple):
    blocks: list[Block]
    metadata: ElementTree.Element
    #: In seconds.
    time_stamps: list[float]


def read_contents(file: BinaryIO) -> Contents:
    if file.read(10) != b"ZISRAWFILE":
        raise HushError("it is not a CZI file, or its start is damaged.")
    start, _ = require_segment(file, 0, b"ZISRAWFILE")
    part, index, xml, attachments = _HEADER.unpack(read_at(file, start, _HEADER.size))
    if not index:
        raise HushError("it was never finished: its index is missing.")
    blocks = _blocks(file, index)
    if {block.file_part for block in blocks} - {0, part}:
        raise HushError(
            "its pixels are spread over several files, which is not supported. Save it as one "
            "file in ZEN."
        )
    return Contents(blocks, _metadata(file, xml), _time_stamps(file, attachments))


def _count(file: BinaryIO, position: int) -> int:
    return int.from_bytes(read_at(file, position, 4), "little")


def _blocks(file: BinaryIO, position: int) -> list[Block]:
    start, end = require_segment(file, position, b"ZISRAWDIRECTORY")
    count = _count(file, start)
    file.seek(start + _INDEX_HEADER_BYTES)
    blocks = [read_block(file) for _ in range(count)]
    # With too low a count, the last planes would pass for not acquired.
    if file.tell() < end and file.read(2) == b"DV":
        raise HushError(DAMAGED_INDEX)
    return blocks


def _metadata(file: BinaryIO, position: int) -> ElementTree.Element:
    text = b""
    if position:
        start, _ = require_segment(file, position, b"ZISRAWMETADATA")
        text = read_at(file, start + _HEADER_BYTES, _count(file, start))
    return ElementTree.fromstring(text.decode().strip("\0") or "<ImageDocument/>")


def _time_stamps(file: BinaryIO, position: int) -> list[float]:
    if not position:
        return []
    start, _ = require_segment(file, position, b"ZISRAWATTDIR")
    listed = read_at(file, start + _HEADER_BYTES, _count(file, start) * _ATTACHMENT.size)
    for place, name in _ATTACHMENT.iter_unpack(listed):
        if name.startswith(b"TimeStamps\0"):
            # Their size in bytes comes first, and then their number.
            start = require_segment(file, place, b"ZISRAWATTACH")[0] + _HEADER_BYTES + 4
            stamps = read_at(file, start + 4, 8 * _count(file, start))
            return list(np.frombuffer(stamps, "<f8"))
    return []
