"""Expected patch log likelihood: denoising with a Gaussian mixture as the prior on patches."""

from typing import Any

import numpy as np

from napari_hush.denoisers import citations
from napari_hush.denoisers.epll.patches import PatchStep
from napari_hush.denoisers.epll.prior import PATCH, Prior
from napari_hush.denoisers.epll.splitting import FIXED_BETAS, HALO, Splitting, in_steps
from napari_hush.denoisers.epll.tables import Grain
from napari_hush.denoisers.method import SIGMA, Method, Setup, left_open, model_parameter
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Options, Parameter
from napari_hush.tiling.tile import TileFilter, in_plane, unchanged

STRIDE = Parameter(
    "stride",
    "Patch spacing",
    "Pixels from one patch to the next. 1 takes every patch, which is a little cleaner and many "
    "times slower.",
    int,
    default=4,
    low=1,
    high=PATCH,
    advanced=True,
)
MODEL = model_parameter(Prior)
_BETA = Parameter(
    "beta",
    "Schedule β",
    "How far each round trusts the one before: a fixed schedule, which is cleaner, or estimated "
    "from the noise that is left after each round.",
    str,
    default="fixed",
    choices=("fixed", "estimated"),
    advanced=True,
)
_PRIOR_SIGMA = Parameter(
    "prior_sigma", "Prior σ", "The noise in the prior's units.", float, low=1, high=255
)
_LATER_BETAS = tuple(
    Parameter(f"beta{round_}", "β", "A round's β, times σ².", float, low=1, high=1000)
    for round_ in range(2, len(FIXED_BETAS) + 1)
)


def splitting(options: Options, noise: PoissonGaussian) -> Splitting:
    sigma = options["prior_sigma"]
    step = PatchStep(options["model"], options["stride"], grain=Grain.of(noise))
    betas = [
        options.get(beta.name) or fixed
        for beta, fixed in zip(_LATER_BETAS, FIXED_BETAS[1:], strict=True)
    ]
    return Splitting(step, sigma / noise.typical, sigma, (1.0, *betas))


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    options = setup.options
    # Halfway between the noise's true share of the contrast and a middling one validates best, and
    # a few very bright pixels or an empty field then matter little.
    prior_sigma = in_steps(np.clip(np.sqrt(22 * stats.grey_sigma), 7, 50))
    derived = left_open(options, prior_sigma=prior_sigma)
    noise = stats.noise
    if options["beta"] == "estimated" and noise.typical and stats.regions:
        regions = [noise.typical * noise.stabilised(region) for region in stats.regions]
        betas = splitting({**options, **derived}, noise).estimated_betas(regions)
        derived |= {beta.name: value for beta, value in zip(_LATER_BETAS, betas[1:], strict=True)}
    return left_open(options, **derived)


def _build(setup: Setup, noise: PoissonGaussian, _scale: Scale) -> TileFilter:
    return splitting(setup.options, noise) if noise.typical else unchanged


EPLL = Method(
    name="epll",
    title="EPLL",
    description="Nearly as clean as Deep, and without a neural network.",
    citation=citations.together(citations.ZORAN, citations.ZHANG),
    parameters=(SIGMA, STRIDE, _BETA, MODEL),
    halo=lambda _: in_plane(HALO),
    revised_in=(0, 4),
    build=_build,
    derive=_derive,
    hidden=(_PRIOR_SIGMA, *_LATER_BETAS),
    stabilised=True,
    adapts=True,
    tile_edge=1024,
)
