"""What a method declares. Forms, options, recipes and tiles all follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from napari_hush.aliases import Array, Index, Window
from napari_hush.denoisers import stages
from napari_hush.denoisers.outputs import RESULT, Filter, Output
from napari_hush.denoisers.stages import Stage
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.models import Model
from napari_hush.models.file import file_hash
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.noise.traits import ChannelNoise, Traits
from napari_hush.parameters import Options, Parameter
from napari_hush.tiling.grid import EDGE, TileShape
from napari_hush.tiling.tile import Halo, TileFilter, unchanged

SIGMA = Parameter(
    "sigma",
    "Noise level",
    "The noise's standard deviation, in the image's own units. Left alone, it is measured for "
    "each channel. Raise it to smooth more.",
    float,
)
#: "bridge" hides missing pixels from the filter. "keep" and "fill" show them to it as NaN, and
#: only "fill" lets its values replace them.
Missing = Literal["bridge", "keep", "fill"]
#: It needs every stage that any line does.
_ANY_NOISE = PoissonGaussian(1, gain=1)
#: In place of one axis, for neighbours along time and depth together.
BOTH = "TZ"


class Volume(NamedTuple):
    """The axis along which a filter sees neighbouring planes, or `BOTH`."""

    axis: str
    #: From one plane to the next, in pixels.
    step: float

    def planes(self, reach: float) -> int:
        """How many planes a reach in pixels spans."""
        return round(reach / self.step)


class Learnt(NamedTuple):
    """What the first pass found in one part of a time-lapse."""

    #: Its index along the image's other axes. Z is the last, for a filter that sees both.
    plane: Index
    #: Along the frames, Y and X, and what it counts for at each place of a frame.
    window: Window
    shares: Array
    lesson: Any
    #: Each phase of a mosaic is learnt apart, and its window counts that phase's pixels.
    phase: Index = ()


@dataclass(frozen=True)
class Setup:
    """What a method is told of a job."""

    #: Each of its parameters. Those that it derives are None until a channel's plan fills them in.
    options: Options
    volume: Volume | None = None
    #: What a method that `learns` found in the parts that the tile in hand touches.
    learnt: tuple[Learnt, ...] = ()
    #: Those of the channel in hand, for a method that `adapts`.
    traits: Traits = field(default_factory=Traits)
    #: Whether the filter is to give `ERROR` as well, for a method that `gives_error`.
    with_error: bool = False
    #: For a method that `takes_frames`, the axis along which a tile holds planes that stay apart.
    frames: str | None = None

    def with_values(self, values: Options) -> Self:
        return replace(self, options={**self.options, **values})

    def halo(self, reach: int) -> dict[str, int]:
        """For a filter that reaches as far across planes as within them."""
        across = {self.volume.axis: self.volume.planes(reach)} if self.volume else {}
        return {**across, "Y": reach, "X": reach}


class ChannelPlan(NamedTuple):
    """All that was measured or derived for one channel. It is small, and travels with each tile."""

    scale: Scale
    #: In the channel's own units.
    noise: ChannelNoise
    derived: Options
    #: Whether it holds no intensities, and so passes through.
    is_alpha: bool = False
    #: It is filled in for each tile.
    learnt: tuple[Learnt, ...] = ()

    @property
    def traits(self) -> Traits:
        return self.noise.traits


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    description: str
    citation: str
    parameters: tuple[Parameter, ...]
    #: How far from a pixel the input can affect it along each axis, for any channel.
    halo: Callable[[Setup], Halo]
    #: Makes a channel's filter, from its noise in normalised units and the scale of those.
    build: Callable[[Setup, PoissonGaussian, Scale], Filter]
    #: Gives a channel's values for open parameters and for `hidden`, in the image's own units.
    #: It is shown what a lock fixes, and leaves that out unless it is unsafe.
    derive: Callable[[Setup, ChannelStats], dict[str, Any]] = lambda _setup, _stats: {}
    #: How much of what the filter changes is kept in the result.
    share: Callable[[Setup], float] = lambda _setup: 1
    hidden: tuple[Parameter, ...] = ()
    #: Checks an image against the options, and gives the one to work on. It reads no lazy pixel.
    accept: Callable[[Image, Options], Image] = lambda image, _options: image
    #: Gives each channel's values that follow from the image's metadata, where the user and a
    #: recipe's recorded channels fill in. It reads no pixel, so the halo may depend on them.
    states: Callable[[Image, Options, Sequence[Options]], list[Options]] | None = None
    #: Whether the values that it states for a channel make its filter see neighbours along Z.
    sees_depth: Callable[[Options], bool] = lambda _values: False
    #: Makes what learns from a channel's frames in one part of a time-lapse, before any tile.
    learns: Callable[[Setup, PoissonGaussian], Callable[[Array], Any] | None] | None = None
    outputs: tuple[Output, ...] = (RESULT,)
    #: Whether it can also give each pixel's standard error.
    gives_error: bool = False
    missing: Callable[[Setup], Missing] = lambda _setup: "bridge"
    #: Which constant areas count as missing too, for a method that `adapts` and keeps those.
    hidden_blanks: Callable[[Setup], Literal["all", "dark", "none"]] = lambda _setup: "all"
    #: Whether the filter needs noise that is equally strong everywhere.
    stabilised: bool = False
    #: Whether it follows a channel's `Traits`. Patterns, hot pixels and mosaics are dealt with
    #: around its filter, and so is a noise map if it is `stabilised`.
    adapts: bool = False
    #: The axes along which it can use neighbouring planes.
    volume_axes: str = ""
    #: The weights that it needs for those. A method that has some finds from the data how far the
    #: neighbours help, and so uses them unless it is told not to.
    stack_model: tuple[Path, ...] = ()
    #: Whether its filter takes many small planes at once, which saves its overhead on each.
    takes_frames: bool = False
    #: The edge of a tile of one plane. A wide halo needs a large one.
    tile_edge: int = EDGE
    #: Whether its result depends a little on the tiles, so that a view needs those of a full run.
    has_seams: bool = False
    #: The tiles that suit it in 3D, if the usual shallow ones do not.
    volume_tile: Callable[[Image], TileShape] | None = None
    #: Its built-in networks, if no `model` can take their place.
    weights: tuple[Path, ...] = ()
    #: The last release that changed its results, other than by new weights.
    revised_in: tuple[int, int] = (0, 0)
    #: What it does to an image. Only denoising means the same on a coarser level of a pyramid.
    verb: Literal["denoised", "restored", "deconvolved"] = "denoised"

    def _followed(self, traits: Traits) -> Traits:
        """No denoiser may mix the colours of a mosaic, but a blur did."""
        mosaic = traits.mosaic and self.verb == "denoised"
        return replace(traits, mosaic=mosaic) if self.adapts else Traits(mosaic=mosaic)

    def _stages(self, setup: Setup, noise: PoissonGaussian) -> list[Stage]:
        """The way of a tile to the filter."""
        traits, share = setup.traits, self.share(setup)
        # After the stabilising transform, the noise no longer follows the brightness.
        even = replace(noise, sigma=noise.typical, gain=0)
        blanks = self.hidden_blanks(setup)
        takes_holes = self.adapts and self.missing(setup) == "keep" and blanks != "none"
        possible: list[tuple[object, Stage]] = [
            (share < 1, stages.Partly(share)),
            (traits.mosaic, stages.ByPhase()),
            (takes_holes, stages.BlanksAsMissing(noise, traits.sparse, blanks == "all")),
            (traits.patterns, stages.WithoutPatterns(traits.patterns)),
            (traits.hot_pixels, stages.WithoutHotPixels(noise)),
            (self.stabilised and noise.gain, stages.Stabilised(noise)),
            (
                self.stabilised and traits.is_read,
                stages.Evened(even, traits, self.halo(setup)["X"]),
            ),
        ]
        return [stage for is_needed, stage in possible if is_needed]

    def full_halo(self, setup: Setup, traits: Traits) -> dict[str, int]:
        setup = replace(setup, traits=self._followed(traits))
        halo, way = dict(self.halo(setup)), self._stages(setup, _ANY_NOISE)
        halo |= {axis: stages.halo_around(halo[axis], way) for axis in "YX"}
        return {setup.frames: 0, **halo} if setup.frames else halo

    def filter(self, setup: Setup, plan: ChannelPlan) -> Filter:
        setup, noise = self._for_channel(setup, plan)
        inner = self.build(setup, noise, plan.scale)
        return inner if inner is unchanged else stages.around(inner, self._stages(setup, noise))

    def learner(self, setup: Setup, plan: ChannelPlan) -> Callable[[Array], Any] | None:
        return self.learns and self.learns(*self._for_channel(setup, plan))

    def preparation(self, setup: Setup, plan: ChannelPlan) -> tuple[TileFilter, int]:
        """What gives a tile's core as the filter would see it, and the halo that this needs."""
        way = self._stages(*self._for_channel(setup, plan))
        return partial(stages.as_seen, way), stages.halo_around(0, way)

    def _for_channel(self, setup: Setup, plan: ChannelPlan) -> tuple[Setup, PoissonGaussian]:
        """With its noise in normalised units."""
        traits = self._followed(plan.traits).rescaled(1 / plan.scale.step)
        setup = replace(setup.with_values(plan.derived), traits=traits, learnt=plan.learnt)
        return setup, plan.scale.normalise_noise(plan.noise.line)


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
        load=partial(load_model, kind),
    )


def load_model(kind: type[Model], model: object) -> Model:
    if isinstance(model, kind):
        return model
    if not isinstance(model, str | PathLike | None):
        raise HushError(f"model must be a {kind.__name__} or its file, not {type(model).__name__}.")
    if model is None:
        return _shipped(kind)
    path = Path(model).expanduser()
    return _loaded(kind.load, path, file_hash(path))


@cache
def _shipped(kind: type[Model]) -> Model:
    return kind.load(kind.SHIPPED)


@lru_cache(maxsize=6)
def _loaded(load: Callable[[Path], Model], path: Path, _content: str) -> Model:
    """The same object for the same file, so that what was prepared from it is kept as well."""
    return load(path)
