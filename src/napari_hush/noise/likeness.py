"""Whether the planes along an axis form a sequence, and how many of them show the same."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.profile import Profile
from napari_hush.noise.sequences import LAGS, Sequence, binned, finest

_BIN = 4
#: Taps that leave about as much white noise as a bin's mean does, and little else.
_CHECKER = np.array([1, 1, -1, -1]) / _BIN
#: A block of this many bins across counts a neighbour by half if they differ by this much more than
#: noise does, as a share of it.
_BLOCK, _TOLERANCE = 4, 1.0
#: Below this many planes, differences might grow with distance by chance.
_SHORTEST_CHANGING = 5
#: From this many on, their average is enough. Rare events make them grow only here and there.
_LONG = 16
#: Up to this many planes are most often channels, and may not differ even in brightness.
_USUAL_CHANNELS = 3
#: Above this many planes, ones that are much the same are no channels.
_MOST_CHANNELS = 64
#: Channels differ in brightness and in noise. A sequence's next planes do by less than this.
_LARGEST_STEP = 1.4


def useful_planes(sequences: list[Sequence], noise: Profile, length: int) -> float:
    """About how many planes can be averaged where the image has detail, itself included."""
    if not any(one.others for one in sequences):
        return 1
    counts, details = [], []
    for one in sequences:
        if min(one.first.shape) < _BIN * _BLOCK or not (one.others and noise.typical):
            continue
        first = binned(one.first, _BIN)
        variance = noise.deviation(first) ** 2 * noise.filtered_variance(np.full(_BIN, 1 / _BIN))
        count = np.ones_like(binned(first, _BLOCK))
        trust = np.ones_like(count)
        for lag in LAGS:
            # A sample that ends early goes on as it was.
            if lag in one.others:
                powers = (first - binned(one.aligned(lag), _BIN)) ** 2 / (2 * variance)
                excess = np.maximum(binned(powers, _BLOCK) - 1.3, 0) / _TOLERANCE
                trust = np.minimum(trust, np.nan_to_num(1 / (1 + excess**2)))
            count += 2 * lag * trust
        detail = binned(first**2, _BLOCK) - binned(first, _BLOCK) ** 2
        counts.append(count.ravel())
        details.append(np.sqrt(np.nan_to_num(detail).clip(0)).ravel())
    if not counts or not (weights := np.concatenate(details)).any():
        return min(length, 1 + 2 * sum(LAGS))
    return min(math.exp(np.average(np.log(np.concatenate(counts)), weights=weights)), length)


class _Pair(NamedTuple):
    """Variances of two planes' coarse structure, with the noise's share taken out."""

    difference: float
    structure: float
    #: The standard error of either.
    error: float
    #: The largest local difference, in units of its noise.
    outlier: float
    is_lit_alike: bool


def is_sequence(sequences: list[Sequence], noise: Profile, length: int) -> bool:
    """Only if next planes clearly differ by noise alone, or less than those further apart do."""
    per_grain = noise.filtered_variance(np.abs(_CHECKER)) / noise.filtered_variance(_CHECKER)
    compared = [
        {lag: pair for lag in one.others if (pair := _compared(one, lag, per_grain))}
        for one in sequences
    ]
    nearest = [pairs[1] for pairs in compared if 1 in pairs]
    if not nearest or np.mean([pair.is_lit_alike for pair in nearest]) < 0.9:
        return False
    error = math.hypot(*(pair.error for pair in nearest))
    structure = sum(pair.structure for pair in nearest)
    # Without structure, channels look alike too.
    if structure < 30 * error:
        return False
    everything = [pair for pairs in compared for pair in pairs.values()]
    is_short = length <= _USUAL_CHANNELS
    if is_short and any(match.gain != 1 for one in sequences for match in one.matches.values()):
        return False
    # A living specimen stirs here and there.
    allowance, fewest = (0, 1) if is_short else (0.02, 0.8)
    if np.mean([_differs_by_noise(pair, allowance) for pair in everything]) >= fewest:
        return True
    change = sum(pair.difference for pair in nearest) / structure
    if length > _MOST_CHANNELS and change < 0.3:
        return True
    if length < _SHORTEST_CHANGING or change > 0.6:
        return False
    return _grows(compared, length) or (length >= _LONG and _grows_on_average(compared, error))


def _differs_by_noise(pair: _Pair, allowance: float) -> bool:
    return pair.difference < allowance * pair.structure + 4 * pair.error and pair.outlier < 6


def _grows(compared: list[dict[int, _Pair]], length: int) -> bool:
    """Whether differences grow from each distance to the next, wherever they exceed noise."""
    growths = [
        (far.difference - near.difference) / (abs(far.difference) + abs(near.difference))
        for pairs in compared
        for near, far in pairwise(pairs[lag] for lag in LAGS[:3] if lag in pairs)
        if max(near.difference, far.difference) > 4 * far.error
    ]
    if len(growths) < 4:
        return False
    # Many windows of a few planes are not many witnesses.
    witnesses = min(len(growths), 2 * (length - 3))
    is_steady = np.mean(growths) * math.sqrt(witnesses) > 4 * np.std(growths, ddof=1)
    return bool(is_steady and np.mean(growths) > 0.1)


def _grows_on_average(compared: list[dict[int, _Pair]], error: float) -> bool:
    whole = [
        [pairs[lag].difference for lag in LAGS] for pairs in compared if len(pairs) == len(LAGS)
    ]
    if len(whole) < 4:
        return False
    totals = np.sum(whole, 0)
    return bool((np.diff(totals) > 0).all() and totals[-1] > 2 * totals[0] + 6 * error)


def _compared(one: Sequence, lag: int, per_grain: float) -> _Pair | None:
    """The noise is measured anew for each pair, since channels would not share one model."""
    planes = one.first, one.aligned(lag)
    first, second = (binned(plane, _BIN) for plane in planes)
    if (known := np.isfinite(first + second)).sum() < 16:
        return None
    rows, columns = np.indices(one.first.shape) // 2
    signs = 1 - 2 * ((rows + columns) % 2)
    own_grain, other_grain = (binned(plane * signs, _BIN)[known] for plane in planes)
    grains = per_grain * (own_grain - other_grain) ** 2
    first, second, noise = first[known], second[known], float(grains.mean())
    levels = [np.nanmean(np.abs(np.diff(plane))) for plane in (one.first, one.others[lag])]
    step = max(levels) / (min(levels) + 1e-30)
    # Noise is uneven, so each bin is held against the roughness around it, if that is higher.
    steps = np.nan_to_num(np.pad(finest(planes[0] - planes[1]), 1, "edge"))
    roughness = triangle_mean(binned(steps**2, _BIN), 1)[known]
    local_noise = noise * np.maximum(roughness / (roughness.mean() + 1e-30), 1)
    outlier = np.max(np.abs(first - second) / np.sqrt(local_noise + 1e-30))
    return _Pair(
        float(np.mean((first - second) ** 2)) - noise,
        float(first.var() + second.var()) - noise,
        float(grains.std()) * math.sqrt(2 / len(grains)),
        float(outlier),
        step < _LARGEST_STEP and 1 / _LARGEST_STEP < one.matches[lag].gain < _LARGEST_STEP,
    )
