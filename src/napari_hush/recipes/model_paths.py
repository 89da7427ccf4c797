"""How a written result names its model's file, without telling where the user keeps things."""

import os
from pathlib import Path
from typing import Any


def for_result(recipe: dict[str, Any] | None, result: Path) -> dict[str, Any] | None:
    """A recipe as plain data, with its model's path relative to the result, or its name alone."""
    if recipe is None or not Path(model := recipe["settings"].get("model", "")).is_absolute():
        return recipe
    return recipe | {"settings": recipe["settings"] | {"model": _private(Path(model), result)}}


def located(stated: str, folder: Path) -> Path:
    """A relative path starts at the recipe's folder, or failing that at the working folder."""
    path = Path(stated).expanduser()
    return path if path.is_file() and not (folder / path).is_file() else folder / path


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
