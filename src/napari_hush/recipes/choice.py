"""The recipe that a call's or a command's arguments ask for."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from napari_hush.denoisers import method_for
from napari_hush.errors import HushError
from napari_hush.parameters import Options
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import find_declaration

AnyRecipe = Recipe | Mapping[str, Any] | str | PathLike[str]


def choose_recipe(method: str | None, recipe: AnyRecipe | None, settings: Options) -> Recipe:
    """A new recipe, or a given one with these settings in place of its own."""
    given = {name: value for name, value in settings.items() if value is not None}
    if recipe is None:
        return Recipe(method_for(given.get("model")) if method is None else method, given)
    if isinstance(recipe, Recipe):
        chosen = recipe.overridden(given)
    elif isinstance(recipe, str | PathLike):
        chosen = Recipe.load(recipe, given)
    else:
        chosen = Recipe.from_dict(recipe, given)
    if method is not None and find_declaration(method).name != chosen.method:
        raise HushError(f"The recipe is for {chosen.method}, not {method}. Give only one of them.")
    return chosen
