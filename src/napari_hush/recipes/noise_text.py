"""A noise model in a paper's words, and what a method did about it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.method import Method
from napari_hush.noise.findings import of_traits
from napari_hush.noise.model import NoiseModel
from napari_hush.noise.traits import WIDEST
from napari_hush.recipes.settings import REMOVE_DOUBTFUL
from napari_hush.recipes.settings_text import by_channel, listing

_MOST_LISTED = 4
#: These findings have phrases or sentences of their own.
_OF_TRAITS = tuple(of_traits(replace(WIDEST, sparse=True)))
#: How a finding goes on from "noise that", by its start. Any other one is an adjective.
_VERBS = {"differing": "differs", "not quite following": "does not quite follow"}


def noise_phrases(noise: NoiseModel, method: Method) -> Iterator[str]:
    """Its numbers, but for those of patterns that the method leaves alone."""
    strength = f"σ = {_values(noise.sigma)} grey levels"
    if np.any(noise.gain):
        yield f"{strength} at an intensity of {_values(noise.level)} grey levels"
        yield f"slope of the variance {_values(noise.gain)} grey levels² per grey level"
    else:
        yield strength
    if np.any(noise.correlation_y) or np.any(noise.correlation_x):
        across, down = (_values(np.round(c, 2)) for c in (noise.correlation_x, noise.correlation_y))
        yield f"correlation between {_pairs(noise)} {across} along X and {down} along Y"
    if not method.adapts:
        return
    for lines, offsets in (("row", noise.row_stripes), ("column", noise.column_stripes)):
        if np.any(offsets):
            yield f"{lines} stripes of σ = {_values(offsets)} grey levels"
    if np.any(noise.ripple):
        yield (
            f"ripple with an amplitude of {_values(noise.ripple)} grey levels at "
            f"{_values(np.abs(noise.ripple_x))} cycles per pixel along X"
        )
    yield from (_worded(one) for one in noise.findings if not one.startswith(_OF_TRAITS))


def treatment_sentences(noise: NoiseModel, method: Method, *, fixed: bool) -> Iterator[str]:
    """What was done because of this noise, in the order in which it was done."""
    if method.verb == "denoised" and np.any(noise.mosaic):
        yield f"The four phases of the colour mosaic were denoised apart{_where(noise.mosaic)}."
    if method.adapts:
        patterns = {
            "row stripes": noise.row_stripes,
            "column stripes": noise.column_stripes,
            "periodic ripple": noise.ripple,
            "hot or dead pixels": noise.hot_pixels,
        }
        if found := [f"{name}{_where(size)}" for name, size in patterns.items() if np.any(size)]:
            yield f"Each plane was first corrected for {listing(found)}."
    if method.stabilised and np.any(noise.gain):
        where = _where(noise.gain)
        yield f"The variance was stabilised with the generalised Anscombe transform{where}."
    if method.adapts and np.any(noise.mapped):
        rule = ", by the same rule for all images" if fixed else ""
        yield (
            "Since the noise did not follow intensity alone, its local strength was read from each "
            f"image as a map{_where(noise.mapped)}{rule}."
        )


def doubt_sentence(noise: NoiseModel | None) -> str:
    if not (noise and noise.doubts):
        return ""
    return (
        f"Kept, since it may be the specimen: {', '.join(noise.doubts)}. If it is noise, tick "
        f"{REMOVE_DOUBTFUL.label!r} or give --remove-doubtful."
    )


def _pairs(noise: NoiseModel) -> str:
    """The pixels whose correlation the model gives."""
    if np.all(noise.mosaic):
        return "pixels two apart"
    if np.any(noise.mosaic):
        return f"adjacent pixels, or those two apart{_where(noise.mosaic)},"
    return "adjacent pixels"


def _worded(finding: str) -> str:
    for start, verb in _VERBS.items():
        if finding.startswith(start):
            return f"noise that {verb}{finding.removeprefix(start)}"
    return f"noise that is {finding}"


def _values(values: float | Array) -> str:
    return by_channel(np.ravel(values).tolist())


def _where(present: float | Array) -> str:
    """The channels that it holds for, unless it holds for all."""
    if np.all(present):
        return ""
    numbers = [str(number + 1) for number in np.flatnonzero(present)]
    if len(numbers) > _MOST_LISTED:
        return f" (in {len(numbers)} channels)"
    return f" (in channel{'s' if numbers[1:] else ''} {listing(numbers)})"
