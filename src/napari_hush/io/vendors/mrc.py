"""MRC files from electron microscopes: pictures, stacks of them, volumes and stacks of those.

mrcfile knows the header and the standard types. Its own reading allocates
whatever size a damaged header states, and knows none of IMOD's kinds of pixel.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.mrc_header import CELL, RIGHT_ANGLES, SECTIONS, Cell
from napari_hush.io.vendors.pixels import (
    AXES,
    COMPLEX,
    TRUNCATED,
    Box,
    Source,
    Strided,
    packed_strides,
)
from napari_hush.io.vendors.series import Series, decimal

HEADER_BYTES = 1024
_STACK_SUFFIXES = (".mrcs", ".st", ".ali", ".preali")
_VOLUME_SUFFIXES = (".map", ".ccp4", ".rec")
SUFFIXES = (".mrc", *_STACK_SUFFIXES, *_VOLUME_SUFFIXES)

_RGB_MODE, _FOUR_BIT_MODE, _COMPLEX_MODES = 16, 101, (3, 4)
_OTHER_TYPES = {7: "i4", _RGB_MODE: "u1"}
#: IMOD's stamp and its flags lie at this byte.
_IMOD_FIELDS, _IMOD_STAMP, _IMOD_SIGNED, _IMOD_TWO_PIXELS = 152, 1146047817, 1, 16
#: The bytes in a row of a K2's or a K3's packed frames, which SerialEM may mark only by a label.
_PACKED_WIDTHS = (3710, 3712, 3838, 3840, 4092, 5760)
_VOLUME_STACK_GROUPS = range(401, 631)
#: An extended header of text has lines of this length.
_LINE = 80
_NOT_MRC = "it is not an MRC or DV file, or its header is damaged."


@dataclass(frozen=True)
class _HalfBytes:
    """Two pixels of a row share a byte. The first has the low bits."""

    packed: Strided

    def read(self, file: BinaryIO, box: Box, out: Array) -> None:
        *stack, columns, samples = box
        first, skipped = divmod(columns.start, 2)
        count = (columns.stop + 1) // 2 - first
        pairs = np.empty((*out.shape[:-2], count, 1), np.uint8)
        self.packed.read(file, [*stack, slice(first, first + count), samples], pairs)
        pixels = np.concatenate([pairs & 15, pairs >> 4], axis=-1).reshape(*out.shape[:-2], -1, 1)
        out[:] = pixels[..., skipped : skipped + out.shape[-2], :]


def find_series(path: Path) -> list[Series]:
    header = _header(path)
    dtype, is_stack = _dtype(header), _is_stack(path, header)
    is_packed = header.mode == _FOUR_BIT_MODE or _has_two_pixels_in_a_byte(header)
    columns, rows, sections = ("X", "Y", "Z") if is_stack or is_packed else _stored_axes(header)
    depth = int(header.nz)
    if int(header.ispg) in _VOLUME_STACK_GROUPS and header.mz > 0 and depth % header.mz == 0:
        depth = int(header.mz)
    width = int(header.nx) * (2 if _has_two_pixels_in_a_byte(header) else 1)
    lengths = {"T": int(header.nz) // depth, sections: depth, rows: int(header.ny), columns: width}
    lengths["S"] = 3 if header.mode == _RGB_MODE else 1
    stored_lengths = lengths | {"X": (width + 1) // 2} if is_packed else lengths
    start = HEADER_BYTES + int(header.nsymbt)
    stored = Strided(dtype, [start], packed_strides(stored_lengths, dtype.itemsize))
    _require_size(path, header, stored.end(tuple(stored_lengths.get(axis, 1) for axis in AXES)))
    counts = {"X": int(header.mx), "Y": int(header.my), "Z": int(header.mz)}
    sizes = {a: decimal(header.cella[a.lower()] / n) for a, n in counts.items() if n > 0}
    origins = {axis: decimal(header.origin[axis.lower()]) for axis in "XYZ"}
    starts = {
        columns: int(header.nxstart),
        rows: int(header.nystart),
        sections: int(header.nzstart),
    }
    if not _has_origin(header):
        origins = {axis: starts[axis] * size for axis, size in sizes.items()}
    source: Source = _HalfBytes(stored) if is_packed else stored
    shape = tuple(lengths.get(axis, 1) for axis in AXES)
    values: dict[str, Any] = {}
    if not is_stack:
        values[CELL] = _cell(header, starts, shape)._asdict()
    elif 0 < sizes.get("Z", 0) < math.inf and math.isfinite(origins["Z"]):
        values[SECTIONS] = [sizes["Z"], origins["Z"]]
    unnamed = "TZ" if is_stack else "T"
    return [Series("", source, shape, dtype, sizes, origins, "Å", unnamed=unnamed, values=values)]


def _has_origin(header: Any) -> bool:
    return _is_marked(header) and any(header.origin.item())


def _cell(header: Any, starts: dict[str, int], shape: Index) -> Cell:
    angles = list(map(decimal, header.cellb.item()))
    return Cell(
        angles if all(0 < angle < 180 for angle in angles) else RIGHT_ANGLES,
        # Without a space group, only a cell that spans all sections shows a volume.
        int(header.ispg) or int(header.mz != header.nz),
        [int(header.mx), int(header.my), int(header.mz)],
        [starts[axis] for axis in "XYZ"],
        _has_origin(header),
        [length for length in shape if length > 1],
    )


def _header(path: Path) -> Any:
    from mrcfile.dtypes import HEADER_DTYPE

    with path.open("rb") as file:
        content = file.read(HEADER_BYTES)
    if len(content) < HEADER_BYTES:
        raise HushError(f"{_NOT_MRC} It may also be truncated.")
    # Many programs state no byte order, or a wrong one. In the right one, the counts are small.
    readings = (np.frombuffer(content, HEADER_DTYPE.newbyteorder(order)) for order in "<>")
    headers = [reading.reshape(()).view(np.recarray) for reading in readings]
    header = min(headers, key=lambda one: max(abs(int(one[n])) for n in ("nx", "ny", "nz", "mode")))
    if min(header.nx, header.ny, header.nz) < 1 or header.nsymbt < 0:
        raise HushError(_NOT_MRC)
    return header


def _is_marked(header: Any) -> bool:
    return bytes(header.map).startswith(b"MAP")


def _require_size(path: Path, header: Any, end: int) -> None:
    file_size = path.stat().st_size
    # Old files have no mark, and then only their size shows what they are.
    if not _is_marked(header) and not end <= file_size < end + HEADER_BYTES:
        raise HushError(f"{_NOT_MRC} It may also be truncated.")
    if end > file_size:
        raise HushError(TRUNCATED)


def _dtype(header: Any) -> np.dtype[Any]:
    from mrcfile.utils import dtype_from_mode

    mode = int(header.mode)
    if mode in _COMPLEX_MODES:
        raise HushError(COMPLEX)
    if mode == _FOUR_BIT_MODE or (mode == 0 and _has_unsigned_bytes(header)):
        return np.dtype(np.uint8)
    try:
        dtype = np.dtype(_OTHER_TYPES.get(mode) or dtype_from_mode(mode))
    except ValueError as error:
        raise HushError(_NOT_MRC) from error
    return dtype.newbyteorder(header.mode.dtype.byteorder)


def _imod_flags(header: Any) -> int | None:
    stamp, flags = np.frombuffer(header.tobytes(), header.mode.dtype, 2, _IMOD_FIELDS)
    return int(flags) if stamp == _IMOD_STAMP else None


def _has_two_pixels_in_a_byte(header: Any) -> bool:
    """Such a file passes for one of bytes, of half its true width."""
    is_flagged = (_imod_flags(header) or 0) & _IMOD_TWO_PIXELS
    is_labelled = header.nlabl == 1 and b"4 bits packed" in header.label[0]
    return bool(header.mode == 0 and (is_flagged or (is_labelled and header.nx in _PACKED_WIDTHS)))


def _has_unsigned_bytes(header: Any) -> bool:
    """The standard has signed ones. IMOD says which it wrote, and others' range shows it."""
    if _has_two_pixels_in_a_byte(header):
        return True
    if (flags := _imod_flags(header)) is not None:
        return not flags & _IMOD_SIGNED
    return bool(header.dmin >= 0 and header.dmax > np.iinfo(np.int8).max)


def _stored_axes(header: Any) -> tuple[str, ...]:
    """Those of the columns, the rows and the sections."""
    order = int(header.mapc), int(header.mapr), int(header.maps)
    return tuple("XYZ"[number - 1] for number in (order if {*order} == {1, 2, 3} else (1, 2, 3)))


def _is_stack(path: Path, header: Any) -> bool:
    """Whether the sections are separate pictures, such as particles, tilts or a movie's frames."""
    if int(header.ispg) in _VOLUME_STACK_GROUPS or formats.is_named(path, _VOLUME_SUFFIXES):
        return False
    if formats.is_named(path, _STACK_SUFFIXES):
        return True
    # Many programs give a volume no space group either, but its cell spans all sections.
    return bool(header.ispg == 0 and (header.mz != header.nz or _has_records(path, header)))


def _has_records(path: Path, header: Any) -> bool:
    """A microscope records each picture's tilt in the extended header. A volume has text there."""
    with path.open("rb") as file:
        file.seek(HEADER_BYTES)
        return not re.fullmatch(rb"[ -~]*", file.read(min(int(header.nsymbt), _LINE)))
