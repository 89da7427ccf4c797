"""Learned non-local means: a network maps a noisy block and its similarities to the clean block."""

from napari_hush.denoisers import citations
from napari_hush.denoisers.learned_nlm.filter import AGGREGATIONS, LearnedMeans, halo
from napari_hush.denoisers.learned_nlm.interleave import WIDEST_STEP, Interleaved, steps_for
from napari_hush.denoisers.learned_nlm.network import Network
from napari_hush.denoisers.method import SIGMA, Method, Setup, model_parameter
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.scale import Scale
from napari_hush.parameters import Parameter
from napari_hush.tiling.tile import TileFilter, in_plane, unchanged


def _build(setup: Setup, noise: PoissonGaussian, _scale: Scale) -> TileFilter:
    options = setup.options
    if not noise.typical:
        return unchanged
    steps = steps_for(noise)
    # What correlation is left acts like a little more noise.
    left = noise.correlations(WIDEST_STEP + 1)[(0, 1), steps].sum()
    means = LearnedMeans(
        options["model"], noise.typical * float(1 + left / 3), options["aggregation"]
    )
    return means if max(steps) == 1 else Interleaved(means, steps)


LEARNED_NLM = Method(
    name="learned_nlm",
    title="Learned NLM",
    description="Cleaner than non-local means in heavy noise, but far slower.",
    citation=citations.together(citations.BUADES, citations.LIU),
    parameters=(
        SIGMA,
        Parameter(
            "aggregation",
            "Aggregation",
            "How overlapping blocks are averaged: by how reliable each position in a block proved "
            "to be, all alike, or favouring the block's centre.",
            str,
            default=AGGREGATIONS[0],
            choices=AGGREGATIONS,
            advanced=True,
        ),
        model_parameter(Network),
    ),
    halo=lambda setup: in_plane(WIDEST_STEP * (halo(setup.options["model"]) + 1)),
    build=_build,
    stabilised=True,
    adapts=True,
)
