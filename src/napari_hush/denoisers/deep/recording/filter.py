"""A time-lapse's frames from what it taught, with the networks wherever that is not enough."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.plane import PlaneFilter
from napari_hush.denoisers.deep.recording.blocks import EDGE
from napari_hush.denoisers.deep.recording.lesson import Lesson
from napari_hush.denoisers.method import Learnt
from napari_hush.denoisers.outputs import ERROR, RESULT, Outputs
from napari_hush.networks.cells import Area
from napari_hush.noise.map import NoiseMap
from napari_hush.tiling.tile import Tile

#: A block is corrected as a whole, so the networks' result is needed this far around.
REACH = EDGE
#: In σ, the detail that goes unseen. The mean of many frames shows some that one plane hides.
_UNSEEN = 0.045


class _Source(NamedTuple):
    """A lesson, as one tile uses it."""

    lesson: Lesson
    area: Area
    shares: Array
    #: The frames that both have, as the tile's core counts them and as the lesson does.
    in_core: Array
    in_lesson: Array

    @classmethod
    def of(cls, learnt: Learnt, tile: Tile) -> "_Source":
        frames, rows, columns = learnt.window
        numbers = tile.core_origin[0] + np.arange(tile.core_shape[0])
        in_core = np.flatnonzero((frames.start <= numbers) & (numbers < frames.stop))
        area = Area(rows.start, columns.start, rows.stop, columns.stop)
        return cls(learnt.lesson, area, learnt.shares, in_core, numbers[in_core] - frames.start)

    def add(self, values: Array, target: Array, core: Area) -> None:
        """Its share of values that cover its area, to a target that covers the tile's core."""
        common = core.grown(0, 1, self.area)
        part = common.cut_from(values, self.area) * common.cut_from(self.shares, self.area)
        common.cut_from(target, core)[self.in_core[0] : self.in_core[-1] + 1] += part


@dataclass(frozen=True)
class RecordingFilter:
    alone: PlaneFilter
    #: Gives the networks' outputs for a tile's core, at least for these frames and areas.
    networks: Callable[[Tile, dict[int, Area]], Outputs]
    learnt: Sequence[Learnt]

    def __call__(self, tile: Tile) -> Outputs:
        core, alone = Area.of_core(tile), self.alone
        sources = [_Source.of(one, tile) for one in self.learnt if one.phase == tile.phase]
        sources = [one for one in sources if len(one.in_core)]
        needed, result = np.zeros((2, *tile.core_shape), np.float32)
        for one in sources:
            if one.lesson.needs[..., one.in_lesson].any():
                one.add(one.lesson.needed(one.in_lesson), needed, core)
        guided, found = self._by_networks(tile, needed > 0)
        for one in sources:
            guide = None
            if one.lesson.needs[..., one.in_lesson].any():
                guide = np.full((len(one.in_core), *one.shares.shape), np.nan, np.float32)
                common = guided.grown(0, 1, one.area)
                common.cut_from(guide, one.area)[:] = common.cut_from(found[RESULT.name], guided)[
                    one.in_core
                ]
            one.add(one.lesson.frames(one.in_lesson, guide), result, core)
        if not alone.with_errors:
            return {RESULT.name: result}
        variances = np.zeros_like(result)
        for one in sources:
            one.add(one.lesson.variances(one.in_lesson), variances, core)
        noise = NoiseMap(**asdict(alone.line), area=core)
        own = alone.outputs(result, np.sqrt(variances), noise, core, _UNSEEN)[ERROR.name]
        theirs = np.nan_to_num(core.cut_from(found[ERROR.name], guided))
        return {RESULT.name: result, ERROR.name: own + needed * (theirs - own)}

    def _by_networks(self, tile: Tile, is_needed: Array) -> tuple[Area, Outputs]:
        """Their outputs for a wider core, and its area. They are NaN where they are not needed."""
        wide = tile.widened(REACH)
        area, (top, left) = Area.of_core(wide), tile.core_origin[1:]
        wanted = {}
        for number in np.flatnonzero(is_needed.any((1, 2))).tolist():
            rows, columns = (np.flatnonzero(is_needed[number].any(axis)) for axis in (1, 0))
            ends = top + rows[0], left + columns[0], top + rows[-1] + 1, left + columns[-1] + 1
            wanted[number] = Area(*map(int, ends)).grown(REACH, 1, area)
        return area, self.networks(wide, wanted)


def by_level(
    alone: PlaneFilter, networks: Callable[[Tile], Outputs], learnt: Sequence[Learnt], tile: Tile
) -> Outputs:
    """For a tile along T and Z. Each plane of the volume is a recording of its own."""
    guides, found = networks(tile.widened(REACH)), []
    for number, level in enumerate(range(tile.core[1].start, tile.core[1].stop)):
        own = [one for one in learnt if one.plane[-1] == tile.origin[1] + level]
        guide = {name: values[:, number] for name, values in guides.items()}
        found.append(RecordingFilter(alone, partial(_given, guide), own)(tile.at(1, level)))
    return {name: np.stack([one[name] for one in found], 1) for name in found[0]}


def _given(outputs: Outputs, _tile: Tile, _places: dict[int, Area]) -> Outputs:
    return outputs
