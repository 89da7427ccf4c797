"""Deblurring and inpainting with EPLL's prior."""

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.denoisers.epll import MODEL, STRIDE
from napari_hush.denoisers.epll.patches import PatchStep
from napari_hush.denoisers.method import SIGMA
from napari_hush.noise.contrast import MODEL_CONTRAST
from napari_hush.noise.image_stats import ImageStats
from napari_hush.parameters import Options, Parameter
from napari_hush.restoration.blur import Blur
from napari_hush.restoration.holes import DEEPEST
from napari_hush.restoration.psf import WIDEST_GAUSSIAN, ringing_reach
from napari_hush.restoration.splitting import LEAST_SIGMA, Restoration, schedule
from napari_hush.run.contract import ChannelPlan
from napari_hush.tiling.tile import TileFilter

LABEL = "restored"
WIDTH = Parameter(
    "width",
    "Blur width",
    "The standard deviation, in pixels, of the Gaussian blur to undo. It is the blur's full width "
    "at half maximum over 2.355. Too high a value gives halos.",
    float,
    low=0.1,
    high=WIDEST_GAUSSIAN,
)
PARAMETERS = (WIDTH, SIGMA, STRIDE, MODEL)
_WIDEST_HALO = 384


def halo(psf: Array | None, *, fills: bool) -> Index:
    """A pixel's influence never quite ends here, but at this distance it has faded from sight."""
    reaches = (0, 0) if psf is None else ringing_reach(psf)
    return tuple(min(40 + 2 * reach + 2 * DEEPEST * fills, _WIDEST_HALO) for reach in reaches)


def tune(surveyor: ImageStats, group: Index) -> list[ChannelPlan]:
    tunings = []
    for stats in surveyor.group(group):
        gain = MODEL_CONTRAST / (max(stats.contrast, 2 * stats.sigma) or 1)
        (ceiling,) = stats.scale.normalise(np.array([stats.samples.ceiling])) * np.float32(gain)
        derived = {"gain": gain, "sigma": gain * stats.sigma, "ceiling": ceiling}
        tunings.append(ChannelPlan(stats.scale, stats.own_noise, derived))
    return tunings


def build(options: Options, psf: Array | None, fills: bool, tuning: ChannelPlan) -> TileFilter:
    gain, sigma, ceiling = (tuning.derived[name] for name in ("gain", "sigma", "ceiling"))
    rounds = schedule(sigma, blurred=psf is not None, fills=fills)
    blur = None if psf is None else Blur(psf, max(sigma, LEAST_SIGMA), ceiling)
    return Restoration(PatchStep(options["model"], options["stride"]), gain, rounds, blur, fills)
