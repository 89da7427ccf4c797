"""Giving dim objects back the light that a least-squares denoiser takes from them.

The networks shrink what they are unsure of. So objects are looked for in the noisy pixels, and
as much of each one's shape as was removed is put back.
"""

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.denoisers.deep.objects import filaments, search, spots
from napari_hush.denoisers.deep.objects.evidence import Neighbourhood, SpotEvidence
from napari_hush.kernels.means import triangle_mean
from napari_hush.kernels.vectors import as_planes
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: How far from a pixel the noisy and the denoised plane can affect what it gets back.
REACH = max(search.REACH + spots.RADIUS, filaments.REACH)
#: The noise is averaged within this radius, since an object must not count towards its own.
_AROUND = 9
#: Padding has no noise, and this keeps it from being divided by.
_LEAST_DEVIATION = np.float32(1e-6)


def lost_light(
    own: Array,
    result: Array,
    noise: PoissonGaussian,
    corner: Index,
    stack: Neighbourhood | None = None,
) -> Array:
    """What to add to the result for `own`: noisy planes that start at `corner` in the image."""
    shape, own, result = own.shape, as_planes(own), as_planes(result)
    deviation = triangle_mean(noise.deviation(result), _AROUND)
    np.maximum(deviation, _LEAST_DEVIATION, out=deviation)
    evidence, reliefs, removed = SpotEvidence.alone(own), result[None], own - result
    if stack:
        # Texture that lasts hides a spot in few planes, so a second search takes it for background.
        evidence, reliefs = stack.evidence, np.stack([result, result - stack.lasting])
    peaks = search.find_peaks(evidence, reliefs, removed, deviation, noise)

    of_filaments = filaments.lost_light(result, removed, deviation, noise, corner)
    del removed, deviation
    light, free = spots.lost_light(peaks[0], evidence, result, result, noise)
    light += np.multiply(free, of_filaments, out=free)
    if stack:
        more, _ = spots.lost_light(peaks[1], evidence, result, reliefs[1], noise)
        # Most spots are found twice, and what they have had already is taken off.
        light += more - light.clip(np.minimum(more, 0), np.maximum(more, 0))
    return light.reshape(shape)
