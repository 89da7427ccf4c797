"""Frames that suddenly lose contrast, as when the focus slips or the shutter closes."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import median_filter

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.gates import gate
from napari_hush.kernels.means import triangle_mean
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: The radii of the blurs that part the mean into bands, which defocus dims unequally.
_BANDS = (1, 3, 8, 24)
#: A frame is compared with the median of this many around it.
_AROUND = 15
#: Gates on the share of a band's contrast that it lacks, and on that loss in standard errors.
_SHARE, _SIGNIFICANCE = (0.2, 0.4), (3.5, 4.5)


class Lapses(NamedTuple):
    #: In σ, the mean's bands and then an even light.
    reliefs: Array
    #: Along frames and bands, how much more a frame has than the mean. It is 0 in ordinary frames.
    contrasts: Array
    #: From 0 to 1, whether each frame is a lapse. Its neighbours would mislead the networks.
    weights: Array

    @classmethod
    def of(cls, frames: Array, mean: Array, deviation: Array, noise: PoissonGaussian) -> Self:
        """From frames in σ, less their mean."""
        blurred = [triangle_mean(mean, radius) for radius in _BANDS]
        bands = -np.diff([mean, *blurred, np.full_like(mean, mean.mean())], axis=0)
        reliefs = np.array([*bands, np.ones_like(mean)]) / deviation
        flat = reliefs.reshape(len(reliefs), -1)
        sums, overlaps = frames.reshape(len(frames), -1) @ flat.T, flat @ flat.T
        # The 1 is for an even mean, which has no contrast to fit.
        overlaps += np.eye(len(flat), dtype=np.float32)
        losses = (median_filter(sums, (_AROUND, 1), mode="mirror") - sums) / overlaps.diagonal()
        scores = losses * np.sqrt(overlaps.diagonal() / noise.grain_area)
        weights = (gate(losses, *_SHARE) * gate(scores, *_SIGNIFICANCE))[:, :-1].max(1)
        return cls(reliefs, weights[:, None] * np.linalg.solve(overlaps, sums.T).T, weights)

    def frames(self, some: Array | slice) -> Array | float:
        contrasts = self.contrasts[some]
        return np.tensordot(contrasts, self.reliefs, 1) if contrasts.any() else 0
