"""A description of an image's noise."""

from dataclasses import dataclass

import numpy as np

from napari_hush.aliases import Array, Index


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """White Gaussian noise whose standard deviation, in the image's own units, is `sigma`.

    For an image of several channels, `sigma` is an array over the axes that are not T, Z, Y or X,
    in the image's order, with red, green and blue last.
    """

    sigma: float | Array

    def __post_init__(self) -> None:
        values = np.asarray(self.sigma)
        if values.dtype.kind not in "uif" or not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError(f"sigma must be a finite number, zero or more, not {self.sigma!r}.")
        object.__setattr__(self, "sigma", values.astype(float) if values.ndim else float(values))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NoiseModel) and np.array_equal(self.sigma, other.sigma)

    def __hash__(self) -> int:
        return hash(tuple(np.ravel(self.sigma)))

    def __str__(self) -> str:
        values = np.ravel(self.sigma)
        if len(values) > 4:
            return f"σ {values.min():.4g} to {values.max():.4g}"
        return "σ " + ", ".join(f"{value:.4g}" for value in values)

    def per_channel(self, shape: Index) -> Array:
        if np.ndim(self.sigma) and np.shape(self.sigma) != shape:
            raise ValueError(
                f"sigma has shape {np.shape(self.sigma)}, but the image's channels have shape "
                f"{shape}. Give one number, or one for each channel."
            )
        return np.broadcast_to(self.sigma, shape)
