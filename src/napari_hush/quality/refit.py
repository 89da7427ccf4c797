"""Whether a deconvolved result, blurred again, explains the noisy image.

No PSF is exact, so a bright image always leaves more than noise. What counts is how much of its
light the miss is.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import maximum_filter

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.quality.evidence import Evidence, joined

#: The radius of the local means, which is about a spot's.
_RADIUS = 2
#: In planes and pixels, the box within which an inexact PSF leaves rings around an object.
_NEARBY = 5, 17, 17
#: Of the image's contrast, and of the light near one place. Simulated stacks miss up to half of
#: these, and real ones whose PSF fits stay under them.
_MOST_MISSED, _MOST_MISSED_THERE = 0.15, 0.5
#: In standard errors. Skewed noise does not get so far in a billion pixels.
_CERTAIN = 8
#: Of the noise's power in the local means, the least that an honest fit leaves over.
_LEAST_LEFT = 0.8


class Refit(NamedTuple):
    """Local means: of the noisy image, of what the result misses of it, and their variance."""

    noisy: Array
    misses: Array
    variances: Array
    #: Of the misses, what stands out from those around it.
    spots: Array
    #: The highest of either image nearby.
    brightest: Array

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        left, by_slab = evidence.noise.line.filtered_variance(triangle_taps(_RADIUS)), []
        for slab in evidence.slabs:
            planes = slab.plain, slab.residual, left * slab.variance
            noisy, misses, variances = (triangle_mean(one, _RADIUS) for one in planes)
            brightest = maximum_filter(np.maximum(noisy, noisy - misses), _NEARBY)
            spots = misses - triangle_mean(misses, _NEARBY[-1] // 2)
            by_slab.append(
                [one[slab.inner] for one in (noisy, misses, variances, spots, brightest)]
            )
        return cls(*map(joined, zip(*by_slab, strict=True)))

    def unexplained(self) -> str:
        if not len(self.noisy):
            return ""
        excess = np.mean(self.misses**2) - 1.5 * self.variances.mean()
        if (share := np.sqrt(max(excess, 0) / self.noisy.var())) > _MOST_MISSED:
            return (
                f"blurred again, the result misses {share:.0%} of the image's contrast, so the PSF "
                "does not fit or the strength is too low"
            )
        light = self.brightest - np.quantile(self.noisy, 0.01)
        least = np.maximum(_CERTAIN * np.sqrt(self.variances), _MOST_MISSED_THERE * light)
        if np.any(self.spots > least):
            return "blurred again, the result lacks an object that the noisy image shows"
        if np.any(-self.spots > least):
            return "blurred again, the result shows an object that the noisy image does not"
        return ""

    def fitted_noise(self) -> str:
        if len(self.noisy) and np.mean(self.misses**2) < _LEAST_LEFT * self.variances.mean():
            return "blurred again, the result follows the noise itself, so the strength is too high"
        return ""
