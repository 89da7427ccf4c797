"""Non-local means."""

from typing import Any

import numpy as np

from napari_hush.denoisers.method import SIGMA, Method, across_planes, left_open
from napari_hush.denoisers.nlm.filter import NonLocalMeans, plane_halo
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.profile import Profile
from napari_hush.parameters import Options, Parameter
from napari_hush.tiling.tile import TileFilter, unchanged

#: The patch and search sizes that validate best up to each noise level, in 8-bit grey levels.
_SIZES = ((10, 5, 7), (32, 5, 9), (np.inf, 7, 11))


def _tune(options: Options, stats: ChannelStats) -> dict[str, Any]:
    # Correlated noise is as hard to average away as stronger noise.
    hardness = stats.noise.grain_area**0.5
    grey_sigma = stats.grey_sigma * hardness
    _, patch, search = next(sizes for sizes in _SIZES if grey_sigma < sizes[0])
    patch, search = options["patch_size"] or patch, options["search_size"] or search
    if options["variant"] == "patchwise":
        alpha = patch * np.interp(grey_sigma, (5, 25), (0.3, 0.7))
        strength = 0.8 * (25 / max(grey_sigma, 6)) ** 0.25 * (5 / patch) ** 0.6
        # A wider search lets in more poor matches.
        strength *= min(11 / search, 1) ** 0.25 / _patch_depth(options, patch) ** 0.3
    else:
        alpha, strength = patch * 0.27, 1.15
    h = strength * hardness * stats.noise.typical * stats.scale.unit
    return left_open(options, patch_size=patch, search_size=search, alpha=float(alpha), h=h)


def _patch_depth(options: Options, patch_size: int) -> int:
    """Patches span planes only where those are about as close as pixels."""
    return 3 if options.get("z_step", np.inf) < 2 and patch_size > 1 else 1


def _build(options: Options, noise: Profile, unit: float) -> TileFilter:
    if not options["h"]:
        return unchanged
    patchwise = options["variant"] == "patchwise"
    return NonLocalMeans(
        patch_size=options["patch_size"],
        search_size=options["search_size"],
        alpha=options["alpha"],
        # Beyond these, 1 / h² would not fit float32, and the weights are all or nothing anyway.
        h=min(max(options["h"] / unit, 1e-7), 1e15),
        floor=2 * noise.typical**2 if patchwise else 0,
        patchwise=patchwise,
        patch_depth=_patch_depth(options, options["patch_size"]),
        search_depth=1 + 2 * sum(across_planes(options["search_size"] // 2, options)),
    )


def _halo(options: Options) -> int:
    _, patch, search = _SIZES[-1]
    return plane_halo(options["patch_size"] or patch, options["search_size"] or search)


NLM = Method(
    name="nlm",
    title="Non-local means",
    description="Averages pixels whose surroundings look alike. Fast, and keeps edges.",
    citation="Buades, Coll and Morel, CVPR (2005), as written in Liu and Liu, Non-local mean "
    "filtering algorithm based on deep learning.",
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
    tune=_tune,
    stabilised=True,
    volumes=True,
)
