"""Where and when the raw frames prove something that the components lack."""

import numpy as np
from scipy.ndimage import maximum_filter, maximum_filter1d, uniform_filter1d

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.gates import gate
from napari_hush.denoisers.deep.recording import blocks
from napari_hush.denoisers.deep.recording.blocks import STEP
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.profile import Profile

#: Blobs are looked for within these radii.
_RADII = (2, 5)
#: In standard errors, their gates by the frames that they last. Noise opens one about once in a
#: megapixel, which costs the networks' time for so many frames.
_BLOB = {1: (5.1, 5.5), 3: (5.4, 5.8), 9: (5.6, 6)}
_UNREST = (5, 7)
#: Unrest is the power in a block over so many frames.
_WINDOW = 17
#: Noise may have up to this many times the variance that its description gives.
_MOST_NOISE = 1.1


def unexplained(residuals: Array, skewness: Array, noise: Profile) -> Array:
    """From 0 to 1, along the blocks' rows and columns and the frames.

    Residuals are in σ. `skewness` is that of one pixel's noise, at each place.
    """
    found = []
    for radius in _RADII:
        taps, step = triangle_taps(radius), 2 if radius < 4 else 4
        smooth = triangle_mean(residuals, radius)[:, step // 2 :: step, step // 2 :: step]
        smooth = smooth / _deviation(smooth, noise.filtered_variance(taps), STEP // step)
        skews = skewness[step // 2 :: step, step // 2 :: step] * (taps**3).sum() ** 2
        for duration, limits in _BLOB.items():
            scores = _sums(smooth, duration) if duration > 1 else smooth
            blobs = _unskewed(scores, skews / (taps @ taps) ** 3 / duration**0.5)
            highest = blocks.highest(np.abs(blobs), step)
            found.append(maximum_filter1d(gate(highest, *limits), duration))
            if radius == _RADII[0]:
                found.append(gate(_unrest(blobs, duration, noise), *_UNREST))
    needs = np.max(found, 0)
    # Components may hold a part of what is new, and so hide it from the blocks around.
    nearby: Array = np.maximum(needs, maximum_filter(np.minimum(2 * needs, 0.5), (3, 3, 1)))
    return nearby


def _deviation(smooth: Array, variance: float, size: int) -> Array:
    """At each place, from the steps between frames, which slow changes hardly raise."""
    steps = np.diff(smooth, axis=0)
    measured = triangle_mean(np.einsum("tyx,tyx->yx", steps, steps) / (2 * len(steps)), size // 2)
    deviation: Array = np.sqrt(measured.clip(variance / 2, _MOST_NOISE * variance))
    return deviation


def _sums(scores: Array, duration: int) -> Array:
    sums: Array = uniform_filter1d(scores, duration, 0, mode="constant") * np.float32(duration**0.5)
    return sums


def _unskewed(scores: Array, skewness: Array) -> Array:
    """About normal, even if few photons went into them (Cornish and Fisher)."""
    bend = (2 / 3 * skewness).astype(np.float32)
    normal: Array = 2 * scores / (1 + np.sqrt(1 + bend * np.maximum(scores, 0)))
    return normal


def _unrest(scores: Array, duration: int, noise: Profile) -> Array:
    """By how many standard errors the power exceeds the noise's."""
    count = STEP**2
    powers = uniform_filter1d(blocks.means(scores * scores, 2), _WINDOW)
    # Neighbouring scores share pixels and frames.
    independent = count / max(1.7, noise.grain_area / 2) * _WINDOW / (1 + 0.63 * (duration - 1))
    excess: Array = np.log(powers + np.float32(1e-6)) * np.float32((independent / 2) ** 0.5)
    return excess
