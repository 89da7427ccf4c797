"""The bilateral filter.

scikit-image's is not used: it bins intensities by each array's own maximum, so its tiles disagree.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy import uint64

from napari_hush.aliases import Array, Index
from napari_hush.denoisers import citations
from napari_hush.denoisers.method import SIGMA, Method, Setup
from napari_hush.denoisers.smoothing import WIDEST, best_width
from napari_hush.kernels.compiled import kernel, scalar_exp2_negative
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Parameter
from napari_hush.tiling.tile import Tile, TileFilter, unchanged

#: Sparing edges lets this filter reach further than the best plain blur.
_WIDENING = 1.5
_HALVINGS_PER_VARIANCE = math.log2(math.e) / 2


def _radius(width: float) -> int:
    return math.ceil(2.5 * width)


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    options = setup.options
    return {} if options["width"] else {"width": _WIDENING * best_width(stats)}


def _build(setup: Setup, noise: PoissonGaussian, _scale: Scale) -> TileFilter:
    options = setup.options
    if not (noise.typical and (width := options["width"])):
        return unchanged
    radii = tuple(setup.halo(_radius(width)).values())
    step = setup.volume.step if setup.volume else 1
    z, y, x = np.ogrid[*(slice(-reach, reach + 1) for reach in (0, *radii)[-3:])]
    distance = ((z * step) ** 2 + y**2 + x**2) / width**2
    return partial(
        _bilateral,
        radii,
        (_HALVINGS_PER_VARIANCE * distance).astype(np.float32),
        np.float32(_HALVINGS_PER_VARIANCE / (options["tolerance"] * noise.typical) ** 2),
    )


def _bilateral(radii: Index, by_distance: Array, by_difference: np.float32, tile: Tile) -> Array:
    padded = np.ascontiguousarray(tile.padded(radii))
    result = _weighted_means(padded.reshape(-1, *padded.shape[-2:]), by_distance, by_difference)
    return result.reshape(tile.core_shape)


@kernel
def _weighted_means(padded: Array, by_distance: Array, by_difference: np.float32) -> Array:
    planes, rows, columns = by_distance.shape
    depth, height, width = padded.shape
    result = padded[
        planes // 2 : depth - planes // 2,
        rows // 2 : height - rows // 2,
        columns // 2 : width - columns // 2,
    ].copy()
    for z, y in np.ndindex(result.shape[:2]):
        centre = result[z, y]
        pull, total = np.zeros_like(centre), np.zeros_like(centre)
        for dz, dy, dx in np.ndindex(by_distance.shape):
            other, far = padded[z + dz, y + dy], by_distance[dz, dy, dx]
            for x in range(uint64(len(centre))):
                difference = other[x + uint64(dx)] - centre[x]
                weight = scalar_exp2_negative(far + by_difference * difference * difference)
                pull[x] += weight * difference
                total[x] += weight
        centre += pull / total
    return result


BILATERAL = Method(
    name="bilateral",
    title="Bilateral",
    description="A blur that leaves out neighbours of very different brightness, sparing edges.",
    citation=citations.TOMASI,
    parameters=(
        SIGMA,
        Parameter(
            "width",
            "Width",
            "How far it averages, as a standard deviation in pixels. Left alone, it follows the "
            "noise level.",
            float,
            low=0.1,
            high=16,
        ),
        Parameter(
            "tolerance",
            "Edge tolerance",
            "The difference in brightness, in noise levels, up to which neighbours are averaged. "
            "Lower keeps fainter edges, and more noise.",
            float,
            default=3.0,
            low=0.1,
            high=100,
            advanced=True,
        ),
    ),
    halo=lambda setup: setup.halo(_radius(setup.options["width"] or _WIDENING * WIDEST)),
    build=_build,
    derive=_derive,
    stabilised=True,
    volume_axes="ZT",
)
