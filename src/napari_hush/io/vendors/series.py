"""One image of a microscope's file, as every format's finder describes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from napari_hush.aliases import Index
from napari_hush.errors import HushError
from napari_hush.image import planes
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibration import Calibration, calibrated
from napari_hush.image.cross_sections import SCANNED_ALONG
from napari_hush.image.image import Image
from napari_hush.io.vendors.pixels import AXES, EDGE, SeriesArray, Source
from napari_hush.optics.metadata import MODES

#: A smaller image is read at once.
LARGEST_READ = 2**25
#: Small planes are joined into chunks of up to this many pixels.
_JOINED_PIXELS = 2**18


@dataclass(frozen=True)
class Series:
    name: str
    source: Source
    #: Along `AXES`.
    shape: Index
    dtype: np.dtype[Any]
    #: A pixel's size along Z, Y and X, in `unit`. Zero stands for unknown.
    sizes: dict[str, float] = field(default_factory=dict)
    #: The stage's position, in `unit`.
    origins: dict[str, float] = field(default_factory=dict)
    unit: str = "µm"
    #: Each time point in seconds, from any start.
    times: Sequence[float] = ()
    channels: Sequence[dict[str, Any]] = ()
    #: The axis along which the rows of a scanned frame follow each other.
    rows: str = "Y"
    #: Axes that only hold separate pictures, such as particles.
    unnamed: str = ""
    #: The rows and columns that are best read together.
    tile: Index = (EDGE, EDGE)
    #: Entries of `Calibration.values`.
    values: dict[str, Any] = field(default_factory=dict)

    def open(self, path: Path, *, lazy: bool) -> Image:
        # Neither OME nor napari's canvas has 16-bit floats.
        dtype = np.dtype("float32" if self.dtype.name == "float16" else self.dtype.name)
        pixels = SeriesArray(path, self.source, self.shape, dtype)
        if lazy or math.prod(self.shape) * dtype.itemsize > LARGEST_READ:
            chunks = tuple(map(self._chunks().get, pixels.axes))
            meta = np.empty((0,) * pixels.ndim, dtype)
            data = da.from_array(pixels, chunks, name=False, fancy=False, meta=meta)
        else:
            data = pixels.read()
        axes = "".join(UNNAMED if axis in self.unnamed else axis for axis in pixels.axes)
        return Image(data, axes, self._calibration(axes))

    def _length(self, axis: str) -> int:
        return self.shape[AXES.index(axis)]

    @property
    def _rows(self) -> str:
        """Most formats store a cross-section or a line scan as many planes of one row."""
        candidates = (self.rows, "Y", "Z", "T")
        return next((a for a in candidates if self._length(a) > 1 and a not in self.unnamed), "Y")

    def _chunks(self) -> dict[str, int]:
        chunks = dict.fromkeys(AXES, 1) | {"S": self._length("S")}
        for axis, length in zip((self._rows, "X"), self.tile, strict=True):
            chunks[axis] = min(max(length, EDGE), self._length(axis))
        for axis in "YZT".replace(self._rows, ""):
            room = max(_JOINED_PIXELS // math.prod(chunks.values()), 1)
            chunks[axis] = min(room, self._length(axis))
        return chunks

    def _calibration(self, axes: str) -> Calibration:
        stated: dict[str, tuple[float, str | None]] = {
            axis: (_rounded(abs(size)), self.unit)
            for axis, size in self.sizes.items()
            if axis in axes and self._length(axis) > 1
        }
        times = np.array(self.times, float)
        is_timed = "T" in axes and len(times) == self._length("T") and (np.diff(times) > 0).all()
        if is_timed:
            # A pause does not move the median.
            stated["T"] = (_rounded(np.median(np.diff(times))), "s")
        known = calibrated(stated, channels=self._channels(), tiff={"ome": True})
        # Planes are shown in their stored order, so a stack that runs downwards has no origin.
        placed = {axis for axis in known.sizes if self.sizes.get(axis, 0) > 0}
        origins = {a: float(at) for a, at in self.origins.items() if a in placed and _is_set(at)}
        values = self.values | ({} if self._rows == "Y" else {SCANNED_ALONG: self._rows})
        known = replace(known, origins=origins, values=values)
        if is_timed:
            record = planes.Record((times - times[0]).reshape(-1, 1, 1), "second")
            if not planes.is_on_grid(record, known, "T", len(times)):
                known = planes.with_records(known, {planes.PLACES["T"]: record})
        return known

    def _channels(self) -> list[dict[str, Any]]:
        if self._length("S") == 1:
            return list(self.channels) if any(any(c.values()) for c in self.channels) else []
        # A colour camera's picture has colours of its own.
        labels = [{"label": one.get("label")} for one in self.channels]
        return labels if len(labels) > 1 else []


@dataclass(frozen=True)
class Unreadable:
    """An image that cannot be read, in a file whose other images may be."""

    name: str
    reason: str

    def open(self, _path: Path, *, lazy: bool) -> Image:
        raise HushError(f"its image {self.name!r} {self.reason}")


def channel(
    label: str | None,
    color: str | None = None,
    excitation: float | None = None,
    emission: float | None = None,
    mode: str | None = None,
) -> dict[str, Any]:
    """A channel as a calibration holds it.

    `color` is RRGGBB, wavelengths are in nanometres, and `mode` is OME's AcquisitionMode.
    """
    # XML cannot hold control characters.
    printable = "".join(letter for letter in label or "" if letter >= " ").strip()
    known: dict[str, Any] = {"label": printable or None}
    # Black is what programs state when they know no colour.
    if color and int(color, 16):
        known["color"] = color.upper()
    for kind, nanometres in (("Excitation", excitation), ("Emission", emission)):
        if nanometres and nanometres > 0:
            stated = {f"{kind}Wavelength": f"{nanometres:g}", f"{kind}WavelengthUnit": "nm"}
            known.setdefault("acquisition", {}).update(stated)
    # A maker's own word would make the OME-XML invalid.
    if mode in MODES:
        known.setdefault("acquisition", {})["AcquisitionMode"] = mode
    return known


def number(text: str | None) -> float:
    """Zero for metadata that are missing or garbled, which is no reason to refuse the pixels."""
    try:
        value = float(text or 0)
    except ValueError:
        return 0
    return value if math.isfinite(value) else 0


def decimal(value: Any) -> float:
    """Without the digits that a 32-bit float makes up."""
    return float(f"{float(value):.7g}")


def _rounded(value: float) -> float:
    """A change of unit turns 0.2 into 0.19999999999999998."""
    return float(f"{value:.14g}")


def _is_set(place: float) -> bool:
    return math.isfinite(place) and place != 0
