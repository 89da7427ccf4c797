"""Whether a dark frame shows its neighbours' specimen. It gives a reason, or nothing."""

from collections.abc import Iterator

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.quality.bands import blocks
from napari_hush.quality.regions.blocks import ImagePair, with_nan
from napari_hush.quality.regions.proof import LEAK

#: The middle of the field, up to this edge, is compared with this many frames on either side.
_EDGE, _REACH = 256, 8
#: Pixels are binned by this, and the bins are pooled in squares whose errors are independent.
_BIN, _SQUARE = 4, 4
#: The least share of the lit frames' contrast that must be specimen, and not noise.
_LEAST_SPECIMEN = 0.75
_FEWEST_SQUARES = 8


def ghosts(pair: ImagePair, group: Index, box: list[slice]) -> Iterator[str]:
    """For each sample, in the frame of the box that is darkest beside a neighbour."""
    image, frames = pair.noisy, range(box[0].start, box[0].stop)
    middle = [_middle(span, 1) for span in box[1:-2]] + [_middle(span, _EDGE) for span in box[-2:]]

    def window(start: int, stop: int) -> tuple[slice, ...]:
        span = slice(max(start, frames.start), min(stop, frames.stop))
        return image.window_in_group(group, [span, *middle])

    runs = (with_nan(pair.read_noisy(window(start, start + 64))) for start in frames[::64])
    levels = np.concatenate([_levels(run) for run in runs])
    for sample, level in enumerate(levels.T):
        beside = np.pad(level, 1, "edge")
        dark = frames[np.argmax(np.nan_to_num(np.fmax(beside[:-2], beside[2:]) - level))]
        nearby = with_nan(pair.read_noisy(window(dark - _REACH, dark + _REACH + 1)))[..., sample]
        raw, own = (with_nan(one[0, 0, ..., sample]) for one in pair.read(window(dark, dark + 1)))
        lights = _levels(nearby)
        lit = nearby[lights > (np.fmax.reduce(lights) + level[dark - frames.start]) / 2, 0]
        share = _shown(raw, own, lit) if len(lit) > 1 else 0
        words = f"frame {dark} shows {share:.0%} of its neighbours' specimen, which it lacks"
        yield f"{words} in the noisy movie" if share else ""


def _shown(noisy: Array, result: Array, lit: Array) -> float:
    """How much more of the lit frames' contrast the result has, if that is proven."""
    halves = (lit[first::2].mean(0, dtype=float) for first in (0, 1))
    planes = np.array([noisy, result - noisy.astype(float), *halves])
    edge = _BIN * _SQUARE
    squares = blocks(planes, edge)
    squares = squares[:, ~np.isnan(squares).any((0, 3, 4))]
    if squares.shape[1] < _FEWEST_SQUARES:
        return 0
    bins = squares.reshape(4, -1, _SQUARE, _BIN, _SQUARE, _BIN).mean((3, 5))
    raw, added, even, odd = bins - bins.mean((1, 2, 3), keepdims=True)
    specimen, power = (even + odd) / 2, np.sum(even * odd)
    if power <= _LEAST_SPECIMEN * np.sum(specimen**2) or np.sum(raw * specimen) > power / 2:
        return 0
    parts = np.sum((added - LEAK.harmless * specimen) * specimen, (1, 2))
    gained, error = np.sum(added * specimen), np.sqrt(len(parts)) * parts.std(ddof=1)
    return float(gained / power) if LEAK.is_exceeded(gained, power, error, 1) else 0


def _levels(frames: Array) -> Array:
    counts = np.count_nonzero(~np.isnan(frames), (1, 2, 3))
    levels: Array = np.nansum(frames, (1, 2, 3), dtype=float) / np.where(counts, counts, np.nan)
    return levels


def _middle(span: slice, size: int) -> slice:
    start = max((span.start + span.stop - size) // 2, span.start)
    return slice(start, min(start + size, span.stop))
