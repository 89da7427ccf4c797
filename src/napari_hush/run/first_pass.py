"""The pass in which a method learns from a time-lapse, part by part, before it filters tiles."""

import math
import threading
from collections.abc import Sequence
from itertools import product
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

#: For each sample of a part, what was learnt from it, if anything.
Found = list[Learnt | None]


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
        self._kept: LRUCache[Index, tuple[Found, int]] = LRUCache(room, lambda kept: kept[1])
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._image, self._along, self._separate, self._contract)

    def parts(self, plane: Index, core: Window) -> list[Index]:
        touched = self._parts.touching(tuple(core[axis] for axis in self._axes))
        levels = product(*(range(core[axis].start, core[axis].stop) for axis in self._levels))
        return [(*plane, *level, *part) for level in levels for part in touched]

    def __call__(self, plans: Sequence[ChannelPlan], part: Index) -> Found:
        with self._lock:
            if kept := self._kept.get(part):
                return kept[0]
        with serial_blas():
            found = [self._learn(plan, sample, part) for sample, plan in enumerate(plans)]
        pixels = math.prod(at.stop - at.start for at in self._parts.window(part[-3:]))
        with self._lock:
            self._kept[part] = found, pixels
        return found

    @staticmethod
    def taught(plans: Sequence[ChannelPlan], *found: Found) -> list[ChannelPlan]:
        return [
            plan._replace(learnt=tuple(filter(None, (one[sample] for one in found))))
            for sample, plan in enumerate(plans)
        ]

    def _learn(self, plan: ChannelPlan, sample: int, part: Index) -> Learnt | None:
        method, setup = self._contract.method, self._contract.setup
        if plan.is_alpha or (learn := method.learner(setup, plan)) is None:
            return None
        prepare, reach = method.preparation(setup, plan)
        frames, rows, columns = window = self._parts.window(part[-3:])
        pixels = np.empty([at.stop - at.start for at in window], np.float32)
        seen = [
            slice(max(at.start - reach, 0), min(at.stop + reach, self._image.length(name)))
            for at, name in ((rows, "Y"), (columns, "X"))
        ]
        core = [
            slice(a.start - b.start, a.stop - b.start)
            for a, b in zip(window[1:], seen, strict=True)
        ]
        step = max(_PIXELS_AT_ONCE // pixels[0].size, 1)
        for first in range(0, len(pixels), step):
            some = slice(frames.start + first, min(frames.start + first + step, frames.stop))
            values = self._contract.normalised(self._piece(part, (some, *seen)), sample, plan)
            origin = some.start, seen[0].start, seen[1].start
            tile = Tile(values, origin, (slice(0, len(values)), *core))
            pixels[first : first + step] = prepare(tile)
        return Learnt(part[:-3], window, self._parts.shares(part[-3:]), learn(pixels))

    def _piece(self, part: Index, window: Window) -> Array:
        """Along the frames, Y, X and samples."""
        spans, others = dict(zip(self._axes, window, strict=True)), (*self._separate, *self._levels)
        spans |= {axis: slice(n, n + 1) for axis, n in zip(others, part[:-3], strict=True)}
        whole = tuple(spans.get(n, slice(0, length)) for n, length in enumerate(self._image.shape))
        (piece,) = self._read([whole])
        ordered: Array = planar(piece, self._image.axes, self._together)
        return ordered.reshape(ordered.shape[-4:])
