"""Hush's note in an MRC's extended header, which other programs skip by its stated length.

It is a mark, a checksum of the main header's geometry, and the JSON. Programs that crop, bin or
recalibrate a file copy its extended header along, and the checksum then shows that.
"""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.io.note import checked_note

#: Of the types that MRC2014 allows, this one promises no record for each section.
TYPE = b"MRCO"
_MARK = b"Hush note "
_START = len(_MARK) + 9
#: Old programs read an extended header in lines of this length.
_LINE = 80
_GEOMETRY = ("nx", "ny", "nz", "mode", "mx", "my", "mz", "cella", "ispg", "origin")


def holding(text: str) -> Array:
    """With room for the checksum."""
    content = _MARK.ljust(_START) + text.encode()
    return np.frombuffer(bytearray(content + b" " * (-len(content) % _LINE)), np.uint8)


def seal(extended: Array, header: Any) -> None:
    extended[:_START] = np.frombuffer(_start_for(header), np.uint8)


def stored_note(path: Path) -> tuple[dict[str, Any], bool]:
    """The note or {}, and whether the file still has the geometry that it describes."""
    from mrcfile.dtypes import HEADER_DTYPE

    with path.open("rb") as file:
        main, start = file.read(HEADER_DTYPE.itemsize), file.read(_START)
        if not start.startswith(_MARK):
            return {}, False
        (header,) = np.frombuffer(main, HEADER_DTYPE)
        # A damaged length must not ask for more memory than the file has bytes.
        length = min(max(int(header["nsymbt"]) - _START, 0), path.stat().st_size)
        content, fits = file.read(length), start == _start_for(header)
    try:
        # Some programs pad it with zeros.
        note = json.loads(content.rstrip(b"\0"))
    except ValueError as error:
        if fits:
            raise HushError("Hush's note in its extended header is damaged.") from error
        # A program that takes out sections may cut the extended header as well.
        return {}, False
    return checked_note(note), fits


def _start_for(header: Any) -> bytes:
    checksum = zlib.crc32(b"".join(header[name].tobytes() for name in _GEOMETRY))
    return _MARK + b"%08x " % checksum
