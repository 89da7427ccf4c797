"""What a denoising method declares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

from napari_hush.errors import HushError
from napari_hush.models import Model
from napari_hush.models.file import file_hash
from napari_hush.noise import stabilise
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.profile import Profile
from napari_hush.parameters import Options, Parameter
from napari_hush.run.contract import ChannelPlan
from napari_hush.tiling.tile import TileFilter, unchanged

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
    #: Makes the filter for a channel from the options, with the open ones filled in, its noise in
    #: normalised units, and the size of one such unit. For a volume the options also hold `z_step`,
    #: the distance between planes in pixels.
    build: Callable[[Options, Profile, float], TileFilter]
    #: Derives from a channel the values of open options and of `hidden`, in the image's own units.
    tune: Callable[[Options, ChannelStats], dict[str, Any]] = lambda _options, _survey: {}
    hidden: tuple[Parameter, ...] = ()
    #: Whether the filter needs noise that is equally strong everywhere.
    stabilised: bool = False
    volumes: bool = False

    def reach(self, options: Options) -> int:
        return self.halo(options) + self.stabilised * stabilise.REACH

    def filter(self, options: Options, tuning: ChannelPlan) -> TileFilter:
        noise = tuning.scale.normalise_noise(tuning.noise)
        inner = self.build({**options, **tuning.derived}, noise, tuning.scale.unit)
        if self.stabilised and noise.gain and inner is not unchanged:
            return stabilise.Stabilised(inner, noise)
        return inner


def left_open(options: Options, **values: Any) -> dict[str, Any]:
    """Those of these values that the user did not set."""
    return {name: value for name, value in values.items() if options.get(name) is None}


def model_parameter(kind: type[Model]) -> Parameter:
    return Parameter(
        "model",
        "Model",
        "A model file that you trained on your own images, in place of the built-in one.",
        Path,
        advanced=True,
        load=partial(_load_model, kind),
    )


def _load_model(kind: type[Model], model: object) -> Model:
    if isinstance(model, kind):
        return model
    if not isinstance(model, str | PathLike | None):
        raise HushError(f"model must be a {kind.__name__} or its file, not {type(model).__name__}.")
    path = kind.SHIPPED if model is None else Path(model).expanduser()
    return _loaded(kind.load, path, file_hash(path))


@lru_cache(maxsize=6)
def _loaded(load: Callable[[Path], Model], path: Path, _content: str) -> Model:
    """The same object for the same file, so that what was prepared from it is kept as well."""
    return load(path)


def across_planes(reach: int, options: Options) -> tuple[int, ...]:
    """The number of planes that a reach in pixels spans, as the start of a per-axis tuple."""
    return (round(reach / options["z_step"]),) if "z_step" in options else ()
