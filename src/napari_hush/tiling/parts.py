"""The parts of a time-lapse that a first pass learns from. They follow from its shape alone."""

import math
from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array, Index, Window

#: More frames teach little more, and the specimen may have changed by then.
_MOST_FRAMES, _FEWEST_FRAMES = 1500, 128
#: The pixels of a part, which is held in memory, and of all parts of the same frames. Each of those
#: reads its frames anew.
PART_PIXELS, _SPAN_PIXELS = 2**25, 2**28
#: Beside each other, parts overlap by twice this, and fade from one to the next.
_MARGIN = 6


class Parts(NamedTuple):
    """Where they begin and end along the frames, Y and X."""

    edges: tuple[list[int], ...]

    @classmethod
    def of(cls, frames: int, height: int, width: int) -> Self:
        longest = min(max(_SPAN_PIXELS // (height * width), _FEWEST_FRAMES), _MOST_FRAMES)
        along = _even_edges(frames, longest)
        area = PART_PIXELS // along[1]
        rows = _even_edges(height, max(math.isqrt(area), area // width))
        return cls((along, rows, _even_edges(width, area // rows[1])))

    def window(self, part: Index) -> Window:
        return tuple(
            slice(max(edges[n] - margin, 0), min(edges[n + 1] + margin, edges[-1]))
            for edges, n, margin in zip(self.edges, part, (0, _MARGIN, _MARGIN), strict=True)
        )

    def touching(self, window: Window) -> list[Index]:
        spans = (
            [n for n, (a, b) in enumerate(pairwise(edges)) if a - m < at.stop and at.start < b + m]
            for edges, at, m in zip(self.edges, window, (0, _MARGIN, _MARGIN), strict=True)
        )
        return list(product(*spans))

    def shares(self, part: Index) -> Array:
        """What a part counts for at each place of its window. Those of all parts add up to 1."""
        ramps = []
        for edges, n, at in zip(self.edges[1:], part[1:], self.window(part)[1:], strict=True):
            places = np.arange(at.start, at.stop) + 0.5
            rising = (places - at.start) / (2 * _MARGIN) if n else np.inf
            falling = (at.stop - places) / (2 * _MARGIN) if n + 2 < len(edges) else np.inf
            ramps.append(np.minimum(np.minimum(rising, falling), np.ones(len(places))))
        shares: Array = np.outer(*ramps).astype(np.float32)
        return shares


def _even_edges(length: int, longest: int) -> list[int]:
    count = math.ceil(length / longest)
    return [length * n // count for n in range(count + 1)]
