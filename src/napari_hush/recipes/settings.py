"""The settings that every method takes, beside its own parameters."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from napari_hush.deconvolution import DECONVOLVE
from napari_hush.denoisers import find_method, methods
from napari_hush.denoisers.method import Method
from napari_hush.errors import HushError
from napari_hush.image.arrays import result_type
from napari_hush.models.file import file_hash
from napari_hush.noise.model import NoiseModel
from napari_hush.noise.reader import NoiseReader
from napari_hush.parameters import Options, Parameter, check_all, refuse_unknown, spelt_plainly
from napari_hush.restoration import RESTORE

AXES = Parameter(
    "axes",
    "Axes",
    "A letter for each axis, from T (time), C (channel), Z, Y, X and S (RGB), such as ZYX. Left "
    "alone, they come from the layer's axis labels or from its file.",
    str,
    advanced=True,
)
COLOR = Parameter(
    "color",
    "RGB is a photograph",
    "Denoise brightness and colour, which suits photographs and stained slides. Leave it off for "
    "fluorescence, whose channels must not mix.",
    bool,
    default=False,
    advanced=True,
)
VOLUME = Parameter(
    "volume",
    "3D: use neighbouring planes",
    "Average across the planes along Z too, by the voxel size. It is cleaner on finely sampled "
    "stacks, and slower. For a time-lapse choose Deep, which keeps brief events.",
    bool,
    default=False,
)
REMOVE_DOUBTFUL = Parameter(
    "remove_doubtful",
    "Also remove what is in doubt",
    "Grain, stripes, ripple and lone pixels that cannot be told from the specimen stay, and Hush "
    "names them. Tick this if you know that they are noise.",
    bool,
    default=False,
)
_COMMON = ("noise", "remove_doubtful", "axes", "color", "volume", "spacing", "dtype")


def find_declaration(name: str) -> Method:
    """A denoising method, restoring or deconvolving."""
    others = {one.name: one for one in (RESTORE, DECONVOLVE)}
    return others.get(spelt_plainly(name)) or find_method(name)


def shipped_hash(method: Method) -> str | None:
    """Of the built-in model's file, if the method has one."""
    model = method_options(method, {}).get("model")
    return file_hash(model.SHIPPED) if model else _joint_hash(method.weights)


def shipped_stack_hash(method: Method) -> str | None:
    """Of the built-in models for neighbouring planes together, if the method has any."""
    return _joint_hash(method.stack_model)


def _joint_hash(paths: Sequence[Path]) -> str | None:
    hashes = "".join(map(file_hash, paths))
    return sha256(hashes.encode()).hexdigest() if hashes else None


def reader_hash() -> str:
    """Of the built-in model that reads the noise."""
    return file_hash(NoiseReader.SHIPPED)


def checked(method: Method, given: Options) -> dict[str, Any]:
    """The settings that were really set, as plain values."""
    settings = {name: value for name, value in given.items() if value is not None}
    own = [parameter.name for parameter in method.parameters]
    _refuse_other_methods_parameters(method, settings)
    refuse_unknown(settings, [*own, *_COMMON], method.name)
    options = method_options(method, settings)
    settings |= {
        name: options[name] for name in own if name in settings.keys() - {"sigma", "model"}
    }
    for parameter in (AXES, COLOR, REMOVE_DOUBTFUL):
        if value := parameter.check(settings.pop(parameter.name, None)):
            settings[parameter.name] = parameter.type(value)
    if settings.get("color") and method.verb != "denoised":
        raise HushError(f"{method.name} works channel by channel. Leave out color.")
    if "volume" in settings:
        volume = _checked_volume(method, settings.pop("volume"))
        # False differs from leaving it out only where the method would choose for itself.
        if volume or method.stack_model:
            settings["volume"] = volume
    if noise := given_noise(settings.get("sigma"), settings.get("noise")):
        settings |= {"sigma": np.asarray(noise.sigma).tolist()} if "sigma" in settings else {}
    if given.get("volume") is not None and method is DECONVOLVE:
        raise HushError("deconvolve works in 3D unless its PSF is one plane. Leave out volume.")
    if settings.get("volume") and not method.volume_axes:
        raise HushError(f"{method.name} works plane by plane. Use deep for a stack.")
    if "spacing" in settings and "spacing" not in own:
        if method.stack_model:
            raise HushError(
                f"{method.name} finds by itself how far planes help. Leave out spacing."
            )
        if not settings.get("volume"):
            raise HushError("spacing only matters for a volume. Pass volume=True as well.")
        settings["spacing"] = checked_spacing(settings["spacing"])
    if "dtype" in settings:
        chosen = result_type(np.dtype(np.uint8), rgb=False, asked=settings["dtype"])
        settings["dtype"] = chosen.name if chosen.kind == "f" else "same"
    return settings


def _checked_volume(method: Method, given: Any) -> bool | str:
    """True, false, or the axes along which neighbours are to be used."""
    if VOLUME.accepts(given):
        return bool(given)
    axes = "".join(sorted(given.strip().upper())) if isinstance(given, str) else ""
    if axes not in ("T", "Z", "TZ"):
        raise HushError(f"volume must be true, false, 'T', 'Z' or 'TZ', not {given!r:.80}.")
    if axes == "TZ" and not method.stack_model:
        raise HushError(f"{method.name} cannot use T and Z together. Use deep.")
    return axes


def method_options(method: Method, settings: Options) -> dict[str, Any]:
    """Each of the method's parameters but sigma, with defaults filled in and the model loaded."""
    declared = [parameter for parameter in method.parameters if parameter.name != "sigma"]
    return check_all(declared, {p.name: settings.get(p.name) for p in declared}, method.name)


def given_noise(sigma: Any, noise: Any) -> NoiseModel | None:
    if noise is not None and not isinstance(noise, NoiseModel):
        raise HushError("noise takes a model from estimate_noise. Pass a number as sigma.")
    if sigma is not None and noise is not None:
        raise HushError("sigma and noise both set the noise level. Give only one.")
    return noise if sigma is None else NoiseModel(sigma)


def checked_spacing(spacing: Any) -> list[float]:
    sizes = list(spacing) if isinstance(spacing, list | tuple | np.ndarray) else []
    if len(sizes) != 3 or not all(map(_SIZE.accepts, sizes)):
        raise HushError(
            f"spacing must be three positive sizes for Z, Y and X, not {spacing!r:.80}."
        )
    return [float(size) for size in sizes]


def _refuse_other_methods_parameters(method: Method, settings: Options) -> None:
    for name in settings:
        owners = [m.name for m in methods().values() if any(p.name == name for p in m.parameters)]
        if owners and not any(parameter.name == name for parameter in method.parameters):
            raise HushError(
                f"{method.name} has no parameter {name!r}, which belongs to "
                f"{' and '.join(owners)}. Name that method."
            )


_SIZE = Parameter("spacing", "Spacing", "", float, low=1e-100, high=1e100)
