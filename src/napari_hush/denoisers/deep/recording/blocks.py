"""Squares of 16 pixels that overlap by half. Each has its own components."""

from functools import lru_cache, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_hush.aliases import Array, Index
from napari_hush.noise.regions import block_means

STEP = 8
EDGE = 2 * STEP
PIXELS = EDGE**2
#: The rising and the falling half of a block's taper.
_SLOPES = np.sin(np.pi * (np.arange(EDGE, dtype=np.float32) + 0.5) / EDGE).reshape(2, STEP) ** 2


def whole_length(length: int) -> int:
    return max(length + -length % STEP, EDGE)


def grid(shape: Index) -> Index:
    """How many rows and columns of blocks there are in planes of whole lengths."""
    return tuple(length // STEP - 1 for length in shape[-2:])


def cut(frames: Array, row: int) -> Array:
    """One row of blocks, along blocks, frames and pixels."""
    strip = frames[:, row * STEP : row * STEP + EDGE]
    squares = sliding_window_view(strip, EDGE, -1)[:, :, ::STEP].transpose(2, 0, 1, 3)
    return squares.reshape(-1, len(frames), PIXELS)


def means(frames: Array, step: int = 1) -> Array:
    """Along the blocks' rows and columns, and frames that have a value for every `step` pixels."""
    return _of_quarters(block_means(frames, STEP // step, STEP // step), np.add) / 4


def highest(frames: Array, step: int = 1) -> Array:
    """Likewise."""
    size = STEP // step
    rows = frames.reshape(len(frames), -1, size, frames.shape[2]).max(2)
    return _of_quarters(reduce(np.maximum, (rows[..., n::size] for n in range(size))), np.maximum)


def _of_quarters(quarters: Array, combine: np.ufunc) -> Array:
    halves = combine(quarters[:, 1:], quarters[:, :-1])
    return np.ascontiguousarray(np.moveaxis(combine(halves[..., 1:], halves[..., :-1]), 0, -1))


def joined(values: Array, maps: Array) -> Array:
    """Frames in which each block holds its `maps` times their `values`, and fades into the next.

    Both lie along the blocks' rows and columns and the maps. Then come frames, or pixels.
    """
    rows, columns, _, count = values.shape
    by_quarter = maps.reshape(*maps.shape[:3], 2, STEP, 2, STEP).transpose(3, 5, 0, 1, 2, 4, 6)
    # A square of one step lies in four blocks, so one product sums up all their maps.
    shapes = np.zeros((rows + 1, columns + 1, 2, 2, maps.shape[2], STEP, STEP), np.float32)
    weights = np.zeros((*shapes.shape[:5], count), np.float32)
    for down, across in np.ndindex(2, 2):
        at = np.s_[down : down + rows, across : across + columns, down, across]
        np.multiply(by_quarter[down, across], np.outer(_SLOPES[down], _SLOPES[across]), shapes[at])
        weights[at] = values
    squares = weights.reshape(rows + 1, columns + 1, -1, count).mT @ shapes.reshape(
        rows + 1, columns + 1, -1, STEP**2
    )
    squares = squares.reshape(*squares.shape[:3], STEP, STEP)
    frames = squares.transpose(2, 0, 3, 1, 4).reshape(count, (rows + 1) * STEP, -1)
    frames *= _evening(rows, columns)
    return frames


def spread(values: Array) -> Array:
    """Frames from a value for each block and frame."""
    return joined(values[:, :, None], np.ones((*values.shape[:2], 1, PIXELS), np.float32))


@lru_cache(maxsize=8)
def _evening(rows: int, columns: int) -> Array:
    """Tapers add up to 1, except along the border."""
    sums = [
        np.concatenate([_SLOPES[0], np.ones((count - 1) * STEP), _SLOPES[1]])
        for count in (rows, columns)
    ]
    return (1 / np.outer(*sums)).astype(np.float32)
