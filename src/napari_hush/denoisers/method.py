"""What a denoising method declares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from os import PathLike
from pathlib import Path

from napari_hush.models.network import Network
from napari_hush.models.prior import Prior
from napari_hush.parameters import Options, Parameter
from napari_hush.survey import Survey
from napari_hush.tile import TileFilter

SIGMA = Parameter(
    "sigma",
    "Noise level",
    "The noise's standard deviation, in the image's own units. Left alone, it is measured for "
    "each channel. Raise it to smooth more.",
    float,
)


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    description: str
    citation: str
    parameters: tuple[Parameter, ...]
    #: How far from a pixel the input can affect it, for any image.
    halo: Callable[[Options], int]
    #: Makes the filter for one channel. For a volume the options also hold `z_step`, the distance
    #: between planes in pixels.
    prepare: Callable[[Options, Survey], TileFilter]
    volumes: bool = False


def model_parameter(kind: type[Prior] | type[Network]) -> Parameter:
    return Parameter(
        "model",
        "Model",
        "A model file that you trained on your own images, in place of the built-in one.",
        Path,
        advanced=True,
        load=partial(_load_model, kind),
    )


def _load_model(kind: type[Prior] | type[Network], model: object) -> Prior | Network:
    if model is None:
        return _shipped(kind.load)
    if isinstance(model, str | PathLike):
        return kind.load(model)
    if not isinstance(model, kind):
        raise ValueError(
            f"model must be a {kind.__name__} or its file, not {type(model).__name__}."
        )
    return model


@cache
def _shipped(load: Callable[[], Prior | Network]) -> Prior | Network:
    return load()


def across_planes(reach: int, options: Options) -> tuple[int, ...]:
    """The number of planes that a reach in pixels spans, as the start of a per-axis tuple."""
    return (round(reach / options["z_step"]),) if "z_step" in options else ()
