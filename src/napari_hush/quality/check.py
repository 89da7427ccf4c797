"""Judging a result without a clean reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from napari_hush.aliases import AnyArray, Array, Index, Progress, Window
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.axes import Stack
from napari_hush.image.missing import is_known
from napari_hush.noise.blanks import flat_areas
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.profile import Profile
from napari_hush.noise.sampling import spread_cells, spread_windows
from napari_hush.quality import structure
from napari_hush.tiling.scheduling import map_in_threads, read_now
from napari_hush.tiling.tile import Tile
from napari_hush.tiling.tiles import Plans, map_tiles

NOISE_REMAINS, LOOKS_RIGHT, DETAIL_REMOVED = "noise remains", "looks right", "detail was removed"
#: The least share of the noise's variance that a sound result lacks, where it lacks most.
LEAST_REMOVED = 0.5
#: The largest share of the area in which a sound result's residual holds structure.
MOST_STRUCTURE = 0.005
#: Each doubling of the channels adds about this many pixels of false structure to the worst.
_CHANCE_PIXELS = 20
_EDGE = 256
_MOST_WINDOWS = 16
#: Of a lazy image, this many channels are judged, and this many windows searched for lost pixels.
_MOST_GROUPS = 16
_MOST_LAZY_WINDOWS = 64


class Verdict(NamedTuple):
    """`removed` is the share of the noise that went, and `structured` that of the area."""

    removed: float
    structured: float
    #: The share of the noisy image's pixels for which the result is missing or blank.
    lost: float = 0

    @property
    def word(self) -> str:
        if self.lost or self.structured > MOST_STRUCTURE:
            return DETAIL_REMOVED
        return NOISE_REMAINS if self.removed < LEAST_REMOVED else LOOKS_RIGHT

    @property
    def sentence(self) -> str:
        if self.lost:
            share = f"{self.lost:.1%}" if self.lost >= 0.001 else "some"
            return f"Detail was removed: the result is missing or blank in {share} of the pixels."
        reason = {
            DETAIL_REMOVED: f"in {self.structured:.1%} of the area, more went than noise explains",
            NOISE_REMAINS: f"only {self.removed:.0%} of the measured noise went",
            LOOKS_RIGHT: "most of the measured noise went, and what went holds no structure",
        }[self.word]
        return f"{self.word.capitalize()}: {reason}."


@dataclass(frozen=True)
class Check:
    """What `check` found. The maps are of the input's kind: arrays, lazy arrays or layers."""

    #: "noise remains", "looks right" or "detail was removed", for the worst channel.
    verdict: str
    sentence: str
    #: Noisy less result, in units of the local noise.
    residual: Any
    #: The residual's local power over the most that noise explains. Above 1 is structure.
    structure: Any

    def __str__(self) -> str:
        return self.sentence


