"""Denoising for napari that an analyst can measure on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_hush.api import add_noise, denoise, estimate_noise, psnr, restore, ssim
    from napari_hush.denoisers import methods
    from napari_hush.noise.model import NoiseModel
    from napari_hush.training import train

__all__ = [
    "NoiseModel",
    "add_noise",
    "denoise",
    "estimate_noise",
    "methods",
    "psnr",
    "restore",
    "ssim",
    "train",
]

_HOMES = {"methods": "denoisers", "NoiseModel": "noise.model", "train": "training"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
