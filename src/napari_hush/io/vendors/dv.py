"""DeltaVision and Priism files."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.io.vendors.mrc import HEADER_BYTES
from napari_hush.io.vendors.pixels import AXES, COMPLEX, TRUNCATED, Strided
from napari_hush.io.vendors.series import Series, channel, decimal
from napari_hush.optics.metadata import index_of, with_optics

SUFFIXES = (".dv", ".r3d", ".d3d")
_MARK, _MRC_MARK = slice(96, 98), slice(208, 211)
_BYTE_ORDERS = {b"\xa0\xc0": "<", b"\xc0\xa0": ">"}
#: Among the header's 32-bit integers. Only the newer kind of file has the last two.
_EXTENDED_SIZE, _LONG_TIME_COUNT, _PANEL_COUNT = 23, 213, 220
_NEWER_KIND, _TILT_KINDS = 100, (1, 2, 5)
#: By the header's number for it, from the slowest axis. P is the panel, a place of the stage.
_ORDERS = "PCTZ PTZC PTCZ TCPZ TPCZ TPZC ZTPC ZTCP ZCTP TCZP TZCP TZPC ZPTC ZPCT ZCPT"
#: Among a plane's floats in the extended header.
_TIME, _STAGE, _EXCITATION = 1, {"X": 2, "Y": 3, "Z": 4}, 10
#: The format has no colours. These are for emissions below each wavelength.
_COLORS = {490: "0000FF", 560: "00FF00", 650: "FF0000", 1000: "FF00FF"}


def is_dv(path: Path) -> bool:
    start = _start(path)
    return start[_MARK] in _BYTE_ORDERS and start[_MRC_MARK] != b"MAP"


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEADER_BYTES)


def find_series(path: Path) -> list[Series]:
    with _opened(path) as file:
        header, dtype, lengths, start = file.hdr, file.dtype, file.sizes, file.data.offset
        strides = dict(zip(lengths, file.data.strides, strict=True))
        recorded = _recorded(file, f"{_BYTE_ORDERS[_start(path)[_MARK]]}f4")
    if dtype.kind == "c":
        raise HushError(COMPLEX)
    sizes = {axis: decimal(getattr(header, f"d{axis.lower()}")) for axis in "ZYX"}
    channels = [_channel(header, n, recorded[0, 0, n, 0]) for n in range(lengths["C"])]
    field_width = min(header.width, header.height) * sizes["X"]
    visited = _position_count(recorded[0, :, 0, 0], field_width) if lengths["P"] == 1 else 1
    steps = {axis: strides[axis] for axis in "ZYX"} | {"T": strides["T"] * visited}
    unnamed = "Z" if header.img_type in _TILT_KINDS else ""
    found = []
    for panel, visit in np.ndindex(lengths["P"], visited):
        own = recorded[panel, visit::visited, 0]
        first = start + panel * strides["P"] + visit * strides["T"]
        source = Strided(dtype, [first + n * strides["C"] for n in range(lengths["C"])], steps)
        shape = (len(own), *(lengths.get(axis, 1) for axis in AXES[1:]))
        origins = {axis: own[0, 0, column] for axis, column in _STAGE.items()}
        if own[0, -1, _STAGE["Z"]] < origins["Z"]:
            del origins["Z"]
        name, times = f"position{panel + visit}", own[:, 0, _TIME].tolist()
        found.append(
            Series(name, source, shape, dtype, sizes, origins, "µm", times, channels, "Y", unnamed)
        )
    return found


def _opened(path: Path) -> Any:
    from mrc import DVFile

    start, file_size = _start(path), path.stat().st_size
    if file_size < HEADER_BYTES:
        raise HushError(TRUNCATED)
    integers = np.frombuffer(start, f"{_BYTE_ORDERS[start[_MARK]]}u4").tolist()
    if integers[_EXTENDED_SIZE] > file_size:
        raise HushError(TRUNCATED)

    class File(DVFile):
        """The library counts time points only up to 32,767, and takes panels for planes."""

        @property
        def sizes(self) -> dict[str, int]:
            return _lengths(self.hdr, integers)

    try:
        return File(path)
    except KeyError as error:
        raise HushError(f"its pixels are of the type {error}, which is not supported.") from error


def _lengths(header: Any, integers: list[int]) -> dict[str, int]:
    """In their stored order."""
    counts = {"P": 1, "T": header.nt % 2**16, "C": header.nc or 1}
    # Other programs keep the newer kind's number, but write their labels over its fields.
    if header.img_type == _NEWER_KIND and integers[_PANEL_COUNT] <= header.n_sections:
        counts["P"] = integers[_PANEL_COUNT] or 1
        if counts["T"] in (0, 2**16 - 1):
            counts["T"] = integers[_LONG_TIME_COUNT] or counts["T"]
    counts["T"] = counts["T"] or 1
    counts["Z"], left_over = divmod(header.n_sections, math.prod(counts.values()))
    if left_over or min(*counts.values(), header.height, header.width) < 1:
        raise HushError(
            f"its {header.n_sections} planes do not make up {counts['T']} time points of "
            f"{counts['C']} channels. Its header is damaged, or the run was broken off."
        )
    order = dict(enumerate(_ORDERS.split())).get(header.img_seq, "PCTZ")
    return {axis: counts[axis] for axis in order} | {"Y": header.height, "X": header.width}


def _recorded(file: Any, floats: str) -> Array:
    """Each plane's floats, along P, T, C and Z. They are zeros if the file has none."""
    header, extended = file.hdr, file.ext_hdr.buffer if file.ext_hdr else b""
    fields, shape = header.n_ints + header.n_floats, (*file.shape[:-2], _EXCITATION + 1)
    values = np.broadcast_to(0.0, shape)
    is_whole = header.n_ints >= 0 and len(extended) >= 4 * fields * header.n_sections
    if header.n_floats > _EXCITATION and is_whole:
        # The library takes these for little-endian, and expects eight integers before them.
        table = np.frombuffer(extended, floats, fields * header.n_sections).reshape(-1, fields)
        values = table[:, header.n_ints :][:, : shape[-1]].astype(float).reshape(shape)
    return values.transpose(*map(list(file.sizes).index, "PTCZ"), 4)


def _position_count(first_planes: Array, field_width: float) -> int:
    """A run that visits several places in turn stores each visit as a time point."""
    places = first_planes[:, [_STAGE["X"], _STAGE["Y"]]]
    is_near = np.hypot(*(places - places[0]).T) <= field_width / 2
    if len(places) < 2 or is_near[1] or not field_width > 0 or not np.isfinite(places).all():
        return 1
    returns = np.flatnonzero(is_near)
    return int(returns[1]) if len(returns) > 1 else len(places)


def _channel(header: Any, number: int, recorded: Array) -> dict[str, Any]:
    from mrc.lenses import D as LENSES

    emission = getattr(header, f"wave{number + 1}", 0)
    # Transmitted light has zero, or a negative code.
    if emission <= 0:
        return channel(None)
    color = next((color for limit, color in _COLORS.items() if emission < limit), None)
    known = channel(f"{emission} nm", color, float(recorded[_EXCITATION]), emission)
    # The kind of microscope stays open, since structured illumination is stored alike.
    lens = LENSES.get(header.lens_num, {})
    return with_optics(known, na=lens.get("lensNA"), immersion=index_of(lens.get("immersion")))
