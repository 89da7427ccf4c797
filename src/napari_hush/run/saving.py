"""Saving an array or a layer."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

from napari_hush.aliases import Progress
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.io.atomic import drafting
from napari_hush.io.origins import files_read
from napari_hush.io.targets import Inputs, is_taken, require_format, require_replaceable
from napari_hush.io.writing import write_draft
from napari_hush.recipes.model_paths import for_result
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.result import Source, open_source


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

    A layer is saved at its finest level, with its calibration and its recipe. A warning says what
    the format could not keep. If `progress` raises or the writing fails, nothing is left behind
    and an existing file is untouched. `overwrite` never replaces what the image is read from.
    """
    source = open_source(image, axes)
    if remarks := write(source, path, recipe=recipe, overwrite=overwrite, progress=progress):
        warnings.warn(" ".join(remarks), stacklevel=2)


def write(
    image: Any,
    path: str | PathLike[str],
    *,
    recipe: Recipe | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[str]:
    """As `save`, but it returns the sentences on what the format could not keep."""
    source, target = open_source(image).for_saving(), Path(path).expanduser()
    require_format(target)
    Inputs(source.paths).protect_from(target)
    file = Image(source.data, source.stack.input_axes, source.calibration)
    note = {"recipe": for_result(recipe.to_dict() if recipe else source.recipe, target)}
    with drafting(target) as draft:
        _require_free(target, source, overwrite)
        written = write_draft(draft, file, note, progress or (lambda *_: None))
        # Another program may have taken the name meanwhile.
        _require_free(target, source, overwrite)
        draft.finish(written.path)
    return written.remarks


def _require_free(target: Path, source: Source, overwrite: bool) -> None:
    if overwrite and is_taken(target):
        files = files_read(source.data)
        if files is None and not source.paths:
            raise HushError(
                f"Hush cannot tell which files this lazy image is read from, and {target} might be "
                "one of them. Choose another name, or delete it yourself."
            )
        Inputs(files or ()).protect_from(target)
    require_replaceable(target, overwrite=overwrite)
