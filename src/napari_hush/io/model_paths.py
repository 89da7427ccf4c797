"""How a written result names its model's file, without telling where the user keeps things."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any


def for_result(recipe: dict[str, Any], result: Path) -> dict[str, Any]:
    """A recipe as plain data, with its models' paths relative to the result, or as names alone."""
    return _with_paths(recipe, lambda path: _private(path, result) if path.is_absolute() else path)


def located_in(recipe: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The reverse. A path starts at the recipe's folder, or failing that at the working folder."""

    def located(stated: Path) -> Path:
        path = stated.expanduser()
        is_here = path.is_file() and not (folder / path).is_file()
        return (path if is_here else folder / path).absolute()

    return _with_paths(recipe, located)


def _with_paths(step: Any, change: Callable[[Path], Path | str]) -> dict[str, Any]:
    """What is not laid out like a recipe stays as it is, for the recipe's own checks to name."""
    if not isinstance(step, dict):
        return step  # type: ignore[no-any-return]
    changed = dict(step)
    if isinstance(earlier := step.get("earlier"), list):
        changed["earlier"] = [_with_paths(one, change) for one in earlier]
    settings = step.get("settings")
    if isinstance(settings, dict) and isinstance(model := settings.get("model"), str):
        is_file = not model.startswith("(")
        changed["settings"] = settings | {"model": str(change(Path(model))) if is_file else model}
    return changed


def _private(model: Path, result: Path) -> str:
    folder, home = result.absolute().parent, Path.home()
    for shared in (folder, *folder.parents):
        # A way that leads through the root or past the user's home would spell out all of it.
        if shared in home.parents:
            break
        if model.is_relative_to(shared):
            return Path(os.path.relpath(model, folder)).as_posix()
    if model.is_relative_to(home):
        return ("~" / model.relative_to(home)).as_posix()
    return model.name
