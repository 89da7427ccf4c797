"""A recipe, and its form as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hush.denoisers import DEFAULT_METHOD, find_method
from napari_hush.denoisers.method import Method
from napari_hush.errors import HushError
from napari_hush.image.axes import resolve_axes
from napari_hush.models.file import file_hash
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import Options, refuse_unknown
from napari_hush.recipes import file, model_paths, settings, text
from napari_hush.recipes.settings import AXES

FORMAT = "hush-recipe"
FORMAT_VERSION = 1
HUSH_VERSION = version("napari-hush")
_UNSAVED_MODEL = "(a model that was not saved)"


@dataclass(frozen=True)
class Derived:
    """What Hush worked out for one image."""

    hush_version: str = HUSH_VERSION
    shape: list[int] | None = None
    axes: str | None = None
    spacing: list[float] | None = None
    #: The parameters that were left at their defaults.
    defaults: Options = field(default_factory=dict)
    model_sha256: str | None = None
    #: None for a lazy result of very many channels, each of which is measured when it is needed.
    noise: NoiseModel | None = None
    #: For each channel, the parameters that follow from its noise.
    channels: list[Options] = field(default_factory=list)


@dataclass(frozen=True)
class Recipe:
    """A method, the settings that the user chose, and apart from them what was derived.

    On another image the derived values are worked out afresh, unless the recipe is locked.
    """

    method: str = DEFAULT_METHOD
    #: Keywords of `denoise`.
    settings: Options = field(default_factory=dict)
    derived: Derived | None = None
    locked: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", self.declaration.name)
        object.__setattr__(self, "settings", settings.checked(self.declaration, self.settings))
        if isinstance(model := self.settings.get("model"), str | PathLike):
            path = Path(model).expanduser().absolute()
            object.__setattr__(self, "settings", {**self.settings, "model": str(path)})
            recorded = self.derived and self.derived.model_sha256
            if recorded and recorded != file_hash(path):
                raise HushError(
                    f"{path} is not the model that the recipe was made with. Restore that file, or "
                    "delete model_sha256 from the recipe."
                )
        if not isinstance(self.locked, bool):
            raise HushError(f"locked must be true or false, not {self.locked!r:.80}.")
        if self.locked and not (self.derived and self.derived.noise):
            raise HushError("The recipe holds no measured noise to lock. Run it on an image first.")
        given = settings.given_noise(self.settings.get("sigma"), self.settings.get("noise"))
        if self.locked and given and self.noise and not _same_level(given, self.noise):
            raise HushError("The noise under settings is not the locked one. Remove it, or unlock.")
        self.fixed_channels()

    @property
    def declaration(self) -> Method:
        return find_method(self.method)

    @property
    def noise(self) -> NoiseModel | None:
        """The noise to use, unless it is to be measured."""
        if self.locked and self.derived:
            return self.derived.noise
        return settings.given_noise(self.settings.get("sigma"), self.settings.get("noise"))

    def settings_without_noise(self) -> dict[str, Any]:
        return {n: value for n, value in self.settings.items() if n not in ("sigma", "noise")}

    def model_hash(self) -> str | None:
        """Of the model's file, if the method takes a model and that has one."""
        model = settings.method_options(self.declaration, self.settings).get("model")
        path = model and self.settings.get("model", model.SHIPPED)
        return file_hash(Path(path)) if isinstance(path, str | PathLike) else None

    def lock(self) -> Self:
        """This recipe with the noise and all that follows from it fixed, for any image."""
        return replace(self, locked=True)

    def fixed_channels(self) -> list[Options]:
        """For each channel, the derived values that a lock fixes. What the user set comes first."""
        if not (self.locked and self.derived):
            return []
        derivable = (*self.declaration.parameters, *self.declaration.hidden)
        declared = {p.name: p for p in derivable if p.type in (int, float) and p.name != "sigma"}
        for values in self.derived.channels:
            refuse_unknown(values, declared, f"A locked channel of {self.method}")
        return [
            {
                name: declared[name].check(value)
                for name, value in values.items()
                if name not in self.settings and value is not None
            }
            for values in self.derived.channels
        ]

    def python_call(self) -> str:
        """The call that replays this recipe on `image`."""
        if self.locked:
            return f"hush.denoise(image, recipe={self.to_dict()!r})"
        # A bare array lacks what a layer or a file told of its axes.
        derived = self.derived or Derived()
        guessed = derived.shape and resolve_axes(None, tuple(derived.shape))
        read: dict[str, Any] = {} if derived.axes in (None, guessed) else {"axes": derived.axes}
        read |= {"spacing": derived.spacing} if derived.spacing else {}
        return text.python_call(self.method, read | self._plain_settings() | self._noise_setting())

    def methods_sentence(self) -> str:
        """A sentence for a paper's methods section, with the citation."""
        derived = self.derived or Derived()
        shown = {**derived.defaults, **self._plain_settings()}
        if len(derived.channels) == 1:
            shown = {**derived.channels[0], **shown}
        origin = "fixed for all images" if self.noise else "measured on each image"
        noise = self.noise or derived.noise
        return text.methods_sentence(self.declaration, derived.hush_version, shown, origin, noise)

    def to_dict(self) -> dict[str, Any]:
        derived = self.derived and {
            name: value.to_dict() if isinstance(value, NoiseModel) else value
            for name, value in vars(self.derived).items()
        }
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "method": self.method,
            "settings": self._plain_settings(),
            "locked": self.locked,
            "derived": derived,
        }

    @classmethod
    def from_dict(cls, data: Any, folder: Path = Path()) -> Self:
        """`folder` is where a model's relative path starts."""
        if not isinstance(data, Mapping) or not {"format", "method"} & data.keys():
            raise HushError("It is not a Hush recipe. Choose a file that Hush saved.")
        found = data.get("version")
        if type(found) is int and found > FORMAT_VERSION:
            raise HushError(
                f"It comes from a newer Hush (recipe version {found}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade napari-hush."
            )
        refuse_unknown(data, ["format", "version", *_names(cls)], "A recipe", "key")
        for key, expected in (("format", FORMAT), ("version", FORMAT_VERSION)):
            if data.get(key) != expected:
                raise HushError(f"{key} must be {expected!r}, not {data.get(key)!r:.80}.")
        given = dict(_mapping(data.get("settings", {}), "settings"))
        if given.get("noise") is not None:
            given["noise"] = _noise_model(given["noise"])
        if isinstance(given.get("model"), str):
            given["model"] = model_paths.located(given["model"], folder)
        derived = None if data.get("derived") is None else _derived(data["derived"])
        method = find_method(data.get("method", ""))
        # A default that was edited, or that has changed since, still holds for this recipe.
        today = {parameter.name: parameter.default for parameter in method.parameters}
        stored = derived.defaults.items() if derived else ()
        given = {name: value for name, value in stored if value != today.get(name)} | given
        return cls(method.name, given, derived, data.get("locked", False))

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON."""
        file.write(Path(path).expanduser(), self.to_dict())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From a JSON file, or from a result that Hush wrote."""
        path = Path(path).expanduser()
        try:
            return cls.from_dict(file.read(path), path.parent)
        except HushError as error:
            raise HushError(f"Recipe {path.name}: {error}") from error

    def _plain_settings(self) -> dict[str, Any]:
        plain = dict(self.settings)
        if "noise" in plain:
            plain["noise"] = plain["noise"].to_dict()
        if not isinstance(plain.get("model", ""), str):
            plain["model"] = _UNSAVED_MODEL
        return plain

    def _noise_setting(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if name == "noise"}


