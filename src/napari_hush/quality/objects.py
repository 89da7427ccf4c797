"""Whether objects keep their light, and none is made up. Each test gives a reason, or nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d

from napari_hush.aliases import Array
from napari_hush.kernels.means import box_mean, triangle_mean, triangle_taps
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.quality.bands import TINY
from napari_hush.quality.evidence import Evidence, joined
from napari_hush.quality.peaks import DETECTABLE, noise_of, peaks, selection_bias, spread
from napari_hush.quality.slabs import Slab

#: The matched filters' radii, which suit widths of about 1.2, 2 and 2.8 pixels.
_RADII = (2, 4, 6)
_DEPTH_TAPS = triangle_taps(3)
#: The share of a response's variance that is left once its surroundings are taken off.
_LESS_SURROUNDINGS = 0.8
#: In standard errors: where objects are no longer dim, and where one can be judged by itself.
_BRIGHT, _UNMISTAKABLE = 10, 8
_LEAST_LIGHT = 0.72
#: A loss counts from this many standard errors.
_SURE = 2.5
_FEWEST_OBJECTS = 5
#: A lone spot's light is about a third of its response.
_LEAST_CONTRAST = 0.12
#: An object counts for each size that nearly suits it. Choosing the best would choose its noise.
_NEARLY_BEST = 0.8


@dataclass(frozen=True)
class _Filter:
    """Finds objects of one size, and sums their light above the surroundings."""

    radius: int
    in_depth: bool

    def response(self, planes: Array) -> Array:
        smooth = triangle_mean(planes, self.radius)
        return self._along_z(smooth - box_mean(smooth, 3 * self.radius), _DEPTH_TAPS)

    def light(self, planes: Array) -> Array:
        contrast = box_mean(planes, self.radius + 1) - box_mean(planes, 2 * self.radius + 3)
        return self._along_z(contrast, np.full(len(_DEPTH_TAPS), 1 / len(_DEPTH_TAPS)))

    def error(self, slab: Slab, line: PoissonGaussian, removed: Array) -> Array:
        """The response's standard error. `removed` is the residual's response."""
        share = _LESS_SURROUNDINGS * line.filtered_variance(triangle_taps(self.radius))
        variance = self._along_z(triangle_mean(slab.cautious_variance, self.radius), _DEPTH_TAPS**2)
        return noise_of(removed, np.float32(share) * variance, slab.live)

    def _along_z(self, planes: Array, taps: Array) -> Array:
        return convolve1d(planes, taps, 0, mode="constant") if self.in_depth else planes


class Objects(NamedTuple):
    """The peaks that one filter finds, in standard errors of its response."""

    #: For each peak of the noisy planes, bright or dark as most are, and made positive.
    scores: Array
    light: Array
    lost_response: Array
    lost_light: Array
    #: The standard error of its light.
    light_error: Array
    #: The scores of the result's peaks where the noisy planes show little or nothing.
    unfounded: Array


def find_objects(evidence: Evidence) -> list[Objects]:
    """One for each size."""
    by_slab = [list(_in_slab(slab, evidence.noise.line)) for slab in evidence.slabs]
    by_size = zip(*by_slab, strict=True)
    return [Objects(*map(joined, zip(*some, strict=True))) for some in by_size]


def _in_slab(slab: Slab, line: PoissonGaussian) -> Iterator[Objects]:
    filters = [_Filter(radius, slab.axis == "Z") for radius in _RADII]
    removed = np.array([one.response(slab.residual) for one in filters])
    errors = np.array([f.error(slab, line, r) for f, r in zip(filters, removed, strict=True)])
    scores = np.array([one.response(slab.plain) for one in filters]) / errors
    finest = scores[0][slab.live].astype(float)
    sign = 1 if finest**2 @ finest >= 0 else -1
    scores, losses = sign * scores, sign * removed / errors
    best, depth = scores.max(0), 3 if slab.axis == "Z" else 0
    for size, one in enumerate(filters):
        score, lost, error = scores[size], losses[size], errors[size]
        at = peaks(score, slab.inner & (score > _NEARLY_BEST * best), (depth, 3, 3))
        light = sign * one.light(slab.plain) / error
        lost_light = sign * one.light(slab.residual) / error
        light_error = np.full(len(at[0]), spread(lost_light, slab.live))
        is_unfounded = slab.inner & (np.abs(score) < 0.4 * np.abs(lost))
        unfounded = lost[peaks(np.abs(lost), is_unfounded, (depth, 6, 6), _UNMISTAKABLE)]
        yield Objects(score[at], light[at], lost[at], lost_light[at], light_error, unfounded)


def invented(found: list[Objects]) -> str:
    if not (count := max(len(one.unfounded) for one in found)):
        return ""
    what = "an object" if count == 1 else f"at least {count} objects"
    return f"the result shows {what} that the noisy image does not"


def erased(found: list[Objects]) -> str:
    count = max(
        np.count_nonzero(
            (one.scores > _BRIGHT)
            & (one.lost_response > 0.85 * one.scores)
            & (one.lost_light > 0.7 * one.light)
        )
        for one in found
    )
    if not count:
        return ""
    what = "a plain object" if count == 1 else f"at least {count} plain objects"
    return f"the result lacks {what} of the noisy image"


def faded(found: list[Objects]) -> str:
    """Dim and bright objects of each size are pooled, since one alone is too noisy to tell."""
    losses = []
    for one in found:
        for name, low, high in (("dim", DETECTABLE, _BRIGHT), ("bright", _BRIGHT, np.inf)):
            chosen = (low <= one.scores) & (one.scores < high)
            scores, light = one.scores[chosen], one.light[chosen]
            kept = np.sum(light - one.lost_light[chosen])
            due = light.sum() * (1 - selection_bias(scores, low) / (scores.sum() + TINY))
            error = np.sqrt(np.sum(one.light_error[chosen] ** 2))
            # In a crowd, peaks have no light above their surroundings to speak of.
            stand_out = len(scores) >= _FEWEST_OBJECTS and due > _LEAST_CONTRAST * scores.sum()
            if stand_out and kept < min(_LEAST_LIGHT * due, due - _SURE * error):
                losses.append(((due - kept) / (error + TINY), kept / due, name))
    if not losses:
        return ""
    # The surest loss gives the best figure.
    _, share, name = max(losses)
    return f"{name} objects that the noisy image shows keep only {max(share, 0):.0%} of their light"
