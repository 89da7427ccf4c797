"""EPLL's prior: a Gaussian mixture over mean-free 8 × 8 patches."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.models.file import SHIPPED, read_model, write_model

PATCH = 8
PIXELS = PATCH * PATCH
ORDERS = ("serpentine", "column")
MOST_COMPONENTS = 512
SHIPPED_PRIOR = SHIPPED / "epll.hush"


def patch_order(order: str) -> Array:
    """For each place in a patch's vector, the row-major index of the pixel that goes there."""
    if order not in ORDERS:
        raise HushError(f"The patch order must be one of {', '.join(ORDERS)}, not {order!r}.")
    columns = np.arange(PIXELS).reshape(PATCH, PATCH).T.copy()
    if order == "serpentine":
        columns[1::2] = columns[1::2, ::-1]
    return columns.ravel()


@dataclass(frozen=True, eq=False)
class Prior:
    """Zero-mean components, in the units of an image of contrast 255, unrolled in `order`."""

    weights: Array
    covariances: Array
    order: str
    training: dict[str, Any] = field(default_factory=dict)

    METHOD: ClassVar[str] = "epll"
    SHIPPED: ClassVar[Path] = SHIPPED_PRIOR

    def __post_init__(self) -> None:
        patch_order(self.order)
        count = self.weights.size
        if self.weights.ndim != 1 or not 0 < count <= MOST_COMPONENTS or self.weights.min() <= 0:
            raise HushError(f"a prior needs 1 to {MOST_COMPONENTS} positive weights")
        if self.covariances.shape != (count, PIXELS, PIXELS):
            raise HushError(f"a prior needs one {PIXELS} × {PIXELS} covariance for each weight")

    def save(self, path: str | PathLike[str]) -> None:
        arrays = {"weights": self.weights, "covariances": self.covariances}
        write_model(path, self.METHOD, arrays, {"order": self.order, "training": self.training})

    @classmethod
    def load(cls, path: str | PathLike[str] = SHIPPED_PRIOR) -> Self:
        return read_model(
            path,
            cls.METHOD,
            lambda arrays, header: cls(
                arrays["weights"], arrays["covariances"], header["order"], header["training"]
            ),
        )