def _same_level(given: NoiseModel, locked: NoiseModel) -> bool:
    """With color=True the locked channels are mixtures of the given ones."""
    power, locked_power = (float(np.mean(np.square(one.sigma))) for one in (given, locked))
    return given.color != locked.color or math.isclose(power, locked_power)


def _names(kind: Any) -> list[str]:
    return [one.name for one in fields(kind)]


def _mapping(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise HushError(f"{name} must be names with values, in braces, not {value!r:.80}.")
    return value


def _noise_model(data: Any) -> NoiseModel:
    refuse_unknown(_mapping(data, "noise"), _names(NoiseModel), "noise", "key")
    if "sigma" not in data:
        raise HushError("noise lacks its sigma.")
    return NoiseModel(**data)


def _derived(data: Any) -> Derived:
    refuse_unknown(_mapping(data, "derived"), _names(Derived), "derived", "key")
    values = {name: value for name, value in data.items() if value is not None}
    if "noise" in values:
        values["noise"] = _noise_model(values["noise"])
    _mapping(values.get("defaults", {}), "defaults")
    if not isinstance(channels := values.get("channels", []), list):
        raise HushError(f"channels must be a list, in brackets, not {channels!r:.80}.")
    for channel in channels:
        _mapping(channel, "Each of channels")
    AXES.check(values.get("axes"))
    return Derived(**values)
