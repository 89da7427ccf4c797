"""The Denoise panel's settings, as a recipe and back."""

from collections.abc import Callable
from functools import partial
from typing import Any

from magicgui import widgets

from napari_hush.aliases import Progress
from napari_hush.denoisers import DEFAULT_METHOD
from napari_hush.denoisers.method import Method
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.parameters import Parameter
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import COLOR, REMOVE_DOUBTFUL, VOLUME
from napari_hush.recipes.steps import Step
from napari_hush.run.lock import Lock
from napari_hush.tiling.grid import CHUNKS
from napari_hush.widgets.form import Form, FormSwitch, tooltip
from napari_hush.widgets.inputs import InputFields

RecipeFor = Callable[[Image | None, Progress], Recipe]
#: A method, its settings, the steps before it and a lock.
Entered = tuple[str, dict[str, Any], tuple[Step, ...], Lock | None]
_KEEP_TYPE = Parameter(
    "keep_type",
    "Keep the data type",
    "Round the result to the image's own type, such as 16-bit. Rounding adds error to dim images.",
    bool,
    default=False,
    advanced=True,
)
#: What each choice means for `volume`, where the method can decide by itself.
_VOLUMES: dict[str, bool | str | None] = {
    "automatic": None,
    "plane by plane": False,
    "always": True,
}
_VOLUMES |= {"along T": "T", "along Z": "Z", "along T and Z": "TZ"}
_NEIGHBOURS = Parameter(
    VOLUME.name,
    "Neighbours",
    "Whether a stack's neighbouring planes or frames are used. Automatic uses them where the data "
    "show that they help. Always also takes an unnamed axis for depth or time, so never choose it "
    "for unnamed channels.",
    str,
    default="automatic",
    choices=tuple(_VOLUMES),
)


class SettingsFields:
    def __init__(self, offered: list[Method], inputs: InputFields) -> None:
        self.method = widgets.ComboBox(
            label="Method",
            choices=[(method.title, method.name) for method in offered],
            value=offered[0].name if len(offered) == 1 else DEFAULT_METHOD,
            tooltip=tooltip("How to denoise. The line below says what each method is good for."),
        )
        self.inputs = inputs
        self.forms = FormSwitch(self.method, {method.name: _form(method) for method in offered})
        #: What a loaded recipe set that has no field.
        self.hidden: dict[str, Any] = {}
        #: A loaded recipe's steps before its last.
        self.earlier: tuple[Step, ...] = ()
        self._lock: Lock | None = None

    @property
    def lock(self) -> Lock | None:
        return self._lock

    @lock.setter
    def lock(self, lock: Lock | None) -> None:
        self._lock = lock
        for form in self.forms.values():
            # What is in doubt was settled when the locked noise was measured.
            tick = form.fields[REMOVE_DOUBTFUL.name]
            form.fields["sigma"].enabled = tick.enabled = lock is None
            if lock:
                tick.value = REMOVE_DOUBTFUL.name in lock.recipe.settings

    @property
    def chunks(self) -> int | None:
        chunks: int | None = self.forms[self.method.value].values().get("chunks")
        return chunks

    def entered(self, method: str | None = None) -> Entered:
        """All that decides the recipe, without the cost of checking it."""
        method = method or self.method.value
        values = self.forms[method].values() if method in self.forms else {}
        values.pop("chunks", None)
        hidden = dict(self.hidden)
        # Only the methods with a box to tick go by the spacing.
        if values.get("volume") is not True:
            hidden.pop("spacing", None)
        if values.get("volume") in _VOLUMES:
            values["volume"] = _VOLUMES[values["volume"]]
        if values.pop("keep_type", False):
            hidden["dtype"] = "same"
        if "sigma" in values:
            hidden.pop("noise", None)
        return method, hidden | values | {"axes": self.inputs.given_axes}, self.earlier, self._lock

    def recipe(self, method: str | None = None) -> RecipeFor:
        """The settings are checked at once. A lock is applied later, off the GUI thread."""
        method, values, earlier, lock = self.entered(method)
        return partial(lock.apply if lock else as_it_is, Recipe(method, values, earlier=earlier))

    def fill(self, recipe: Recipe) -> None:
        if recipe.method not in self.forms:
            method = recipe.declaration
            panel = "Denoise" if method.verb == "denoised" else method.title
            raise HushError(f"That recipe is for {method.name}. Load it in the {panel} panel.")
        values = dict(recipe.settings)
        self.inputs.axes.value = values.pop("axes", "")
        if values.get("dtype") == "same":
            values["keep_type"] = bool(values.pop("dtype"))
        if recipe.declaration.stack_model and "volume" in values:
            values["volume"] = next(n for n, v in _VOLUMES.items() if v == values["volume"])
        form = self.forms[recipe.method]
        shown = {name: value for name, value in values.items() if name in form.fields}
        if isinstance(shown.get("sigma"), list):
            del shown["sigma"]
        if not recipe.declaration.stack_model and isinstance(shown.get("volume"), str):
            del shown["volume"]
        form.fill(shown)
        self.hidden = {name: value for name, value in values.items() if name not in shown}
        self.earlier = recipe.earlier
        self.method.value = recipe.method


def _form(method: Method) -> Form:
    volume = [_NEIGHBOURS if method.stack_model else VOLUME] if method.volume_axes else []
    return Form([*method.parameters, *volume, REMOVE_DOUBTFUL, CHUNKS, COLOR, _KEEP_TYPE])


def as_it_is(recipe: Recipe, _source: Image | None, _progress: Progress) -> Recipe:
    return recipe
