"""Saving a layer, or several as a composite, without harm to any file that is open in a viewer."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from napari.layers import Layer

from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.io import error_files
from napari_hush.io.channel_recipes import RECIPE
from napari_hush.io.formats import is_zarr
from napari_hush.io.reading import read_layout, read_note
from napari_hush.io.targets import Inputs, is_taken
from napari_hush.layers.composite import composite
from napari_hush.layers.origin import made_by
from napari_hush.layers.snapshot import Snapshot
from napari_hush.layers.tracing import open_layers, paths_of

#: Most file systems allow 255 bytes for a name, and a letter commonly takes up to three.
_LONGEST_NAME = 80


def suggested_path(layers: Sequence[Layer]) -> Path:
    """A free name beside their file, or else in the user's own folder."""
    name, folder = layers[0].name, Path.home()
    if sources := paths_of(layers[0]):
        # A Zarr's array lies within its store, where nothing else belongs.
        source = next(filter(is_zarr, reversed(sources[0].parents)), sources[0])
        folder, step = source.parent, next(filter(None, map(made_by, layers)), "copy")
        if len(layers) > 1 or source != sources[0]:
            name = f"{source.stem.removesuffix('.ome')} {step}"
    stem = re.sub(r"\W+", "_", name).strip("_")[:_LONGEST_NAME] or "image"
    paths = (folder / f"{stem}{f'_{n}' if n > 1 else ''}.tif" for n in count(1))
    return next(path for path in paths if not is_taken(path))


def image_to_save(sources: Sequence[Snapshot], target: Path) -> tuple[Image, Sequence[str]]:
    """With sentences on what it lacks. It reads no pixel, and is for the main thread."""
    if len(sources) > 1:
        image, losses = composite(sources, target)
    else:
        image, losses = sources[0].for_saving(), list(sources[0].origin.losses)
    if is_taken(target := target.expanduser()):
        Inputs(image.paths).protect_from(target)
        _protect_open_files(target)
        for source in sources:
            _protect_unknown_files(source, image, target)
    unknown = [one.name for one in sources if one.origin.has_unknown_files]
    if unknown and "X" not in image.calibration.sizes:
        losses.append(
            f"The pixel size of {unknown[0]!r} is unknown. Give the layer a scale or, if it came "
            "from a file, open that with Hush's Open as channels."
        )
    return image, losses


def _protect_unknown_files(source: Snapshot, image: Image, target: Path) -> None:
    """Any file may be the input of such a layer, except an earlier version of what is saved."""
    is_moved = not all(path.exists() for path in source.image.paths)
    if (source.origin.has_unknown_files or is_moved) and not _is_earlier_version(target, image):
        raise HushError(
            f"Hush cannot tell which files {source.name!r} came from, and {target} might be one of "
            "them. Choose another name, or delete it yourself."
        )


def _is_earlier_version(target: Path, image: Image) -> bool:
    """Whether Hush wrote it with as many pixels, and it is no raw image in a result's way."""
    try:
        old = read_layout(target) if read_note(target) else None
    except HushError:
        return False
    if old is None or old.data.size != image.data.size:
        return False
    return _is_result(old) or not _is_result(image)


def _is_result(image: Image) -> bool:
    return bool(image.recipe) or any(one.get(RECIPE) for one in image.calibration.channels)


def _protect_open_files(target: Path) -> None:
    """A script or another plugin may have made the saved layer from any other."""
    errors = error_files.beside(target) if error_files.belong_to(target) else None
    for layer in open_layers():
        inputs = Inputs(paths_of(layer))
        if errors and inputs.overlap(errors):
            raise HushError(
                f"Replacing {target} would delete its errors, {errors.name}, which the layer "
                f"{layer.name!r} comes from. Choose another name, or delete that layer first."
            )
        if inputs.overlap(target):
            raise HushError(
                f"{target} is an input of the layer {layer.name!r}, and an input is never "
                "replaced. Choose another name, or delete that layer first."
            )
