"""The Gaussian filter."""

import math
from functools import partial
from typing import Any

from scipy.ndimage import gaussian_filter

from napari_hush.aliases import Array, Index
from napari_hush.denoisers import citations
from napari_hush.denoisers.method import SIGMA, Method, Setup
from napari_hush.denoisers.smoothing import WIDEST, best_width
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Parameter
from napari_hush.tiling.tile import Tile, TileFilter, unchanged


def _radius(width: float) -> int:
    return math.floor(4 * width + 0.5)


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    return {"width": best_width(stats)} if not setup.options["width"] and stats.sigma else {}


def _build(setup: Setup, _noise: PoissonGaussian, _scale: Scale) -> TileFilter:
    if not (width := setup.options["width"]):
        return unchanged
    across = (width / setup.volume.step,) if setup.volume else ()
    return partial(_blur, (*across, width, width), tuple(setup.halo(_radius(width)).values()))


def _blur(widths: tuple[float, ...], radii: Index, tile: Tile) -> Array:
    tile = tile.narrowed(radii)
    blurred: Array = gaussian_filter(tile.pixels, widths, radius=radii)
    return blurred[tile.core]


GAUSSIAN = Method(
    name="gaussian",
    title="Gaussian",
    description="A plain blur. It keeps every sum of intensity, but softens edges.",
    citation=citations.STEIN,
    parameters=(
        SIGMA,
        Parameter(
            "width",
            "Width",
            "The blur's standard deviation in pixels. Left alone, it is the one that the noise "
            "level calls for.",
            float,
            low=0.1,
            high=32,
        ),
    ),
    halo=lambda setup: setup.halo(_radius(setup.options["width"] or WIDEST)),
    build=_build,
    derive=_derive,
    volume_axes="ZT",
)
