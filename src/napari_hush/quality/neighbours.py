"""What neighbouring planes tell of a result. It gives a reason, or nothing."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.quality.bands import TINY
from napari_hush.quality.evidence import Evidence

#: The radii of the smoothings whose differences are the bands in which repeats are sought.
_SMOOTHINGS = (0, 1, 2, 4, 8)
#: The most power that may repeat in a band, over the noise's there. An ideal filter leaves 0.25.
_MOST_REPEATED = 1.5


def repeats(evidence: Evidence) -> str:
    """Noise is new in each plane, so what two residuals share was specimen. No model is needed."""
    sums = np.zeros((len(_SMOOTHINGS) - 1, 3))
    for slab in evidence.slabs:
        both = slab.live[1:] & slab.live[:-1]
        if both.any():
            removed, changes = _bands(slab.residual), _bands(np.diff(slab.plain, axis=0))
            for row, residual, change in zip(sums, removed, changes, strict=True):
                products = (residual[1:] * residual[:-1], residual[1:] ** 2, change**2 / 2)
                row += [np.sum(one, where=both, dtype=float) for one in products]
    shared, power, noise = sums.T
    # A camera's fixed pattern, and interpolation between planes, repeat in the finest band too.
    alike = np.clip(shared[0] / (power[0] + TINY), 0, 0.95)
    excess = (shared - alike * power) / (noise + TINY)
    if excess.max() < _MOST_REPEATED:
        return ""
    return "the same structure was taken out of neighbouring planes, and noise does not repeat"


def _bands(planes: Array) -> Array:
    return np.diff([triangle_mean(planes, radius) for radius in _SMOOTHINGS], axis=0)
