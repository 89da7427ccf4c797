"""The button that switches between all the sources and all their results."""

from typing import Any

from magicgui import widgets
from napari.viewer import Viewer

from napari_hush.layers.switching import Switch
from napari_hush.widgets.connections import Connections
from napari_hush.widgets.form import tooltip


class SwitchButton(widgets.PushButton):
    """It is enabled only while some layer in view has a result, or is one."""

    def __init__(self, viewer: Viewer, connections: Connections) -> None:
        help_ = "Switch all channels between before and after. Hidden channels stay hidden."
        super().__init__(tooltip=tooltip(help_))
        # Both of its texts fit, so that it keeps its place.
        self.native.setFixedWidth(104)
        self._layers = viewer.layers
        connections.listen(self._layers.events, self._follow_event)
        self.changed.connect(self._flip)

    def follow_layers(self) -> None:
        switch = Switch.of(self._layers)
        self.text = "Show sources" if switch.shows_results else "Show results"
        self.enabled = bool(switch.results)

    def _follow_event(self, event: Any) -> None:
        if event.type in ("inserted", "removed", "visible"):
            self.follow_layers()

    def _flip(self) -> None:
        Switch.of(self._layers).flip()
