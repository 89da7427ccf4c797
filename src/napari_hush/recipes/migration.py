"""Bringing a recipe of an earlier format up to today's."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from napari_hush.noise.poisson_gaussian import HIGHEST_CORRELATION
from napari_hush.parameters import spelt_plainly

#: These took coarse noise apart into four images of half the size, and derived values for those.
_BY_PHASE = ("nlm", "epll", "learned_nlm")


def from_version_1(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """It used neighbouring planes only if it said so, and gave dim objects no light back.

    Mistakes stay, for the checks to name.
    """
    migrated = {**recipe, "version": 2}
    settings, derived = recipe.get("settings", {}), recipe.get("derived")
    if not isinstance(settings, Mapping):
        return migrated
    if spelt_plainly(recipe.get("method")) == "deep":
        # Only deep has come to do these by itself.
        unset = [name for name in ("volume", "keep_light") if settings.get(name) is None]
        migrated["settings"] = settings = {**settings, **dict.fromkeys(unset, False)}
    if isinstance(derived, Mapping):
        axis = "Z" if "Z" in str(derived.get("axes")) else "T"
        migrated["derived"] = {**derived, "volume": axis if settings.get("volume") else False}
    return migrated


def from_version_2(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Its noise could be `coarse`, and then described every second row and column."""
    return {**_without_coarse(recipe), "version": 3}


def _without_coarse(data: Any) -> Any:
    """Wherever a noise model lies in it: under settings or derived, and in any step."""
    if isinstance(data, list):
        return [_without_coarse(one) for one in data]
    if not isinstance(data, Mapping):
        return data
    if not {"sigma", "coarse"} <= data.keys():
        return {name: _without_coarse(value) for name, value in _for_whole_planes(data).items()}
    noise = dict(data)
    is_coarse = noise.pop("coarse")
    for name in noise.keys() & {"correlation_y", "correlation_x"}:
        with suppress(TypeError, ValueError):
            adjacent = np.power(noise[name], np.power(0.5, noise.get("falloff", 2)))
            noise[name] = np.where(
                is_coarse, adjacent.clip(max=HIGHEST_CORRELATION), noise[name]
            ).tolist()
    return noise


def _for_whole_planes(step: Mapping[str, Any]) -> Mapping[str, Any]:
    """A step less the values of its coarse channels, which are then derived anew."""
    with suppress(KeyError, TypeError, ValueError):
        if spelt_plainly(step["method"]) in _BY_PHASE:
            derived = step["derived"]
            flags = np.broadcast_to(np.ravel(derived["noise"]["coarse"]), len(derived["channels"]))
            pairs = zip(derived["channels"], flags, strict=True)
            channels: list[Any] = [{} if is_coarse else values for values, is_coarse in pairs]
            return {**step, "derived": {**derived, "channels": channels}}
    return step
