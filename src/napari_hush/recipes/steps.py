"""Recipes as plain data, in which a result that was processed several times lists each step."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from napari_hush.errors import HushError
from napari_hush.parameters import refuse_unknown
from napari_hush.recipes.derived import Derived, listed, mapping
from napari_hush.recipes.migration import from_version_1, from_version_2

FORMAT = "hush-recipe"
FORMAT_VERSION = 3
#: A method with its settings, its lock and what it derived. It stays plain, so that a result's
#: history can be read without the model files that it names.
Step: TypeAlias = dict[str, Any]
_STEP_KEYS = ("method", "settings", "locked", "derived")
_MOST_STEPS = 32


def steps_of(data: Any) -> tuple[Step, ...]:
    """The steps of a recipe in any format, first to last. An image without a recipe has none."""
    if data is None:
        return ()
    if not isinstance(data, Mapping) or not {"format", "method"} & data.keys():
        raise HushError("It is not a Hush recipe. Choose a file that Hush saved.")
    found = data.get("version")
    if type(found) is int and found > FORMAT_VERSION:
        raise HushError(
            f"It comes from a newer Hush (recipe version {found}; this one reads up to "
            f"{FORMAT_VERSION}). Upgrade napari-hush."
        )
    refuse_unknown(data, ["format", "version", *_STEP_KEYS, "earlier"], "A recipe", "key")
    if found == 1:
        data = from_version_1(data)
    if found in (1, 2):
        data = from_version_2(data)
    for key, expected in (("format", FORMAT), ("version", FORMAT_VERSION)):
        if data.get(key) != expected:
            raise HushError(f"{key} must be {expected!r}, not {data.get(key)!r:.80}.")
    earlier = listed(data.get("earlier", []), "earlier")
    if len(earlier) >= _MOST_STEPS:
        raise HushError(f"A recipe holds at most {_MOST_STEPS} steps.")
    for step in earlier:
        refuse_unknown(mapping(step, "Each of earlier"), _STEP_KEYS, "An earlier step", "key")
        mapping(step.get("settings", {}), "settings")
    last = {key: data[key] for key in _STEP_KEYS if key in data}
    return (*map(dict, earlier), last)


def as_recipe(steps: tuple[Step, ...]) -> dict[str, Any]:
    *earlier, last = steps
    return {"format": FORMAT, "version": FORMAT_VERSION, **last, "earlier": earlier}


def are_alike(first: Step, second: Step) -> bool:
    """Whether they were set alike, whatever each derived."""
    return all(first.get(key) == second.get(key) for key in ("method", "settings"))


def derived_of(step: Step) -> Derived:
    return Derived.from_dict(step.get("derived") or {})


def recorded_spacing(steps: tuple[Step, ...]) -> list[float] | None:
    """The image's own voxel size. Only a step that went by it along Z has recorded it."""
    for step in steps:
        derived = derived_of(step)
        if derived.volume == "Z" and derived.spacing and "spacing" not in step.get("settings", {}):
            return derived.spacing
    return None
