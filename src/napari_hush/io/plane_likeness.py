"""Whether files are alike enough to be one stack."""

from collections import Counter
from collections.abc import Callable, Mapping
from math import isclose
from pathlib import Path

from napari_hush.errors import HushError
from napari_hush.image.calibration import unit_factor
from napari_hush.image.image import Image

#: Formats round a pixel's size differently, and a short part's measured interval jitters.
_SIZE_TOLERANCE, _INTERVAL_TOLERANCE = 0.01, 0.1
_RULE = "The files of a stack must be alike."

_Images = Mapping[Path, Image]


def require_alike(images: _Images) -> None:
    """Each has the axis of the stack first, and any length along it."""
    are_parts = any(image.shape[0] > 1 for image in images.values())
    _require_same(images, _size_and_kind)
    for axis in "XY":
        _require_one_step(images, axis, "pixels of {:g} µm", "micrometer", _SIZE_TOLERANCE)
    if are_parts:
        _require_one_step(images, "Z", "a Z step of {:g} µm", "micrometer", _SIZE_TOLERANCE)
        _require_one_step(images, "T", "a frame every {:g} s", "second", _INTERVAL_TOLERANCE)
    named = {path: image for path, image in images.items() if _labels(image)}
    # Names that differ in every file are labels of the planes, as ImageJ writes them.
    if named and (are_parts or len(set(map(_labels, named.values()))) < len(named)):
        _require_same(named, lambda image: f"the channels {_labels(image)}")


def _size_and_kind(image: Image) -> str:
    words = {"S": "colour samples", "C": "channels", "Z": "slices", "T": "frames"}
    others = [
        f"{length} {words.get(name, 'pages')}"
        for name, length in zip(image.axes[1:], image.shape[1:], strict=True)
        if name not in "YX"
    ]
    size = f"{image.length('X')} × {image.length('Y')} pixels"
    return f"{size} with {' and '.join(others)}" if others else size


def _labels(image: Image) -> str:
    return ", ".join(filter(None, (channel.get("label") for channel in image.channels)))


def _require_same(images: _Images, describe: Callable[[Image], str]) -> None:
    paths, descriptions = list(images), list(map(describe, images.values()))
    ((usual, count),) = Counter(descriptions).most_common(1)
    if count < len(paths):
        odd = next(n for n, description in enumerate(descriptions) if description != usual)
        more = f" In all, {len(paths) - count} files differ." if len(paths) - count > 1 else ""
        raise HushError(
            f"{paths[odd]} has {descriptions[odd]}, but {paths[descriptions.index(usual)]} has "
            f"{usual}. {_RULE}{more}"
        )


def _require_one_step(images: _Images, axis: str, words: str, unit: str, tolerance: float) -> None:
    def step(image: Image) -> float:
        known = image.calibration
        return known.sizes.get(axis, 0) * (unit_factor(known.units.get(axis), unit) or 0)

    if stated := [(size, path) for path, image in images.items() if (size := step(image))]:
        (finest, first), (coarsest, second) = min(stated), max(stated)
        if not isclose(finest, coarsest, rel_tol=tolerance):
            raise HushError(
                f"{first} has {words.format(finest)}, but {second} has {words.format(coarsest)}. "
                f"{_RULE}"
            )
