"""The Gaussian filter."""

import math
from functools import partial
from typing import Any

from scipy.ndimage import gaussian_filter

from napari_hush.aliases import Array, Index
from napari_hush.denoisers.method import SIGMA, Method, across_planes
from napari_hush.denoisers.smoothing import WIDEST, best_width
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.profile import Profile
from napari_hush.parameters import Options, Parameter
from napari_hush.tiling.tile import Tile, TileFilter, unchanged


def _radius(width: float) -> int:
    return math.floor(4 * width + 0.5)


def _tune(options: Options, stats: ChannelStats) -> dict[str, Any]:
    return {"width": best_width(stats)} if not options["width"] and stats.sigma else {}


def _build(options: Options, _noise: Profile, _unit: float) -> TileFilter:
    if not (width := options["width"]):
        return unchanged
    radius = _radius(width)
    radii = (*across_planes(radius, options), radius, radius)
    widths = (width / options.get("z_step", 1), width, width)[-len(radii) :]
    return partial(_blur, widths, radii)


def _blur(widths: tuple[float, ...], radii: Index, tile: Tile) -> Array:
    tile = tile.narrowed(radii)
    blurred: Array = gaussian_filter(tile.pixels, widths, radius=radii)
    return blurred[tile.core]


GAUSSIAN = Method(
    name="gaussian",
    title="Gaussian",
    description="A plain blur. It keeps every sum of intensity, but softens edges.",
    citation="Width by Stein's unbiased risk estimate: Stein, Annals of Statistics 9 (1981).",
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
    halo=lambda options: _radius(options["width"] or WIDEST),
    build=_build,
    tune=_tune,
    volumes=True,
)
