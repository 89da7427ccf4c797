"""The response that a trace shows from each of its frames on, with its standard error."""

from dataclasses import dataclass

import numpy as np

from napari_hush.aliases import Array

#: The frames before a response are left out of its baseline, since it may rise in them.
_GAP = 2
_SHORTEST_BASELINE = 6
#: The median and the lower quartile of a standard normal variable's absolute value.
_MEDIAN_SIZE, _QUARTILE_SIZE = 0.6745, 0.3186


@dataclass(frozen=True)
class Step:
    """The mean of so many frames, less that of a baseline before them. Frames are the last axis."""

    frames: int

    @property
    def baseline(self) -> int:
        return max(2 * self.frames, _SHORTEST_BASELINE)

    @property
    def span(self) -> int:
        return self.baseline + _GAP + self.frames

    def of(self, traces: Array) -> Array:
        """NaN where either part has no frame."""
        after, before = self._sums(np.nan_to_num(traces))
        counts = self._counts(traces)
        heights: Array = after / counts[0] - before / counts[1]
        return heights

    def error(self, variances: Array) -> Array:
        after, before = self._sums(np.nan_to_num(variances))
        counts = self._counts(variances)
        errors: Array = np.sqrt(after / counts[0] ** 2 + before / counts[1] ** 2)
        return errors

    def _counts(self, traces: Array) -> list[Array]:
        known = ~np.isnan(traces)
        counts = self._sums(np.ones(known.shape[-1]) if known.all() else known)
        return [np.where(count > 0, count, np.nan) for count in counts]

    def _sums(self, values: Array) -> tuple[Array, Array]:
        length, lead = values.shape[-1], self.baseline + _GAP
        margins = [(0, 0)] * (values.ndim - 1) + [(lead + 1, self.frames)]
        running = np.pad(values, margins).cumsum(-1, dtype=float)
        a, b, c, d = (running[..., at : at + length] for at in (0, self.baseline, lead, self.span))
        return d - c, b - a


#: For a flash, the peak of a transient, and a slow response.
STEPS = (Step(1), Step(3), Step(12))


def raised(variances: Array, raw: Array) -> Array:
    """Raised for a trace that surely scatters more from frame to frame, or if most do."""
    bends = np.abs(np.diff(raw, 2)) / np.sqrt(6 * variances[..., 1:-1])
    counts = np.count_nonzero(~np.isnan(bends), -1, keepdims=True)
    spreads = np.nan_to_num(np.take_along_axis(np.sort(bends), counts // 2, -1) / _MEDIAN_SIZE)
    # Two standard errors of a median.
    surely = spreads / (1 + 2.3 / np.sqrt(counts.clip(1)))
    result: Array = variances * np.maximum(surely, max(np.median(spreads), 1)) ** 2
    return result


def raised_for_lasting_noise(variances: Array, removed: Array) -> Array:
    """After a running mean, noise lasts for several frames, and steps scatter more.

    The smallest quarter of the residual's steps shows that, even if many hold lost responses.
    """
    scores = np.abs(STEPS[1].of(removed)) / STEPS[1].error(variances)
    known = scores[~np.isnan(scores)]
    spread = np.quantile(known, 0.25) / _QUARTILE_SIZE if len(known) else 1
    result: Array = variances * max(spread, 1) ** 2
    return result
