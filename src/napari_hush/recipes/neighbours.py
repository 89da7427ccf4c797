"""Which neighbouring planes a step used, in words."""

from napari_hush.image.axes import UNNAMED
from napari_hush.recipes.derived import Derived
from napari_hush.recipes.settings import find_declaration
from napari_hush.recipes.steps import Step, derived_of

_ORDINALS = {1: "first", 2: "second", 3: "third"}


def planes_used(derived: Derived) -> str:
    """Such as "16 frames along T", for a step that used neighbours."""
    count = "all" if derived.learnt else derived.volume_planes or "neighbouring"
    return f"{count} {_along(derived)}"


def _along(derived: Derived) -> str:
    if derived.volume == "TZ":
        return "frames along T, and planes along Z"
    if derived.volume != UNNAMED:
        return f"{'frames' if derived.volume == 'T' else 'planes'} along {derived.volume}"
    if derived.volume_axis is None:
        return "planes along an unnamed axis"
    place = derived.volume_axis + 1
    return f"planes along the unnamed {_ORDINALS.get(place, f'{place}th')} axis"


def planes_phrase(step: Step) -> str:
    """For a paper. It says what was done, which for a single plane is not what was asked for."""
    derived = derived_of(step)
    if not derived.volume:
        has_run = derived.volume is False or derived.shape
        if step.get("settings", {}).get("volume") and not has_run:
            return "in 3D"
        return "plane by plane" if _stack_axes(derived) else ""
    if derived.learnt:
        return (
            "using the recording's mean and its local principal components, and neighbouring "
            f"{_along(derived)} as far as they agreed"
        )
    if derived.volume_planes:
        return f"using neighbouring {_along(derived)} as far as they agreed"
    phrase = f"in 3D, using neighbouring {_along(derived)}"
    match derived.spacing:
        case [int() | float() as depth, *_, int() | float() as width] if width:
            return f"{phrase} (plane spacing {depth / width:.3g} times the pixel width)"
    return phrase


def passed_over(step: Step) -> str:
    """The axes of a stack that a method which chooses for itself did not use, if it used none."""
    derived = derived_of(step)
    if derived.volume or not find_declaration(step.get("method", "")).stack_model:
        return ""
    return _stack_axes(derived)


def _stack_axes(derived: Derived) -> str:
    lengths = zip(derived.axes or "", derived.shape or (), strict=False)
    return "".join(name for name, length in lengths if name in ("T", "Z", UNNAMED) and length > 1)


def choice_sentence(step: Step) -> str:
    """What a user is told after a run. It is empty where there was nothing to choose."""
    if (derived := derived_of(step)).volume:
        verb = find_declaration(step.get("method", "")).verb.capitalize()
        return f"{verb} using {planes_used(derived)}."
    if not (axes := passed_over(step)):
        return ""
    settings = step.get("settings", {})
    if settings.get("volume") is False:
        return "Denoised plane by plane, as the settings say."
    if step.get("locked"):
        return "Denoised plane by plane, under the locked noise model."
    if UNNAMED in axes and not {"T", "Z"} <= set(derived.axes or ""):
        return (
            "Denoised plane by plane, since an unnamed axis might be channels and the data do not "
            "clearly show a sequence. If it is depth or time, name it Z or T in the axes."
        )
    named = " and ".join(axes.replace(UNNAMED, ""))
    if not named:
        return ""
    return f"Denoised plane by plane, since neighbours along {named} differ too much to help."
