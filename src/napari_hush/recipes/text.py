"""A recipe's steps in words, and as Python."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from napari_hush.image.axes import resolve_axes
from napari_hush.noise.model import NoiseModel
from napari_hush.recipes.derived import Derived, noise_model
from napari_hush.recipes.neighbours import planes_phrase, planes_used
from napari_hush.recipes.noise_text import noise_phrases, treatment_sentences
from napari_hush.recipes.settings import (
    find_declaration,
    given_noise,
    reader_hash,
    shipped_hash,
    shipped_stack_hash,
)
from napari_hush.recipes.settings_text import channel_phrases, setting_phrases, unsaved
from napari_hush.recipes.steps import Step, derived_of

__all__ = ["changed_since", "methods_sentence", "python_call", "python_replay", "unsaved"]


def python_replay(recipe: dict[str, Any]) -> str:
    """A call that is given the whole recipe."""
    method = find_declaration(recipe["method"])
    function = "denoise" if method.verb == "denoised" else method.name
    lacking = [_keyword(n, v) for n, v in recipe["settings"].items() if v == unsaved(n)]
    return f"hush.{function}({', '.join(['image', f'recipe={recipe!r}', *lacking])})"


def python_call(steps: Sequence[Step]) -> str:
    call = "image"
    for step in steps:
        method, derived = find_declaration(step.get("method", "")), derived_of(step)
        settings = _as_read(derived) | step.get("settings", {})
        if "noise" in settings:
            settings["noise"] = noise_model(settings["noise"])
        keywords = [_keyword(name, value) for name, value in settings.items()]
        if method.verb != "denoised":
            call = f"hush.{method.name}({', '.join([call, *keywords])})"
        else:
            call = f"hush.denoise({', '.join([call, repr(method.name), *keywords])})"
    return call


def _keyword(name: str, value: Any) -> str:
    if name == "noise":
        return f"noise=hush.{value!r}"
    # What was not saved, or would fill pages, is left to a variable of that name.
    is_long = name == "psf" and isinstance(value[0], dict)
    return f"{name}={name}" if is_long or value == unsaved(name) else f"{name}={value!r}"


def _as_read(derived: Derived) -> dict[str, Any]:
    """A bare array lacks what a layer or a file told of its axes."""
    shape = tuple(derived.shape or ())
    # A recipe does not know its input's type, by which four samples are RGBA or channels.
    is_guessed = all(derived.axes == resolve_axes(None, shape, one) for one in ("uint8", "uint16"))
    read: dict[str, Any] = {} if derived.axes is None or is_guessed else {"axes": derived.axes}
    return read | ({"spacing": derived.spacing} if derived.spacing else {})


def methods_sentence(steps: Sequence[Step], *, with_measured: bool = True) -> str:
    """Without what was measured on this one image, it serves all that were treated alike."""
    methods = [find_declaration(step.get("method", "")) for step in steps]
    works = dict.fromkeys(work for method in methods for work in method.citation.splitlines())
    told = " They were then ".join(" ".join(_sentences(step, with_measured)) for step in steps)
    heading = "References:" if len(works) > 1 else "Reference:"
    return "\n".join([f"Images were {told}", heading, *works])


def _sentences(step: Step, with_measured: bool) -> Iterator[str]:
    method, derived = find_declaration(step["method"]), derived_of(step)
    settings, locked = step.get("settings", {}), bool(step.get("locked"))
    values = {**derived.defaults, **settings}
    named = [p.name for p in method.parameters if p.name != "sigma"] + ["color", "remove_doubtful"]
    chosen = {name: values[name] for name in named if values.get(name, False) is not False}
    phrases = setting_phrases(chosen, restoring=method.verb == "restored")
    derivable = [*named, *(p.name for p in method.hidden)]
    measured = channel_phrases(derived.channels, [name for name in derivable if name not in chosen])
    if locked:
        phrases, measured = phrases + measured, []
    elif measured:
        phrases.append(f"{'other ' if phrases else ''}parameters set automatically for each image")
    listed = f" ({'; '.join(phrases)})" if phrases else ""
    planes = planes_phrase(step)
    yield (
        f"{method.verb} in Hush {derived.hush_version} (napari-hush) with the {method.title} method"
        f"{listed}{planes and ', '}{planes}."
    )

    stated = settings.get("noise")
    given = given_noise(settings.get("sigma"), stated and noise_model(stated))
    fixed = derived.noise if locked else given
    if fixed:
        numbers = "; ".join(noise_phrases(fixed, method))
        yield f"The noise model was fixed for all images{_order(fixed)}: {numbers}."
    else:
        yield "The noise model was measured for each image and channel."
        if derived.noise:
            measured = [*noise_phrases(derived.noise, method), *measured]
    if noise := fixed or derived.noise:
        yield from treatment_sentences(noise, method, fixed=bool(fixed))
    if derived.volume and derived.volume_planes and not derived.learnt:
        measured.append(f"about {planes_used(derived)} used")
    if measured and with_measured:
        numbers = "; ".join(measured)
        yield f"The values for one example image{_order(derived.noise)} were: {numbers}."
    if derived.dtype and "int" in derived.dtype:
        yield "The results were rounded to whole grey levels."


def _order(noise: NoiseModel | None) -> str:
    return " (by channel)" if noise and math.prod(noise.shape) > 1 else ""


def changed_since(step: Step) -> str | None:
    """A line if the step's method, or the built-in weights that it ran with, are others today."""
    method, derived = find_declaration(step.get("method", "")), derived_of(step)
    settings = step.get("settings", {})
    pairs: list[tuple[str | None, str | None]] = []
    is_told = step.get("locked") or settings.keys() & {"sigma", "noise"}
    is_read = derived.noise and (np.any(derived.noise.mapped) or np.any(derived.noise.finest_share))
    if derived.shape and (not is_told or is_read):
        # Before format 3, most noise was measured without the reader, which then went unnamed.
        pairs.append((derived.map_model_sha256 or "none", reader_hash()))
    if "model" not in settings:
        pairs.append((derived.model_sha256, shipped_hash(method)))
    # A model of the user's own goes with the built-in one for stacks.
    if settings.get("volume") is not False:
        pairs.append((derived.stack_model_sha256, shipped_stack_hash(method)))
    if any(then and now and then != now for then, now in pairs):
        what = "other built-in weights, those"
    elif tuple(map(int, re.findall(r"\d{1,9}", derived.hush_version))) < method.revised_in:
        what = f"another {method.name}, that"
    else:
        return None
    return (
        f"The recipe was made with {what} of Hush {derived.hush_version}, "
        "so the result will differ."
    )
