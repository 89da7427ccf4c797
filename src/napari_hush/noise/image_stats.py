"""Measuring the channels of one image."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np

from napari_hush.aliases import Array, Index, Progress
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.model import NoiseModel
from napari_hush.noise.sampling import sample
from napari_hush.noise.sequences import sample_along
from napari_hush.noise.traits import ChannelNoise
from napari_hush.tiling.scheduling import map_in_threads
from napari_hush.tiling.windows import WindowReader

#: Luminance and two chrominances. It is orthonormal, so white noise stays white.
OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
#: Those that choosing an axis looks at, so that the job need not measure them again.
_KEPT_GROUPS = 4


class ImageStats:
    """With `color`, an RGB image's channels are its luminance and chrominances.

    Neighbouring planes along the axis `across` are compared too. It keeps the last `memory` groups'
    statistics, for callers that try many settings on one image.
    """

    def __init__(
        self,
        image: Image,
        noise: NoiseModel | None = None,
        color: bool = False,
        across: str | None = None,
        memory: int = 0,
        remove_doubtful: bool = False,
    ) -> None:
        if color and not image.rgb:
            raise HushError("color=True needs an RGB image. Name its samples S, or leave it off.")
        if noise is not None and noise.color and not color:
            raise HushError("That noise was measured with color=True. Pass that here as well.")
        self.image, self.noise, self.color, self.across = image.masked, noise, color, across
        #: What the given image declared, and a result of it therefore holds as well.
        self.no_data = image.no_data
        self.memory, self.remove_doubtful = memory, remove_doubtful
        self._read = WindowReader(self.image.data, image.group_axes)
        self._others: dict[tuple[str, str], Self] = {}
        self.group: Callable[[Index], list[ChannelStats]] = lru_cache(memory)(self._measure_group)

    @classmethod
    def using_neighbours(
        cls,
        image: Image,
        noise: NoiseModel | None = None,
        color: bool = False,
        memory: int = 0,
        remove_doubtful: bool = False,
    ) -> Self:
        across = None if noise else sequence_axis(image)
        return cls(image, noise, color, across, memory, remove_doubtful)

    @classmethod
    def reusing(
        cls,
        earlier: Self | None,
        image: Image,
        noise: NoiseModel | None,
        color: bool,
        remove_doubtful: bool,
    ) -> Self:
        """The earlier ones if they are of the same pixels, read and measured in the same way."""
        if earlier is None:
            return cls(image, noise, color, remove_doubtful=remove_doubtful)
        alike = (earlier.image.axes, earlier.noise, earlier.color) == (image.axes, noise, color)
        alike &= earlier.remove_doubtful == remove_doubtful
        if alike and earlier.image.data is image.masked.data and earlier.across is None:
            return earlier
        return cls(image, noise, color, memory=earlier.memory, remove_doubtful=remove_doubtful)

    def along(self, axes: str, across: str) -> Self:
        """Of the same pixels under these axes, with the planes along one of them compared."""
        if (axes, across) not in self._others:
            image, memory = replace(self.image, axes=axes), max(self.memory, _KEPT_GROUPS)
            self._others[axes, across] = type(self)(
                image, self.noise, self.color, across, memory, self.remove_doubtful
            )
        return self._others[axes, across]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (
            self.image,
            self.noise,
            self.color,
            self.across,
            0,
            self.remove_doubtful,
        )

    @cached_property
    def _given(self) -> list[ChannelNoise] | None:
        return None if self.noise is None else self.noise.channels(self.image.channel_shape)

    def measure(self, progress: Progress | None = None) -> NoiseModel:
        groups = self.image.groups()
        found = map_in_threads(lambda at: [s.description for s in self.group(at)], groups, progress)
        channels = [noise for group in found for noise in group]
        return NoiseModel.of(channels, self.image.channel_shape, color=self.color)

    def _measure_group(self, group: Index) -> list[ChannelStats]:
        found = []
        for index, given in enumerate(self._given_for(group)):
            values = partial(channel, index=index, color=self.color)
            excerpts = []
            if self.across:
                excerpts = sample_along(self.image, self._read, group, self.across, values)
            search = partial(sample, self.image, self._read, group, values)
            sampled = search(searches=given is None)
            stats = ChannelStats.of(sampled, given, tuple(excerpts), self.remove_doubtful)
            found.append(replace(stats, search=search) if given else stats)
        return found

    def _given_for(self, group: Index) -> Sequence[ChannelNoise | None]:
        samples = self.image.samples
        if self.noise is None or self._given is None:
            return [None] * samples
        given = self._given[self.image.group_number(group) * samples :][:samples]
        return _in_opponent_space(given) if self.color and not self.noise.color else given


def sequence_axis(image: Image) -> str | None:
    """T, or else Z, if the image has one."""
    return next((axis for axis in "TZ" if image.length(axis) > 1), None)


def channel(pixels: Array, index: int, *, color: bool) -> Array:
    if not color:
        return pixels[..., index].astype(np.float64)
    with np.errstate(invalid="ignore"):
        red, green, blue = (pixels[..., n] * OPPONENT[index, n] for n in range(3))
        mixed: Array = (red + green + blue).astype(np.float64)
    return mixed


def _in_opponent_space(rgb: Sequence[ChannelNoise]) -> list[ChannelNoise]:
    """A chrominance's noise does not follow its own value, so each is taken as even."""
    sigmas = np.sqrt(OPPONENT**2 @ [noise.line.typical**2 for noise in rgb])
    green = rgb[1]
    even = replace(green.line, gain=0, level=0)
    return [green._replace(line=replace(even, sigma=float(sigma))) for sigma in sigmas]
