"""Nikon's ND2 files, also the old ones whose frames are JPEG 2000."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_hush.errors import HushError
from napari_hush.io.part_names import joined
from napari_hush.io.vendors.grids import Grid, full_grids
from napari_hush.io.vendors.nd2_frames import Frames, Index, unpadded_row_bytes
from napari_hush.io.vendors.pixels import AXES, EDGE, MetadataFile, SeriesArray
from napari_hush.io.vendors.series import Series, channel
from napari_hush.optics.metadata import CAMERA, MULTIPHOTON, POINT_SCAN, SPINNING_DISK, with_optics

_AXES = {"TimeLoop": "T", "NETimeLoop": "T", "ZStackLoop": "Z"}
_POSITIONS = "XYPosLoop"
#: To describe one frame the library lists all that were planned, with 200 bytes for each.
_MOST_LISTED_FRAMES = 500_000
#: Far more than a spectral detector has.
_MOST_COMPONENTS = 4096
#: By a channel's flag. A multiphoton scan also has the flag of a confocal one.
_MODES = {
    "multiphoton": MULTIPHOTON,
    "laserScanConfocal": POINT_SCAN,
    "spinningDiskConfocal": SPINNING_DISK,
}
#: Flags that leave the PSF as it is. The others mean transmitted light, TIRF or super-resolution.
_PLAIN = {
    "fluorescence",
    "camera",
    "pmt",
    "gaasp",
    "spectral",
    "virtualFilter",
    "nonDescannedDetector",
}


class _Channel(NamedTuple):
    #: Its place within a pixel, or those of its red, green and blue.
    components: list[int]
    described: dict[str, Any]


def find_series(path: Path) -> list[Series]:
    import nd2

    if not nd2.is_supported_file(path):
        raise HushError("it is not an ND2 file, or its start is damaged.")
    try:
        with MetadataFile(path) as handle:
            index = Index(handle)
            with nd2.ND2File(handle) as file:
                found = list(_Acquisition(file, index).series())
    except NotImplementedError as error:
        raise HushError("its kind of experiment is not supported.") from error
    # Only a frame shows whether the stated size is true.
    for one in found[:1]:
        SeriesArray(path.absolute(), one.source, one.shape, one.dtype).read((0,) * len(AXES))
    return found


def _require_supported(stored: Any, *, is_legacy: bool) -> None:
    if stored.compressionType == "lossy":
        raise HushError("its lossy compression is not supported. Export it from NIS-Elements.")
    components, channels = stored.componentCount, stored.channelCount or 1
    row_bytes = unpadded_row_bytes(stored)
    is_sound = stored.heightPx > 0 and 0 < row_bytes <= stored.widthBytes
    if not is_sound or not 0 < components <= _MOST_COMPONENTS:
        raise HushError("its metadata are damaged. Copy it again.")
    # The library would mix up their colours.
    if 1 < channels < components and (is_legacy or stored.widthBytes != row_bytes):
        raise HushError(
            "its layout of several colour pictures is not supported. Export it from NIS-Elements."
        )


def _described(stated: Any, summary: str) -> dict[str, Any]:
    """The pinhole is left out: it is in micrometres, behind a magnification that is not stated."""
    meta, optics = stated.channel, stated.microscope
    flags = set(optics.modalityFlags) - _PLAIN
    mode = None
    if flags <= _MODES.keys():
        # Where a file has no flags, the library makes up those of a wide-field microscope.
        plain = CAMERA if "Widefield Fluorescence" in summary else None
        mode = next((mode for flag, mode in _MODES.items() if flag in flags), plain)
    color = bytes(meta.color[:3]).hex()
    known = channel(meta.name, color, meta.excitationLambdaNm, meta.emissionLambdaNm, mode)
    na, immersion = optics.objectiveNumericalAperture, optics.immersionRefractiveIndex
    return with_optics(known, na=na, immersion=immersion)


class _Acquisition:
    """A run of nested loops, each turn of which gave a frame with all channels."""

    def __init__(self, file: Any, index: Index) -> None:
        self._index, self._attributes, self._is_legacy = index, file.attributes, file.is_legacy
        _require_supported(self._attributes, is_legacy=self._is_legacy)
        count = self._attributes.sequenceCount
        self._offsets = self._frame_offsets()
        # A frame whose name is damaged would pass for not acquired.
        if sum(number < count for number in self._offsets) < count:
            index.check_every_entry()
        self._dtype = file.dtype
        self._loops = [loop for loop in file.experiment if loop.count > 0]
        self._planned = math.prod(loop.count for loop in self._loops)
        self._stated = file.metadata.channels or []
        self._stage = (0.0, 0.0, 0.0)
        if self._stated and len(index.milliseconds) and self._planned <= _MOST_LISTED_FRAMES:
            self._stage = file.frame_metadata(0).channels[0].position.stagePositionUm
        # An old file has no flags that its summary could confirm.
        summary = "" if self._is_legacy else file.text_info.get("description", "")
        self._channels = list(self._find_channels(summary))
        #: The outermost loop of each kind is an axis. Any other gives separate images.
        self._axes: dict[str, int] = {}
        for level, loop in enumerate(self._loops):
            if loop.type in _AXES:
                self._axes.setdefault(_AXES[loop.type], level)

    def series(self) -> Iterator[Series]:
        kinds = {number: len(one.components) for number, one in enumerate(self._channels)}
        groups = self._frames_by_image()
        for key, frames in sorted(groups.items()):
            places = [(time, number, depth) for time, depth in frames for number in kinds]
            name = joined(*(self._turn_name(level, turn) for level, turn in key))
            for detail, grid in full_grids(places, kinds):
                numbers = [[frames[time, depth] for depth in grid.depths] for time in grid.times]
                yield self._one_series(joined(name, detail), dict(key), grid, np.array(numbers))

    def _find_channels(self, summary: str) -> Iterator[_Channel]:
        components = self._attributes.componentCount
        if sum(one.volume.componentCount for one in self._stated) != components:
            yield from (_Channel([number], {}) for number in range(components))
            return
        first = 0
        for one in self._stated:
            described, count = _described(one, summary), one.volume.componentCount
            own = list(range(first, first + count))
            if count == 3:
                # A colour camera's pixels are blue, green and red, unless JPEG 2000 holds them.
                yield _Channel(own if self._is_legacy else own[::-1], described)
            else:
                yield from (_Channel([component], described) for component in own)
            first += count

    def _frame_offsets(self) -> dict[int, list[int]]:
        """By a frame's number. An old file stores each of its channels apart."""
        if self._is_legacy:
            boxes, count = self._index.pictures, self._attributes.channelCount or 1
            return {n: boxes[n * count : (n + 1) * count] for n in range(len(boxes) // count)}
        return {number: [offset] for number, offset in self._index.offsets.items()}

    def _frames_by_image(self) -> dict[tuple[tuple[int, int], ...], dict[tuple[int, int], int]]:
        """Frames' numbers by T and Z, under the turns of the other loops."""
        counts = [loop.count for loop in self._loops]
        groups: dict[tuple[tuple[int, int], ...], dict[tuple[int, int], int]] = defaultdict(dict)
        for number in self._offsets:
            if number >= max(self._planned, self._attributes.sequenceCount):
                continue
            repeat, within = divmod(number, self._planned)
            turns = dict(enumerate(map(int, np.unravel_index(within, counts)))) if counts else {}
            time, depth = (turns.pop(self._axes.get(axis, -1), 0) for axis in "TZ")
            # Frames beyond the plan are a run that went on for longer.
            time += repeat * (counts[self._axes["T"]] if "T" in self._axes else 1)
            groups[tuple(turns.items())][time, depth] = number
        return groups

    def _turn_name(self, level: int, turn: int) -> str:
        loop = self._loops[level]
        if loop.type != _POSITIONS:
            return f"loop{turn}" if loop.count > 1 else ""
        return loop.parameters.points[turn].name or f"position{turn}"

    def _one_series(self, name: str, turns: dict[int, int], grid: Grid, numbers: Any) -> Series:
        stored, channels = self._attributes, [self._channels[n] for n in grid.channels]
        offsets = np.array([[self._offsets[n] for n in stack] for stack in numbers], np.uint64)
        source = Frames(self._index.key, numbers, offsets, [one.components for one in channels])
        plane = stored.heightPx, stored.widthPx
        return Series(
            name,
            source,
            (*grid.shape, *plane, len(channels[0].components)),
            self._dtype,
            self._sizes(grid),
            self._origins(turns),
            times=self._times(numbers[:, 0], grid),
            channels=[one.described for one in channels],
            tile=plane if self._is_legacy or stored.compressionType == "lossless" else (EDGE, EDGE),
        )

    def _sizes(self, grid: Grid) -> dict[str, float]:
        sizes = {}
        for volume in (one.volume for one in self._stated[:1]):
            for number, axis in enumerate("XY"):
                size = volume.axesCalibration[number]
                # For an old file, the library gives 1 where it knows no size.
                is_known = volume.axesCalibrated[number] and not (self._is_legacy and size == 1)
                if is_known and volume.axesInterpretation[number] == "distance":
                    sizes[axis] = size
        if "Z" in self._axes:
            stack = self._loops[self._axes["Z"]].parameters
            step = abs(stack.stepUm) * grid.depth_step()
            sizes["Z"] = step if stack.bottomToTop else -step
        return sizes

    def _origins(self, turns: dict[int, int]) -> dict[str, float]:
        origins = dict(zip("XYZ", self._stage, strict=True))
        for level, turn in turns.items():
            if (loop := self._loops[level]).type == _POSITIONS:
                place, first = (loop.parameters.points[n].stagePositionUm for n in (turn, 0))
                origins |= {"X": place.x, "Y": place.y}
                if origins["Z"]:
                    origins["Z"] += place.z - first.z
        return origins

    def _times(self, numbers: Any, grid: Grid) -> list[float]:
        """As they were measured, or else as they were planned."""
        if numbers.max() < len(self._index.milliseconds):
            measured = self._index.milliseconds[numbers] / 1000
            if (np.diff(measured) > 0).all():
                return list(measured)
        if "T" not in self._axes:
            return []
        plan = self._loops[self._axes["T"]].parameters
        periods = {one.periodMs for one in getattr(plan, "periods", [plan])}
        return [time * min(periods) / 1000 for time in grid.times] if len(periods) == 1 else []
