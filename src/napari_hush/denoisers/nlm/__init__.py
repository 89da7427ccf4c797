"""Non-local means."""

from typing import Any

import numpy as np

from napari_hush.denoisers import citations
from napari_hush.denoisers.method import SIGMA, Method, Setup, left_open
from napari_hush.denoisers.nlm.filter import NonLocalMeans, plane_halo
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Parameter
from napari_hush.tiling.tile import Halo, TileFilter, in_plane, unchanged

#: The patch and search sizes that validate best up to each noise level, in 8-bit grey levels.
_SIZES = ((10, 5, 7), (32, 5, 9), (np.inf, 7, 11))


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    options = setup.options
    # Correlated noise is as hard to average away as stronger noise.
    hardness = stats.noise.grain_area**0.5
    grey_sigma = stats.grey_sigma * hardness
    _, patch, search = next(sizes for sizes in _SIZES if grey_sigma < sizes[0])
    patch, search = options["patch_size"] or patch, options["search_size"] or search
    if options["variant"] == "patchwise":
        alpha = patch * np.interp(grey_sigma, (5, 25), (0.3, 0.7))
        strength = 0.8 * (25 / max(grey_sigma, 6)) ** 0.25 * (5 / patch) ** 0.6
        # A wider search lets in more poor matches.
        strength *= min(11 / search, 1) ** 0.25 / _patch_depth(setup, patch) ** 0.3
    else:
        alpha, strength = patch * 0.27, 1.15
    h = strength * hardness * stats.noise.typical * stats.scale.unit
    return left_open(options, patch_size=patch, search_size=search, alpha=float(alpha), h=h)


def _patch_depth(setup: Setup, patch_size: int) -> int:
    """Patches span planes only where those are about as close as pixels."""
    return 3 if setup.volume and setup.volume.step < 2 and patch_size > 1 else 1


def _build(setup: Setup, noise: PoissonGaussian, scale: Scale) -> TileFilter:
    options = setup.options
    if not options["h"]:
        return unchanged
    patchwise = options["variant"] == "patchwise"
    return NonLocalMeans(
        patch_size=options["patch_size"],
        search_size=options["search_size"],
        alpha=options["alpha"],
        # Beyond these, 1 / h² would not fit float32, and the weights are all or nothing anyway.
        h=min(max(options["h"] / scale.unit, 1e-7), 1e15),
        floor=2 * noise.typical**2 if patchwise else 0,
        patchwise=patchwise,
        patch_depth=_patch_depth(setup, options["patch_size"]),
        search_depth=_search_depth(setup, options["search_size"]),
    )


def _search_depth(setup: Setup, search_size: int) -> int:
    return 1 + 2 * setup.volume.planes(search_size // 2) if setup.volume else 1


def _halo(setup: Setup) -> Halo:
    _, largest_patch, largest_search = _SIZES[-1]
    patch = setup.options["patch_size"] or largest_patch
    search = setup.options["search_size"] or largest_search
    halo = in_plane(plane_halo(patch, search))
    if setup.volume:
        planes = _search_depth(setup, search) // 2 + _patch_depth(setup, patch) // 2
        return {setup.volume.axis: planes, **halo}
    return halo


NLM = Method(
    name="nlm",
    title="Non-local means",
    description="Averages pixels whose surroundings look alike. Fast, and keeps edges.",
    citation=citations.BUADES,
    parameters=(
        SIGMA,
        Parameter(
            "patch_size",
            "Patch size",
            "The edge, in pixels, of the surroundings that are compared. Larger suits heavier "
            "noise. Left alone, it is 5 or 7.",
            int,
            low=1,
            high=21,
        ),
        Parameter(
            "search_size",
            "Search size",
            "The edge, in pixels, of the square searched for similar surroundings. Time grows "
            "with its area. Left alone, it is 7 to 11.",
            int,
            low=1,
            high=65,
        ),
        Parameter(
            "h",
            "Strength h",
            "How unlike two patches may be and still be averaged, in the image's own units. "
            "Higher smooths more. Left alone, it follows the noise level.",
            float,
            advanced=True,
            follows_noise=True,
        ),
        Parameter(
            "alpha",
            "Patch focus α",
            "The width, in pixels, of the Gaussian window over a patch. Lower lets the patch's "
            "centre count for more.",
            float,
            low=0.1,
            high=1000,
            advanced=True,
        ),
        Parameter(
            "variant",
            "Variant",
            "Patchwise discounts the noise's share of each distance and averages whole patches, "
            "which is cleaner and faster. Pixelwise is the paper's plain equation.",
            str,
            default="patchwise",
            choices=("patchwise", "pixelwise"),
            advanced=True,
        ),
    ),
    halo=_halo,
    build=_build,
    derive=_derive,
    stabilised=True,
    adapts=True,
    takes_frames=True,
    tile_edge=1024,
    volume_axes="Z",
)
