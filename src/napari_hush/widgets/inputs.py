"""What a panel works on: which layers, how their axes are read, and which planes."""

from contextlib import suppress

from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.viewer import Viewer

from napari_hush.aliases import Window
from napari_hush.errors import HushError
from napari_hush.layers.axes import shown_plane
from napari_hush.layers.lineage import is_input, least_filtered
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.viewport import current_plane
from napari_hush.recipes.settings import AXES
from napari_hush.widgets.form import tooltip
from napari_hush.widgets.layer_choice import LayerBox

WHOLE_STACK, CURRENT_PLANE = "whole stack", "current plane"
_AXIS_WORDS = {"T": "time", "C": "channel", "S": "RGB", "?": "unnamed"}


class InputFields:
    def __init__(self, viewer: Viewer, *, offers_one_plane: bool = True) -> None:
        self._viewer, self._offers_one_plane = viewer, offers_one_plane
        self.image = LayerBox(viewer, "Image", "The layer to denoise. It is never changed.")
        self.all_selected = widgets.CheckBox(
            tooltip=tooltip("Denoise each of the layers that are selected in the layer list.")
        )
        self.axes = widgets.LineEdit(label=AXES.label, tooltip=tooltip(AXES.help))
        self.planes = widgets.ComboBox(
            label="Planes",
            choices=(WHOLE_STACK, CURRENT_PLANE),
            tooltip=tooltip("A single plane comes out as it would within the whole stack."),
        )
        self.fields = (self.image, self.all_selected, self.axes, self.planes)
        self._own_axes = ""
        self.image.changed.connect(self.read_image)

    def refresh(self) -> None:
        self.read_selection()
        self.read_image()

    @property
    def is_stack(self) -> bool:
        return self.image.value is not None and self.image.value.ndim > 2

    @property
    def given_axes(self) -> str | None:
        return self.axes.value.strip() or None

    def layers(self) -> list[ImageLayer]:
        return self.selected() if self.all_selected.value else [self.image.chosen()]

    def source(self, layer: ImageLayer) -> Snapshot:
        return Snapshot.of(layer, self.given_axes)

    def window(self, layer: ImageLayer) -> Window | None:
        if self.planes.value == WHOLE_STACK or layer.ndim == 2:
            return None
        return current_plane(self._viewer, layer, self.source(layer).image.axes)

    def selected(self) -> list[ImageLayer]:
        """A run leaves its results selected, and the next is meant for their sources again."""
        layers = self._viewer.layers
        selected = [layer for layer in self.image.choices if layer in layers.selection]
        if any(map(is_input, selected)):
            return selected
        sources = {least_filtered(layer, layers) or layer for layer in selected}
        return [layer for layer in self.image.choices if layer in sources]

    def read_selection(self) -> None:
        selected = self.selected()
        self.all_selected.text = f"All {len(selected)} selected layers"
        if not all(layer in self._viewer.layers.selection for layer in selected):
            self.all_selected.text = f"All {len(selected)} sources of the selected layers"
        # Selecting several is how a napari user says that all are meant.
        self.all_selected.visible = self.all_selected.value = len(selected) > 1
        if self.all_selected.value and self.image.value not in selected:
            self.image.offer(selected[0])

    def doubt(self) -> str:
        """Where Hush reads the layer's axes otherwise than the user may expect."""
        layer, axes = self.image.value, self._own_axes
        if layer is None or self.given_axes or len(axes) != len(shape := layer.data.shape):
            return ""
        if axes.endswith("S") and shape[-1] == 4 and layer.dtype != "uint8":
            channels = axes[:-1] + ("?" if "C" in axes else "C")
            return f"The fourth channel is shown as alpha. To denoise it, set Axes to {channels}."
        plane = tuple(sorted(map(axes.index, "YX")))
        planes = " × ".join(str(shape[axis]) for axis in plane)
        if "?" in axes and shown_plane(layer) not in (plane, ()):
            return (
                f"The viewer shows this stack from the side. Its planes are taken to be {planes}. "
                "If they are not, name its axes under Axes."
            )
        if axes.endswith("?") and not layer.rgb:
            return f"Its planes are taken to be {planes}, as the viewer shows them."
        return ""

    def follow_roll(self) -> None:
        """It is still the same layer, so the axes that were typed for it stay."""
        self._own_axes = ""
        self.read_image()

    def read_image(self) -> None:
        self.planes.visible = self.is_stack and self._offers_one_plane
        self.axes.native.setPlaceholderText("")
        # A layer that cannot be used says why when it is run.
        with suppress(HushError):
            source = Snapshot.of(self.image.chosen())
            axes = source.image.axes
            pairs = zip(axes, source.image.shape, strict=True)
            words = ", ".join(f"{n} {_AXIS_WORDS.get(a, a)}" for a, n in pairs if a not in "YX")
            self.axes.native.setPlaceholderText(f"{axes} ({words})" if words else axes)
            # What was typed corrects one reading, and must not override another.
            if self._own_axes not in ("", axes):
                self.axes.value = ""
            self._own_axes = axes
