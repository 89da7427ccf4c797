"""Denoising for napari that an analyst can measure on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_hush.api import (
        add_noise,
        check,
        deconvolve,
        denoise,
        estimate_noise,
        make_recipe,
        psnr,
        read,
        restore,
        save,
        ssim,
    )
    from napari_hush.denoisers import methods
    from napari_hush.errors import HushError
    from napari_hush.noise.model import NoiseModel
    from napari_hush.psf_api import make_psf, measure_psf
    from napari_hush.recipes.recipe import Recipe
    from napari_hush.training import train

__all__ = [
    "HushError",
    "NoiseModel",
    "Recipe",
    "add_noise",
    "check",
    "deconvolve",
    "denoise",
    "estimate_noise",
    "make_psf",
    "make_recipe",
    "measure_psf",
    "methods",
    "psnr",
    "read",
    "restore",
    "save",
    "ssim",
    "train",
]

_HOMES = {
    "HushError": "errors",
    "NoiseModel": "noise.model",
    "Recipe": "recipes.recipe",
    "make_psf": "psf_api",
    "measure_psf": "psf_api",
    "methods": "denoisers",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
