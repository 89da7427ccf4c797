"""A recipe's steps in words, and as Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_hush.image.axes import resolve_axes
from napari_hush.parameters import Options
from napari_hush.recipes.derived import Derived, noise_model
from napari_hush.recipes.neighbours import passed_over, planes_used
from napari_hush.recipes.settings import (
    find_declaration,
    given_noise,
    shipped_hash,
    shipped_stack_hash,
)
from napari_hush.recipes.steps import Step, derived_of


def unsaved(name: str) -> str:
    """What a stored recipe has in place of a setting that is not plain data, such as a mask."""
    return f"(a {name} that was not saved)"


def python_replay(recipe: dict[str, Any]) -> str:
    """A call that is given the whole recipe."""
    function = "restore" if find_declaration(recipe["method"]).verb == "restored" else "denoise"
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
        if method.verb == "restored":
            call = f"hush.restore({', '.join([call, *keywords])})"
        else:
            call = f"hush.denoise({', '.join([call, repr(method.name), *keywords])})"
    return call


def _keyword(name: str, value: Any) -> str:
    if name == "noise":
        return f"noise=hush.{value!r}"
    # What was not saved is left to a variable of that name.
    return f"{name}={name}" if value == unsaved(name) else f"{name}={value!r}"


def _as_read(derived: Derived) -> dict[str, Any]:
    """A bare array lacks what a layer or a file told of its axes."""
    guessed = derived.shape and resolve_axes(None, tuple(derived.shape))
    read: dict[str, Any] = {} if derived.axes in (None, guessed) else {"axes": derived.axes}
    return read | ({"spacing": derived.spacing} if derived.spacing else {})


def methods_sentence(steps: Sequence[Step]) -> str:
    methods = [find_declaration(step.get("method", "")) for step in steps]
    citations = " ".join(dict.fromkeys(method.citation for method in methods))
    heading = "Method" if len(steps) == 1 else "Methods"
    return f"Images were {'. They were then '.join(map(_clause, steps))}. {heading}: {citations}"


def _clause(step: Step) -> str:
    method, derived = find_declaration(step["method"]), derived_of(step)
    settings = step.get("settings", {})
    values = {**derived.defaults, **settings}
    if len(derived.channels) == 1:
        values = {**derived.channels[0], **values}
    named = [p.name for p in method.parameters if p.name != "sigma"] + ["color"]
    shown = {name: values[name] for name in named if values.get(name, False) is not False}
    worded = _restoring(shown) if method.verb == "restored" else {}
    phrases = [*worded.values(), *(_setting(n, v) for n, v in shown.items() if n not in worded)]
    listed = "; ".join(filter(None, [*phrases, _neighbours(step)]))
    stated = settings.get("noise")
    given = given_noise(settings.get("sigma"), stated and noise_model(stated))
    origin = "fixed for all images" if given or step.get("locked") else "measured on each image"
    noise = derived.noise if step.get("locked") else given or derived.noise
    return (
        f"{method.verb} in Hush {derived.hush_version} (napari-hush) with the {method.title} method"
        f"{listed and f' ({listed})'}, using a noise model {origin}"
        f"{f' (here {noise})' if noise else ''}"
    )


def _neighbours(step: Step) -> str:
    derived = derived_of(step)
    if derived.volume and derived.volume_planes:
        return f"with neighbours as far as they agree, here about {planes_used(derived)}"
    if derived.volume:
        return f"in 3D, with {planes_used(derived)}"
    if step.get("settings", {}).get("volume"):
        return "in 3D"
    return "plane by plane" if passed_over(step) else ""


def _restoring(values: Options) -> dict[str, str]:
    """What was undone and filled in, by the parameter that says so."""
    worded = {}
    if "width" in values:
        width = _number(values["width"])
        worded["width"] = f"undoing a Gaussian blur with a standard deviation of {width} pixels"
    if "psf" in values:
        worded["psf"] = f"undoing the blur of a given PSF{_size(values['psf'])}"
    if "mask" in values:
        worded["mask"] = "filling in pixels that were marked with a mask"
    if "fill_nan" in values or not worded:
        worded["fill_nan"] = "filling in missing (NaN) pixels"
    return worded


def _size(rows: Any) -> str:
    if isinstance(rows, list) and rows and isinstance(rows[0], list):
        return f" of {len(rows)} × {len(rows[0])} pixels"
    return ""


def _number(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _setting(name: str, value: Any) -> str:
    if name == "model":
        return f"model {Path(str(value)).name}"
    if value == unsaved(name):
        return f"with a {name}"
    if value is True:
        return "in luminance and chrominance" if name == "color" else name.replace("_", " ")
    return f"{name.replace('_', ' ')} {_number(value)}"


def other_weights(step: Step) -> str | None:
    """A line if the step ran with built-in weights that are no longer the shipped ones."""
    method, derived = find_declaration(step.get("method", "")), derived_of(step)
    settings, pairs = step.get("settings", {}), []
    if "model" not in settings:
        pairs.append((derived.model_sha256, shipped_hash(method)))
    # A model of the user's own goes with the built-in one for stacks.
    if settings.get("volume") is not False:
        pairs.append((derived.stack_model_sha256, shipped_stack_hash(method)))
    if not any(then and now and then != now for then, now in pairs):
        return None
    return (
        f"The recipe was made with other built-in weights for {method.name}, those of Hush "
        f"{derived.hush_version}, so the result will differ a little."
    )
