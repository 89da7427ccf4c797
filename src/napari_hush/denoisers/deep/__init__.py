"""Learned NLM carried further: a U-Net that is shown NLM's result and a map of the noise."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from napari_hush.aliases import Array
from napari_hush.denoisers import citations
from napari_hush.denoisers.deep import plane
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.deep.recording import courses
from napari_hush.denoisers.deep.recording import filter as recording
from napari_hush.denoisers.deep.recording.learning import learn
from napari_hush.denoisers.deep.recording.lesson import Lesson
from napari_hush.denoisers.deep.stack import filter as stack
from napari_hush.denoisers.deep.stack import neighbours, volumes
from napari_hush.denoisers.deep.stack.refiner import Refiner
from napari_hush.denoisers.method import BOTH, SIGMA, Method, Setup, left_open, model_parameter
from napari_hush.denoisers.outputs import Filter
from napari_hush.noise import map as noise_map
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.differences import MOST_SHARED
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Parameter
from napari_hush.tiling.tile import Halo, in_plane, unchanged

#: From further away than this, a slight change of the noise map changes a result by mere rounding.
_MAP_FELT = 32
_refiner = cache(Refiner.load)
_SHARED = Parameter(
    "shared",
    "Shared noise",
    "The part of the noise's variance that all planes have in common, such as a camera's pattern.",
    float,
    high=MOST_SHARED,
)


def _derive(setup: Setup, stats: ChannelStats) -> dict[str, Any]:
    if not setup.volume:
        return {}
    return left_open(setup.options, shared=round(stats.across_planes.shared, 3))


def _share(setup: Setup) -> float:
    """Told too little noise, a network leaves it in patches. Mixing some back in looks even."""
    return float(min(setup.options["strength"], 1))


def _halo(setup: Setup) -> Halo:
    network, keep_light = setup.options["model"], setup.options["keep_light"]
    if setup.volume:
        is_both = setup.volume.axis == BOTH
        across = volumes.REACH if is_both else {setup.volume.axis: neighbours.REACH}
        reach = stack.halo(network, _refiner(), keep_light=keep_light, both_axes=is_both)
        reach += recording.REACH
    else:
        across, reach = {}, plane.halo(network, keep_light=keep_light)
    return across | in_plane(max(reach, noise_map.reach(setup.traits) + _MAP_FELT))


def _plane_filter(setup: Setup, line: PoissonGaussian) -> plane.PlaneFilter | None:
    """None if there is nothing to do."""
    network, strength, keep_light = (setup.options[n] for n in ("model", "strength", "keep_light"))
    if not line.typical or not (strength or setup.with_error):
        return None
    return plane.PlaneFilter(network, line, setup.traits, strength, keep_light, setup.with_error)


def _learner(setup: Setup, line: PoissonGaussian) -> Callable[[Array], Lesson] | None:
    if (alone := _plane_filter(setup, line)) is None:
        return None
    return partial(learn, alone=alone, shared=setup.options["shared"])


def _build(setup: Setup, line: PoissonGaussian, _scale: Scale) -> Filter:
    if (alone := _plane_filter(setup, line)) is None or not setup.volume:
        return alone or unchanged
    in_stack = stack.StackFilter(alone, _refiner(), setup.options["shared"])
    if setup.volume.axis == BOTH:
        in_both = volumes.VolumesFilter(in_stack)
        return (
            partial(recording.by_level, alone, in_both, setup.learnt) if setup.learnt else in_both
        )
    if setup.learnt:
        return recording.RecordingFilter(alone, in_stack.in_places, setup.learnt)
    return in_stack


DEEP = Method(
    name="deep",
    title="Deep",
    description="The cleanest result, for nearly any image. It needs no tuning.",
    citation=citations.together(citations.RONNEBERGER, citations.BUADES),
    parameters=(
        Parameter(
            "strength",
            "Strength",
            "1 removes the noise as measured. Below 1, only that share is removed: 0.7 removes "
            "70%. Above 1, the noise is taken to be that many times as strong.",
            float,
            default=1.0,
            high=4,
        ),
        SIGMA,
        Parameter(
            "keep_light",
            "Keep the light of dim objects",
            "Give dim spots and filaments back the light that the network takes for noise. "
            "Without this they fade, and the PSNR is slightly higher.",
            bool,
            default=True,
            advanced=True,
        ),
        model_parameter(PlaneNetwork),
    ),
    halo=_halo,
    build=_build,
    learns=_learner,
    derive=_derive,
    share=_share,
    hidden=(_SHARED,),
    missing=lambda _setup: "keep",
    adapts=True,
    gives_error=True,
    takes_frames=True,
    tile_edge=1024,
    volume_axes="ZT",
    stack_model=(Refiner.SHIPPED, courses.WEIGHTS),
)
