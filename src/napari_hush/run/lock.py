"""A locked noise model that outlasts a change of settings."""

from dataclasses import replace

from napari_hush.aliases import Progress
from napari_hush.errors import HushError
from napari_hush.recipes.recipe import Derived, Recipe
from napari_hush.run.job import Denoising
from napari_hush.run.result import Source


class Lock:
    """What other settings derive comes from one image too: the locked one, or else the first."""

    def __init__(self, recipe: Recipe, source: Source | None = None) -> None:
        self.noise, self.source = recipe.noise, source
        self.origin = f" of {source.name!r}" if source else ""
        self._known = [recipe]

    def apply(self, recipe: Recipe, source: Source | None, progress: Progress) -> Recipe:
        """The locked form of a recipe. It may have to measure, so keep it off the GUI thread."""
        recipe = _without_noise(recipe)
        if known := next((one for one in self._known if _without_noise(one) == recipe), None):
            return known
        self.source = self.source or source
        if self.source is None:
            raise HushError("These settings are not the locked ones. Run them on one layer first.")
        unsettled = replace(recipe, derived=Derived(noise=self.noise), locked=True)
        self._known.append(Denoising(self.source, unsettled).record(progress))
        return self._known[-1]


def _without_noise(recipe: Recipe) -> Recipe:
    return Recipe(recipe.method, recipe.settings_without_noise())
