"""Saving an array or a layer."""

import uuid
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from napari_hush.aliases import Progress
from napari_hush.io.image_file import ImageFile
from napari_hush.io.writing import Draft, check_target
from napari_hush.recipes.recipe import Recipe
from napari_hush.source import open_source


def save(
    image: Any,
    path: str | PathLike[str],
    *,
    axes: str | None = None,
    recipe: Recipe | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> None:
    """Stream an image to OME-Zarr (.zarr), TIFF (.tif) or PNG, whatever its size.

    A layer is saved at its finest level, with its calibration and its recipe. If `progress` raises
    or the writing fails, nothing is left behind and an existing file is untouched.
    """
    source, target = open_source(image, axes).for_saving(), Path(path).expanduser()
    check = partial(check_target, target, source.paths, overwrite=overwrite)
    check()
    made_by = recipe.to_dict() if recipe else source.recipe
    file = ImageFile(source.data, source.stack.input_axes, source.calibration)
    draft = Draft(target, uuid.uuid4().hex)
    try:
        draft.write(file, {"recipe": made_by}, progress or (lambda *_: None), check)
    finally:
        draft.discard()
