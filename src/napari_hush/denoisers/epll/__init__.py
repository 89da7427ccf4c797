"""Expected patch log likelihood: denoising with a Gaussian mixture as the prior on patches."""

from dataclasses import replace

import numpy as np

from napari_hush.denoisers.epll.patches import PatchStep
from napari_hush.denoisers.epll.splitting import HALO, Splitting, in_steps
from napari_hush.denoisers.method import SIGMA, Method, model_parameter
from napari_hush.models.prior import PATCH, Prior
from napari_hush.parameters import Options, Parameter
from napari_hush.survey import Survey
from napari_hush.tile import TileFilter, unchanged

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


def splitting(options: Options, survey: Survey) -> Splitting:
    # The noise in the prior's units. Halfway between its true share of the contrast and a middling
    # one validates best, and a few very bright pixels or an empty field then matter little.
    sigma = in_steps(np.clip(np.sqrt(22 * survey.grey_sigma), 7, 50))
    return Splitting(PatchStep(options["model"], options["stride"]), sigma / survey.sigma, sigma)


def _prepare(options: Options, survey: Survey) -> TileFilter:
    if not survey.sigma:
        return unchanged
    fixed = splitting(options, survey)
    if options["beta"] == "fixed" or not survey.regions:
        return fixed
    return replace(fixed, betas=fixed.estimated_betas(survey.regions))


EPLL = Method(
    name="epll",
    title="EPLL",
    description="Fits each patch to a model of clean images. Best on even, fine noise.",
    citation="Zoran and Weiss, ICCV (2011), with the patch order of Zhang, Jiang, Zheng, Wang and "
    "Xie, A new operator extracting image patch based on EPLL.",
    parameters=(SIGMA, STRIDE, _BETA, MODEL),
    halo=lambda _: HALO,
    prepare=_prepare,
)
