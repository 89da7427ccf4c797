"""Which layer came from which, and so which one a panel should start on.

Layers are matched by identity, since their names change and are used again.
"""

from collections.abc import Mapping, Sequence

from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.layers.origin import (
    PREVIEW,
    RESIDUAL,
    STANDARD_ERROR,
    STRUCTURE,
    made_by,
    made_from,
    scene_of,
)
from napari_hush.layers.tracing import recipe_of
from napari_hush.noise import synthesis


def is_input(layer: Layer) -> bool:
    """Whether Hush has not filtered it. A copy with added noise is an input."""
    return isinstance(layer, ImageLayer) and made_by(layer) in (None, synthesis.LABEL)


def is_noisy_copy(layer: Layer) -> bool:
    return made_by(layer) == synthesis.LABEL


def is_map(layer: Layer) -> bool:
    return made_by(layer) in (RESIDUAL, STANDARD_ERROR, STRUCTURE)


def is_result(layer: Layer) -> bool:
    """Whether Hush denoised or restored it, in this viewer or before it was saved."""
    if not isinstance(layer, ImageLayer) or is_map(layer) or made_by(layer) == PREVIEW:
        return False
    return not is_input(layer) or recipe_of(layer) is not None


def are_channels_of_one_image(layers: Sequence[Layer]) -> bool:
    scenes = set(map(scene_of, layers))
    return len(scenes) == 1 and None not in scenes


def with_identity(identity: str | None, layers: Sequence[Layer]) -> Layer | None:
    return _by_identity(layers).get(identity)


def ancestry(layer: Layer, layers: Sequence[Layer]) -> list[Layer]:
    """The layer, the one that it came from, and so on, without those that were deleted."""
    return _chain(layer, _by_identity(layers))


def _by_identity(layers: Sequence[Layer]) -> dict[str | None, Layer]:
    return {str(layer.unique_id): layer for layer in layers}


def _chain(layer: Layer, known: Mapping[str | None, Layer]) -> list[Layer]:
    chain = [layer]
    while nearest := [known[one] for one in made_from(chain[-1]) if one in known]:
        chain.append(nearest[0])
    return chain


def input_behind(layer: Layer, layers: Sequence[Layer]) -> Layer | None:
    """The layer itself if it is an input, or else the input at the start of its chain."""
    return next(filter(is_input, ancestry(layer, layers)), None)


def least_filtered(layer: Layer, layers: Sequence[Layer]) -> Layer | None:
    """The input behind a layer or, if that was deleted, the earliest result that is left."""
    if (source := input_behind(layer, layers)) is not None:
        return source
    return next(filter(is_result, reversed(ancestry(layer, layers))), None)


def before_added_noise(layer: Layer, layers: Sequence[Layer]) -> Layer | None:
    """The clean image, if this layer goes back to a copy that Add noise made."""
    source = input_behind(layer, layers)
    if source is None or not is_noisy_copy(source):
        return None
    return next((one for one in ancestry(source, layers) if not is_noisy_copy(one)), None)


def _latest_results(layers: Sequence[Layer]) -> dict[Layer | None, Layer]:
    """For each input that has results, the top one."""
    known = _by_identity(layers)
    results = (one for one in layers if not is_input(one) and is_result(one))
    return {next(filter(is_input, _chain(one, known)), None): one for one in results}


def result_for(layer: Layer, layers: Sequence[Layer]) -> Layer | None:
    """A result itself, the result that a map describes, or an input's latest result."""
    if is_result(layer):
        return layer
    if is_input(layer):
        return _latest_results(layers).get(layer)
    if is_map(layer):
        return with_identity(made_from(layer)[0], layers)
    return None


def likely_reference(layer: Layer, layers: Sequence[Layer]) -> Layer | None:
    """The clean image behind a layer, or else the first of its shape that nobody denoised."""
    if (clean := before_added_noise(layer, layers)) is not None:
        return clean
    source = input_behind(layer, layers) or layer
    alike = [one for one in filter(is_input, layers) if one.data.shape == source.data.shape]
    denoised = _latest_results(layers)
    untouched = (one for one in alike if not is_noisy_copy(one) and one not in denoised)
    return next(untouched, None) if len(alike) > 1 else None
