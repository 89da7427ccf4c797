"""Which results are good and which are bad, by their truth alone. It shares no code with the check.

A result is bad if any of these holds:

- it is over 1 dB under the best Gaussian blur within planes;
- detectable objects, or events, keep under 70% of their light;
- stripes, ripple or hot pixels keep over half of their strength;
- it was spoilt on purpose: shifted, rescaled, or given holes or objects.

It is good if it is at least as good as that blur, objects and events keep 85% or more, and patterns
keep under a quarter. A result between the two is not counted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from benchmarks.blur_lead import Case, best_blur_psnr, psnr
from benchmarks.events import EventMovie
from napari_hush.aliases import Array

GOOD, BETWEEN = "good", "between"
#: In standard errors of a matched filter: what is detectable, and what is no longer dim.
_DETECTABLE, _BRIGHT = 5, 10
_FEWEST_OBJECTS = 5
_WIDTHS = (1, 1.5, 2, 3)


@dataclass(frozen=True)
class Standard:
    case: Case
    #: Its name among the kinds of noise.
    kind: str
    movie: EventMovie | None = None

    def grade(self, result: Array) -> str:
        """Good, between, or what makes the result bad."""
        result = np.asarray(result, float)
        lead, pattern = psnr(self.case, result) - self._blur_psnr, self._pattern_kept(result)
        light, height = self._light_kept(result), self._height_kept(result)
        if lead < -1:
            return "under the best blur"
        if pattern > 0.5:
            return "patterns left"
        if height < 0.7:
            return "events flattened"
        if light < 0.7:
            return "objects faded"
        return GOOD if lead >= 0 and pattern < 0.25 and min(light, height) >= 0.85 else BETWEEN

    @cached_property
    def _blur_psnr(self) -> float:
        return best_blur_psnr(self.case)

    @cached_property
    def _noise(self) -> Array:
        return self.case.noisy - self.case.truth

    def _height_kept(self, result: Array) -> float:
        if self.movie is None:
            return 1
        height, true = (self.movie.height_and_early(one)[0] for one in (result, self.case.truth))
        return height / true

    def _pattern_kept(self, result: Array) -> float:
        before, after = self._pattern(self._noise), self._pattern(result - self.case.truth)
        return (
            float(np.vdot(before, after).real / np.vdot(before, before).real) if len(before) else 0
        )

    def _pattern(self, error: Array) -> Array:
        """The part of an error that lies where this kind's pattern does."""
        if self.kind.endswith("stripes"):
            return error.mean(-1 if self.kind.startswith("row") else -2)
        if self.kind == "ripple":
            strengths = np.abs(np.fft.fft2(self._noise))
            return np.fft.fft2(error)[strengths > 5 * np.median(strengths)]
        if self.kind == "hot pixels":
            is_hot = self._noise > 8 * np.median(np.abs(self._noise)) / 0.6745
            return ndimage.uniform_filter(error, 5)[is_hot]
        return np.empty(0)

    def _light_kept(self, result: Array) -> float:
        """The least over the widths, of dim and of bright objects."""
        shares = [1.0]
        for width, places, weights in self._objects:
            true, kept = (self._light(one, width)[places] for one in (self.case.truth, result))
            shares.append(kept @ weights / (true @ weights))
        return min(shares)

    def _widths(self, width: float) -> Array:
        """Objects are round in a plane, and have a depth of 1.5 planes along Z."""
        return np.array([{"Z": 1.5, "T": 0, "S": 0}.get(axis, width) for axis in self.case.axes])

    def _light(self, image: Array, width: float) -> Array:
        """The mean within 2.5 widths, over that of the surroundings in the same planes."""
        inner = 2 * np.rint(2.5 * self._widths(width)).astype(int) + 1
        outer = np.append(inner[:-2], 2 * inner[-2:] + 1)
        return ndimage.uniform_filter(image, inner) - ndimage.uniform_filter(image, outer)

    def _matched(self, image: Array, width: float) -> Array:
        smooth = ndimage.gaussian_filter(image, self._widths(width))
        return smooth - ndimage.gaussian_filter(smooth, 4 * width, axes=(-2, -1))

    @cached_property
    def _objects(self) -> list[tuple[float, tuple[Array, ...], Array]]:
        """Groups of the truth's peaks, bright or dark as most are: a width, places and weights."""
        truth, groups = self.case.truth, []
        responses = np.array([self._matched(truth, width) for width in _WIDTHS])
        responses *= np.sign(np.sum(responses[0][..., self.case.scored] ** 3))
        errors = np.sqrt(
            [
                ndimage.gaussian_filter(self._matched(self._noise, w) ** 2, 10 * w, axes=(-2, -1))
                for w in _WIDTHS
            ]
        )
        scores = responses / np.maximum(errors, 1e-3 * errors.max())
        around = [len(_WIDTHS) * 2, *(1 if axis in "TS" else 7 for axis in self.case.axes)]
        is_peak = scores == ndimage.maximum_filter(scores, around)
        is_peak &= ndimage.minimum_filter(self.case.scored, 25, mode="constant")
        # Over its response, about half of the light that a lone spot has.
        least = 0.09 if "Z" in self.case.axes else 0.15
        for width, peaks, score, response, error in zip(
            _WIDTHS, is_peak, scores, responses, errors, strict=True
        ):
            # In a crowd, a peak has no light above its surroundings to speak of.
            stands_out = np.abs(self._light(truth, width)) > least * response
            for low, high in ((_DETECTABLE, _BRIGHT), (_BRIGHT, np.inf)):
                places = np.nonzero(peaks & stands_out & (low <= score) & (score < high))
                if len(places[0]) >= _FEWEST_OBJECTS:
                    groups.append((width, places, 1 / error[places]))
        return groups
