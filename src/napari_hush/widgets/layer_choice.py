"""Fields that choose layers. magicgui's own lose their choice when a layer is renamed."""

from collections.abc import Callable
from typing import Any

from magicgui import widgets
from napari.layers import Image, Layer
from napari.viewer import Viewer
from qtpy.QtWidgets import QComboBox

from napari_hush.layer_facts import facts_of, made_by
from napari_hush.noise import synthesis
from napari_hush.widgets.form import tooltip

#: The label of the preview's layer, which is not offered.
PREVIEW = "preview"


def is_input(layer: Layer) -> bool:
    """A result is never chosen unasked, since a second click would filter it twice."""
    return isinstance(layer, Image) and made_by(layer) in (None, synthesis.LABEL)


def _choices(viewer: Viewer, kind: type[Layer]) -> Callable[[Any], list[tuple[str, Layer]]]:
    return lambda _: [
        (layer.name, layer)
        for layer in viewer.layers
        if isinstance(layer, kind) and made_by(layer) != PREVIEW
    ]


class LayerBox(widgets.ComboBox):
    def __init__(
        self,
        viewer: Viewer,
        label: str,
        help_: str,
        kind: type[Layer] = Image,
        *,
        optional: bool = False,
    ) -> None:
        choices = _choices(viewer, kind)
        super().__init__(label=label, choices=choices, tooltip=tooltip(help_), nullable=optional)
        # A long name must not widen the dock.
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)

    def reset_choices(self, *_: Any) -> None:
        before = self.value
        with self.changed.blocked():
            super().reset_choices()
            gone = before is not None and None not in self.choices
            inputs = list(filter(is_input, self.choices)) if gone else []
            for wanted in [before] if before in self.choices else inputs[-1:]:
                self.value = wanted
        if self.value != before:
            self.changed.emit(self.value)

    def offer_result(self, viewer: Viewer) -> None:
        """Choose the selected result, or else the latest."""
        layers = [*self.choices, viewer.layers.selection.active]
        if results := [one for one in layers if one in self.choices and facts_of(one, ()).recipe]:
            self.value = results[-1]

    def chosen(self, remedy: str = "Open an image first.") -> Layer:
        if self.value is None:
            raise ValueError(f"There is no layer to choose under {self.label}. {remedy}")
        return self.value


class LayerList(widgets.Select):
    def __init__(self, viewer: Viewer, label: str, help_: str) -> None:
        super().__init__(label=label, choices=_choices(viewer, Image), tooltip=tooltip(help_))
        self.max_height = 90

    def reset_choices(self, *_: Any) -> None:
        before = self.value
        super().reset_choices()
        self.value = [layer for layer in before if layer in self.choices]
