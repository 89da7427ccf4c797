"""From what users pass to the public functions, to images.

Only this module tells a layer from an array. napari is not imported until it meets one.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from napari_hush.aliases import AnyArray
from napari_hush.image import named
from napari_hush.image.arrays import as_array
from napari_hush.image.axes import resolve_axes
from napari_hush.image.calibrated import CalibratedImage, image_from
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image
from napari_hush.quality.regions.outlines import Outlines
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import checked_spacing
from napari_hush.recipes.steps import recorded_spacing, steps_of


def is_layer(value: object, kind: str = "Layer") -> bool:
    # A layer can only exist once napari is imported.
    layers = sys.modules.get("napari.layers")
    return layers is not None and isinstance(value, getattr(layers, kind))


def image_of(value: Any, axes: str | None = None, role: str = "image") -> Image:
    if not is_layer(value):
        return image_from(value, axes, role)
    from napari_hush.layers.snapshot import Snapshot

    return Snapshot.of(value, axes).image


def pixels_of(value: Any) -> AnyArray | None:
    """An array as it is, or any kind of layer's array at full resolution."""
    if isinstance(value, CalibratedImage):
        return value.image.masked.data
    if is_layer(value):
        value = value.data[0] if getattr(value, "multiscale", False) else value.data
    return None if value is None else as_array(value)


def psfs_of(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(psfs_of, value))
    return image_of(value, role="PSF") if is_layer(value) else value


def regions_of(labels: Any, noisy: Any, image: Image) -> Outlines:
    if not is_layer(labels):
        return Outlines.of_array(pixels_of(named.in_order_of(noisy, labels)), image)
    from napari_hush.layers.regions import outlines_of

    return outlines_of(labels, noisy if is_layer(noisy) else None, image)


def files_among(inputs: Sequence[Any]) -> list[Path]:
    """A mask, a PSF and a recipe are inputs too, which are never replaced."""
    named = [Path(one).expanduser().absolute() for one in inputs if isinstance(one, str | PathLike)]
    images = [one.image for one in inputs if isinstance(one, CalibratedImage)]
    return [*named, *(path for image in images for path in image.paths)]


def are_from_files(*values: Any) -> bool:
    """Formats differ in their order of axes, so such images are matched by their names."""
    return all(isinstance(value, CalibratedImage) for value in values)


def is_array(value: Any) -> bool:
    return not (is_layer(value) or isinstance(value, CalibratedImage))


def image_for(value: Any, recipe: Recipe) -> Image:
    """A bare array of the recipe's own shape is read as the recipe's image was."""
    axes, derived = recipe.axes, recipe.derived
    if recipe.settings.get("color"):
        axes = axes or photograph_axes(value)
    image = image_of(value, axes)
    if not is_array(value) or not derived or derived.shape != list(image.shape):
        return image
    if named.states_axes(value) and (axes or derived.axes) != image.axes:
        return image
    if image.calibration.spacing:
        return image
    spacing = recorded_spacing(steps_of(recipe.to_dict()))
    sizes = checked_spacing(spacing) if spacing else ()
    calibration = Calibration(
        dict(zip("ZYX", sizes, strict=False)), values=image.calibration.values
    )
    return replace(image.checked(axes or derived.axes), calibration=calibration)


def photograph_axes(value: Any) -> str | None:
    """color=True says of a bare array that four samples are RGBA, whatever their type."""
    if not is_array(value) or named.states_axes(value):
        return None
    return resolve_axes(None, as_array(value).shape, "uint8")


def comparable_images(reference: Any, image: Any, axes: str | None) -> tuple[Image, Image]:
    from napari_hush.io.matching import matched
    from napari_hush.io.values import comparable

    second = image_of(named.in_order_of(reference, image))
    first, second = comparable(image_of(reference, axes, "reference"), second)
    if are_from_files(reference, image) and first.axes != second.axes:
        first, pixels = matched(first, second.masked)
        return first, Image(pixels, first.axes)
    return first, second
