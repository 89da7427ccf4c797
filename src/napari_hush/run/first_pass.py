"""The pass in which a method learns from a time-lapse, part by part, before it filters tiles."""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
from cachetools import LRUCache

from napari_hush.aliases import Array, Index, Window
from napari_hush.denoisers.method import ChannelPlan, Learnt
from napari_hush.image.axes import planar
from napari_hush.image.image import Image
from napari_hush.kernels.blas import serial_blas
from napari_hush.run.contract import ContractFilter
from napari_hush.tiling.parts import PART_PIXELS, Parts
from napari_hush.tiling.tile import Tile
from napari_hush.tiling.windows import WindowReader

#: Frames are read and prepared in pieces of about this many pixels.
_PIXELS_AT_ONCE = 2**21
#: What was learnt from so many spans of frames is kept for the next view, but from no more pixels.
_KEPT_SPANS, _KEPT_PIXELS = 4, 32 * PART_PIXELS

#: For each sample of a part, what was learnt from it.
Lessons = list[list[Learnt]]


class FirstPass:
    """A part is named by its plane, and then by its place in `Parts`.

    `along` names the frames' axis, and then Z if tiles hold that too. A plane's index goes along
    the tiles' `separate` axes, and then along that Z.
    """

    def __init__(self, image: Image, along: str, separate: Index, contract: ContractFilter) -> None:
        self._image, self._along, self._separate, self._contract = image, along, separate, contract
        self._together, self._levels = along[0] + "YX", [image.axes.index(n) for n in along[1:]]
        self._axes = [image.axes.index(name) for name in self._together]
        self._parts = Parts.of(*(image.shape[n] for n in self._axes))
        self._read = WindowReader(image.data, ())
        span = self._parts.edges[0][1] * image.length("Y") * image.length("X")
        room = min(_KEPT_SPANS * span, _KEPT_PIXELS)
        self._kept: LRUCache[Index, tuple[Lessons, int]] = LRUCache(room, lambda kept: kept[1])
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._image, self._along, self._separate, self._contract)

    def parts(self, plane: Index, core: Window) -> list[Index]:
        touched = self._parts.touching(tuple(core[axis] for axis in self._axes))
        levels = product(*(range(core[axis].start, core[axis].stop) for axis in self._levels))
        return [(*plane, *level, *part) for level in levels for part in touched]

    def __call__(self, plans: Sequence[ChannelPlan], part: Index) -> Lessons:
        with self._lock:
            if kept := self._kept.get(part):
                return kept[0]
        with serial_blas():
            found = self._learn(plans, part)
        pixels = math.prod(at.stop - at.start for at in self._parts.window(part[-3:]))
        with self._lock:
            self._kept[part] = found, pixels
        return found

    @staticmethod
    def taught(plans: Sequence[ChannelPlan], *found: Lessons) -> list[ChannelPlan]:
        return [
            plan._replace(learnt=tuple(chain.from_iterable(one[sample] for one in found)))
            for sample, plan in enumerate(plans)
        ]

    def _learn(self, plans: Sequence[ChannelPlan], part: Index) -> Lessons:
        method, setup = self._contract.method, self._contract.setup
        learners = {
            sample: learn
            for sample, plan in enumerate(plans)
            if not plan.is_alpha and (learn := method.learner(setup, plan))
        }
        found: Lessons = [[] for _ in plans]
        prepared = self._prepared({sample: plans[sample] for sample in learners}, part)
        for sample, learn in learners.items():
            for frames, shares in self._phases(prepared.pop(sample), part, plans[sample]):
                ends = np.add(frames.origin, frames.pixels.shape).tolist()
                window = tuple(map(slice, frames.origin, ends))
                lesson = learn(np.ascontiguousarray(frames.pixels))
                found[sample].append(Learnt(part[:-3], window, shares, lesson, frames.phase))
        return found

    def _phases(self, frames: Array, part: Index, plan: ChannelPlan) -> list[tuple[Tile, Array]]:
        """The frames with their shares: whole, or each phase of a mosaic by itself."""
        origin = tuple(at.start for at in self._parts.window(part[-3:]))
        tile, shares = replace(Tile.whole(frames), origin=origin), self._parts.shares(part[-3:])
        if not plan.traits.mosaic:
            return [(tile, shares)]
        phases = (tile.every_nth((2, 2), phase) for phase in product((0, 1), repeat=2))
        return [(one, shares[picked[1:]]) for picked, one in phases]

    def _prepared(self, plans: dict[int, ChannelPlan], part: Index) -> dict[int, Array]:
        """For each of these samples, the part's frames as the filter would see them."""
        if not plans:
            return {}
        method, setup = self._contract.method, self._contract.setup
        ways = {sample: method.preparation(setup, plan) for sample, plan in plans.items()}
        reach = max(halo for _, halo in ways.values())
        frames, rows, columns = window = self._parts.window(part[-3:])
        shape = [at.stop - at.start for at in window]
        seen = [
            slice(max(at.start - reach, 0), min(at.stop + reach, self._image.length(name)))
            for at, name in ((rows, "Y"), (columns, "X"))
        ]
        core = [
            slice(a.start - b.start, a.stop - b.start)
            for a, b in zip(window[1:], seen, strict=True)
        ]
        prepared = {sample: np.empty(shape, np.float32) for sample in plans}
        step = max(_PIXELS_AT_ONCE // math.prod(shape[1:]), 1)
        for first in range(0, shape[0], step):
            some = slice(frames.start + first, min(frames.start + first + step, frames.stop))
            piece = self._piece(part, (some, *seen))
            origin = some.start, seen[0].start, seen[1].start
            for sample, (prepare, _) in ways.items():
                values = self._contract.normalised(piece, sample, plans[sample])
                tile = Tile(values, origin, (slice(0, len(values)), *core))
                prepared[sample][first : first + step] = prepare(tile)
        return prepared

    def _piece(self, part: Index, window: Window) -> Array:
        """Along the frames, Y, X and samples."""
        spans, others = dict(zip(self._axes, window, strict=True)), (*self._separate, *self._levels)
        spans |= {axis: slice(n, n + 1) for axis, n in zip(others, part[:-3], strict=True)}
        whole = tuple(spans.get(n, slice(0, length)) for n, length in enumerate(self._image.shape))
        (piece,) = self._read([whole])
        ordered: Array = planar(piece, self._image.axes, self._together)
        return ordered.reshape(ordered.shape[-4:])
