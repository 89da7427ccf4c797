"""Whether the planes along an unnamed axis form a sequence, or might be channels."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.sequences import LAGS, AlignedExcerpt, binned, finest

_BIN = 4
#: Taps that leave about as much white noise as a bin's mean does, and little else.
_CHECKER = np.array([1, 1, -1, -1]) / _BIN
#: Fewer planes than this are most often channels, however alike they are.
_SHORTEST = 4
#: Below this many planes, differences might grow with distance by chance.
_SHORTEST_CHANGING = 5
#: From this many on, their average is enough. Rare events make them grow only here and there.
_LONG = 16
#: Above this many planes, ones that are much the same are no channels.
_MOST_CHANNELS = 100
#: Channels differ in brightness and in noise. Most next planes of a sequence do by less than this.
_LARGEST_STEP, _MOST_PAIRS = 1.3, 0.7
#: The shares of their structure by which next planes that are much the same, or related, differ.
_MUCH_THE_SAME, _RELATED = 0.3, 0.6
#: In standard errors: what counts as more than chance, as an outlier, and as clear structure.
_SIGNIFICANT, _OUTLIER, _CLEAR = 4, 6, 30
#: Stains differ from cell to cell, which shows best in squares of this many bins across.
_CELL = 2
#: What a living specimen may add to the noise of the difference to the next plane, as a share.
_STIRRING = 0.1
#: The least growth of differences from one distance to the next, as a share of their sum.
_LEAST_GROWTH = 0.1


class _Pair(NamedTuple):
    """Variances of two planes' coarse structure, with the noise's share taken out."""

    difference: float
    structure: float
    #: The standard error of either.
    error: float
    #: For each square of about a cell's size, the squared difference over that of noise alone.
    by_cell: Array
    #: Whether any bin differs by far more than its noise.
    has_outlier: bool
    is_lit_alike: bool


def is_sequence(sequences: list[AlignedExcerpt], noise: PoissonGaussian, length: int) -> bool:
    """Only if next planes clearly differ by noise alone, or less than those further apart do."""
    compared = [
        {lag: pair for lag in one.others if (pair := _compared(one, lag, noise))}
        for one in sequences
    ]
    sampled = [pairs[1] for pairs in compared if 1 in pairs]
    nearest = [pair for pair in sampled if pair.is_lit_alike]
    if length < _SHORTEST or len(nearest) <= _MOST_PAIRS * len(sampled):
        return False
    error = math.hypot(*(pair.error for pair in nearest))
    structure = sum(pair.structure for pair in nearest)
    # Without structure, channels look alike too.
    if structure < _CLEAR * error:
        return False
    change = sum(pair.difference for pair in nearest) / structure
    if _differ_by_noise(nearest) or (length > _MOST_CHANNELS and change < _MUCH_THE_SAME):
        return True
    if length < _SHORTEST_CHANGING or change > _RELATED:
        return False
    if _drifts(sequences) or _grows(compared, length):
        return True
    return length >= _LONG and _grows_on_average(compared, error)


def _differ_by_noise(pairs: list[_Pair]) -> bool:
    """Taken together, since dim stains differ too little for any one pair to show it."""
    powers = np.concatenate([pair.by_cell for pair in pairs])
    if len(powers) < _CLEAR or np.mean([pair.has_outlier for pair in pairs]) > 1 - _MOST_PAIRS:
        return False
    # A mean of squares has a variance of 2 / n, and more since pairs share planes.
    chance = _SIGNIFICANT * math.sqrt(3 / len(powers))
    return bool(powers.mean() < 1 + max(_STIRRING, chance))


def _drifts(sequences: list[AlignedExcerpt]) -> bool:
    """Whether planes lie further and further from the first. Channels lie a pixel apart at most."""
    paths = [[math.hypot(*match[:2]) for match in one.matches.values()] for one in sequences]
    steady = [len(path) > 2 and path == sorted(path) and path[-1] >= path[0] + 2 for path in paths]
    return bool(np.mean(steady) > _MOST_PAIRS)


def _grows(compared: list[dict[int, _Pair]], length: int) -> bool:
    """Whether differences grow from each distance to the next, wherever they exceed noise."""
    growths = [
        (far.difference - near.difference) / (abs(far.difference) + abs(near.difference))
        for pairs in compared
        for near, far in pairwise(pairs[lag] for lag in LAGS[:3] if lag in pairs)
        if max(near.difference, far.difference) > _SIGNIFICANT * far.error
    ]
    if len(growths) < 4:
        return False
    # Many windows of a few planes are not many witnesses.
    witnesses = min(len(growths), 2 * (length - 3))
    chance = _SIGNIFICANT * float(np.std(growths, ddof=1)) / math.sqrt(witnesses)
    return bool(np.mean(growths) > max(chance, _LEAST_GROWTH))


def _grows_on_average(compared: list[dict[int, _Pair]], error: float) -> bool:
    whole = [pairs for pairs in compared if len(pairs) == len(LAGS)]
    if len(whole) < 4:
        return False
    totals = np.array([sum(pairs[lag].difference for pairs in whole) for lag in LAGS])
    return bool((np.diff(totals) > 0).all() and totals[-1] > 2 * totals[0] + _OUTLIER * error)


def _compared(one: AlignedExcerpt, lag: int, noise: PoissonGaussian) -> _Pair | None:
    """Only the noise's correlation is taken as told, since channels would not share its level."""
    other = one.aligned[lag]
    first, second = binned(one.first, _BIN), binned(other, _BIN)
    if (known := np.isfinite(first + second)).sum() < 16:
        return None
    grains, local_noise = _noise_of_bins(one.first - other, noise)
    steps = first - second
    # A slight flicker is no difference in what the planes show.
    slope, intercept = np.polyfit((first + second)[known], steps[known], 1)
    steps -= slope * (first + second) + intercept
    cell_share = noise.filtered_variance(np.full(_CELL * _BIN, 1 / (_CELL * _BIN)))
    cell_share /= noise.filtered_variance(np.abs(_CHECKER))
    by_cell = binned(steps, _CELL) ** 2 / (cell_share * binned(local_noise, _CELL))
    roughness = [np.nanmean(np.abs(np.diff(plane))) for plane in (one.first, one.others[lag])]
    contrast = one.matches[lag].gain * (1 + slope) / max(1 - slope, 1e-30)
    factors = roughness[0] / (roughness[1] + 1e-30), contrast
    return _Pair(
        float(np.mean((first - second)[known] ** 2) - grains.mean()),
        float(first[known].var() + second[known].var() - grains.mean()),
        float(grains.std()) * math.sqrt(2 / len(grains)),
        by_cell[np.isfinite(by_cell)],
        bool((steps**2 > _OUTLIER**2 * np.maximum(local_noise, grains.mean())).any()),
        all(1 / _LARGEST_STEP < factor < _LARGEST_STEP for factor in factors),
    )


def _noise_of_bins(difference: Array, noise: PoissonGaussian) -> tuple[Array, Array]:
    """A sample of its variance from each known bin, and a smooth map of that variance."""
    rows, columns = np.indices(difference.shape) // 2
    checkered = binned(difference * (1 - 2 * ((rows + columns) % 2)), _BIN)
    known = np.isfinite(checkered)
    per_checker = noise.filtered_variance(np.abs(_CHECKER)) / noise.filtered_variance(_CHECKER)
    grains = per_checker * checkered[known] ** 2
    detail = np.nan_to_num(np.pad(finest(difference), 1, "edge"))
    roughness = triangle_mean(binned(detail**2, _BIN), 1)
    shares = np.maximum(roughness / (roughness[known].mean() + 1e-30), 0.05)
    return grains, grains.mean() * shares + 1e-30
