"""Judging a result without a clean reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from os import PathLike
from typing import Any, Self

import numpy as np

from napari_hush.aliases import AnyArray, Array, Index, Progress, Window, no_progress
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.image import Image
from napari_hush.io.spreadsheet import write_csv
from napari_hush.kernels.blas import serial_blas
from napari_hush.noise import placed
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.sampling import spread_cells
from napari_hush.noise.traits import WIDEST, ChannelNoise
from napari_hush.parameters import checked_flag, checked_path
from napari_hush.quality import structure
from napari_hush.quality.completeness import gaps
from napari_hush.quality.faint import FaintCurve, faint_sentence
from napari_hush.quality.regions import traces
from napari_hush.quality.regions.blocks import ImagePair
from napari_hush.quality.regions.outlines import Outlines
from napari_hush.quality.regions.traces import Region
from napari_hush.quality.slabs import read_pairs
from napari_hush.quality.tracing import Tracing, trace
from napari_hush.quality.verdict import (
    DETAIL_REMOVED,
    LOOKS_RIGHT,
    NOISE_REMAINS,
    SOUND,
    Verdict,
    judge,
    of_loss,
)
from napari_hush.tiling.graph import map_tiles
from napari_hush.tiling.scheduling import map_in_threads
from napari_hush.tiling.tile import Halo, Tile, in_plane
from napari_hush.tiling.work import Plans, TileWork

__all__ = ["DETAIL_REMOVED", "LOOKS_RIGHT", "NOISE_REMAINS", "Check", "Comparison", "Verdict"]

_WORST_FIRST = (DETAIL_REMOVED, NOISE_REMAINS, LOOKS_RIGHT)
_MAPS = np.dtype([("residual", np.float32), ("structure", np.float32)])
#: Of a lazy image, this many channels are judged, and this many windows searched for lost pixels.
_MOST_LAZY_GROUPS = 16
_MOST_LAZY_WINDOWS = 64


@dataclass(frozen=True)
class Check:
    """What `check` found. The maps are layers for a layer, and lazy arrays for a lazy image."""

    #: "noise remains", "looks right" or "detail was removed", for the worst channel.
    verdict: str
    sentence: str
    #: Noisy less result, in units of the local noise.
    residual: Any
    #: The residual's local power over the most that noise explains. Above 1 is structure.
    structure: Any
    #: The height in grey levels from which planted spots keep 90% of their light, in the channel
    #: where it is highest. It is None without a recipe, or if no height is enough.
    faint_limit: float | None = None
    faint_sentence: str = ""
    #: That channel's planted heights, and the share of the light that came back at each.
    faint_curve: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())
    #: Each region in each channel, those with a `finding` first. Each has its `label`, `name` and
    #: `channel`, and for each frame its `raw` and `denoised` mean and its `pixels`.
    regions: tuple[Region, ...] = ()
    regions_sentence: str = ""
    #: The regions that Hush found by itself, if it did: an array along Z, Y and X, or a layer.
    labels: Any = None

    @classmethod
    def of(
        cls, verdict: Verdict, maps: Sequence[Any], curves: dict[str, FaintCurve], tracing: Tracing
    ) -> Self:
        worst = max(curves.values(), key=lambda one: one.limit or math.inf, default=FaintCurve())
        faint = worst.limit, faint_sentence(curves), (worst.heights, worst.shares)
        regions = tracing.regions, tracing.sentence, tracing.found
        return cls(verdict.word, verdict.sentence, maps[0], maps[1], *faint, *regions)

    def save_traces(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a CSV file with a row for each region, channel and frame."""
        target = checked_path(path)
        traces.require_replaceable(target, overwrite=checked_flag(overwrite, "overwrite"))
        write_csv(target, traces.table(self.regions))

    def __str__(self) -> str:
        return " ".join(filter(None, [self.sentence, self.regions_sentence, self.faint_sentence]))


