"""What ScanImage's header says of a recording, from version 3 on."""

import math
import re
from dataclasses import dataclass

import numpy as np
from tifffile import TiffPage

from napari_hush.image.calibration import Calibration, calibrated

_SETTING = re.compile(r"^(?:scanimage\.)?(?:SI\d?\.|state\.)?([\w. ]+)=(.*)", re.MULTILINE)
_NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?|Inf|true|false")
_WORDS = {"true": "1", "false": "0"}
#: Each setting's names, those of the newest version first.
_NAMES = {
    "channels": ("hChannels.channelSave", "channelsSave"),
    "channel count": ("acq.numberOfChannelsSave",),
    "is stack": ("hStackManager.enable",),
    "is fast": ("hFastZ.enable", "fastZEnable"),
    "slices": (
        *("hStackManager.actualNumSlices", "hStackManager.slicesPerAcq"),
        *("hStackManager.numSlices", "stackNumSlices", "acq.numberOfZSlices"),
    ),
    "volumes": ("hStackManager.actualNumVolumes",),
    "frames per slice": ("hStackManager.framesPerSlice", "acqNumFrames", "acq.numberOfFrames"),
    "frames per volume": ("hStackManager.numFramesPerVolume",),
    "with flyback": ("hStackManager.numFramesPerVolumeWithFlyback",),
    "has flyback": ("hFastZ.discardFlybackFrames", "fastZDiscardFlybackFrames"),
    "flyback": ("hFastZ.numDiscardFlybackFrames", "fastZNumDiscardFrames"),
    "averaged": ("hScan2D.logAverageFactor", "acqNumAveragedFrames", "acq.numAvgFramesSave"),
    "all averaged": ("acq.averaging",),
    "frame number": ("frameNumberAcquisition", "frameNumbers", "Frame Number"),
    "period": ("hRoiManager.scanFramePeriod", "scanFramePeriod"),
    "rate": ("hRoiManager.scanFrameRate", "scanFrameRate", "acq.frameRate"),
    "depths": ("hStackManager.zs",),
    "step": (
        *("hStackManager.actualStackZStepSize", "hStackManager.stackZStepSize"),
        *("stackZStepSize", "acq.zStepSize"),
    ),
}


class _Settings:
    def __init__(self, page: TiffPage) -> None:
        lines = "\n".join(f"{page.software}\n{page.description}".splitlines())
        self.texts: dict[str, str] = {
            name.strip(): text.strip() for name, text in _SETTING.findall(lines)
        }

    def numbers(self, setting: str) -> list[float]:
        for name in _NAMES[setting]:
            if words := _NUMBER.findall(self.texts.get(name, "")):
                return [float(_WORDS.get(word, word)) for word in words]
        return []

    def number(self, setting: str, default: float = 0) -> float:
        return next(iter(self.numbers(setting)), default)

    def count(self, setting: str, default: int = 1) -> int:
        """The default also stands for a count without an end."""
        number = self.number(setting, default)
        return int(number) if 0 <= number < math.inf else default


@dataclass(frozen=True)
class Recording:
    """Pages run through channels, a slice's frames, the slices, the flyback, and then volumes."""

    channels: int
    frames_per_slice: int
    slices: int
    #: The frames that are scanned while the focus returns to the first slice.
    flyback: int
    #: How many frames of the recording lie in earlier files.
    earlier: int

    @property
    def period(self) -> int:
        """The pages from one volume to the next."""
        return (self.slices * self.frames_per_slice + self.flyback) * self.channels


def read_recording(page: TiffPage) -> Recording:
    settings = _Settings(page)
    channels = max(len(settings.numbers("channels")) or settings.count("channel count"), 1)
    earlier = max(settings.count("frame number") - 1, 0) // _averaged(settings)
    slices, frames, flyback = settings.count("slices"), settings.count("frames per slice", 0), 0
    if slices > 1 and _is_fast(settings):
        frames = settings.count("frames per volume", slices) // slices
        flyback = settings.count("flyback", 0) if settings.number("has flyback") else 0
        if settings.numbers("with flyback"):
            flyback = max(settings.count("with flyback") - frames * slices, 0)
    elif settings.number("frames per slice") == math.inf:
        slices = 1
    if slices < 2 or not settings.number("is stack", 1):
        return Recording(channels, 1, 1, 0, earlier)
    return Recording(channels, max(frames // _averaged(settings), 1), slices, flyback, earlier)


def read_calibration(page: TiffPage, axes: str) -> Calibration:
    """All but the pixel size, which ScanImage states in the resolution tags."""
    settings, recording = _Settings(page), read_recording(page)
    stated = {"T": (_interval(settings, recording), "s"), "Z": (_step(settings, recording), "µm")}
    names = re.findall(r"'([^']*)'", settings.texts.get("hChannels.channelName", ""))
    by_number = {float(number): name for number, name in enumerate(names, 1)}
    labels = [by_number.get(number) for number in settings.numbers("channels")]
    is_named = "C" in axes and all(labels)
    channels = [{"label": label} for label in labels] if is_named else []
    return calibrated({axis: stated[axis] for axis in stated if axis in axes}, channels=channels)


def _is_fast(settings: _Settings) -> bool:
    """Whether the focus moves while frames are scanned without a pause."""
    if mode := settings.texts.get("hStackManager.stackMode"):
        return mode == "'fast'"
    return bool(settings.number("is fast"))


def _averaged(settings: _Settings) -> int:
    """How many scanned frames make one page."""
    if settings.number("all averaged") and not settings.numbers("averaged"):
        return max(settings.count("frames per slice"), 1)
    return max(settings.count("averaged"), 1)


def _interval(settings: _Settings, recording: Recording) -> float:
    """Zero if it is not the same throughout."""
    rate = settings.number("rate")
    period = settings.number("period", 1 / rate if rate else 0) * _averaged(settings)
    if recording.slices == 1:
        return period
    if _is_fast(settings):
        is_even = recording.frames_per_slice == 1
        return period * (recording.slices + recording.flyback) if is_even else 0
    return period if recording.frames_per_slice > 1 and settings.count("volumes") == 1 else 0


def _step(settings: _Settings, recording: Recording) -> float:
    """Zero if the depths were chosen freely."""
    depths = list(dict.fromkeys(filter(math.isfinite, settings.numbers("depths"))))
    if len(depths) != recording.slices or recording.slices == 1:
        return abs(settings.number("step"))
    steps = np.diff(depths)
    return abs(float(steps.mean())) if np.allclose(steps, steps.mean(), rtol=0.01) else 0
