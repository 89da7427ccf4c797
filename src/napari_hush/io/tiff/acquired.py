"""Making whole images of an acquisition that lacks planes, with none lost and none made up."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from napari_hush.aliases import Index

_Plane = TypeVar("_Plane")


class PlanePlace(NamedTuple):
    t: int
    z: int
    c: int


class AcquiredBlock(NamedTuple):
    """Indices of which every combination was acquired."""

    t: tuple[int, ...]
    z: tuple[int, ...]
    c: tuple[int, ...]


def named_blocks(places: Iterable[PlanePlace]) -> dict[str, AcquiredBlock]:
    """Images that hold each acquired plane once, and no other. The first has no name.

    A time point that was broken off is set apart, and so are channels that were acquired at
    other times or depths than the rest.
    """
    at_time: dict[int, list[PlanePlace]] = defaultdict(list)
    for place in sorted(places):
        at_time[place.t].append(place)
    if not at_time:
        return {}
    *earlier, last = ([(p.z, p.c) for p in planes] for planes in at_time.values())
    broken_off = at_time.pop(max(at_time)) if earlier and last not in earlier else []
    first, *others = _blocks(place for planes in at_time.values() for place in planes)
    named = {"": first}
    for block in others:
        name = f"c{block.c[0]}"
        named[f"{name}_from_t{block.t[0]}" if name in named else name] = block
    for number, block in enumerate(_blocks(broken_off)):
        named[f"t{block.t[0]}_c{block.c[0]}" if number else f"t{block.t[0]}"] = block
    return named


def planes_of(
    block: AcquiredBlock, acquired: Mapping[PlanePlace, _Plane]
) -> tuple[dict[Index, _Plane], dict[str, int]]:
    """A block's planes by their indices within it, and its length along each axis."""
    lengths = {axis: len(indices) for axis, indices in zip("TZC", block, strict=True)}
    planes = (acquired[PlanePlace(*place)] for place in product(*block))
    return dict(zip(np.ndindex(*lengths.values()), planes, strict=True)), lengths


def _blocks(places: Iterable[PlanePlace]) -> list[AcquiredBlock]:
    """Of sorted places. The largest block comes first."""
    depths = defaultdict(list)
    for t, z, c in places:
        depths[t, c].append(z)
    times = defaultdict(list)
    for (t, c), zs in depths.items():
        times[tuple(zs), c].append(t)
    channels = defaultdict(list)
    for (stack, c), ts in times.items():
        channels[tuple(ts), stack].append(c)
    blocks = [AcquiredBlock(ts, stack, tuple(sorted(cs))) for (ts, stack), cs in channels.items()]
    return sorted(blocks, key=lambda block: -math.prod(map(len, block)))
