"""Fields that choose layers. magicgui's own lose their choice when a layer is renamed."""

from collections.abc import Callable
from typing import Any

from magicgui import widgets
from napari.layers import Image, Layer
from napari.viewer import Viewer
from qtpy.QtWidgets import QComboBox

from napari_hush.layer_facts import made_by
from napari_hush.widgets.form import tooltip

#: The label of the preview's layer, which is not offered.
PREVIEW = "preview"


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
            if before in self.choices:
                self.value = before
        if self.value != before:
            self.changed.emit(self.value)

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
