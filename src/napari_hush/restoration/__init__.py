"""Deblurring and inpainting with EPLL's prior. To the engine it is one more method."""

import math
from typing import Any

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers import citations
from napari_hush.denoisers.epll import MODEL, STRIDE
from napari_hush.denoisers.epll.patches import PatchStep
from napari_hush.denoisers.method import SIGMA, Method, Setup, left_open
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_array
from napari_hush.image.image import Image
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.contrast import MODEL_CONTRAST
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Options, Parameter
from napari_hush.restoration import holes
from napari_hush.restoration.blur import Blur
from napari_hush.restoration.psf import (
    LARGEST_PSF,
    WIDEST_GAUSSIAN,
    checked_psf,
    gaussian_psf,
    ringing_reach,
)
from napari_hush.restoration.splitting import LEAST_SIGMA, Restoration, schedule
from napari_hush.tiling.tile import Halo, TileFilter

_WIDEST_HALO = 384


def _load_psf(given: Any) -> list[list[float]] | None:
    """As plain numbers, which a recipe can hold."""
    return None if given is None else checked_psf(as_array(given)).tolist()


def _load_mask(given: Any) -> holes.Mask | str | None:
    if isinstance(given, str) and given == holes.UNSAVED_MASK:
        return given
    return given if given is None or isinstance(given, holes.Mask) else holes.Mask(given)


WIDTH = Parameter(
    "width",
    "Blur width",
    "The standard deviation, in pixels, of the Gaussian blur to undo. It is the blur's full width "
    "at half maximum over 2.355. Too high a value gives halos.",
    float,
    low=0.1,
    high=WIDEST_GAUSSIAN,
    instead_of="psf",
)
PSF = Parameter(
    "psf",
    "PSF",
    "A centred image of one point of light, without background, at the image's pixel size and up "
    f"to {LARGEST_PSF} pixels across.",
    np.ndarray,
    instead_of="width",
    load=_load_psf,
)
MASK = Parameter(
    "mask",
    "Mask",
    "It is true where pixels are known. The others, and the NaN pixels, are filled in.",
    np.ndarray,
    load=_load_mask,
)
FILL_NAN = Parameter(
    "fill_nan",
    "Fill in NaN pixels",
    "Fill in the NaN pixels while undoing a blur. Without a blur, or with a mask, they always are.",
    bool,
    default=False,
)
_DERIVED = tuple(
    Parameter(name, name, meaning, float, low=-1e100 if name == "ceiling" else 0)
    for name, meaning in {
        "contrast": "The range of values that the prior's 255 grey levels stand for.",
        "noise_level": "The noise's root mean square.",
        "ceiling": "The value of saturated pixels, if there are any.",
    }.items()
)


def _psf(options: Options) -> Array | None:
    if options["psf"] is not None:
        return np.array(options["psf"])
    return gaussian_psf(options["width"]) if options["width"] else None


def _fills(options: Options) -> bool:
    return options["fill_nan"] or options["mask"] is not None or _psf(options) is None


def check_settings(settings: Options) -> None:
    """Refuse what no image could be restored with."""
    if settings.get("psf") is not None and settings.get("width"):
        raise HushError("psf and width both describe the blur. Give only one.")
    holes.require_mask(settings.get("mask"))


def _accept(image: Image, options: Options) -> Image:
    check_settings(options)
    if options["psf"] is not None:
        size, plane = np.shape(options["psf"]), (image.length("Y"), image.length("X"))
        if np.greater(size, np.bitwise_or(plane, 1)).any():
            raise HushError(
                f"The PSF ({size[0]} × {size[1]}) is larger than the image ({plane[0]} × "
                f"{plane[1]}). Crop it, or check that the two are not swapped."
            )
    if options["mask"] is not None:
        image = options["mask"].applied_to(image)
    elif _psf(options) is None and not holes.may_have_holes(image):
        raise HushError("There is nothing to restore. Give a blur (psf or width) or a mask.")
    if _fills(options):
        holes.check_in_memory(image)
    return image


def _halo(setup: Setup) -> Halo:
    """A pixel's influence never quite ends here, but at this distance it has faded from sight."""
    psf = _psf(setup.options)
    reaches = (0, 0) if psf is None else ringing_reach(psf)
    around_holes = 2 * holes.DEEPEST if _fills(setup.options) else 0
    down, across = (min(40 + 2 * reach + around_holes, _WIDEST_HALO) for reach in reaches)
    return {"Y": down, "X": across}


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    unit = stats.scale.unit
    # The highest value of an inverted image is its darkness, where no detector saturates.
    ceiling = math.inf if stats.scale.inverts else stats.specimen.ceiling
    contrast = max(stats.contrast, 2 * stats.sigma) or 1
    derived = {"contrast": contrast * unit, "noise_level": stats.sigma * unit}
    derived |= {"ceiling": ceiling} if math.isfinite(ceiling) else {}
    return left_open(setup.options, **derived)


def _build(setup: Setup, _noise: PoissonGaussian, scale: Scale) -> TileFilter:
    options = setup.options
    psf, fills = _psf(options), _fills(options)
    gain = MODEL_CONTRAST * scale.unit / (options["contrast"] or scale.unit)
    sigma = gain * options["noise_level"] / scale.unit
    (ceiling,) = scale.normalise(np.array([options.get("ceiling", math.inf)])) * np.float32(gain)
    rounds = schedule(sigma, blurred=psf is not None, fills=fills)
    blur = None if psf is None else Blur(psf, max(sigma, LEAST_SIGMA), ceiling)
    return Restoration(PatchStep(options["model"], options["stride"]), gain, rounds, blur, fills)


RESTORE = Method(
    name="restore",
    title="Deblur and inpaint",
    description="Undoes a blur, fills in missing pixels, or both, and removes the noise.",
    citation=citations.ZORAN,
    parameters=(WIDTH, PSF, MASK, FILL_NAN, SIGMA, STRIDE, MODEL),
    halo=_halo,
    revised_in=(0, 4),
    build=_build,
    derive=_derive,
    hidden=_DERIVED,
    accept=_accept,
    missing=lambda setup: "fill" if _fills(setup.options) else "keep",
    verb="restored",
    tile_edge=1024,
    has_seams=True,
)
