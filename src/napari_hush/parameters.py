"""Declared parameters, from which checks, forms, command-line options and the reference come."""

import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from napari_hush.errors import HushError

Options: TypeAlias = Mapping[str, Any]
Callback = TypeVar("Callback")


@dataclass(frozen=True)
class Parameter:
    """One setting. A default of None means that Hush chooses, from the image if need be."""

    name: str
    label: str
    help: str
    type: type
    default: Any = None
    low: float = 0
    high: float = math.inf
    odd: bool = False
    choices: tuple[str, ...] = ()
    #: Folded away in forms.
    advanced: bool = False
    #: Whether a value only suits one level of noise, and so not a pyramid's coarser levels.
    follows_noise: bool = False
    #: Another parameter that says the same thing, which this one overrides in a recipe.
    instead_of: str | None = None
    #: Words that stand for numbers.
    names: tuple[tuple[str, float], ...] = ()
    #: Whether a list gives each channel a value of its own.
    per_channel: bool = False
    #: Turns the given value, or None, into the one that is used.
    load: Callable[[Any], Any] | None = None

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.type not in (int, float):
            kinds = {
                bool: "true or false",
                str: "text",
                np.ndarray: "an image",
                list: "two or three sizes",
            }
            return kinds.get(self.type, "a file")
        kind = "an odd number" if self.odd else "a whole number" if self.type is int else "a number"
        if math.isinf(self.high):
            return f"{kind}, {self.low:g} or more"
        words = f", or one of {', '.join(dict(self.names))}" if self.names else ""
        return f"{kind} from {self.low:.10g} to {self.high:.10g}{words}"

    def check(self, value: Any) -> Any:
        listed = value.tolist() if self.per_channel and isinstance(value, np.ndarray) else value
        if self.per_channel and isinstance(listed, list | tuple) and listed:
            alone = replace(self, per_channel=False)
            each = [alone.check("None" if one is None else one) for one in listed]
            return each if len(each) > 1 else each[0]
        value = dict(self.names).get(spelt_plainly(value), value)
        if value is None:
            value = self.default
        elif self.choices and spelt_plainly(value) in self.choices:
            value = spelt_plainly(value)
        elif not self.accepts(value):
            raise HushError(f"{self.name} must be {self.allowed}, not {value!r:.80}.")
        elif self.type in (int, float, bool):
            value = self.type(value)
        return self.load(value) if self.load else value

    def accepts(self, value: Any) -> bool:
        if self.choices:
            return isinstance(value, str) and value in self.choices
        if self.type is bool:
            return isinstance(value, Integral | np.bool_) and value in (True, False)
        if self.type is str:
            return isinstance(value, str)
        if self.type not in (int, float):
            return True
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        try:
            number = float(value)
        except OverflowError:
            return False
        whole = self.type is float or (number % 2 == 1 if self.odd else number.is_integer())
        return math.isfinite(number) and self.low <= number <= self.high and whole


SEED = Parameter(
    "seed",
    "Seed",
    "The same seed gives the same result again. Change it for another draw.",
    int,
    default=0,
    advanced=True,
)


def checked_flag(value: Any, name: str) -> bool:
    return bool(Parameter(name, name, "", bool).check(value))


def checked_path(value: Any, name: str = "path") -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in os.fspath(value):
        raise HushError(f"{name} must be a file's name, not {value!r:.80}.")
    return Path(value).expanduser()


def checked_progress(progress: Callback | None) -> Callback | None:
    if not (progress is None or callable(progress)):
        raise HushError(f"progress must be a function, not {progress!r:.80}.")
    return progress


def spelt_plainly(name: object) -> str:
    """A name as people type it, such as "Learned NLM", in the form that Hush lists it in."""
    return re.sub(r"[\s-]+", "_", name.strip().lower()) if isinstance(name, str) else ""


def check_all(parameters: Iterable[Parameter], given: Options, owner: str) -> dict[str, Any]:
    declared = {parameter.name: parameter for parameter in parameters}
    refuse_unknown(given, declared, owner)
    return {name: parameter.check(given.get(name)) for name, parameter in declared.items()}


def refuse_unknown(
    given: Iterable[str], known: Collection[str], owner: str, noun: str = "parameter"
) -> None:
    for name in given:
        if name not in known:
            guess = "".join(f" Is it {n!r}?" for n in get_close_matches(str(name)[:80], known, 1))
            raise HushError(
                f"{owner} has no {noun} {name!r:.80}.{guess} Its {noun}s are {', '.join(known)}."
            )
