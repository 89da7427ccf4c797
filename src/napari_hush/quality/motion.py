"""Whether spots move as far in the result as in the noisy movie. It gives a reason, or nothing."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import box_mean, triangle_mean, triangle_taps
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.quality.bands import TINY
from napari_hush.quality.evidence import Evidence
from napari_hush.quality.peaks import peaks
from napari_hush.quality.regions.proof import Limit
from napari_hush.quality.slabs import Slab

_RADIUS = 2
#: Diffusion is commonly fitted to the mean squared displacement at lags of 1 to 4 frames.
_LAG = 4
#: A spot is followed for this many frames, at the place where it lies on average.
_RUN = 10
#: In standard errors of one frame. Every denoiser should be able to place such a spot.
_PLAIN = 8
#: Steps of 90% give 81% of the diffusion.
_SLOWING = Limit(0.15, 0.25)
_FEWEST = 12


def slowed(evidence: Evidence) -> str:
    """Noise adds the same to the squared displacement at every lag, so its growth is free of it."""
    found = [
        _growths(slab, slice(start, start + _RUN), evidence.noise.line)
        for slab in evidence.slabs
        if slab.axis == "T"
        for start in range(0, len(slab.live) - _RUN + 1, _RUN)
    ]
    raw, denoised = np.concatenate([np.empty((2, 0)), *found], 1)
    if len(raw) < _FEWEST:
        return ""
    lost = raw - denoised
    error = np.sqrt(len(raw)) * np.std(lost - _SLOWING.harmless * raw, ddof=1)
    moves = raw.sum() > 5 * np.sqrt(len(raw)) * raw.std(ddof=1)
    if not (moves and _SLOWING.is_exceeded(lost.sum(), raw.sum(), error, 1)):
        return ""
    kept = max(denoised.sum() / raw.sum(), 0)
    return f"spots move less, so that their diffusion comes out at {kept:.0%} of the noisy movie's"


def _growths(slab: Slab, run: slice, line: PoissonGaussian) -> Array:
    """For both movies and each spot: how much its squared displacement grows over the lags."""
    raw, denoised = (triangle_mean(one[run], _RADIUS) for one in (slab.plain, slab.result))
    mean = raw.mean(0)
    variance = line.filtered_variance(triangle_taps(_RADIUS)) * slab.variance[run].mean(0)
    scores = (mean - box_mean(mean, 3 * _RADIUS)) / np.sqrt(variance + TINY)
    y, x = peaks(scores, slab.inner[run].min(0), (3, 3), _PLAIN)
    growths = np.zeros((2, len(y)))
    for dy, dx in ((_RADIUS, 0), (0, _RADIUS)):
        flanks = [
            np.array([one[:, y + way * dy, x + way * dx] for way in (-1, 0, 1)], float)
            for one in (raw, denoised)
        ]
        # A flank's rise over the peak's curvature is a shift, whatever the spot's height and width.
        bends = np.array([np.mean(2 * peak - left - right, 0) for left, peak, right in flanks])
        is_peaked = (bends > 0.5 * scores[y, x] * np.sqrt(variance[y, x])).all(0)
        shifts = np.array([right - left for left, _, right in flanks]) / bends.clip(TINY)[:, None]
        squares = [np.mean((shifts[:, k:] - shifts[:, :-k]) ** 2, 1) for k in (1, _LAG)]
        growths += (squares[1] - squares[0]) * is_peaked
    return growths[:, growths.any(0)]
