"""A channel's colour and display range, from a file to a layer and back."""

import zlib
from typing import Any

import numpy as np
from napari.utils.colormaps import CMYBGR, MAGENTA_GREEN, Colormap, ensure_colormap

from napari_hush.aliases import AnyArray, Array
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.io import luts

_NAMED = {
    "FF0000": "red",
    "00FF00": "green",
    "0000FF": "blue",
    "00FFFF": "cyan",
    "FF00FF": "magenta",
    "FFFF00": "yellow",
    luts.WHITE: "gray",
}
#: The contrast comes from the middle of this many planes, up to this edge.
_SAMPLED_PLANES, _SAMPLED_EDGE = 3, 1024
#: The share of pixels that may lie beyond each limit, so that hot pixels do not darken the rest.
_SATURATED = 0.0005

Limits = tuple[float, float]


def stated_colormaps(image: Image) -> list[Colormap | None]:
    """For each channel, unless its file gives it no colour that tells it from the others."""
    count = image.length("C")
    tables = luts.of_channels(image)
    if not tables or (count > 1 and all(map(luts.is_grey, tables))):
        return [None] * count
    channels = image.channels or [{}] * count
    has_tables = bool(image.calibration.values.keys() & {"luts", "inverted"})
    return [
        _colormap(table) if table.any() and (has_tables or "color" in channel) else None
        for table, channel in zip(tables, channels, strict=True)
    ]


def given_colormap(index: int, count: int) -> str:
    """What napari gives one of `count` layers unless it is told otherwise."""
    names = MAGENTA_GREEN if count == 2 else CMYBGR
    return str(names[index % len(names)])


def _colormap(table: Array) -> Colormap:
    """napari keeps colormaps by name, so unlike ones must have unlike names."""
    color = luts.color_of(table)
    if not is_ramp(table):
        return Colormap(table.T / 255, name=f"LUT {zlib.crc32(table.tobytes()):08x}")
    if color in _NAMED:
        return ensure_colormap(_NAMED[color])
    return Colormap(["black", f"#{color}"], name=f"#{color.lower()}")


def is_ramp(table: Array) -> bool:
    """Whether it runs evenly from black to one colour."""
    return bool(np.abs(table.astype(int) - luts.ramp(luts.color_of(table))).max() <= 1)


def table_of(colormap: dict[str, Any]) -> Array:
    colors = Colormap(**colormap).map(np.linspace(0, 1, 256))[:, :3]
    table: Array = np.rint(255 * colors.T).astype(np.uint8)
    return table


def stated_limits(channel: Image) -> Limits | None:
    """Programs that know no display range state all that a deep type can hold."""
    window = (channel.channels or [{}])[0].get("window") or {}
    start, end = window.get("start", 0), window.get("end", 0)
    dtype = channel.data.dtype
    if dtype.kind != "f" and dtype.itemsize > 1 and start <= 0 and end >= np.iinfo(dtype).max:
        return None
    return (float(start), float(end)) if np.isfinite([start, end]).all() and start < end else None


def sampled_limits(data: AnyArray) -> tuple[Limits, Limits]:
    """The contrast limits, and the range of values. The last two axes are the plane."""
    values = _sample(data)
    values = values[is_known(values)].astype(float)
    if not values.size:
        return (0, 1), (0, 1)
    lowest, low, high, highest = np.quantile(values, [0, _SATURATED, 1 - _SATURATED, 1]).tolist()
    if lowest == highest:
        lowest, highest = min(lowest, 0), max(highest, 0) if highest else 1
    return (low, high) if low < high else (lowest, highest), (lowest, highest)


def _sample(data: AnyArray) -> Array:
    *leading, height, width = data.shape
    starts = (max(length - _SAMPLED_EDGE, 0) // 2 for length in (height, width))
    middle = [slice(start, start + _SAMPLED_EDGE) for start in starts]
    shares = (np.arange(_SAMPLED_PLANES) + 0.5) / _SAMPLED_PLANES
    planes = {tuple(int(share * length) for length in leading) for share in shares}
    return np.concatenate([np.asarray(data[*plane, *middle]).ravel() for plane in planes])
