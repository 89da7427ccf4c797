"""Following the chain of a TIFF's pages, to see whether each table of tags lies within the file.

tifffile stops quietly where the chain breaks, drops a tag that it cannot read, and may follow a
loop for ever.
"""

import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tifffile import TIFF, TiffFormat

from napari_hush.errors import HushError

_FORMATS = {
    b"II*\0": TIFF.CLASSIC_LE,
    b"MM\0*": TIFF.CLASSIC_BE,
    b"II+\0": TIFF.BIG_LE,
    b"MM\0+": TIFF.BIG_BE,
}
_VALUE_BYTES = {kind: struct.calcsize(form) for kind, form in TIFF.DATA_FORMATS.items()}
#: The standard's tags, from ImageWidth to JPEGTables. Others may have an unknown type or a null
#: pointer. But any tag that points past the end shows that the file was cut.
_NEEDED_TAGS = range(256, 348)
#: Those that state a page's size, type, compression and colours.
_LAYOUT_TAGS = frozenset((256, 257, 258, 259, 262, 277, 284, 317, 339))
_HEADER_BYTES = 8
#: tifffile takes a longer table for the end of the chain.
_MOST_TAGS = 4096


class Chain(NamedTuple):
    #: The offset of the first page that is not whole, or zero if the chain ends as it should.
    broken: int
    #: Whether the pages up to there are all stored in the same way.
    are_alike: bool


class _Table(NamedTuple):
    #: The offset of the next page.
    following: int
    layout: tuple[tuple[int, int], ...]


def damaged(cause: str) -> HushError:
    return HushError(f"it is truncated or damaged: {cause}. Copy it again.")


def is_ndpi(path: Path) -> bool:
    """Hamamatsu's pointers take eight bytes, though the header is that of a classic TIFF."""
    if path.suffix.lower() != ".ndpi":
        return False
    with path.open("rb") as file:
        return int.from_bytes(file.read(12)[4:], "little") < path.stat().st_size


def follow(path: Path) -> Chain:
    size = room = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(16).ljust(16, b"\0")
        if (form := TIFF.NDPI_LE if is_ndpi(path) else _FORMATS.get(header[:4])) is None:
            raise HushError("it is not a TIFF file.")
        (offset,) = struct.unpack_from(form.offsetformat, header, 8 if form.is_bigtiff else 4)
        seen, layouts = set(), set()
        while offset and (table := _table(file, form, offset, size)):
            seen.add(offset)
            layouts.add(table.layout)
            # Tables that overlap could otherwise take far longer to read than the file.
            room -= file.tell() - offset
            if table.following in seen or room < 0:
                raise damaged("its pages run in a circle")
            offset = table.following
    return Chain(offset, len(layouts) == 1)


def _table(file: BinaryIO, form: TiffFormat, offset: int, size: int) -> _Table | None:
    """None unless it is whole, with the values that its tags point to."""
    if not _HEADER_BYTES <= offset <= size - form.tagnosize:
        return None
    file.seek(offset)
    (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    length = count * form.tagsize
    if not 0 < count <= _MOST_TAGS or file.tell() + length + form.offsetsize > size:
        return None
    entry, inline = ("HHQQ", 8) if form.is_bigtiff else ("HHII", 4)
    layout = []
    for tag, kind, count, value in struct.iter_unpack(form.byteorder + entry, file.read(length)):
        stored = count * _VALUE_BYTES.get(kind, 0)
        is_pointer = stored > inline
        if is_pointer and value + stored > size:
            return None
        is_lost = kind not in _VALUE_BYTES or (is_pointer and value < _HEADER_BYTES)
        if is_lost and tag in _NEEDED_TAGS:
            return None
        if tag in _LAYOUT_TAGS:
            layout.append((tag, count if is_pointer else value))
    (following,) = struct.unpack(form.offsetformat, file.read(form.offsetsize))
    return _Table(following, tuple(layout))
