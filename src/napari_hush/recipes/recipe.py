"""A recipe: how an image is processed."""

import math
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_hush.denoisers import DEFAULT_METHOD
from napari_hush.denoisers.method import Method
from napari_hush.errors import HushError
from napari_hush.io.model_paths import located_in
from napari_hush.models.file import file_hash
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import Options, checked_path, refuse_unknown
from napari_hush.recipes import file, settings, text
from napari_hush.recipes.derived import Derived, mapping, noise_model
from napari_hush.recipes.neighbours import choice_sentence
from napari_hush.recipes.steps import Step, are_alike, as_recipe, steps_of


@dataclass(frozen=True)
class Recipe:
    """How a result is made: the method, your settings, and the values derived from the image.

    On another image the derived values are worked out afresh, unless the recipe is locked.
    """

    method: str = DEFAULT_METHOD
    #: Keywords of `denoise`.
    settings: Options = field(default_factory=dict)
    derived: Derived | None = None
    locked: bool = False
    #: The steps before this one, if the image was processed several times.
    earlier: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", self.declaration.name)
        chosen = settings.checked(self.declaration, mapping(self.settings, "settings"))
        object.__setattr__(self, "settings", chosen)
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
        if given and self.settings.get("remove_doubtful"):
            raise HushError(
                "A given noise leaves nothing in doubt. Leave out either the noise level or "
                f"remove_doubtful ({settings.REMOVE_DOUBTFUL.label!r})."
            )
        self.fixed_channels()

    @property
    def declaration(self) -> Method:
        return settings.find_declaration(self.method)

    @property
    def noise(self) -> NoiseModel | None:
        """The noise to use, unless it is to be measured."""
        if self.locked and self.derived:
            return self.derived.noise
        return settings.given_noise(self.settings.get("sigma"), self.settings.get("noise"))

    @property
    def axes(self) -> str | None:
        """As they were last set, since a result keeps the axes that its step was given."""
        steps = (self.settings, *(step.get("settings", {}) for step in reversed(self.earlier)))
        return next((one["axes"] for one in steps if one.get("axes")), None)

    def settings_without_noise(self) -> dict[str, Any]:
        return {n: value for n, value in self.settings.items() if n not in ("sigma", "noise")}

    def model_hash(self) -> str | None:
        """Of the model's file, if the method takes a model and that has one."""
        if (model := self.settings.get("model")) is None:
            return settings.shipped_hash(self.declaration)
        return file_hash(Path(model)) if isinstance(model, str) else None

    def lock(self) -> Self:
        """A copy that uses this recipe's noise, and all that follows from it, for every image."""
        return replace(self, locked=True)

    def fixed_channels(self) -> list[Options]:
        """For each channel, the derived values that a lock fixes. What the user set comes first."""
        if not (self.locked and self.derived):
            return []
        derivable = (*self.declaration.parameters, *self.declaration.hidden)
        plain = (p for p in derivable if p.type in (int, float, bool) or p.choices)
        declared = {p.name: p for p in plain if p.name != "sigma"}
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

    def goes_on_from(self, recipe: dict[str, Any] | None) -> bool:
        """Whether an image with that recipe has just been through this one's earlier steps."""
        done = steps_of(recipe)[-len(self.earlier) :]
        return len(done) == len(self.earlier) and all(map(are_alike, done, self.earlier))

    def previous(self) -> Self:
        """The recipe of the earlier steps."""
        return self.from_dict(as_recipe(self.earlier))

    def for_coarser_level(self) -> Self:
        """It has less noise than the finest, so what was said of that does not hold."""
        unfit = {p.name for p in self.declaration.parameters if p.follows_noise}
        kept = {n: value for n, value in self.settings_without_noise().items() if n not in unfit}
        return type(self)(self.method, kept)

    def remarks(self) -> list[str]:
        """Why a replay may not give the result that this recipe came with."""
        return [remark for step in steps_of(self.to_dict()) if (remark := text.changed_since(step))]

    def python_call(self) -> str:
        """The call that replays this recipe on `image`."""
        if self.locked or any(step.get("locked") for step in self.earlier):
            return text.python_replay(self.to_dict())
        return text.python_call(steps_of(self.to_dict()))

    def methods_sentence(self) -> str:
        """A sentence for a paper's methods section, with the citation."""
        return text.methods_sentence(steps_of(self.to_dict()))

    def neighbours_sentence(self) -> str:
        """Which neighbouring planes the last step used, or why none. It is empty for one plane."""
        return choice_sentence(steps_of(self.to_dict())[-1])

    def to_dict(self) -> dict[str, Any]:
        step = {
            "method": self.method,
            "settings": {name: _plain(name, value) for name, value in self.settings.items()},
            "locked": self.locked,
            "derived": self.derived and self.derived.to_dict(),
        }
        return as_recipe((*self.earlier, step))

    @classmethod
    def from_dict(cls, data: Any, overrides: Options | None = None) -> Self:
        """From plain data in any format, with these settings in place of its own."""
        *earlier, step = steps_of({} if data is None else data)
        given = dict(mapping(step.get("settings", {}), "settings"))
        if given.get("noise") is not None:
            given["noise"] = noise_model(given["noise"])
        derived = None if step.get("derived") is None else Derived.from_dict(step["derived"])
        method = settings.find_declaration(step.get("method", ""))
        # A default that was edited, or that has changed since, still holds for this recipe.
        today = {parameter.name: parameter.default for parameter in method.parameters}
        stored = derived.defaults.items() if derived else ()
        given = {name: value for name, value in stored if value != today.get(name)} | given
        locked = step.get("locked", False)
        chosen, derived = _overridden(method, given, derived, locked, overrides or {})
        return cls(method.name, chosen, derived, locked, tuple(earlier))

    def overridden(self, overrides: Options) -> Self:
        given, derived = _overridden(
            self.declaration, self.settings, self.derived, self.locked, overrides
        )
        return replace(self, settings=given, derived=derived)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON."""
        file.write(checked_path(path), self.to_dict())

    @classmethod
    def load(cls, path: str | PathLike[str], overrides: Options | None = None) -> Self:
        """From a JSON file, or from a result that Hush wrote."""
        path = checked_path(path)
        try:
            return cls.from_dict(located_in(file.read(path), path.parent), overrides)
        except HushError as error:
            raise HushError(f"Recipe {path.name}: {error}") from error


def _overridden(
    method: Method, own: Options, derived: Derived | None, locked: bool, overrides: Options
) -> tuple[Options, Derived | None]:
    if overrides.keys() & {"sigma", "noise"}:
        if locked:
            raise HushError(
                "The recipe's noise is locked. Leave out sigma and noise, or unlock it."
            )
        own = {name: value for name, value in own.items() if name not in ("sigma", "noise")}
    was_set = bool(own.get("remove_doubtful"))
    if locked and overrides.get("remove_doubtful", was_set) != was_set:
        raise HushError(
            f"The recipe's noise was locked {'with' if was_set else 'without'} remove_doubtful. "
            "To change that, unlock it and lock again."
        )
    if derived and "model" in overrides:
        derived = replace(derived, model_sha256=None)
    replaced = {p.instead_of for p in method.parameters if p.name in overrides}
    replaced |= {p.name for p in method.parameters if p.instead_of in overrides}
    own = {name: value for name, value in own.items() if name not in replaced}
    return {**own, **overrides}, derived


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, NoiseModel):
        return value.to_dict()
    is_plain = isinstance(value, str | int | float | list)
    return value if is_plain else text.unsaved(name)


def _same_level(given: NoiseModel, locked: NoiseModel) -> bool:
    """With color=True the locked channels are mixtures of the given ones."""
    power, locked_power = (float(np.mean(np.square(one.sigma))) for one in (given, locked))
    return given.color != locked.color or math.isclose(power, locked_power)
