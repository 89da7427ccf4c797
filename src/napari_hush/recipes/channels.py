"""From an image's recipe to one channel's, and from its channels' recipes to one for all."""

import re
from typing import Any

import numpy as np

from napari_hush.deconvolution import DECONVOLVE, PSF
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.parameters import Options
from napari_hush.recipes.steps import Step, are_alike, as_recipe, steps_of

_IN_CHANNELS = re.compile(r"(.*) in channels? ([\d, ]+)")
_BY_CHANNEL = {one.name for one in DECONVOLVE.parameters if one.per_channel or one is PSF}


def of_channel(
    own: dict[str, Any] | None, of_image: dict[str, Any] | None, number: int
) -> dict[str, Any] | None:
    """A channel's own steps, and then its share of those that the whole image went through."""
    steps = (*steps_of(own), *(_narrowed(step, number) for step in steps_of(of_image)))
    return as_recipe(steps) if steps else None


def of_whole(
    own: list[dict[str, Any] | None], of_image: dict[str, Any] | None
) -> dict[str, Any] | None:
    """All steps of an image, or of a composite whose channels' `own` recipes were set alike."""
    if not any(own):
        return of_image
    each = (of_channel(recipe, of_image, number) for number, recipe in enumerate(own) if recipe)
    recipes = list(filter(None, each))
    first, *others = map(steps_of, recipes)
    for steps in others:
        if len(steps) != len(first) or not all(map(_are_one, first, steps)):
            raise HushError(
                "Its channels were made by different recipes. Open it as channels in napari, and "
                "save the layer whose recipe you want by itself."
            )
    return recipes[0]


def own_settings(method: str | None, settings: Options, number: int) -> dict[str, Any]:
    """A channel's own of the settings that are given once for each."""
    names = settings.keys() & _BY_CHANNEL if method == DECONVOLVE.name else ()
    lists = {name: settings[name] for name in names if isinstance(settings[name], list)}
    return {name: [one[number]] for name, one in lists.items() if len(one) > max(number, 1)}


def _are_one(first: Step, second: Step) -> bool:
    if first.get("locked") or second.get("locked"):
        return _locked_noise(first) == _locked_noise(second) and are_alike(first, second)
    return are_alike(first, second)


def _locked_noise(step: Step) -> dict[str, Any] | None:
    noise: dict[str, Any] | None = (step.get("derived") or {}).get("noise")
    return noise if step.get("locked") else None


def _narrowed(step: Step, number: int) -> Step:
    derived = dict(step.get("derived") or {})
    axes, shape = derived.get("axes") or "", derived.get("shape") or []
    if "C" not in axes or len(axes) != len(shape) or number >= shape[axes.index("C")]:
        return step
    at = axes.index("C")
    # Values for each channel run along C and the unnamed axes, with an RGB's samples last.
    along = axes[:at].count(UNNAMED)
    grid = [length for name, length in zip(axes, shape, strict=True) if name in ("C", UNNAMED)]

    def share(values: Any) -> Any:
        return np.take(values, number, along).tolist() if np.ndim(values) > along else values

    def noise_share(noise: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _findings(values, number) if name in ("findings", "doubts") else share(values)
            for name, values in noise.items()
        }

    settings = {name: value for name, value in step.get("settings", {}).items() if name != "axes"}
    if "sigma" in settings:
        settings["sigma"] = share(settings["sigma"])
    settings |= own_settings(step.get("method"), settings, number)
    for holder in (settings, derived):
        if holder.get("noise"):
            holder["noise"] = noise_share(holder["noise"])
    if (parameters := derived.get("channels")) and len(parameters) % np.prod(grid) == 0:
        kept = np.arange(len(parameters)).reshape(*grid, -1).take(number, along)
        derived["channels"] = [parameters[index] for index in kept.ravel()]
    if (derived.get("volume_axis") or 0) > at:
        derived["volume_axis"] -= 1
    derived |= {"axes": axes.replace("C", ""), "shape": [*shape[:at], *shape[at + 1 :]]}
    return step | {"settings": settings, "derived": derived}


def _findings(findings: list[str], number: int) -> list[str]:
    """A finding names the channels that show it, unless all do."""
    kept = []
    for finding in findings:
        if not (named := _IN_CHANNELS.fullmatch(finding)):
            kept.append(finding)
        elif str(number + 1) in named[2].split(", "):
            kept.append(named[1])
    return kept
