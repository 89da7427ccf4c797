"""Picking events in raw traces, and telling how much of their height is selection bias."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from napari_hush.aliases import Array
from napari_hush.quality.peaks import DETECTABLE
from napari_hush.quality.regions.responses import STEPS

#: Events are picked twice this many times, each time under added noise of this many σ.
_DRAWS, _JITTER = 6, 0.5
#: An event that one step proves is measured by each that sees it at this many σ, this near.
_VISIBLE, _NEAR = 2.5, 3
#: What all regions do together counts this much more for an event's time than its own trace does.
_SHARED = 4


class Events(NamedTuple):
    #: For each region and frame, the share of the draws in which an event starts there.
    weights: Array
    #: For each region, the sum of its events' selection bias in σ.
    bias: Array


def pick(scores: Array, errors: Array, variances: Array) -> list[Events]:
    """For each of `STEPS`, from its scores and their errors, and the variances of the frames.

    A peak is picked partly for its noise. Noise that is added on purpose is picked up in the same
    way, and so shows how much that is. This is Stein's lemma, by finite differences.
    """
    found = [Events(np.zeros(variances.shape), np.zeros(len(variances))) for _ in STEPS]
    rows = np.flatnonzero(scores.max((0, 2)) > DETECTABLE - 3 * _JITTER)
    rng, deviations = np.random.default_rng(0), np.sqrt(variances[rows])
    for _ in range(_DRAWS if len(rows) else 0):
        noise = deviations * rng.standard_normal(deviations.shape)
        added = np.nan_to_num([step.of(noise) for step in STEPS]) / errors[:, rows]
        for jitters in (added, -added):
            starts = _starts(scores[:, rows] + _JITTER * jitters)
            for events, picked, jitter in zip(found, starts, jitters, strict=True):
                events.weights[rows] += picked / (2 * _DRAWS)
                events.bias[rows] += np.sum(jitter * picked, 1) / (2 * _DRAWS * _JITTER)
    return found


def _starts(scores: Array) -> Iterator[Array]:
    is_proven = maximum_filter1d(scores.max(0), 2 * _NEAR + 1) >= DETECTABLE
    responding = is_proven.any(1)
    count = max(responding.sum(), 1)
    shared = scores[:, responding].sum(1) / count
    # A stimulus that the responding regions prove together counts for each of them.
    together = maximum_filter1d(shared.max(0), 2 * _NEAR + 1) >= max(
        DETECTABLE / count**0.5, _VISIBLE
    )
    is_proven |= np.outer(responding, together)
    for step, own, mean in zip(STEPS, scores, shared, strict=True):
        yield is_proven & (own >= _VISIBLE) & are_highest(own + _SHARED * mean, step.baseline)


def are_highest(scores: Array, reach: int) -> Array:
    highest: Array = scores == maximum_filter1d(scores, 2 * reach + 1)
    return highest
