"""Denoising time courses with a small network that was taught to keep the size of changes.

A least-squares filter shrinks each rise, and slows a random walk. This one is also told how the
whole course behaves, so it smooths a resting cell strongly, and a restless one hardly at all.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from os import PathLike
from typing import Any, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.models.file import SHIPPED, read_model, write_model

WEIGHTS = SHIPPED / "courses.hush"
_KIND = "courses"
#: On each side, it sees the mean of the frames from each of these distances up to the next.
_DISTANCES = (1, 2, 3, 4, 5, 7, 10, 15, 25, 49)
_LAGS = (1, 2, 4, 8, 16, 32)
#: In σ. Larger differences are compressed, since more of them tells nothing more.
_LINEAR_RANGE = 8
LOCAL_INPUTS, OVERALL_INPUTS = 2 * (len(_DISTANCES) - 1) + 2, len(_LAGS) + 5
#: So many values are filtered at once, which keeps the layers in the cache.
_AT_ONCE = 2**13


@dataclass(frozen=True)
class CourseNetwork:
    local: Array
    #: Its last row is the first layer's bias.
    overall: Array
    hidden: Array
    hidden_bias: Array
    output: Array

    def correction(self, local: Any, overall: Any) -> Any:
        """It takes arrays or tensors."""
        first = local @ self.local + (overall @ self.overall)[:, None]
        second = (first + abs(first)) @ self.hidden + self.hidden_bias
        return ((second + abs(second)) @ self.output)[..., 0]

    def save(self, path: str | PathLike[str], training: dict[str, Any]) -> None:
        write_model(path, _KIND, vars(self), {"training": training})

    @classmethod
    def load(cls, path: str | PathLike[str] = WEIGHTS) -> Self:
        return read_model(path, _KIND, lambda arrays, _: cls(**arrays))


_shipped = cache(CourseNetwork.load)


def denoised(courses: Array, deviations: Array) -> Array:
    """Frames lie along the last axis. There is a σ for each course, and one of 0 leaves it."""
    is_noisy, result = deviations > 0, courses.copy()
    units = deviations[is_noisy][:, None]
    units = units * rising_signs(courses[is_noisy] / units)
    upright = courses[is_noisy] / units
    overall, step = overall_inputs(upright), max(_AT_ONCE // courses.shape[-1], 1)
    for start in range(0, len(upright), step):
        some = slice(start, start + step)
        upright[some] += _shipped().correction(local_inputs(upright[some]), overall[some])
    result[is_noisy] = upright * units
    return result


def rising_signs(courses: Array) -> Array:
    """A column of those with which the courses rise quickly and fall slowly, as responses do."""
    steps = _compressed(courses[:, 2:] - courses[:, :-2])
    return np.where((steps * steps * steps).sum(1, keepdims=True) < 0, -1, 1).astype(np.float32)


def local_inputs(courses: Array) -> Array:
    """Along courses, frames and inputs: how the frames around differ from each, and its level."""
    reach, length = _DISTANCES[-1], courses.shape[1]
    sums = np.pad(courses, [(0, 0), (reach, reach)], "reflect").cumsum(1, dtype=float)

    def mean(first: int, last: int) -> Array:
        before, after = (sums[:, reach + n : reach + n + length] for n in (first - 1, last))
        found: Array = (after - before) / (last - first + 1)
        return found

    inputs = np.empty((LOCAL_INPUTS, *courses.shape), np.float32)
    for n, (near, far) in enumerate(pairwise(_DISTANCES)):
        inputs[2 * n], inputs[2 * n + 1] = mean(near, far - 1), mean(1 - far, -near)
    inputs[-2:] = np.quantile(mean(-2, 2), [0.2, 0.5], axis=1)[..., None]
    inputs -= courses
    return np.moveaxis(_compressed(inputs), 0, -1)


def overall_inputs(courses: Array) -> Array:
    """For each course: how much it changes over each lag, and how lopsided and rare changes are."""
    lags = [min(lag, courses.shape[1] // 2) for lag in _LAGS]
    steps = [(courses[:, lag:] - courses[:, :-lag]).clip(-1e4, 1e4) for lag in lags]
    squares = [one * one for one in steps]
    powers = [one.mean(1) + np.float32(1e-3) for one in squares]
    shapes = []
    for n in (1, 3):
        shapes.append(np.arcsinh(2 * (squares[n] * steps[n]).mean(1) / powers[n] ** 1.5))
        shapes.append(np.log((squares[n] * squares[n]).mean(1) / powers[n] ** 2 / 3 + 0.01))
    strengths = [np.arcsinh(2 * np.log(power / 2)) for power in powers]
    return np.stack([*strengths, *shapes, np.ones(len(courses))], 1, dtype=np.float32)


def _compressed(values: Array) -> Array:
    shrunk: Array = values / np.sqrt(1 + np.abs(values) / np.float32(_LINEAR_RANGE))
    return shrunk
