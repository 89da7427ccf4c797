"""Fields that choose layers. magicgui's own lose their choice when a layer is renamed."""

from collections.abc import Callable
from typing import Any

from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QComboBox, QStyle, QStyleOptionComboBox, QStylePainter

from napari_hush.errors import HushError
from napari_hush.layers.lineage import is_input
from napari_hush.layers.origin import PREVIEW, made_by
from napari_hush.widgets.form import tooltip

Kind = type[Layer] | tuple[type[Layer], ...]


def _choices(viewer: Viewer, kind: Kind) -> Callable[[Any], list[tuple[str, Layer]]]:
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
        kind: Kind = ImageLayer,
        *,
        optional: bool = False,
    ) -> None:
        choices = _choices(viewer, kind)
        self._picked_by_user = False
        super().__init__(label=label, choices=choices, tooltip=tooltip(help_), nullable=optional)
        # A long name must not widen the dock.
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.installEventFilter(_MiddleElision(self.native))
        self.changed.connect(self._note_change)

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
            self._picked_by_user = False

    def offer(self, layer: Layer | None) -> None:
        """Choose this layer, if it is one that the field can hold."""
        # The selection moves to a new layer before the field is told that there is one.
        self.reset_choices()
        if layer in self.choices:
            self.value = layer
            self._picked_by_user = False

    def suggest(self, layer: Layer | None) -> None:
        """Offer this layer, unless the user has picked another."""
        if not self._picked_by_user:
            self.offer(layer)

    def suggest_smallest(self, but: Layer | None) -> None:
        """Of the other inputs, which is likely a PSF."""
        others: list[Layer] = [one for one in self.choices if one != but and is_input(one)]
        self.suggest(min(others, key=lambda one: int(one.data.size), default=None))

    def chosen(self, remedy: str = "Open an image first.") -> Layer:
        if self.value is None:
            raise HushError(f"There is no layer to choose under {self.label}. {remedy}")
        return self.value

    def _note_change(self) -> None:
        self._picked_by_user = True


class LayerList(widgets.Select):
    def __init__(self, viewer: Viewer, label: str, help_: str) -> None:
        super().__init__(label=label, choices=_choices(viewer, ImageLayer), tooltip=tooltip(help_))
        self.max_height = 90
        self.native.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.native.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def reset_choices(self, *_: Any) -> None:
        before = self.value
        super().reset_choices()
        self.value = [layer for layer in before if layer in self.choices]

    def in_order(self) -> list[ImageLayer]:
        """The selected ones as they are listed. `value` has them as they were clicked."""
        return sorted(self.value, key=self.choices.index)


class _MiddleElision(QObject):
    """Qt cuts a long name off at its end, which is where a result differs from its source."""

    def eventFilter(self, box: Any, event: Any) -> bool:  # noqa: N802
        if event.type() != QEvent.Type.Paint:
            return False
        option = QStyleOptionComboBox()
        box.initStyleOption(option)
        frame, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = box.style().subControlRect(frame, option, field, box).width()
        middle = Qt.TextElideMode.ElideMiddle
        option.currentText = box.fontMetrics().elidedText(option.currentText, middle, room)
        painter = QStylePainter(box)
        painter.drawComplexControl(frame, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
        painter.end()
        return True
