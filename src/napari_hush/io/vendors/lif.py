"""Leica's LIF files, and its LOF files of one image.

liffile finds the images' blocks. Their pixels are mapped by the strides that the XML states, since
the library overlooks the padding of rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.calibration import unit_factor, unit_name
from napari_hush.io.part_names import joined
from napari_hush.io.vendors import lif_metadata
from napari_hush.io.vendors.pixels import MetadataFile, Strided
from napari_hush.io.vendors.series import Series, Unreadable, channel, number
from napari_hush.optics.metadata import with_optics

#: By the number that LAS gives a dimension.
_AXES = {1: "X", 2: "Y", 3: "Z", 4: "T"}
_EMISSION, _EXCITATION, _TILE = 5, 9, 10
_SEPARATE = {6: "angle", 7: "block", 8: "block", _TILE: "tile", 11: "loop"}
_RED, _GREEN, _BLUE = 1, 2, 3
_LOST = "is lost, since the file is truncated or damaged. Copy it again."
#: In seconds. Time stamps are whole milliseconds, so their rounding moves an interval this far.
_STAMP_ERROR = 0.002


class _Dimension(NamedTuple):
    kind: int
    length: int
    stride: int
    #: In micrometres or seconds. A step of zero is unknown.
    origin: float
    step: float


class _Channel(NamedTuple):
    offset: int
    dtype: np.dtype[Any]
    #: From red to green in a colour picture, and otherwise zero.
    sample_stride: int
    described: dict[str, Any]


def find_series(path: Path) -> list[Series | Unreadable]:
    import liffile

    with MetadataFile(path) as handle:
        try:
            file = liffile.LifFile(handle)
        except liffile.LifFileError as error:
            raise HushError("it is not a LIF file, or its start is damaged.") from error
    found: list[Series | Unreadable] = []
    file_size = path.stat().st_size
    # The library's own list of images drops one whose name was used before.
    for name, element in _elements(file.xml_element):
        if element.find("Data/SingleMoleculeDetection[@IsImage='true']") is not None:
            reason = "holds FLIM's raw photons, which are not supported. Export images from LAS X."
            found.append(Unreadable(name, reason))
        elif element.find("Data/Image") is not None and element.find("Memory[@Size='0']") is None:
            try:
                found += list(_Image(liffile.LifImage(file, element, name), file_size).series())
            except (LookupError, ValueError):
                found.append(Unreadable(name, _LOST))
    return found


def _elements(parent: Element, folder: str = "") -> Iterator[tuple[str, Element]]:
    """With their folders' names, but without the project's."""
    for project in parent.iterfind("Element"):
        yield project.get("Name", ""), project
        yield from _elements(project)
    for element in parent.iterfind("Children/Element"):
        name = joined(folder, element.get("Name", ""))
        yield name, element
        yield from _elements(element, name)


class _Image:
    """One block of pixels. Its tiles, angles and loops are separate series."""

    def __init__(self, stored: Any, file_size: int) -> None:
        self._name, self._xml = stored.path, stored.xml_element.find("Data/Image")
        self._start, self._size = stored.memory_block.offset, stored.memory_block.size
        self._end = min(self._start + self._size, file_size)
        self._stamps = lif_metadata.time_stamps(stored)
        described = self._xml.iterfind("ImageDescription/Dimensions/DimensionDescription")
        self._dimensions = sorted(map(_dimension, described), key=lambda one: one.stride)
        self._axes: dict[str, _Dimension] = {}
        self._spectra: list[_Dimension] = []
        self._separate: list[_Dimension] = []
        for dimension in self._dimensions:
            if dimension.kind in _AXES and _AXES[dimension.kind] not in self._axes:
                self._axes[_AXES[dimension.kind]] = dimension
            elif dimension.length > 1:
                is_spectrum = dimension.kind in (_EMISSION, _EXCITATION)
                (self._spectra if is_spectrum else self._separate).append(dimension)

    def series(self) -> Iterator[Series | Unreadable]:
        axes, separate = self._axes, self._separate
        if "X" not in axes or min(one.length for one in self._dimensions) < 1:
            yield Unreadable(self._name, "has no rows of pixels.")
            return
        if not self._is_sound():
            yield Unreadable(self._name, _LOST)
            return
        by_type = defaultdict(list)
        for one in _with_spectra(_channels(self._xml, axes["X"]), self._spectra):
            by_type[one.dtype, one.sample_stride].append(one)
        if not by_type:
            yield Unreadable(self._name, "has no channels.")
        lengths = {axis: axes[axis].length if axis in axes else 1 for axis in "TZYX"}
        sizes = {axis: one.step for axis, one in axes.items() if axis != "T"}
        rows = next((axis for axis, one in axes.items() if axis != "X" and one.length > 1), "Y")
        stage = lif_metadata.stage_position(self._xml)
        tiles = lif_metadata.tile_positions(self._xml)
        if "Z" in axes:
            stage["Z"] = axes["Z"].origin
        for place in product(*(range(one.length) for one in separate)):
            picks = list(zip(separate, place, strict=True))
            offset = sum(one.stride * index for one, index in picks)
            details = [f"{_SEPARATE.get(one.kind, 'part')}{index}" for one, index in picks]
            tile = next((index for one, index in picks if one.kind == _TILE), 0)
            origins = stage | (tiles[tile] if tile < len(tiles) else {})
            times = self._times(offset, rows).tolist() if lengths["T"] > 1 else []
            for count, ((dtype, sample_stride), channels) in enumerate(by_type.items()):
                strides = {axis: one.stride for axis, one in axes.items()} | {"S": sample_stride}
                offsets = [self._start + offset + one.offset for one in channels]
                source = Strided(dtype, offsets, strides)
                plane = lengths["Y"], lengths["X"], 3 if sample_stride else 1
                shape = (lengths["T"], len(channels), lengths["Z"], *plane)
                own = joined(self._name, *details, f"type{count}" if len(by_type) > 1 else "")
                if source.end(shape) > self._end or min(offsets) < self._start:
                    yield Unreadable(own, _LOST)
                    continue
                known = [one.described for one in channels]
                yield Series(own, source, shape, dtype, sizes, origins, "µm", times, known, rows)

    def _is_sound(self) -> bool:
        """Whether each dimension ends within one step of the next, and the last in the file."""
        long = [one for one in self._dimensions if one.length > 1]
        spans = [(one.length - 1) * one.stride for one in long]
        rooms = [one.stride for one in long[1:]] + [self._end - self._start]
        return all(0 < span < room for span, room in zip(spans, rooms, strict=False))

    def _times(self, offset: int, rows: str) -> Array:
        """As they were measured, unless the stated step says the same more exactly."""
        time = self._axes["T"]
        steps = np.arange(time.length)
        frame_bytes = self._axes[rows].length * self._axes[rows].stride
        # There is a stamp for each frame of each channel, in their stored order.
        if rows != "T" and len(self._stamps) * frame_bytes == self._size:
            measured: Array = self._stamps[(offset + steps * time.stride) // frame_bytes]
            intervals = np.diff(measured)
            if intervals.min() > 0 and abs(intervals - time.step).max() > _STAMP_ERROR:
                return measured
        return steps * time.step


def _dimension(element: Element) -> _Dimension:
    kind, length = int(element.attrib["DimID"]), int(element.attrib["NumberOfElements"])
    wanted = "second" if _AXES.get(kind) == "T" else "micrometer"
    factor = unit_factor(unit_name(element.get("Unit")), wanted) or 0
    # The length runs from the first pixel's centre to the last one's.
    step = number(element.get("Length")) * factor / (length - 1) if length > 1 else 0
    origin = number(element.get("Origin")) * factor
    return _Dimension(kind, length, int(element.attrib["BytesInc"]), origin, step)


def _channels(image: Element, columns: _Dimension) -> Iterator[_Channel]:
    """A colour camera's three interleaved channels count as one."""
    elements = image.findall("ImageDescription/Channels/ChannelDescription")
    offsets = [int(element.attrib["BytesInc"]) for element in elements]
    tags = [int(element.get("ChannelTag", 0)) for element in elements]
    tag_at = dict(zip(offsets, tags, strict=True))
    described = lif_metadata.channels(image, elements)
    for offset, tag, element, known in zip(offsets, tags, elements, described, strict=True):
        dtype = _dtype(element)
        is_interleaved = columns.stride >= 3 * dtype.itemsize
        if not is_interleaved or not {_RED, _GREEN, _BLUE} <= {*tags} or not tag:
            yield _Channel(offset, dtype, 0, known)
        elif tag == _RED:
            is_bgr = tag_at.get(offset - dtype.itemsize) == _GREEN
            yield _Channel(offset, dtype, -dtype.itemsize if is_bgr else dtype.itemsize, {})


