"""A U-Net without biases, as plain arrays."""

from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.models.file import read_model, write_model
from napari_hush.networks.architecture import SQUARE, Architecture

#: Files of format 1 do not state theirs, since all had this one.
_FORMAT_1 = Architecture(inputs=14, widths=(48, 80, 96), bottom_blocks=1, shortcut=4)


@dataclass(frozen=True, eq=False)
class UNet:
    architecture: Architecture
    kernels: dict[str, Array]
    training: dict[str, Any] = field(default_factory=dict)

    #: Each kind of network is a subclass that sets these.
    METHOD: ClassVar[str]
    SHIPPED: ClassVar[Path]
    INPUTS: ClassVar[int]
    OUTPUTS: ClassVar[int] = SQUARE

    def __post_init__(self) -> None:
        stated = self.architecture
        shapes = {layer.name: stated.kernel_shape(layer) for layer in stated.layers}
        if {name: kernel.shape for name, kernel in self.kernels.items()} != shapes:
            raise HushError("its layers are not those of its architecture")
        if stated.inputs != self.INPUTS:
            raise HushError(f"it takes {stated.inputs} inputs, where Hush has {self.INPUTS}")
        if stated.outputs != self.OUTPUTS:
            raise HushError(f"it gives {stated.outputs} outputs, where Hush needs {self.OUTPUTS}")

    def save(self, path: str | PathLike[str]) -> None:
        header = {"architecture": asdict(self.architecture), "training": self.training}
        write_model(path, self.METHOD, self.kernels, header)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None) -> Self:
        return read_model(path or cls.SHIPPED, cls.METHOD, cls._from_file)

    @classmethod
    def _from_file(cls, arrays: dict[str, Array], header: dict[str, Any]) -> Self:
        stated = _FORMAT_1 if header["version"] == 1 else Architecture(**header["architecture"])
        return cls(*cls.migrated(stated, arrays), header["training"])

    @classmethod
    def migrated(
        cls, architecture: Architecture, kernels: dict[str, Array]
    ) -> tuple[Architecture, dict[str, Array]]:
        """What a file holds, as today's network of this kind."""
        return architecture, kernels
