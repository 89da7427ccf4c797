"""Saving one image, without harm to what it is read from or to what is in its way."""

from pathlib import Path
from typing import Any

from napari_hush.aliases import Progress, no_progress
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.io import error_files
from napari_hush.io.atomic import drafting
from napari_hush.io.origins import files_read
from napari_hush.io.targets import Inputs, is_taken, require_format, require_replaceable
from napari_hush.io.writing import write_draft


def save_image(
    image: Image,
    target: Path,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
    note: dict[str, Any] | None = None,
) -> list[str]:
    """It returns sentences on what the format could not keep."""
    target = target.expanduser()
    require_format(target)
    Inputs(image.paths).protect_from(target)
    with drafting(target) as draft:
        _require_free(target, image, overwrite)
        written = write_draft(draft, image, note or {}, progress)
        # Another program may have taken the name meanwhile.
        require_replaceable(target, overwrite=overwrite)
        _discard_errors(target, image)
        draft.finish(written.path)
    return written.remarks


def _discard_errors(target: Path, image: Image) -> None:
    """Those of the result that is replaced, unless the image is read from them."""
    if error_files.belong_to(target):
        sources = Inputs([*image.paths, *(files_read(image.data) or ())])
        if not sources.overlap(error_files.beside(target)):
            error_files.discard_beside(target)


def _require_free(target: Path, image: Image, overwrite: bool) -> None:
    if overwrite and is_taken(target):
        files = files_read(image.data)
        if files is None and not image.paths:
            raise HushError(
                f"Hush cannot tell which files this lazy image is read from, and {target} might be "
                "one of them. Choose another name, or delete it yourself."
            )
        Inputs(files or ()).protect_from(target)
    require_replaceable(target, overwrite=overwrite)
