"""Scoring a model against the built-in one without a truth.

A target's noise is its own, so it adds the same to every result's squared error. The difference
between two models is thus exact on average, and taking that noise off gives the errors themselves.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from napari_hush import api
from napari_hush.aliases import Array
from napari_hush.models import Model
from napari_hush.training.pairs import Pair
from napari_hush.training.report import Gain

_MOST_PIXELS = 2**21
#: Each scene is scored in this many strips. Their scatter gives the uncertainty of a single one.
_STRIPS = 8
#: Of the target's noise, an error that is too small to be measured under it.
_LEAST_ERROR = 0.02


class PairTrial:
    """Each scene is a list of pairs. `tick` may raise to stop."""

    def __init__(self, scenes: Sequence[Sequence[Pair]], tick: Callable[[], None]) -> None:
        scenes = [one for one in scenes if not np.isnan(one[0].target).all()]
        area = sum(one[0].noisy.size for one in scenes)
        scenes = scenes[:: math.ceil(area / _MOST_PIXELS)]
        self._scenes = [one[: max(_MOST_PIXELS // area, 1)] for one in scenes]
        self._tick = tick
        self._noises = [api.estimate_noise(one[0].noisy, axes="YX") for one in self._scenes]
        self._built_in = self._errors(None)

    def gain(self, model: Model) -> Gain:
        """The mean over the scenes. Its uncertainty is that of a scene that was not seen, too."""
        with np.errstate(all="ignore"):
            errors = self._errors(model)
            gains = 10 * np.log10(self._built_in.sum(1) / errors.sum(1))
            # The jackknife, which leaves out one strip at a time.
            before, after = (one.sum(1, keepdims=True) - one for one in (self._built_in, errors))
            within = (_STRIPS - 1) * np.var(10 * np.log10(before / after), axis=1).mean()
            between = gains.var(ddof=1) if len(gains) > 1 else 0
            return Gain(float(gains.mean()), math.sqrt(np.max([within, between]) / len(gains)))

    def _errors(self, model: Model | None) -> Array:
        """The sums of the squared errors, along scenes and strips."""
        sums, noises = np.zeros((2, len(self._scenes), _STRIPS))
        for number, (pairs, noise) in enumerate(zip(self._scenes, self._noises, strict=True)):
            for pair in pairs:
                self._tick()
                result = api.denoise(pair.noisy, axes="YX", noise=noise, model=model)
                is_known = ~np.isnan(pair.target)
                both = (sums, np.square(result - pair.target)), (noises, pair.target_variance)
                for total, squares in both:
                    strips = np.array_split(np.where(is_known, squares, 0), _STRIPS)
                    total[number] += [strip.sum(dtype=float) for strip in strips]
        errors: Array = np.maximum(sums - noises, _LEAST_ERROR * noises)
        return errors
