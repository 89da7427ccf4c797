"""Results as new layers, in the place of their source and with its look."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.colormaps import Colormap

from napari_hush.aliases import AnyArray, Progress, Window
from napari_hush.deconvolution import DECONVOLVE
from napari_hush.denoisers.outputs import ERROR, RESULT
from napari_hush.image.arrays import is_lazy
from napari_hush.image.cross_sections import Y_STANDS_FOR
from napari_hush.layers.lazy import lazy_image, strided_levels
from napari_hush.layers.origin import RESIDUAL, STRUCTURE, Origin
from napari_hush.layers.snapshot import Snapshot
from napari_hush.noise import synthesis
from napari_hush.recipes.channels import own_settings
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.job import Job
from napari_hush.run.result import Result, field, settled, stays_lazy

#: A lazy result with more groups of planes than this has each measured only when it is shown.
_MOST_GROUPS_AHEAD = 16
#: The keys of `Calibration.values` that tell how an image is turned.
_ORIENTING = ("orientation", "invert_y", Y_STANDS_FOR)
_MAP_LOOKS: dict[str, dict[str, Any]] = {
    RESIDUAL: {
        "colormap": Colormap(["#2166ac", "#f7f7f7", "#b2182b"], name="blue-white-red"),
        "contrast_limits": (-4, 4),
    },
    STRUCTURE: {
        "colormap": Colormap(["#ffd00000", "#ffd00070"], name="clear-yellow"),
        "contrast_limits": (0.95, 1.05),
    },
}


def for_layer(recipe: Recipe, source: Snapshot) -> Recipe:
    """A layer that was split off takes its own of the values that are given for each channel."""
    number = source.origin.channel
    if number is None or source.image.length("C") > 1:
        return recipe
    own = own_settings(recipe.method, recipe.settings, number)
    return recipe.overridden(own) if own else recipe


def run_recipe(
    source: Snapshot,
    recipe: Recipe,
    chunks: int | None,
    progress: Progress,
    within: Window | None = None,
    *,
    uncertainty: bool = False,
) -> Result:
    """All the work for a layer, or for a window of it. It is safe off the main thread."""
    recipe = for_layer(recipe, source)
    job, method = Job(source.image, recipe, uncertainty=uncertainty), recipe.declaration
    tiles = job.tiles(chunks, within)
    lazy = stays_lazy(source.image, tiles, in_viewer=True)
    if lazy:
        tiles = job.tiles(chunks, within, browsed=True)

    def measuring(*_: int) -> None:
        progress(0, tiles.npartitions)

    if job.group_count(measuring) <= _MOST_GROUPS_AHEAD:
        record = job.record(measuring)
    else:
        record = job.record(measuring, within, measure=not lazy or within is not None)
    coarse = []
    if lazy and method.verb == "denoised" and not recipe.earlier:
        levels = source.part(within).overviews()
        coarser = recipe.for_coarser_level()
        if record.derived and not record.derived.volume:
            # Channels that the finest level told apart may look alike on a coarser one.
            coarser = coarser.overridden({"volume": False})
        jobs = (Job(level, coarser, uncertainty=uncertainty) for level in levels)
        coarse = [one.tiles(chunks, browsed=True) for one in jobs]
    label = method.title if method.verb == "denoised" else method.verb
    misfit = job.misfit(measuring, within)
    levels, error = [settled(source.image, tiles, progress, in_viewer=True), *coarse], []
    if uncertainty:
        levels, error = ([field(level, output) for level in levels] for output in (RESULT, ERROR))
    return Result(levels[0], label, levels[1:], record, error, misfit)


def new_layer(source: Snapshot, result: Result) -> ImageLayer:
    """Only the main thread may make one."""
    data, axes = result.data, source.image.axes
    # A copy with added noise is an input, so no result looks past one, and it starts afresh.
    is_input = synthesis.LABEL in (source.origin.made_by, result.label)
    made_from = (source.identity, *(() if is_input else source.origin.made_from))
    origin = replace(source.origin, made_by=result.label, made_from=made_from).describing(
        data.shape, axes=axes[: data.ndim], recipe=result.recipe and result.recipe.to_dict()
    )
    state = source.state | {
        "name": f"{source.name} ({result.label})",
        "visible": True,
        "metadata": source.state["metadata"] | origin.as_metadata(),
    }
    if is_lazy(data):
        layer = lazy_image(
            [data, *(result.coarse or strided_levels(data, axes[: data.ndim]))], state
        )
    else:
        layer = ImageLayer(data, **state | {"multiscale": False})
    layer.contrast_limits_range = source.contrast_range
    layer.contrast_limits = source.state["contrast_limits"]
    if result.label == DECONVOLVE.verb and not is_lazy(data):
        # The light that it gathers would saturate the display.
        low, high = layer.contrast_limits
        layer.contrast_limits = low, np.fmax(high, np.nanpercentile(data, 99.9))
    return layer


def map_layers(source: Snapshot, maps: AnyArray) -> tuple[ImageLayer, ImageLayer]:
    """From the check's maps. They lie where the image does, in values and colours of their own."""
    residual, structure = maps[RESIDUAL], maps[STRUCTURE]
    if source.state["rgb"]:
        # A colormap takes one value for each pixel.
        residual, structure = residual.sum(-1) / np.float32(np.sqrt(3)), structure.max(-1)
    origin = as_map_of(source.origin)

    def layer(data: AnyArray, label: str) -> ImageLayer:
        plain = {"rgb": False, "gamma": 1, "opacity": 1, "blending": "translucent"}
        state = source.state | plain | _MAP_LOOKS[label]
        like = replace(source, origin=origin, state=state, contrast_range=(-10, 10))
        return new_layer(like, Result(data.copy(), label))

    return layer(residual, RESIDUAL), layer(structure, STRUCTURE)


def as_map_of(origin: Origin) -> Origin:
    """For a layer in the same place, whose values and colours are its own."""
    known = origin.described.calibration
    turned = {key: value for key, value in known.values.items() if key in _ORIENTING}
    channels = [{"label": one["label"]} for one in known.channels if one.get("label")]
    return origin.describing(calibration=replace(known, values=turned, channels=channels))
