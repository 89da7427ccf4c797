"""Where and when the raw frames prove something that the components lack."""

import numpy as np
from scipy.ndimage import maximum_filter, maximum_filter1d, uniform_filter1d

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.gates import gate
from napari_hush.denoisers.deep.objects.search import without_skew
from napari_hush.denoisers.deep.recording import blocks
from napari_hush.denoisers.deep.recording.blocks import STEP
from napari_hush.denoisers.deep.recording.canvas import MOST_NOISE
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: By the radius of a blob, how many standard errors open its gate, and over how many more it opens.
#: Noise does so about once in a megapixel.
_BLOBS, _OPENING = {2: 5.2, 5: 4.8}, 0.4
#: By the frames that it lasts, how many more it needs, since it costs the networks' time for each.
_DURATIONS = {1: 0, 3: 0.3, 9: 0.6}
#: In standard errors too, the gate on unrest.
_UNREST = (5, 7)
#: And on a component that shows for one frame. It must stand out from so many frames on either
#: side, which no peak of a quick oscillation does.
_BRIEF, _BESIDE = (2.7, 3.7), 3
#: Next to an open gate, a blob needs this many fewer.
_NEARLY = 1.2
#: Unrest is the power in a block over so many frames.
_WINDOW = 17


def unexplained(residuals: Array, skewness: Array, noise: PoissonGaussian) -> Array:
    """From 0 to 1, along the blocks' rows and columns and the frames.

    Residuals are in σ. `skewness` is that of one pixel's noise, at each place.
    """
    leads, unrests, skewness = [], [], blocks.means(skewness[None])
    for radius, least in _BLOBS.items():
        taps = triangle_taps(radius)
        smooth = triangle_mean(residuals, radius)
        smooth /= _deviation(smooth, noise.filtered_variance(taps))
        skews = skewness * np.float32((taps**3).sum() ** 2 / (taps @ taps) ** 3)
        for duration, more in _DURATIONS.items():
            # What lasts is mostly among the components, so a coarser look will do.
            step = 1 if duration == 1 else 2
            scores = _sums(smooth[:, ::step, ::step], duration)
            highest = without_skew(blocks.highest(np.abs(scores), step), skews / duration**0.5)
            leads.append(maximum_filter1d(highest - more - least, duration))
            if radius == min(_BLOBS):
                unrests.append(_unrest(scores, step, duration, noise))
        # It is as large as the whole part.
        del smooth
    lead = np.max(leads, 0)
    needs = np.maximum(gate(lead, 0, _OPENING), gate(np.max(unrests, 0), *_UNREST))
    # Components may hold a part of what is new, and so hide it from the blocks and frames around.
    goes_on = maximum_filter(needs, 3) * (lead > -_NEARLY)
    nearby = maximum_filter(np.maximum(needs, goes_on), (3, 3, 1))
    widened: Array = np.maximum(needs, np.minimum(2 * nearby, 0.5))
    return widened


def brief(courses: Array) -> Array:
    """Likewise, where a course in σ stands out for one frame. One frame gives only a rough map."""
    others = np.arange(-_BESIDE, _BESIDE + 1).reshape(1, 1, 1, -1) != 0
    above, below = (
        one - maximum_filter(one, footprint=others, mode="mirror") for one in (courses, -courses)
    )
    heights = np.maximum(above, below)
    needs: Array = maximum_filter(gate(heights.max(2, initial=0), *_BRIEF), (3, 3, 1))
    return needs


def _deviation(smooth: Array, variance: float) -> Array:
    """At each place, from the steps between frames, which slow changes hardly raise."""
    steps = smooth[1::2] - smooth[:-1:2]
    measured = triangle_mean(np.einsum("tyx,tyx->yx", steps, steps) / (2 * len(steps)), STEP // 2)
    deviation: Array = np.sqrt(measured.clip(variance / 2, MOST_NOISE * variance))
    return deviation


def _sums(scores: Array, duration: int) -> Array:
    if duration == 1:
        return scores
    sums: Array = uniform_filter1d(scores, duration, 0, mode="constant") * np.float32(duration**0.5)
    return sums


def _unrest(scores: Array, step: int, duration: int, noise: PoissonGaussian) -> Array:
    """By how many standard errors the power exceeds the noise's."""
    powers = uniform_filter1d(blocks.means(scores * scores, step), _WINDOW)
    # Neighbouring scores share about seven pixels, and some frames.
    frames = _WINDOW / (1 + 0.63 * (duration - 1))
    independent = blocks.PIXELS / max(6.8, 2 * noise.grain_area) * frames
    excess: Array = np.log(powers + np.float32(1e-6)) * np.float32((independent / 2) ** 0.5)
    return excess
