"""A recipe in words, and as Python."""

from pathlib import Path
from typing import Any

from napari_hush.denoisers.method import Method
from napari_hush.noise.model import NoiseModel
from napari_hush.parameters import Options


def python_call(method: str, settings: Options) -> str:
    keywords = (
        f"{name}={'hush.' if isinstance(value, NoiseModel) else ''}{value!r}"
        for name, value in settings.items()
    )
    return f"hush.denoise({', '.join(['image', repr(method), *keywords])})"


def methods_sentence(
    method: Method, version: str, values: Options, origin: str, noise: NoiseModel | None
) -> str:
    named = [p.name for p in method.parameters if p.name != "sigma"] + ["volume", "color"]
    listed = "; ".join(_setting(name, values[name]) for name in named if name in values)
    return (
        f"Images were denoised in Hush {version} (napari-hush) with the {method.title} method"
        f"{listed and f' ({listed})'}, using a noise model {origin}"
        f"{f' (here {noise})' if noise else ''}. Method: {method.citation}"
    )


def _setting(name: str, value: Any) -> str:
    if name == "model":
        return f"model {Path(value).name}"
    if value is True:
        return {"volume": "in 3D", "color": "in luminance and chrominance"}.get(name, name)
    return f"{name.replace('_', ' ')} {f'{value:.3g}' if isinstance(value, float) else value}"
