"""The Denoise panel, and one for each method under that method's name."""

from contextlib import suppress
from typing import Any, ClassVar

from magicgui import widgets
from napari.viewer import Viewer

from napari_hush.denoisers import methods
from napari_hush.errors import HushError
from napari_hush.layers import reopening
from napari_hush.layers.channels import Channel
from napari_hush.layers.lineage import are_channels_of_one_image, is_result
from napari_hush.layers.snapshot import Snapshot
from napari_hush.recipes.recipe import Recipe
from napari_hush.widgets.form import button, note, rows, tooltip
from napari_hush.widgets.inputs import InputFields
from napari_hush.widgets.opening import present
from napari_hush.widgets.panel import Run
from napari_hush.widgets.recipe_panel import RecipePanel, recipe_panels
from napari_hush.widgets.settings import SettingsFields
from napari_hush.widgets.warm_up import warm_up


class DenoisePanel(RecipePanel):
    only: ClassVar[str | None] = None

    def __init__(self, napari_viewer: Viewer) -> None:
        inputs = InputFields(napari_viewer)
        offered = [methods()[self.only]] if self.only else list(methods().values())
        settings = SettingsFields(offered, inputs)
        self.method, self.forms = settings.method, settings.forms
        self._description = note()
        head = rows(*inputs.fields) if self.only else rows(*inputs.fields, self.method)
        self.uncertainty = widgets.CheckBox(
            text="Add error bars",
            tooltip=tooltip(
                "A second layer, with each pixel's standard error in the image's units."
            ),
        )
        self._shortcoming = note()
        self.reopen_button = button(
            "Reopen properly",
            "One layer for each channel, with its name, colour and calibration, and your edits.",
        )
        self.reopen_button.changed.connect(lambda: self.attempt(self._reopen))
        offer = [self._shortcoming, self.reopen_button]
        fields = [head, *offer, self._description, *self.forms.values(), self.uncertainty]
        title = offered[0].title if self.only else "Denoise"
        super().__init__(napari_viewer, title, "Denoise", settings, fields)
        for signal in (self.method.changed, self.image.changed):
            signal.connect(self._describe)
            signal.connect(self.warm_up)
        volumes = [one.fields["volume"] for one in self.forms.values() if "volume" in one.fields]
        for field in (self.method, *volumes):
            field.changed.connect(self.forget_neighbours)
        inputs.all_selected.changed.connect(self.show_caution)
        self.image.changed.connect(self._offer_reopening)
        inputs.axes.changed.connect(self.show_caution)
        inputs.refresh()
        self.show_caution()
        self._describe()
        self._offer_reopening()
        self.warm_up()

    def warm_up(self) -> None:
        warm_up(self.method.value, is_stack=self.inputs.is_stack)

    def follow_selection(self) -> None:
        self.inputs.read_selection()
        if self.settings.lock and are_channels_of_one_image(self.inputs.selected()):
            # Opening a file selects its channels, and the lock holds the noise of only one.
            self.inputs.all_selected.value = False
        self.follow_to_input()
        self.show_caution()

    def wants_errors(self) -> bool:
        return bool(self.uncertainty.value)

    def caution(self) -> str:
        if not self.inputs.all_selected.value:
            return super().caution() or self.inputs.doubt()
        if count := sum(map(is_result, self.inputs.selected())):
            return f"Already denoised, and will be denoised again: {count} of the selected layers."
        return self.inputs.doubt()

    def load(self, recipe: Recipe) -> None:
        super().load(recipe)
        self._describe()

    def _offer_reopening(self) -> None:
        self._shortcoming.value = ""
        # A layer that cannot be used says why when it is run.
        with suppress(HushError):
            layer = self.image.chosen()
            self._shortcoming.value = reopening.shortcoming(layer, Snapshot.of(layer))
        for widget in (self._shortcoming, self.reopen_button):
            widget.native.setVisible(bool(self._shortcoming.value))

    def _reopen(self) -> None:
        layer, layers = self.image.chosen(), self._viewer.layers
        source = self.inputs.source(layer)

        def finish(channels: list[Channel]) -> str:
            self.preview.stop()
            said = f"Reopened {layer.name!r}."
            if reason := reopening.reason_to_keep(layer, layers):
                layer.visible = False
                said += f" The old layer is kept, hidden, since {reason}."
            new = [channel.layer() for channel in channels]
            if not reason:
                layers.remove(layer)
            layers.extend(new)
            self.inputs.axes.value = ""
            present(self._viewer, new)
            return said

        self.launch(Run(lambda _: reopening.reopened(source), finish, [layer]))

    def _describe(self) -> None:
        method, stack = methods()[self.method.value], self.inputs.is_stack
        flat = " It works plane by plane." if stack and not method.volume_axes else ""
        self._description.value = method.description + flat
        self._description.tooltip = tooltip(method.citation)
        self.uncertainty.visible = method.gives_error
        self.uncertainty.value &= method.gives_error
        for form in self.forms.values():
            if volume := form.fields.get("volume"):
                volume.visible = stack or form.is_set("volume")


def open_settings(viewer: Viewer, preferred: DenoisePanel | None) -> SettingsFields | None:
    """Those of this Denoise panel while it is open, or else of another that is."""
    panels = [one for one in recipe_panels(viewer) if isinstance(one, DenoisePanel)]
    panels.sort(
        key=lambda panel: (panel.settings != getattr(preferred, "settings", None), bool(panel.only))
    )
    return panels[0].settings if panels else None


def __getattr__(name: str) -> Any:
    if name not in methods():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return type(name, (DenoisePanel,), {"only": name})
