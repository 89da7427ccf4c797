"""The deep method's network, as plain arrays: a U-Net of three scales without biases."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.models.file import SHIPPED, read_model, write_model

INPUTS = 14
OUTPUTS = 4
#: Channels at a half, a quarter and an eighth of the image's size.
WIDTHS = (48, 80, 96)
SHIPPED_UNET = SHIPPED / "deep.hush"


def kernel_shapes() -> dict[str, Index]:
    """Every layer's kernel, as rows, columns, inputs and outputs."""
    fine, middle, coarse = WIDTHS
    blocks = {"in0": fine, "in1": middle, "bottom": coarse, "out1": middle, "out0": fine}
    return {
        "head": (3, 3, INPUTS, fine),
        **{f"{name}{half}": (3, 3, n, n) for name, n in blocks.items() for half in "ab"},
        "down0": (2, 2, fine, middle),
        "down1": (2, 2, middle, coarse),
        "up1": (1, 1, coarse, 4 * middle),
        "up0": (1, 1, middle, 4 * fine),
        "tail": (3, 3, fine, OUTPUTS),
    }


@dataclass(frozen=True, eq=False)
class UNet:
    kernels: dict[str, Array]
    training: dict[str, Any] = field(default_factory=dict)

    METHOD: ClassVar[str] = "deep"
    SHIPPED: ClassVar[Path] = SHIPPED_UNET

    def __post_init__(self) -> None:
        if {name: kernel.shape for name, kernel in self.kernels.items()} != kernel_shapes():
            raise HushError("its layers are not those of the deep method")

    def save(self, path: str | PathLike[str]) -> None:
        write_model(path, self.METHOD, self.kernels, {"training": self.training})

    @classmethod
    def load(cls, path: str | PathLike[str] = SHIPPED_UNET) -> Self:
        return read_model(path, cls.METHOD, lambda arrays, header: cls(arrays, header["training"]))
