"""Look-up tables: 3 × 256 bytes of red, green and blue, which a calibration holds as hex text."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.image.image import Image

WHITE = "FFFFFF"


def as_text(table: Array) -> str:
    return table.astype(np.uint8).tobytes().hex()


def from_text(text: str) -> Array:
    return np.frombuffer(bytes.fromhex(text), np.uint8).reshape(3, 256)


def ramp(color: str) -> Array:
    """From black to an RRGGBB colour."""
    table: Array = np.rint(np.outer(list(bytes.fromhex(color)), np.linspace(0, 1, 256)))
    return table.astype(np.uint8)


def color_of(table: Array) -> str:
    """The brighter end, for formats that give a channel one colour."""
    end = max(table[:, -1].tolist(), table[:, 0].tolist(), key=sum)
    return bytes(end).hex().upper()


def is_grey(table: Array) -> bool:
    return bool((table == table[0]).all())


def is_inverting(table: Array) -> bool:
    levels = table[0].astype(int)
    return is_grey(table) and bool((np.diff(levels) <= 0).all() and levels[0] > levels[-1])


def shows_intensities(palette: Array) -> bool:
    """Whether a palette runs smoothly. If it does not, its indices are only names of colours."""
    used = np.flatnonzero(palette.any(axis=0))
    bends = np.abs(np.diff(palette[:, : used.max(initial=0) + 1].astype(int), 2)).max(axis=0)
    return bool(bends.size and np.percentile(bends, 80) <= 2)


def shown_by(table: Array, image: Image, last_index: int | None) -> Image:
    """With a table for all channels, which spans its values up to `last_index`, if given."""
    channel: dict[str, Any] = {"color": color_of(table)}
    if last_index:
        channel["window"] = {"start": 0, "end": last_index}
    channels = [channel | stated for stated in image.channels or [{}] * image.length("C")]
    values = image.calibration.values | {"luts": [as_text(table)] * len(channels)}
    known = replace(image.calibration, channels=channels, values=values)
    return replace(image, calibration=known)


def of_channels(image: Image) -> list[Array]:
    """A table for each channel, or none if all are plain grey."""
    count, values = image.length("C"), image.calibration.values
    if "S" in image.axes:
        return []
    grey = ramp(WHITE)
    tables = [from_text(text) for text in values.get("luts", ())]
    if len(tables) != count:
        tables = [grey[:, ::-1] if values.get("inverted") else grey] * count
    for number, channel in enumerate(image.channels):
        # The colour was chosen later than the table, in napari.
        if "color" in channel and channel["color"].upper() != color_of(tables[number]):
            tables[number] = ramp(channel["color"])
    return [] if all(np.array_equal(table, grey) for table in tables) else tables
