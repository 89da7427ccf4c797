"""Squares of 2 × 2 pixels, on which the networks work. Planes are the last two axes."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.aligned import aligned_empty

_CORNERS = tuple(np.s_[..., y::2, x::2] for y in (0, 1) for x in (0, 1))


def empty_channels(shape: tuple[int, ...], channels: int) -> Array:
    """Channels lie along the last axis, but each is one block of memory, which is quick to fill."""
    return np.moveaxis(aligned_empty(channels, *shape), 0, -1)


def halved(planes: Array) -> Array:
    """The mean of each 2 × 2 square."""
    pairs = planes[..., ::2, :] + planes[..., 1::2, :]
    means: Array = (pairs[..., ::2] + pairs[..., 1::2]) / 4
    return means


def folded(planes: Array, out: Array | None = None) -> Array:
    """Each 2 × 2 square of pixels as four channels."""
    squares = empty_channels(planes[_CORNERS[0]].shape, 4) if out is None else out
    for channel, corner in enumerate(_CORNERS):
        squares[..., channel] = planes[corner]
    return squares


def unfolded(squares: Array) -> Array:
    *leading, height, width, _ = squares.shape
    planes = np.empty((*leading, 2 * height, 2 * width), squares.dtype)
    for channel, corner in enumerate(_CORNERS):
        planes[corner] = squares[..., channel]
    return planes


def doubled(squares: Array) -> Array:
    """Each square's value for all four of its pixels."""
    *leading, height, width = squares.shape
    planes = np.empty((*leading, 2 * height, 2 * width), squares.dtype)
    planes[_CORNERS[0]] = planes[_CORNERS[1]] = squares
    planes[..., 1::2, :] = planes[..., ::2, :]
    return planes
