"""Whether a result is further from the truth than the best blur, which no formula can tell.

A network of one small layer weighs the terms of `shares.py`. It never sees a pixel, or what made
the result. The terms come under three readings of the noise, one of which rests on no model.
"""

import math
from dataclasses import dataclass
from functools import cache
from os import PathLike
from typing import Any, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.models.file import SHIPPED, read_model, write_model
from napari_hush.quality.evidence import Evidence
from napari_hush.quality.shares import Shares

WEIGHTS = SHIPPED / "referee.hush"
_KIND = "referee"
#: With fewer large blocks it has nothing to go by. It is tuned for at least `_USUAL_BLOCKS`.
_FEWEST_BLOCKS, _USUAL_BLOCKS = 9, 200
_LEAST_SCORE = 0.07
#: The scatter of its score for one block, and the most that is allowed for that.
_SCATTER, _MOST_ALLOWANCE = 1.5, 0.8
#: In a nearly empty field a wide blur is hard to beat. An error of a tenth of σ is good enough.
_HARMLESS = 0.1**2
#: The error that one block may seem to have by chance.
_BY_CHANCE = 0.6


def score_for(lead: Array) -> Array:
    """What it is taught to give for a lead over the best blur in dB: 0 at half a decibel under."""
    scores: Array = np.tanh((lead + 0.5) / 1.5)
    return scores


@dataclass(frozen=True)
class Referee:
    weights: Array
    biases: Array
    #: The last one is the output's bias.
    output_weights: Array

    def score(self, features: Array) -> float:
        hidden = np.tanh(features @ self.weights + self.biases)
        return float(np.append(hidden, 1) @ self.output_weights)

    def save(self, path: str | PathLike[str], training: dict[str, Any]) -> None:
        write_model(path, _KIND, vars(self), {"training": training})

    @classmethod
    def load(cls, path: str | PathLike[str] = WEIGHTS) -> Self:
        return read_model(path, _KIND, lambda arrays, _: cls(**arrays))


_shipped = cache(Referee.load)


def features(evidence: Evidence) -> Array:
    small, large, line = evidence.small_blocks, evidence.large_blocks, evidence.noise.line
    by_model, by_grain = evidence.shares, Shares.by_grain(large)
    context = (
        math.log(by_grain.total_noise / by_model.total_noise),
        line.correlation_y + line.correlation_x,
        # With neighbours to go by, a result may rightly show more than its own plane does.
        bool(evidence.slabs[0].axis),
    )
    readings = (Shares.by_model(small, line), by_model, by_grain)
    return np.concatenate([*(one.features() for one in readings), context])


def is_worse_than_a_blur(evidence: Evidence, channels: int) -> bool:
    """A small image gets the benefit of the doubt, and so does each of many channels."""
    if (blocks := len(evidence.large_blocks)) < _FEWEST_BLOCKS:
        return False
    if evidence.shares.error_at_face_value < max(_HARMLESS, _BY_CHANCE / blocks):
        return False
    doubt = (1 + math.sqrt(math.log(channels))) / math.sqrt(blocks) - 1 / math.sqrt(_USUAL_BLOCKS)
    allowance = min(_SCATTER * max(doubt, 0), _MOST_ALLOWANCE)
    return _shipped().score(features(evidence)) < _LEAST_SCORE - allowance
