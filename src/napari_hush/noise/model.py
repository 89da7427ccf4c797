"""A description of an image's noise, channel by channel."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.noise.profile import HIGHEST_CORRELATION, Profile
from napari_hush.parameters import checked_flag

#: Squares of these still fit a float.
_LARGEST = 1e100
_RANGES = {
    "sigma": (0, _LARGEST, "a finite number, zero or more"),
    "gain": (0, _LARGEST, "a finite number, zero or more"),
    "level": (-_LARGEST, _LARGEST, "a finite number"),
    "correlation_y": (0, HIGHEST_CORRELATION, f"a number from 0 to {HIGHEST_CORRELATION}"),
    "correlation_x": (0, HIGHEST_CORRELATION, f"a number from 0 to {HIGHEST_CORRELATION}"),
    "falloff": (1, 2, "a number from 1 to 2"),
}


@dataclass(frozen=True, eq=False, repr=False)
class NoiseModel:
    """Noise whose variance at an intensity is sigma² + gain × (intensity - level).

    A measured model's level is the image's mean, so its sigma is the noise's root mean square. For
    a known camera, give the read noise as sigma and the offset as level, both in grey levels.

    For an image of several channels, any value may be an array over the axes that are not T, Z, Y
    or X, in the image's order, with red, green and blue last.

    Parameters
    ----------
    gain
        Grey levels per photon, times the excess noise factor squared (2 for an EMCCD).
    correlation_y, correlation_x, falloff
        The coefficient between neighbours. At k pixels it is that to the power k ** falloff.
    color
        Whether the last channels are luminance and chrominance, as `color=True` measures them.
    """

    sigma: float | Array
    _: KW_ONLY
    gain: float | Array = 0
    level: float | Array = 0
    correlation_y: float | Array = 0
    correlation_x: float | Array = 0
    falloff: float | Array = 2
    color: bool = False

    def __post_init__(self) -> None:
        for name in _RANGES:
            object.__setattr__(self, name, _checked(name, getattr(self, name)))
        shapes = {np.shape(getattr(self, name)) for name in _RANGES} - {()}
        if len(shapes) > 1:
            raise HushError(f"The noise model's values have different shapes: {sorted(shapes)}.")
        object.__setattr__(self, "color", checked_flag(self.color, "color"))

    @classmethod
    def of(cls, channels: Sequence[Profile], shape: Index, *, color: bool = False) -> Self:
        values = {n: np.reshape([getattr(one, n) for one in channels], shape) for n in _RANGES}
        return cls(**values, color=color)

    @property
    def shape(self) -> Index:
        """That of the channels, or () if one set of values serves all."""
        shapes: list[Index] = [np.shape(getattr(self, name)) for name in _RANGES]
        return max(shapes, key=len)

    @property
    def constant(self) -> float | Array:
        """The variance at an intensity of zero. A camera's offset can make it negative."""
        return self.sigma**2 - self.gain * self.level

    def variance(self, intensity: ArrayLike) -> Array:
        """The variance at these intensities. They broadcast against the channels."""
        variance: Array = np.maximum(self.constant + self.gain * np.asarray(intensity), 0)
        return variance

    def require_shape(self, shape: Index) -> None:
        if (own := self.shape) and own != shape:
            raise HushError(
                f"The noise (sigma) is for channels of shape {own}, but the image's have shape "
                f"{shape}. Give one number, or one for each channel."
            )

    def channels(self, shape: Index) -> list[Profile]:
        """Each channel's noise, in row-major order."""
        self.require_shape(shape)
        columns = [np.broadcast_to(getattr(self, name), shape).ravel().tolist() for name in _RANGES]
        return [Profile(*values) for values in zip(*columns, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, without those at their defaults."""
        return {
            field.name: np.asarray(value).tolist()
            for field in fields(self)
            if np.any((value := getattr(self, field.name)) != field.default)
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NoiseModel) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"NoiseModel({', '.join(f'{n}={value!r}' for n, value in self.to_dict().items())})"

    def __str__(self) -> str:
        parts = [f"σ {_listed(self.sigma, '.4g')}"]
        if np.any(self.gain):
            parts.append(f"growing with brightness (gain {_listed(self.gain, '.3g')})")
        if np.any(self.correlation_y) or np.any(self.correlation_x):
            across, down = (_listed(c, ".2g") for c in (self.correlation_x, self.correlation_y))
            parts.append(f"neighbours correlated ({across} along X; {down} along Y)")
        return ", ".join(parts)


def _checked(name: str, given: Any) -> float | Array:
    low, high, allowed = _RANGES[name]
    try:
        values = np.asarray(given)
    except ValueError:
        values = np.array(None)
    if values.dtype.kind in "uif" and values.size:
        values = values.astype(float)
        if ((low <= values) & (values <= high)).all():
            return values if values.ndim else float(values)
    raise HushError(f"{name} must be {allowed}, not {given!r:.80}.")


def _listed(values: float | Array, style: str) -> str:
    flat = np.ravel(values)
    if len(flat) > 4:
        return f"{flat.min():{style}} to {flat.max():{style}}"
    return ", ".join(f"{value:{style}}" for value in flat)
