"""The Recipe menu of the panels that run a recipe."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from napari.layers import Image as ImageLayer
from napari.viewer import Viewer
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QApplication, QMenu, QWidget

from napari_hush.errors import HushError
from napari_hush.layers.tracing import recipe_of
from napari_hush.recipes.recipe import Recipe
from napari_hush.widgets import dialogs

_PAINT = "Choose a Labels layer that is painted where the image is damaged."


class Owner(Protocol):
    def attempt(self, action: Callable[[], str | None]) -> None: ...

    def load(self, recipe: Recipe) -> None: ...

    def reset(self) -> None: ...

    def with_record(self, use: Callable[[Recipe], str]) -> None: ...


class RecipeMenu(QMenu):
    def __init__(self, parent: QWidget, viewer: Viewer, owner: Owner) -> None:
        super().__init__(parent)
        self._viewer, self._owner = viewer, owner
        self._actions: dict[str, Callable[[], str | None]] = {
            "Save recipe…": self._save,
            "Load recipe…": self._load,
            "Load the selected result's recipe": self._load_from_result,
            "Reset all settings": owner.reset,
            "Copy as Python": partial(owner.with_record, _copy_python),
            "Copy methods sentence": partial(owner.with_record, _copy_sentence),
        }
        for title in self._actions:
            self.addAction(title)
        # PySide would hold on to a partial, and with it to the closed panel.
        self.triggered.connect(self._act)

    def _act(self, action: QAction) -> None:
        self._owner.attempt(self._actions[action.text()])

    def _save(self) -> None:
        if path := dialogs.ask_to_save(self, "Save recipe", "recipe.json"):
            self._owner.with_record(partial(_saved, path))

    def _load(self) -> str | None:
        if not (
            path := dialogs.ask_to_open(
                self,
                "Load recipe",
                "Recipes and results (*.json *.tif *.h5 *.png *.mrc *.mrcs);;All (*)",
            )
        ):
            return None
        self._owner.load(recipe := Recipe.load(path))
        afresh = (
            " Its settings are used, and the noise and channels under derived are measured afresh."
        )
        said = f"Loaded {path.name}.{afresh if recipe.derived and not recipe.locked else ''}"
        return " ".join([said, *recipe.remarks(), *_mask_remarks(recipe, _PAINT)])

    def _load_from_result(self) -> str:
        layer = self._viewer.layers.selection.active
        if not (stored := isinstance(layer, ImageLayer) and recipe_of(layer)):
            raise HushError("Select one of Hush's results in the layer list first.")
        self._owner.load(recipe := Recipe.from_dict(stored))
        return " ".join(
            [
                f"Loaded the recipe of {layer.name!r}.",
                *recipe.remarks(),
                *_mask_remarks(recipe, _PAINT),
            ]
        )


def _saved(path: Path, recipe: Recipe) -> str:
    recipe.save(path)
    return " ".join([f"Saved {path}.", *_mask_remarks(recipe, "Save the Labels layer too.")])


def _copy_python(recipe: Recipe) -> str:
    remarks = _mask_remarks(recipe, "In the call, mask stands for your Labels layer.")
    return " ".join([_copied(recipe.python_call()), *remarks])


def _copy_sentence(recipe: Recipe) -> str:
    return _copied(recipe.methods_sentence())


def _mask_remarks(recipe: Recipe, remedy: str) -> list[str]:
    return [f"A recipe does not store the mask. {remedy}"] if "mask" in recipe.settings else []


def _copied(text: str) -> str:
    clipboard = QApplication.clipboard()
    assert clipboard is not None
    clipboard.setText(text)
    return "Copied to the clipboard."
