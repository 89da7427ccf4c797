"""The Denoise panel, and one for each method under that method's name."""

from typing import Any, ClassVar

from magicgui import widgets
from napari.viewer import Viewer

from napari_hush import api
from napari_hush.aliases import AnyArray, Progress
from napari_hush.denoisers import DEFAULT_METHOD, methods
from napari_hush.denoisers.method import Method
from napari_hush.parameters import Parameter
from napari_hush.source import Source
from napari_hush.tiling import CHUNKS
from napari_hush.widgets.form import Form, FormSwitch, note, rows, tooltip
from napari_hush.widgets.layer_choice import LayerBox
from napari_hush.widgets.layer_panel import AXES, LayerPanel
from napari_hush.widgets.panel import Run

_VOLUME = Parameter(
    "volume",
    "Use neighbouring Z planes",
    "Average across the planes of a Z stack too, by the voxel size of the layer or its file. "
    "It is cleaner on finely sampled stacks, and slower.",
    bool,
    default=False,
    advanced=True,
)
_COLOR = Parameter(
    "color",
    "RGB is a photograph",
    "Denoise brightness and colour, which suits photographs and stained slides. Leave it off for "
    "fluorescence, whose channels must not mix.",
    bool,
    default=False,
    advanced=True,
)
_KEEP_TYPE = Parameter(
    "keep_type",
    "Keep the data type",
    "Round the result to the image's own type, such as 16-bit. Rounding adds error to dim images.",
    bool,
    default=False,
    advanced=True,
)


class DenoisePanel(LayerPanel):
    only: ClassVar[str | None] = None

    def __init__(self, napari_viewer: Viewer) -> None:
        offered = [methods()[self.only]] if self.only else list(methods().values())
        image = LayerBox(napari_viewer, "Image", "The layer to denoise. It is never changed.")
        self.method = widgets.ComboBox(
            label="Method",
            choices=[(method.title, method.name) for method in offered],
            value=self.only or DEFAULT_METHOD,
            tooltip=tooltip("How to denoise. The line below says what each method is good for."),
        )
        self._description = note()
        self.forms = FormSwitch(self.method, {method.name: _form(method) for method in offered})
        head = rows(image) if self.only else rows(image, self.method)
        fields = [head, self._description, *self.forms.values()]
        super().__init__(napari_viewer, "Denoise", image, fields)
        self.method.changed.connect(self._describe_method)
        self._describe_method()

    def _describe_method(self) -> None:
        method = methods()[self.method.value]
        self._description.value = method.description
        self._description.tooltip = tooltip(method.citation)

    def prepare(self) -> Run:
        method = methods()[self.method.value]
        options = self.forms[method.name].values()
        axes = options.pop("axes", None)
        options["dtype"] = "same" if options.pop("keep_type") else None

        def operation(source: Source, progress: Progress) -> tuple[AnyArray, str]:
            noise, remark = None, ""
            if "sigma" not in options and not options["color"]:
                noise = api.estimate_noise(source, progress=lambda *_: progress(0, 0))
                remark = f"Measured noise: {noise}."
            return api.denoise(
                source, method.name, noise=noise, progress=progress, **options
            ), remark

        return self.run_on_layer(operation, method.title, axes)


def _form(method: Method) -> Form:
    volume = [_VOLUME] if method.volumes else []
    return Form([*method.parameters, AXES, CHUNKS, *volume, _COLOR, _KEEP_TYPE])


def __getattr__(name: str) -> Any:
    if name not in methods():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return type(name, (DenoisePanel,), {"only": name})
