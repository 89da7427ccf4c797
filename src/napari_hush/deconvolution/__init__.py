"""Undoing a microscope's blur, in planes or in 3D. To the engine it is one more method."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from napari_hush.deconvolution import blurs, levels
from napari_hush.deconvolution.filter import Deconvolution
from napari_hush.deconvolution.given_psfs import stored_psfs
from napari_hush.deconvolution.network import Drafter, Finisher
from napari_hush.denoisers import citations
from napari_hush.denoisers.method import SIGMA, Method, Setup
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.optics import description
from napari_hush.parameters import Options, Parameter
from napari_hush.tiling.grid import TileShape
from napari_hush.tiling.scheduling import local_workers
from napari_hush.tiling.tile import Halo

#: In pixels and in planes, how far beyond the PSF's radius a tile's border is still felt.
_FELT, _FELT_PLANES = 32, 20
#: In the image's spread. An image without noise is taken to have this much.
_LEAST_NOISE = 1e-3
#: For each voxel of a tile's core, with its halo and the iterations' dozen arrays.
_BYTES = 110
_DEEPEST_TILE, _EDGES = 96, (192, 1024)


def _load_spacing(given: Any) -> list[float] | None:
    return None if given is None else list(description.checked_spacing(given))


STRENGTH = Parameter(
    "strength",
    "Strength",
    "1 goes as far as the noise allows. Below 1 some of the blur stays, and 0 only removes the "
    "noise. Above 1 the result follows the data more closely, and so is sharper and noisier.",
    float,
    default=1.0,
    high=10,
)
PSF = Parameter(
    "psf",
    "PSF",
    "An image of one point of light, or one for each channel. Left alone, it is computed from the "
    "optics.",
    np.ndarray,
    load=stored_psfs,
)
_OPTICS = [replace(one, instead_of=PSF.name) for one in description.PARAMETERS]
SPACING = Parameter(
    "spacing",
    "Voxel, µm",
    "A voxel's size along Z, Y and X, in µm. With only Y and X, a computed PSF is one plane.",
    list,
    load=_load_spacing,
)
OFFSET = Parameter(
    "offset",
    "Camera's offset",
    "The value of a pixel without light, below which the result never goes. It is found from the "
    "noise and the darkest places if it is left alone. It may not lie above those.",
    float,
    low=-1e100,
    high=1e100,
    advanced=True,
    per_channel=True,
)
_ITERATIONS = Parameter("iterations", "iterations", "Of Richardson-Lucy.", int, low=2, high=1000)
_IS_PADDED = Parameter(
    "is_padded", "is_padded", "Whether blank areas are padding, and not most of the scene.", bool
)
_CEILING = Parameter("ceiling", "ceiling", "The value of saturated pixels.", float, low=-1e100)


def check_settings(settings: Options) -> None:
    optics = [one.name for one in description.PARAMETERS if settings.get(one.name) is not None]
    if optics and settings.get("psf"):
        raise HushError(f"psf and {optics[0]} both describe the blur. Give only one.")


def _accept(image: Image, options: Options) -> Image:
    check_settings(options)
    return blurs.with_depth_named(image, options)


def _halo(setup: Setup) -> Halo:
    """A pixel's influence never quite ends, but here it has faded far below the noise's."""
    depth, down, across = (length // 2 for length in blurs.psf_for(setup.options).shape)
    planes = {"Z": depth + _FELT_PLANES} if setup.volume else {}
    return planes | {"Y": down + _FELT, "X": across + _FELT}


def _tile_shape(image: Image) -> TileShape:
    """As large as half of the memory allows, since the halo is wide."""
    voxels = psutil.virtual_memory().total // (2 * local_workers() * _BYTES)
    depth = min(image.length("Z"), _DEEPEST_TILE)
    edge = min(max(math.isqrt(voxels // depth), _EDGES[0]), _EDGES[1])
    return TileShape(edge, {image.axes.index("Z"): depth})


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    scale, options, noise = stats.scale, setup.options, _with_least(stats.noise)
    # Blank areas that fill most of the scene are no padding, but a photon counter's background.
    sampled = stats.specimen
    regions = sampled.regions if sampled.mostly_blank else sampled.live or sampled.regions
    planes = list(map(scale.normalise, regions.stacks()))
    offset, darkest = options["offset"], levels.darkest_level(planes, noise)
    level = math.inf if offset is None else (offset - scale.level) / scale.step
    # A lock on a brighter image gives way, since its offset would erase the darkest places.
    if level > darkest + levels.coarse_deviation(noise, darkest) / 2:
        if options[blurs.IS_OFFSET_GIVEN.name]:
            raise HushError(
                f"The offset, {offset:g}, would erase the image's darkest places, which lie at "
                f"{float(scale.denormalise(np.array(darkest))):.4g}. Leave it out to have it found."
            )
        zero = -math.inf if scale.inverts else -scale.level / scale.unit
        level = levels.found_offset(planes, noise, zero)
        offset = 0.0 if level == zero else float(scale.denormalise(np.array(level)))
    count = levels.iteration_count(planes, noise, level, blurs.psf_for(options))
    # The highest value of an inverted image is its darkness, where no detector saturates.
    ceiling = math.inf if scale.inverts else sampled.ceiling
    return {
        "offset": offset,
        "is_padded": not sampled.mostly_blank,
        "iterations": options.get("iterations") or count,
        "ceiling": ceiling if math.isfinite(ceiling) else None,
    }


def _with_least(noise: PoissonGaussian) -> PoissonGaussian:
    return noise if noise.typical > _LEAST_NOISE else replace(noise, sigma=_LEAST_NOISE)


def deconvolution_for(setup: Setup, noise: PoissonGaussian, scale: Scale) -> Deconvolution:
    options = setup.options
    offset, ceiling = scale.normalise(np.array([options["offset"], options["ceiling"]], float))
    if np.isnan(offset):
        raise HushError(f"The offset, {options['offset']:g}, is nowhere near the image's values.")
    # Rounding must not take the result below the offset.
    offset = float(offset + 4 * np.spacing(max(abs(offset), np.float32(1))))
    ceiling = math.inf if np.isnan(ceiling) else float(ceiling)
    noise = _with_least(noise).rescaled(1, -offset)
    # Coarse grain counts as white noise that is as strong at the size of a spot.
    coarseness = math.exp(noise.grain[-1])
    white = PoissonGaussian(noise.sigma * coarseness, noise.gain * coarseness**2, noise.level)
    psf = blurs.psf_for(options)
    return Deconvolution(psf, white, offset, ceiling, options["iterations"], options["strength"])


DECONVOLVE = Method(
    name="deconvolve",
    title="Deconvolve",
    description="Undoes the microscope's blur, in 3D or in planes, and removes the noise.",
    citation=citations.together(citations.RICHARDSON, citations.LUCY, citations.RONNEBERGER),
    parameters=(PSF, *_OPTICS, SPACING, STRENGTH, OFFSET, replace(SIGMA, advanced=True)),
    halo=_halo,
    build=deconvolution_for,
    derive=_derive,
    hidden=(
        _ITERATIONS,
        _CEILING,
        _IS_PADDED,
        *blurs.VOXEL,
        blurs.IN_3D,
        blurs.IS_OFFSET_GIVEN,
        blurs.SIDEWAYS,
        blurs.PSF_NUMBER,
    ),
    accept=_accept,
    states=blurs.stated_values,
    sees_depth=lambda values: values[blurs.IN_3D.name],
    volume_tile=_tile_shape,
    missing=lambda _setup: "keep",
    hidden_blanks=lambda setup: "dark" if setup.options.get("is_padded", True) else "none",
    adapts=True,
    tile_edge=1024,
    has_seams=True,
    weights=(Drafter.SHIPPED, Finisher.SHIPPED),
    verb="deconvolved",
)
