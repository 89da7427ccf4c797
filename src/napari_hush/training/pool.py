"""Reusing examples that cost more to make than to learn from."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.training.scenes import Random

_FIRST_DRAWS, _SIZE = 300, 12_000


class Example(NamedTuple):
    #: In half precision, since thousands are kept.
    inputs: Array
    targets: Array


def as_batch(examples: Sequence[Example]) -> tuple[Array, Array]:
    inputs, targets = zip(*examples, strict=True)
    return np.stack(inputs, dtype=np.float32), np.stack(targets, dtype=np.float32)


def held_out_batches(
    draw: Callable[[Random], Example], size: int, count: int
) -> list[tuple[Array, Array]]:
    """They are the same in every run."""
    rng = np.random.default_rng(0)
    return [as_batch([draw(rng) for _ in range(size)]) for _ in range(count)]


class Pool:
    """Batches come from the latest examples. `draw` adds some before every `interval` batches."""

    def __init__(self, draw: Callable[[Random], list[Example]], interval: int) -> None:
        self._draw, self._interval = draw, interval
        self._examples: deque[Example] = deque(maxlen=_SIZE)
        self._batches = 0

    def batch(self, count: int, rng: Random) -> tuple[Array, Array]:
        if not self._examples:
            for _ in range(_FIRST_DRAWS):
                self._examples += self._draw(rng)
        if self._batches % self._interval == 0:
            self._examples += self._draw(rng)
        self._batches += 1
        return as_batch([self._examples[n] for n in rng.integers(len(self._examples), size=count)])
