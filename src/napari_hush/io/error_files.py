"""The file of standard errors that lies beside a result."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_hush.aliases import AnyArray, Array, Progress
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.io import formats, values, writing
from napari_hush.io.atomic import Draft, drafting
from napari_hush.io.reading import holds_errors, read_note
from napari_hush.io.zarr import stores
from napari_hush.tiling.scheduling import compute

#: So few are made again sooner than they are stored twice.
_FEW_TILES = 4


def beside(result: Path) -> Path:
    """Such as clean_error.ome.tif for clean.ome.tif. A PNG cannot hold them, and gets a TIFF."""
    stem = result.stem.removesuffix(".ome")
    suffixes = ".tif" if formats.written_format(result) == formats.PNG else result.name[len(stem) :]
    return result.with_name(f"{stem}{formats.ERROR_ENDING}{suffixes}")


def refuse_errors(path: Path) -> None:
    if holds_errors(path):
        raise HushError(
            f"{path} holds the standard errors of a result, and is no image to work on."
        )


def job_for(result_job: str) -> str:
    """What the note of a result's errors names as their job."""
    return f"{result_job}-errors"


def belong_to(result: Path) -> bool:
    """Whether the errors beside a result were made with it. A PNG and a TIFF share that name."""
    with suppress(HushError):
        job = read_note(beside(result)).get("job")
        return job is not None and job == job_for(read_note(result).get("job", ""))
    return False


def are_orphaned(errors: Path) -> bool:
    """Whether there are such errors, and their result is no longer beside them."""
    if not holds_errors(errors):
        return False
    start, _, suffixes = errors.name.rpartition(formats.ERROR_ENDING)
    result = errors.with_name(start + suffixes)
    return not any(map(belong_to, (result, errors.with_name(f"{start}.{formats.PNG}"))))


def discard_beside(result: Path) -> None:
    """Delete the errors of a result that is being replaced, unless a store has users' additions."""
    errors = beside(result)
    if belong_to(result) and not (errors.is_dir() and stores.foreign_content(errors)):
        # The draft is cleared at its end, and a store that is half deleted is then out of sight.
        with drafting(errors) as draft:
            errors.rename(draft.folder / "old")


def apart(both: Image) -> tuple[Image, Image]:
    """The result and its errors, from lazy pixels with those two fields. Both stay lazy."""
    return _as_images(both, _with_measured_errors(both))


def computed_apart(both: Image, draft: Draft, progress: Progress) -> tuple[Image, Image]:
    """The result and its errors, from one pass over pixels with those two fields.

    If they are large, they wait in the draft, where an interrupted run finds its chunks again.
    """
    data = _with_measured_errors(both)
    is_store = formats.written_format(draft.target) == formats.ZARR
    if (is_store and data.npartitions > _FEW_TILES) or data.nbytes > writing.LARGEST_IN_MEMORY:
        from napari_hush.io.zarr.pyramid import fill_fields

        fields: Any = fill_fields(draft.folder / "fields", data, both.axes, progress)
    else:
        fields = compute(data, progress)
    return _as_images(both, fields)


def _as_images(both: Image, fields: Any) -> tuple[Image, Image]:
    errors = values.as_spread(replace(both, data=fields["error"], recipe=None))
    return replace(both, data=fields["result"]), errors


def _with_measured_errors(both: Image) -> AnyArray:
    if not values.is_coded(both):
        return both.data
    described = replace(both, data=None)
    return both.data.map_blocks(partial(_measured_block, described), meta=both.data._meta)


def _measured_block(described: Image, block: Array) -> Array:
    converted = block.copy()
    converted["error"] = values.measured_error(described, block["result"], block["error"])
    return converted
