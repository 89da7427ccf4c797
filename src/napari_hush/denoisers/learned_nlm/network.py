"""Learned NLM's network, as plain arrays: ReLU layers beside one linear shortcut."""

from dataclasses import asdict, dataclass, field
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.kernels.matrices import packed, product
from napari_hush.models.file import SHIPPED, read_model, write_model

BLOCK = 8
PIXELS = BLOCK * BLOCK
#: Each adds 64 inputs to the one before: the block's pixels, their similarity to its centre, and
#: their similarity-weighted means over a wider search.
INPUTS = ("block", "similarity", "means")
SHIPPED_NETWORK = SHIPPED / "learned_nlm.hush"


@dataclass(frozen=True)
class Features:
    """What a network is fed. A model file records it, so that no later default can change it."""

    inputs: str = INPUTS[-1]
    patch_size: int = 7
    search_size: int = 15
    #: In units of σ.
    h: float = 0.55
    alpha: float = 5.0

    def __post_init__(self) -> None:
        sizes = (self.patch_size, self.search_size)
        if not (
            self.inputs in INPUTS
            and all(isinstance(size, int) and 1 <= size <= 21 for size in sizes)
            and all(0.01 < value < 1000 for value in (self.h, self.alpha))
        ):
            raise HushError(f"its inputs are not ones that Hush knows ({self})")

    @property
    def count(self) -> int:
        """The last input is the block's contrast."""
        return PIXELS * (INPUTS.index(self.inputs) + 1) + 1


@dataclass(frozen=True, eq=False)
class Network:
    features: Features
    #: Each layer's matrix and bias. All but the last are followed by a ReLU.
    layers: tuple[tuple[Array, Array], ...]
    shortcut: Array
    #: The mean squared error on validation blocks at each position, in units of σ².
    errors: Array
    training: dict[str, Any] = field(default_factory=dict)

    METHOD: ClassVar[str] = "learned_nlm"
    SHIPPED: ClassVar[Path] = SHIPPED_NETWORK

    def __post_init__(self) -> None:
        width = self.features.count
        for matrix, bias in self.layers:
            if matrix.shape != (width, *bias.shape) or bias.ndim != 1:
                raise HushError("its layers do not fit together")
            width = len(bias)
        if width != PIXELS or self.shortcut.shape != (self.features.count, PIXELS):
            raise HushError(f"it does not return blocks of {BLOCK} × {BLOCK}")
        if self.errors.shape != (BLOCK, BLOCK) or self.errors.min() <= 0:
            raise HushError("it lacks a positive error for each position in a block")

    def __call__(self, inputs: Array) -> Array:
        """Each block's noise. It is what Keras computes, without the seconds of importing it."""
        values, (*matrices, shortcut) = inputs, _packed(self)
        for depth, (matrix, (_, bias)) in enumerate(zip(matrices, self.layers, strict=True)):
            values = product(np.maximum(values, 0, out=values) if depth else values, matrix)
            values = values[:, : len(bias)]
            values += bias
        values += product(inputs, shortcut)
        return values

    def save(self, path: str | PathLike[str]) -> None:
        arrays = {"shortcut": self.shortcut, "errors": self.errors}
        for depth, (matrix, bias) in enumerate(self.layers):
            arrays |= {f"matrix{depth}": matrix, f"bias{depth}": bias}
        header = {"features": asdict(self.features), "training": self.training}
        write_model(path, self.METHOD, arrays, header)

    @classmethod
    def load(cls, path: str | PathLike[str] = SHIPPED_NETWORK) -> Self:
        return read_model(path, cls.METHOD, cls._from_file)

    @classmethod
    def _from_file(cls, arrays: dict[str, Array], header: dict[str, Any]) -> Self:
        depths = range(sum(name.startswith("matrix") for name in arrays))
        return cls(
            Features(**header["features"]),
            tuple((arrays[f"matrix{depth}"], arrays[f"bias{depth}"]) for depth in depths),
            arrays["shortcut"],
            arrays["errors"],
            header["training"],
        )


@lru_cache(maxsize=4)
def _packed(network: Network) -> list[Array]:
    """For this processor, so they must not travel to a cluster with the network."""
    return [*(packed(matrix) for matrix, _ in network.layers), packed(network.shortcut)]
