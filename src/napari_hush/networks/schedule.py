"""In which order a network's rows are computed, so that its maps never exist whole.

The layers take turns on bands of rows, and each does only what the next needs by then. A map is
then a ring of a few dozen rows, which stays in the cache. Several planes follow one another as if
they were one tall plane, except that none sees another's rows.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.networks.architecture import Architecture, Layer
from napari_hush.networks.cells import Box
from napari_hush.networks.convolutions import PIECE, SEEN

#: A ring starts with a row of zeros, which is what lies beyond a plane, and one for waste.
_ZEROS, _WASTE, _FIRST = range(3)
#: A band has about this many pixels. Fewer would load the weights more often.
_BAND_PIXELS = 2**16
#: In a list of rows, it stands for one that does not count.
_NONE = -1
#: What the inputs are read from, and the outputs written to.
_NO_RING = -1


class LayerWork(NamedTuple):
    """What one layer does."""

    layer: Layer
    #: The numbers of the rings that it reads and writes.
    source: int
    target: int
    #: As `run_layer` takes them.
    strips: Array
    columns: tuple[int, int]
    #: How many of the strips are done before each band, and after the last.
    done: list[int]


class Transfer(NamedTuple):
    """Rows that enter or leave the network: each one's plane, row, and place in the ring."""

    rows: Array
    columns: tuple[int, int]
    done: list[int]

    def rows_in(self, band: int) -> Array:
        return self.rows[self.done[band] : self.done[band + 1]]


class Schedule(NamedTuple):
    #: Each ring's rows, cells and channels. The first takes the inputs, and the last the outputs.
    rings: list[tuple[int, int, int]]
    inputs: Transfer
    layers: list[LayerWork]
    outputs: Transfer


class _Stage(NamedTuple):
    """For each strip, the rows of the tall plane that it reads and that it writes."""

    source: int
    reads: Array
    target: int
    writes: Array
    columns: tuple[int, int]


@lru_cache(maxsize=64)
def schedule(architecture: Architecture, shape: tuple[int, int, int], wanted: Box) -> Schedule:
    """For so many planes of this height and width in pixels."""
    _, height, width = shape
    stages, names = _stages(architecture, shape, wanted)
    # In rows of squares. Whole strips at the coarsest scale keep the bands alike.
    strip = PIECE * architecture.cell // 2
    done = _progress(stages, strip * math.ceil(_BAND_PIXELS / (2 * strip * width)))
    lengths = [_ring_length(ring, stages, done) for ring in range(len(names))]

    def in_ring(rows: Array, ring: int, otherwise: int) -> Array:
        return np.where(rows == _NONE, otherwise, _FIRST + rows % lengths[ring])

    def transfer(ring: int, rows: Array, at: int) -> Transfer:
        table = np.hstack([*np.divmod(rows, height // 2), in_ring(rows, ring, _WASTE)])
        return Transfer(table, stages[at].columns, done[at].tolist())

    layers = []
    for layer, stage, steps in zip(architecture.layers, stages[1:], done[1:], strict=False):
        strips = np.zeros((len(stage.reads), SEEN + PIECE), np.int64)
        strips[:, : stage.reads.shape[1]] = in_ring(stage.reads, stage.source, _ZEROS)
        strips[:, SEEN:][:, : stage.writes.shape[1]] = in_ring(stage.writes, stage.target, _WASTE)
        layers.append(
            LayerWork(layer, stage.source, stage.target, strips, stage.columns, steps.tolist())
        )
    maps = [architecture.maps[name] for name in names]
    return Schedule(
        [
            (_FIRST + n, width // one.cell, one.channels)
            for n, one in zip(lengths, maps, strict=True)
        ],
        transfer(0, stages[0].writes, 0),
        layers,
        transfer(len(names) - 1, stages[-1].reads, -1),
    )


def _stages(
    architecture: Architecture, shape: tuple[int, int, int], wanted: Box
) -> tuple[list[_Stage], list[str]]:
    """The inputs, the layers and the outputs, and the name of the map in each ring."""
    count, height, width = shape
    maps, margins = architecture.maps, architecture.margins

    def box(cell: int, margin: int) -> tuple[range, tuple[int, int]]:
        """Each layer computes only the margin that the later ones look at."""
        top, left, bottom, right = wanted
        rows = range(max(top - margin, 0) // cell, min(bottom + margin, height) // cell)
        return rows, (max(left - margin, 0) // cell, min(right + margin, width) // cell)

    def tall(starts: Array, offsets: range, valid: range, cell: int) -> Array:
        rows = np.add.outer(starts, offsets)
        in_planes = np.add.outer(np.arange(count) * (height // cell), rows)
        is_valid = (rows >= valid.start) & (rows < valid.stop)
        return np.where(is_valid, in_planes, _NONE).reshape(-1, len(offsets))

    rows, columns = box(2, margins["input"])
    each = tall(np.array(rows), range(1), rows, 2)
    stages, names = [_Stage(_NO_RING, each, 0, each, columns)], ["input"]
    ring_of = {"input": 0}
    for layer in architecture.layers:
        if layer.mode != "add":
            ring_of[layer.target] = len(names)
            names.append(layer.target)
        read, written = maps[layer.source].cell, maps[layer.target].cell
        cell = max(read, written)
        rows, columns = box(cell, margins[layer.name])
        if layer.kind == "same":
            starts = np.array(rows[::PIECE])
            seen = range(max(rows.start - 1, 0), min(rows.stop + 1, height // cell))
            reads = tall(starts, range(-1, SEEN - 1), seen, cell)
            writes = tall(starts, range(PIECE), rows, cell)
        else:
            reads, writes = (
                tall(np.array(rows) * (cell // n), range(cell // n), range(height // n), n)
                for n in (read, written)
            )
        stages.append(_Stage(ring_of[layer.source], reads, ring_of[layer.target], writes, columns))
    rows, columns = box(2, 0)
    each = tall(np.array(rows), range(1), rows, 2)
    return [*stages, _Stage(len(names) - 1, each, _NO_RING, each, columns)], names


def _progress(stages: list[_Stage], rows_in_band: int) -> list[Array]:
    """For each stage, how many strips are done before each band, and after the last."""
    *earlier, last = stages
    total = len(last.reads)
    done = [np.append(np.arange(0, total, rows_in_band), total)]
    # For each ring, the rows before which all must be written by then.
    needed = {last.source: _reached(last.reads, done[0])}
    for stage in reversed(earlier):
        done.append(np.searchsorted(stage.writes[:, 0], needed[stage.target]))
        # A layer that adds to a map needs the rows that it adds to.
        needed[stage.target] = np.maximum(needed[stage.target], _reached(stage.writes, done[-1]))
        reached = _reached(stage.reads, done[-1])
        needed[stage.source] = np.maximum(needed.get(stage.source, 0), reached)
    return done[::-1]


def _reached(rows: Array, done: Array) -> Array:
    """One past the last row that so many strips have touched."""
    ends: Array = np.append(0, rows.max(1) + 1)[done]
    return ends


def _ring_length(ring: int, stages: list[_Stage], done: list[Array]) -> int:
    """The most rows from the first that is still needed in a band to the last that is touched."""
    firsts, ends = [], []
    for stage, steps in zip(stages, done, strict=True):
        for number, rows in ((stage.source, stage.reads), (stage.target, stage.writes)):
            if number == ring:
                starts = np.where(rows == _NONE, np.inf, rows).min(1)
                firsts.append(np.append(starts, np.inf)[steps[:-1]])
                ends.append(_reached(rows, steps[1:]))
    return int((np.max(ends, 0) - np.min(firsts, 0)).max())
