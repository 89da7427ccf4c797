"""A locked noise model that outlasts a change of settings."""

from dataclasses import replace

from napari_hush.aliases import Progress
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.recipes.derived import Derived
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.job import Job


class Lock:
    """What other settings derive comes from one image too: the locked one, or else the first."""

    def __init__(self, recipe: Recipe, image: Image | None = None, name: str = "") -> None:
        self.recipe, self.noise, self._image = recipe, recipe.noise, image
        self.origin = f" of {name!r}" if name else ""
        self._known = [recipe]

    def apply(self, recipe: Recipe, image: Image | None, progress: Progress) -> Recipe:
        """The locked form of a recipe. It may have to measure, so keep it off the GUI thread."""
        wanted = _without_noise(recipe)
        known = next((one for one in self._known if _without_noise(one) == wanted), None)
        if known is None:
            self._image = self._image or image
            if self._image is None:
                raise HushError(
                    "These settings are not the locked ones. Run them on one layer first."
                )
            unsettled = Recipe(
                wanted.method, wanted.settings, Derived(noise=self.noise), True, recipe.earlier
            )
            known = Job(self._image, unsettled).record(progress)
            self._known.append(known)
        return replace(known, earlier=recipe.earlier)


def _without_noise(recipe: Recipe) -> Recipe:
    return Recipe(recipe.method, recipe.settings_without_noise())