class Comparison:
    """A result beside its noisy image, or beside a window of it."""

    def __init__(
        self,
        stats: ImageStats,
        result: AnyArray,
        within: Window | None = None,
        outlines: Outlines | None = None,
        *,
        is_reblurred: bool = False,
    ) -> None:
        self._whole = whole = stats.image
        self._noisy = whole if within is None else replace(whole, data=whole.data[within])
        if self._noisy.shape != result.shape:
            raise HushError(
                f"The noisy image has shape {self._noisy.shape}, but the result has shape "
                f"{result.shape}. Check a result against the image that it came from."
            )
        self._result = stats.no_data.as_nan(result)
        self._first_group = [span.start for span in whole.group_spans(within)]
        self._plans = Plans(partial(_noise_of, stats, self._first_group))
        self._is_lazy = is_lazy(whole.data) or is_lazy(result)
        self._outlines, self._is_reblurred = outlines, is_reblurred
        #: What the last verdicts found of regions.
        self.tracing = Tracing()

    def verdict(self, progress: Progress | None = None) -> Verdict:
        """That of the worst channel."""
        # Every n-th plane would miss whatever is wrong with every second one.
        cells = spread_cells(self._noisy.group_shape)
        is_sampled = self._is_lazy and not self._outlines
        groups = list(islice(cells, _MOST_LAZY_GROUPS if is_sampled else None))
        found = [
            (channel_name(self._whole, _in_whole(group, self._first_group), sample), verdict)
            for group, verdicts in zip(groups, self.verdicts(groups, progress), strict=True)
            for sample, verdict in enumerate(verdicts)
        ]
        if self._is_lazy:
            found += self._gaps_in(list(islice(cells, _MOST_LAZY_WINDOWS)), progress)
        name, worst = min(found, key=lambda one: _WORST_FIRST.index(one[1].word))
        if worst.word == LOOKS_RIGHT:
            return worst if len(found) == 1 or self._is_reblurred else SOUND
        return worst._replace(reason=f"in channel {name}, {worst.reason}") if name else worst

    def verdicts(self, groups: Sequence[Index], progress: Progress | None) -> list[list[Verdict]]:
        """For each of these groups of planes, those of its samples."""
        most_windows = max(_MOST_LAZY_WINDOWS // len(groups), 16) if self._is_lazy else None
        channels = len(groups) * self._noisy.samples
        names = {
            group: [channel_name(self._whole, at, n) for n in range(self._noisy.samples)]
            for group in sorted(groups)
            if not self._whole.is_alpha(at := _in_whole(group, self._first_group))
        }
        pair = ImagePair(self._noisy, self._result)
        self.tracing = trace(pair, names, self._outlines, self._plans, progress or no_progress)

        def of_group(group: Index) -> list[Verdict]:
            if group not in names:
                return [Verdict(LOOKS_RIGHT, "it is transparency, which passes through")]
            pairs = read_pairs(self._noisy, self._result, group)
            missed = gaps(self._noisy, self._result, group, most_windows)
            return [
                judge(
                    [(axis, a[..., n], b[..., n]) for axis, a, b in pairs],
                    noise,
                    missed[n],
                    self.tracing.reasons.get((group, n), ""),
                    channels,
                    is_reblurred=self._is_reblurred,
                )
                for n, noise in enumerate(self._plans(group))
            ]

        with serial_blas():
            return map_in_threads(of_group, groups, progress)

    def _gaps_in(self, groups: list[Index], progress: Progress | None) -> list[tuple[str, Verdict]]:
        """A look at one window is cheap enough for groups that are not judged in full."""
        found = map_in_threads(lambda at: gaps(self._noisy, self._result, at, 1), groups, progress)
        return [
            (channel_name(self._whole, _in_whole(group, self._first_group), sample), of_loss(one))
            for group, samples in zip(groups, found, strict=True)
            for sample, one in enumerate(samples)
            if one.lost
        ]

    def maps(self) -> AnyArray:
        """A dask array with the fields "residual" and "structure"."""
        widest = in_plane(structure.REACH + placed.halo(WIDEST))
        work = TileWork(self._noisy, widest, self._plans, _maps, self._result, planned_halo=_halo)
        return map_tiles(self._noisy, lambda: work, _MAPS, beside=self._result)


def channel_name(image: Image, group: Index, sample: int) -> str:
    """Its label if it has one, or else its number. An image's only channel has none."""
    if math.prod(image.channel_shape) == 1:
        return ""
    if image.channel_shape == (image.samples,) and image.rgb:
        return ("red", "green", "blue")[sample]
    number = image.group_number(group) * image.samples + sample
    is_labelled = image.channels and image.channel_shape == (image.length("C"),)
    return str((is_labelled and image.channels[number].get("label")) or number + 1)


def _in_whole(group: Index, first_group: list[int]) -> Index:
    return tuple(index + start for index, start in zip(group, first_group, strict=True))


def _noise_of(stats: ImageStats, first_group: list[int], group: Index) -> list[ChannelNoise]:
    return [channel.description for channel in stats.group(_in_whole(group, first_group))]


def _halo(noises: Sequence[ChannelNoise]) -> Halo:
    return in_plane(structure.REACH + max(placed.halo(noise.traits) for noise in noises))


def _maps(noises: Sequence[ChannelNoise], tile: Tile) -> Array:
    noisy, result = np.split(tile.pixels, 2, -1)
    wide = tile.holding(noisy[..., 0]).widened(structure.REACH)
    maps = np.zeros((*wide.core_shape, noisy.shape[-1]), _MAPS)
    for sample, noise in enumerate(noises):
        scaled = structure.residual(wide.holding(noisy[..., sample]), result[..., sample], noise)
        maps["residual"][..., sample] = scaled
        maps["structure"][..., sample] = structure.structure(scaled, noise.line)
    return maps[tile.core_within(wide)]