class Comparison:
    """A result beside its noisy image, or beside a window of it."""

    def __init__(
        self, surveyor: ImageStats, result: AnyArray, within: Window | None = None
    ) -> None:
        whole = surveyor.stack
        spans = whole.spans(within)
        self._offset = [span.start for span in whole.group_spans(spans)]
        data = (
            whole.data if within is None else whole.data[*(slice(s.start, s.stop) for s in spans)]
        )
        self._noisy = Stack(data, whole.axes, whole.order)
        if (shape := self._noisy.input_shape) != result.shape:
            raise HushError(
                f"The noisy image has shape {shape}, but the result has shape {result.shape}. "
                "Check a result against the image that it came from."
            )
        self._result = Stack.of(result, whole.input_axes)
        self._plans = Plans(partial(_noise_of, surveyor, self._offset))

    def verdict(self, progress: Progress | None = None) -> Verdict:
        """The worst of the channels, each judged on evenly spread windows."""
        # Every n-th plane would miss whatever is wrong with every second one.
        groups = spread_cells(self._noisy.group_shape)
        chosen = list(islice(groups, _MOST_GROUPS if self._is_lazy else None))
        found = [one for some in map_in_threads(self._judge, chosen, progress) for one in some]
        removed = min((one.removed for one in found), default=1)
        structured = max((one.structured for one in found), default=0)
        return Verdict(removed, structured, self._lost_share())

    @property
    def _is_lazy(self) -> bool:
        return is_lazy(self._noisy.data) or is_lazy(self._result.data)

    def _lost_share(self) -> float:
        """Of all planes if they are in memory, and otherwise of a sample."""
        windows = spread_windows(self._noisy.data.shape[:-1], _EDGE)
        lost = known = 0
        for window in islice(windows, _MOST_LAZY_WINDOWS if self._is_lazy else None):
            noisy, result = read_now(self._noisy.data[window], self._result.data[window])
            for sample in range(self._noisy.samples):
                there = is_known(noisy[..., sample])
                known += int(there.sum())
                lost += _lost_pixels(noisy[..., sample][there], result[..., sample][there])
        return lost / max(known, 1)

    def maps(self) -> tuple[AnyArray, AnyArray]:
        """The residual and the structure in it, as dask arrays."""
        options: dict[str, Any] = {"beside": self._result, "dtype": np.dtype(np.float32)}
        residual, found = (
            map_tiles(self._noisy, self._plans, partial(_map, of), halo=(halo, halo), **options)
            for of, halo in ((False, 1), (True, structure.HALO))
        )
        return residual, found

    def _judge(self, group: Index) -> list[Verdict]:
        windows = list(islice(spread_windows(self._noisy.pooled_shape, _EDGE), _MOST_WINDOWS))
        pairs = read_now(*(s.group(group, w) for w in windows for s in (self._noisy, self._result)))
        verdicts = []
        for sample, noise in enumerate(self._plans(group)):
            powers, ratios = [], []
            for noisy, result in zip(pairs[::2], pairs[1::2], strict=True):
                values = noisy[..., sample].astype(float)
                scaled = structure.residual(values, result[..., sample], noise)
                live = np.isfinite(scaled) & ~flat_areas(np.where(is_known(values), values, 0))
                powers.append(structure.local_power(scaled)[live])
                ratios.append(structure.structure(scaled, noise)[live])
            if sum(map(len, powers)):
                removed = np.quantile(np.concatenate(powers), 0.75) if noise.typical else 1
                marked = np.concatenate(ratios) > 1
                by_chance = _CHANCE_PIXELS * math.log2(math.prod(self._noisy.group_shape))
                structured = max(marked.sum() - by_chance, 0) / marked.size
                verdicts.append(Verdict(float(removed), float(structured)))
        return verdicts


def _lost_pixels(noisy: Array, result: Array) -> int:
    """Those that the result lacks, or all if it has one value that is not the noisy ones' mean."""
    if missing := np.count_nonzero(~is_known(result)):
        return int(missing)
    if not len(result) or result.min() != result.max():
        return 0
    # Rounding may make a dim field constant, and a median may make a sparse one so.
    allowed = 0.5 * (result.dtype.kind != "f") + float(noisy.std(dtype=float)) / 2
    is_blank = abs(float(result[0]) - noisy.mean(dtype=float)) > allowed + 1e-6 * abs(result[0])
    return len(result) if is_blank else 0


def _noise_of(surveyor: ImageStats, offset: list[int], group: Index) -> list[Profile]:
    in_whole = tuple(index + start for index, start in zip(group, offset, strict=True))
    return [stats.own_noise for stats in surveyor.group(in_whole)]


def _map(of_structure: bool, noises: Sequence[Profile], tile: Tile) -> Array:
    noisy, result = np.split(tile.pixels.reshape(tile.pixels.shape[-3:]), 2, -1)
    planes = np.zeros(noisy.shape, np.float32)
    for sample, noise in enumerate(noises):
        scaled = structure.residual(noisy[..., sample], result[..., sample], noise)
        planes[..., sample] = structure.structure(scaled, noise) if of_structure else scaled
    return planes[tile.core[-3:]].reshape(tile.core_shape)
