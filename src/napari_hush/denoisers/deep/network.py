"""The deep method's network for single planes."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.inputs import INPUTS, OUTPUTS, SPREAD
from napari_hush.models.file import SHIPPED
from napari_hush.networks.architecture import Architecture
from napari_hush.networks.unet import UNet


class PlaneNetwork(UNet):
    METHOD: ClassVar[str] = "deep"
    SHIPPED: ClassVar[Path] = SHIPPED / "deep.hush"
    INPUTS: ClassVar[int] = INPUTS
    OUTPUTS: ClassVar[int] = OUTPUTS

    @property
    def gives_errors(self) -> bool:
        return bool(self.kernels["tail"][..., SPREAD].any())

    @classmethod
    def migrated(
        cls, architecture: Architecture, kernels: dict[str, Array]
    ) -> tuple[Architecture, dict[str, Array]]:
        """Files of formats 1 and 2 lack two inputs and the errors, which get weights of zero."""
        if (architecture.inputs, architecture.outputs) != (14, 4):
            return architecture, kernels
        head = np.pad(kernels["head"], [(0, 0), (0, 0), (0, INPUTS - 14), (0, 0)])
        tail = np.pad(kernels["tail"], [(0, 0), (0, 0), (0, 0), (0, OUTPUTS - 4)])
        return replace(architecture, inputs=INPUTS, outputs=OUTPUTS), kernels | {
            "head": head,
            "tail": tail,
        }


built_in = cache(PlaneNetwork.load)
