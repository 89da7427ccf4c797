"""The part of a recipe that Hush worked out for one image."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib.metadata import version
from typing import Any, Literal, Self

from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import Options, Parameter, refuse_unknown

HUSH_VERSION = version("napari-hush")
_HASHES = ("model_sha256", "stack_model_sha256", "map_model_sha256")


@dataclass(frozen=True)
class Derived:
    hush_version: str = HUSH_VERSION
    shape: list[int] | None = None
    axes: str | None = None
    #: The axis along which neighbouring planes were used, or "TZ" for both, if any were.
    volume: str | Literal[False] | None = None
    #: That axis's number, and about how many planes helped, if the method found that out.
    volume_axis: int | None = None
    volume_planes: int | None = None
    #: Whether a first pass learnt from the whole recording.
    learnt: bool | None = None
    spacing: list[float] | None = None
    #: The result's type.
    dtype: str | None = None
    #: The parameters that were left at their defaults.
    defaults: Options = field(default_factory=dict)
    model_sha256: str | None = None
    stack_model_sha256: str | None = None
    #: Of the built-in weights that read the noise.
    map_model_sha256: str | None = None
    #: None for a lazy result of very many channels, each of which is measured when it is needed.
    noise: NoiseModel | None = None
    #: For each channel, the parameters that follow from its noise.
    channels: list[Options] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"noise": self.noise and self.noise.to_dict()}

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        refuse_unknown(mapping(data, "derived"), field_names(cls), "derived", "key")
        values = {name: value for name, value in data.items() if value is not None}
        if "noise" in values:
            values["noise"] = noise_model(values["noise"])
        mapping(values.get("defaults", {}), "defaults")
        for channel in listed(values.get("channels", []), "channels"):
            mapping(channel, "Each of channels")
        if not all(type(length) is int for length in listed(values.get("shape", []), "shape")):
            raise HushError(f"shape must hold whole numbers, not {values['shape']!r:.80}.")
        for name in ("hush_version", "axes", "dtype", *_HASHES):
            if not isinstance(values.get(name, ""), str):
                raise HushError(f"{name} must be text, not {values[name]!r:.80}.")
        _check_neighbours(values)
        return cls(**values)


def _check_neighbours(values: dict[str, Any]) -> None:
    volume = values.get("volume", False)
    if volume is not False and volume not in ("Z", "T", "TZ", UNNAMED):
        raise HushError(
            f"volume under derived must be 'Z', 'T', 'TZ', '{UNNAMED}' or false, not "
            f"{volume!r:.80}."
        )
    last_axis = len(values["shape"]) - 1 if values.get("shape") else math.inf
    for declared in (
        Parameter("volume_axis", "", "", int, high=last_axis),
        Parameter("volume_planes", "", "", int, low=1),
        Parameter("learnt", "", "", bool),
    ):
        values[declared.name] = declared.check(values.get(declared.name))


def field_names(kind: Any) -> list[str]:
    return [one.name for one in fields(kind)]


def mapping(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise HushError(f"{name} must be names with values, in braces, not {value!r:.80}.")
    return value


def listed(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise HushError(f"{name} must be a list, in brackets, not {value!r:.80}.")
    return list(value)


def noise_model(data: Any) -> NoiseModel:
    refuse_unknown(mapping(data, "noise"), field_names(NoiseModel), "noise", "key")
    if "sigma" not in data:
        raise HushError("noise lacks its sigma.")
    return NoiseModel(**data)
