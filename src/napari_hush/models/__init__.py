"""Trained models and the file format that holds them."""

from typing import TypeAlias

from napari_hush.models.network import Network
from napari_hush.models.prior import Prior
from napari_hush.models.unet import UNet

Model: TypeAlias = Prior | Network | UNet
