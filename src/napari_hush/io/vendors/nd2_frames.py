"""An ND2's frames, which the library decodes once each has been checked against its own header.

The library gives zeros for a frame that is missing or cut off, and does not tell which those are.
"""

import re
import struct
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, BinaryIO
from uuid import UUID, uuid4

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.io.vendors.pixels import DAMAGED_INDEX, Box, read_at

#: A chunk's mark, and the sizes of its name and its content.
_CHUNK, _CHUNK_MARK = struct.Struct("<IIQ"), 0x0ABECEDA
#: The file's last bytes: a mark, and where the index starts.
_ENDING = struct.Struct("<32sQ")
_MARK, _OLD_MARK = b"ND2 CHUNK MAP SIGNATURE 0000001!", b"LABORATORY IMAGING ND BOX MAP 00"
#: A chunk's name, its offset and its size.
_ENTRY = re.compile(rb"([^!\0]+!)(.{8}).{8}", re.DOTALL)
#: The kind of a box in an old file, and its offset.
_OLD_ENTRY = struct.Struct("<4x4sQ")
#: The start of a JPEG 2000 stream, with its width and its height.
_PICTURE = re.compile(rb"\xff\x4f\xff\x51.{4}(.{8})", re.DOTALL)
_FRAME = re.compile(rb"ImageDataSeq\|(\d+)!")
_TIMES = b"CustomData|AcqTimesCache!"
#: The library expects the pixels of an uncompressed frame here, after its header and its time.
_PIXELS_BYTE, _TIME_BYTES = 4096, 8


class Index:
    """Which frames were acquired, and when."""

    def __init__(self, file: BinaryIO) -> None:
        #: Tells this reading of the file from others, between which the file may have changed.
        self.key = uuid4()
        size = file.seek(0, 2)
        mark, place = _ENDING.unpack(read_at(file, size - _ENDING.size, _ENDING.size))
        #: The offsets in an old file, whose frames have a picture for each channel.
        self.pictures: list[int] = []
        self._file, self._entries = file, []
        if mark == _OLD_MARK:
            count = int.from_bytes(read_at(file, size - place, 4), "big")
            listed = _OLD_ENTRY.iter_unpack(read_at(file, file.tell(), count * _OLD_ENTRY.size))
            self.pictures = [offset for kind, offset in listed if kind == b"LUNK"]
        elif mark == _MARK:
            self._entries = _entries(read_at(file, *_content(file, place, b"ND2 FILEMAP")))
        else:
            raise HushError("it is truncated, or was never finished: its index is missing.")
        frames = ((_FRAME.fullmatch(name), offset) for name, offset in self._entries)
        #: By a frame's number.
        self.offsets = {int(match[1]): offset for match, offset in frames if match}
        offset = dict(self._entries).get(_TIMES)
        times = read_at(file, *_content(file, offset, _TIMES)) if offset else b""
        self.milliseconds = np.frombuffer(times, "<f8", len(times) // 8)

    def check_every_entry(self) -> None:
        for name, offset in self._entries:
            _content(self._file, offset, name)


def _entries(index: bytes) -> list[tuple[bytes, int]]:
    listed, ending, _ = index.partition(_MARK)
    entries, position = [], 0
    while match := _ENTRY.match(listed, position):
        entries.append((match[1], int.from_bytes(match[2], "little")))
        position = match.end()
    if not ending or position < len(listed):
        raise HushError(DAMAGED_INDEX)
    return entries


def _content(file: BinaryIO, offset: int, name: bytes) -> tuple[int, int]:
    """Where a chunk's content starts, and its size."""
    header = read_at(file, offset, _CHUNK.size + len(name))
    mark, name_size, size = _CHUNK.unpack_from(header)
    start = offset + _CHUNK.size + name_size
    if mark != _CHUNK_MARK or not header.endswith(name) or start + size > file.seek(0, 2):
        raise HushError(f"it is damaged at byte {offset}. Copy it again.")
    return start, size


@dataclass(frozen=True)
class Frames:
    index_key: UUID
    #: Along T and Z.
    numbers: Array
    #: Along T, Z and the pieces that a frame is stored in.
    offsets: Array
    #: Each channel's one component, or its red, green and blue.
    components: Sequence[list[int]]

    def read(self, file: BinaryIO, box: Box, out: Array) -> None:
        times, channels, depths, rows, columns, samples = box
        lock, library = _parsed(file.name, self.index_key)
        with lock, library:
            stored = library.attributes
            is_sound = _is_sound_picture if library.is_legacy else _is_sound_frame
            shape = stored.channelCount or 1, stored.heightPx, stored.widthPx, -1
            for (time, depth), number in np.ndenumerate(self.numbers[times, depths]):
                for offset in self.offsets[times, depths][time, depth].tolist():
                    if not is_sound(file, number, offset, stored):
                        raise _damaged(number)
                # The copy outlives the library's memory map, which a view must not.
                window = _decoded(library, number).reshape(shape)[:, rows, columns].copy()
                pixels = np.concatenate(window, axis=-1)
                for channel, components in enumerate(self.components[channels]):
                    out[time, channel, depth] = pixels[..., components[samples]]


@lru_cache(maxsize=16)
def _parsed(path: str, _index_key: UUID) -> tuple[threading.Lock, Any]:
    """A closed file remembers its index and metadata, which are too slow to parse at each read."""
    import nd2

    with nd2.ND2File(path) as library:
        return threading.Lock(), library


def _is_sound_frame(file: BinaryIO, number: int, offset: int, stored: Any) -> bool:
    start, size = _content(file, offset, b"ImageDataSeq|%d!" % number)
    needed = (stored.heightPx - 1) * stored.widthBytes + unpadded_row_bytes(stored)
    if stored.compressionType == "lossless":
        # Compression adds a little to what it cannot shrink.
        return bool(size <= 2 * needed + _PIXELS_BYTE)
    return start + _TIME_BYTES == offset + _PIXELS_BYTE and size >= _TIME_BYTES + needed


def _is_sound_picture(file: BinaryIO, _number: int, offset: int, stored: Any) -> bool:
    size = int.from_bytes(read_at(file, offset, 4), "big")
    stated = _PICTURE.search(read_at(file, offset, size))
    return bool(stated and stated[1] == struct.pack(">II", stored.widthPx, stored.heightPx))


def unpadded_row_bytes(stored: Any) -> int:
    return int(stored.widthPx * stored.componentCount * stored.bitsPerComponentInMemory // 8)


def _damaged(number: int) -> HushError:
    return HushError(f"its frame {number} is damaged, or does not fit its metadata. Copy it again.")


def _decoded(library: Any, number: int) -> Array:
    try:
        return np.asarray(library.read_frame(number))
    except OSError:
        raise
    # The codecs' errors have no common base.
    except Exception as error:
        raise _damaged(number) from error
