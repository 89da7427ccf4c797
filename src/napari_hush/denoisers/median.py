"""The median filter."""

from functools import partial
from typing import Any

from napari_hush.aliases import Array, Index
from napari_hush.denoisers import citations
from napari_hush.denoisers.method import SIGMA, Method, Setup
from napari_hush.denoisers.smoothing import WIDEST, best_width
from napari_hush.kernels.medians import medians_within
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Options, Parameter
from napari_hush.tiling.tile import Tile, TileFilter


def _radius(options: Options, width: float) -> int:
    size: int | None = options["size"]
    return size // 2 if size else max(1, round(1.6 * width - 0.1))


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    options = setup.options
    return {} if options["size"] else {"size": 2 * _radius(options, best_width(stats)) + 1}


def _build(setup: Setup, _noise: PoissonGaussian, _scale: Scale) -> TileFilter:
    # It runs even if no noise was measured: isolated specks, its very job, do not count as noise.
    return partial(_median, tuple(setup.halo(_radius(setup.options, 0)).values()))


def _median(radii: Index, tile: Tile) -> Array:
    return medians_within(tile.padded(radii, "symmetric"), radii)


MEDIAN = Method(
    name="median",
    title="Median",
    description="Removes hot pixels and salt-and-pepper noise. It can shift mean intensities.",
    citation=citations.TUKEY,
    parameters=(
        SIGMA,
        Parameter(
            "size",
            "Size",
            "The edge of the square, in pixels, whose middle value is taken. Details under half "
            "this size vanish. Left alone, it follows the noise level.",
            int,
            low=1,
            high=31,
            odd=True,
        ),
    ),
    halo=lambda setup: setup.halo(_radius(setup.options, WIDEST)),
    build=_build,
    derive=_derive,
    volume_axes="ZT",
)
