"""Learned non-local means: a network maps a noisy block and its similarities to the clean block."""

from napari_hush.denoisers.learned_nlm.filter import AGGREGATIONS, LearnedMeans, halo
from napari_hush.denoisers.method import SIGMA, Method, model_parameter
from napari_hush.models.network import Network
from napari_hush.parameters import Options, Parameter
from napari_hush.survey import Survey
from napari_hush.tile import TileFilter, unchanged


def _prepare(options: Options, survey: Survey) -> TileFilter:
    if not survey.sigma:
        return unchanged
    return LearnedMeans(options["model"], survey.grain, options["aggregation"])


LEARNED_NLM = Method(
    name="learned_nlm",
    title="Learned NLM",
    description="Non-local means refined by a small network. Cleaner in heavy noise, and slower.",
    citation="Liu and Liu, Non-local mean filtering algorithm based on deep learning.",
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
    halo=lambda options: halo(options["model"]),
    prepare=_prepare,
)
