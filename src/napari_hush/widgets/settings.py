"""The Denoise panel's settings, as a recipe and back."""

from dataclasses import replace
from typing import Any

from magicgui import widgets

from napari_hush.denoisers import DEFAULT_METHOD
from napari_hush.denoisers.method import Method
from napari_hush.parameters import Parameter
from napari_hush.recipes.recipe import Derived, Recipe
from napari_hush.recipes.settings import AXES, COLOR, VOLUME
from napari_hush.tiling import CHUNKS
from napari_hush.widgets.form import Form, FormSwitch, tooltip

_KEEP_TYPE = Parameter(
    "keep_type",
    "Keep the data type",
    "Round the result to the image's own type, such as 16-bit. Rounding adds error to dim images.",
    bool,
    default=False,
    advanced=True,
)


class Settings:
    def __init__(self, offered: list[Method]) -> None:
        self.method = widgets.ComboBox(
            label="Method",
            choices=[(method.title, method.name) for method in offered],
            value=offered[0].name if len(offered) == 1 else DEFAULT_METHOD,
            tooltip=tooltip("How to denoise. The line below says what each method is good for."),
        )
        self.axes = widgets.LineEdit(label=AXES.label, tooltip=tooltip(AXES.help))
        self.forms = FormSwitch(self.method, {method.name: _form(method) for method in offered})
        #: What a loaded recipe set that has no field.
        self.hidden: dict[str, Any] = {}
        self._locked: Recipe | None = None

    @property
    def locked(self) -> Recipe | None:
        return self._locked

    @locked.setter
    def locked(self, recipe: Recipe | None) -> None:
        self._locked = recipe
        for form in self.forms.values():
            form.fields["sigma"].enabled = recipe is None

    @property
    def given_axes(self) -> str | None:
        return self.axes.value.strip() or None

    @property
    def chunks(self) -> int | None:
        chunks: int | None = self.forms[self.method.value].values().get("chunks")
        return chunks

    def entered(self, method: str | None = None) -> tuple[str, dict[str, Any], Recipe | None]:
        """All that decides the recipe, without the cost of checking it."""
        method = method or self.method.value
        values = self.forms[method].values() if method in self.forms else {}
        values.pop("chunks", None)
        hidden = {n: v for n, v in self.hidden.items() if n != "spacing" or values.get("volume")}
        if values.pop("keep_type", False):
            hidden["dtype"] = "same"
        if "sigma" in values:
            hidden.pop("noise", None)
        return method, hidden | values | {"axes": self.given_axes}, self._locked

    def recipe(self, method: str | None = None) -> Recipe:
        method, values, locked = self.entered(method)
        recipe = Recipe(method, values)
        if locked is None:
            return recipe
        if (locked.method, locked.settings) == (recipe.method, recipe.settings):
            return locked
        return replace(recipe, derived=Derived(noise=locked.noise), locked=True)

    def ran(self, record: Recipe) -> None:
        """What new settings derive under a lock is fixed by their first run."""
        if self._locked and record.locked and record.noise == self._locked.noise:
            self._locked = record

    def load(self, recipe: Recipe) -> None:
        if recipe.method not in self.forms:
            raise ValueError(f"That recipe is for {recipe.method}. Load it in the Denoise panel.")
        values = dict(recipe.settings)
        self.axes.value = values.pop("axes", "")
        if values.get("dtype") == "same":
            values["keep_type"] = bool(values.pop("dtype"))
        form = self.forms[recipe.method]
        shown = {n: v for n, v in values.items() if n in form.fields and not isinstance(v, list)}
        form.fill(shown)
        self.hidden = {name: value for name, value in values.items() if name not in shown}
        self.method.value = recipe.method
        self.locked = recipe if recipe.locked else None


def _form(method: Method) -> Form:
    return Form([*method.parameters, *[VOLUME] * method.volumes, CHUNKS, COLOR, _KEEP_TYPE])
