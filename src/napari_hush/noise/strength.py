"""How strong an image's own noise is beside one that was locked or given."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.regions import Regions

#: The image's noise may be this many times what was told, or its inverse. More stays in the
#: result, and less costs detail.
TOLERANCE = 1.3
#: The shares of the pixels below the intensities at which the two are compared.
_LEVELS = (0.2, 0.5, 0.9)


def strength_ratios(
    own: PoissonGaussian, told: PoissonGaussian, samples: Regions
) -> tuple[float, Array]:
    """The first σ over the second: on the whole, and at a few intensities of the samples."""
    levels = np.quantile(samples.some_values(), _LEVELS)
    # Where either line nears zero, their ratio means nothing.
    first, second = (np.hypot(one.deviation(levels), one.typical / 3) for one in (own, told))
    return float(np.exp(np.mean(np.log(first / second)))), first / second


def is_as_strong(own: PoissonGaussian, told: PoissonGaussian, samples: Regions) -> bool:
    if not (own.typical and told.typical and samples):
        return False
    return 1 / TOLERANCE <= strength_ratios(own, told, samples)[0] <= TOLERANCE