def _dtype(element: Element) -> np.dtype[Any]:
    size = next((n for n in (1, 2, 4) if int(element.attrib["Resolution"]) <= 8 * n), 8)
    return np.dtype(f"<{'f' if element.get('DataType') == '1' else 'u'}{size}")


def _with_spectra(channels: Iterator[_Channel], spectra: list[_Dimension]) -> Iterator[_Channel]:
    """Each step of a wavelength scan is a channel."""
    if not spectra:
        yield from channels
        return
    detectors = list(channels)
    for detector, place in product(detectors, np.ndindex(*(one.length for one in spectra))):
        picks = list(zip(spectra, place, strict=True))
        nanometres = {one.kind: 1000 * (one.origin + index * one.step) for one, index in picks}
        label = " / ".join(f"{length:.4g} nm" for length in nanometres.values() if length > 0)
        if len(detectors) > 1:
            label = f"{detector.described.get('label') or detectors.index(detector) + 1}, {label}"
        color = detector.described.get("color")
        known = channel(label, color, nanometres.get(_EXCITATION), nanometres.get(_EMISSION))
        # The pinhole's Airy units hold for the detector's own band alone.
        known = with_optics(known, **detector.described.get("optics", {}) | {"pinhole": None})
        offset = detector.offset + sum(one.stride * index for one, index in picks)
        yield detector._replace(offset=offset, described=known)
