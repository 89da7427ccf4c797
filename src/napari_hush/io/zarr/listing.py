"""Finding the images in a Zarr store, which may be a plate or a converted series."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, NoReturn

import zarr

from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.stored import StoredImage
from napari_hush.io.zarr import reading as zarr_reading
from napari_hush.io.zarr import stores
from napari_hush.io.zarr.folders import open_node

#: Segmentations and a converter's tables, which are not images to denoise.
_NO_IMAGES = ("labels", "tables", "OME")
_OME_IMAGE = re.compile(rb"<(?:\w+:)?Image[\s>]")

#: A way down from a group, as the names of its folders.
_Way = tuple[str, ...]


class _Found(NamedTuple):
    folder: Path
    #: Its array or group, or why it cannot be read.
    node: Any
    #: Its place among its group's multiscales, if there are several.
    number: int | None = None


def list_images(path: Path, *, layout_only: bool) -> list[StoredImage]:
    """A well, a field or a series that cannot be read is listed too, and fails on opening."""
    found = list(_images(path, set()))
    if not found:
        raise HushError("it holds no image.")
    if not layout_only:
        found = list(map(_unless_chunks_are_lost, found))
    if len(found) > 1:
        return [_stored(one, _part(one, path)) for one in found]
    if isinstance(found[0].node, Exception):
        raise found[0].node
    return [_stored(found[0], "")]


def _part(found: _Found, store: Path) -> str:
    number = [] if found.number is None else [str(found.number)]
    return "_".join([*found.folder.relative_to(store).parts, *number])


def _stored(found: _Found, part: str) -> StoredImage:
    folder, node, number = found
    if isinstance(node, Exception):
        return StoredImage(partial(_fail, node), (), part)
    if isinstance(node, zarr.Array):
        return StoredImage(
            partial(zarr_reading.open_array, folder.resolve(), node), (folder,), part
        )
    open_ = partial(zarr_reading.open_image, node, number or 0)
    overviews = partial(zarr_reading.coarser_levels, node, number or 0)
    return StoredImage(open_, (folder,), part, overviews=overviews)


def _fail(error: Exception) -> NoReturn:
    raise error


def _unless_chunks_are_lost(found: _Found) -> _Found:
    """Zarr reads zeros where a chunk is missing. Hush writes every chunk, and notes how many."""
    place, node = found.folder.resolve(), found.node
    is_level = isinstance(node, zarr.Array)
    store = place.parent if is_level else place
    if isinstance(node, Exception) or (written := stores.chunks_written(store)) is None:
        return found
    lost = written - stores.chunk_count_and_bytes(store)[0]
    # Another program may have stored it again in fewer chunks.
    levels = [node] if is_level else map(open_node, filter(formats.is_zarr, place.iterdir()))
    arrays = (level for level in levels if isinstance(level, zarr.Array))
    if lost <= 0 or all(array.nchunks_initialized >= array.nchunks for array in arrays):
        return found
    error = stores.LostChunksError(
        f"it has lost {lost} of the {written} chunks that Hush wrote, and those would be read as "
        "zeros. Copy the store again, or make it again from its input."
    )
    return found._replace(node=error)


def _images(folder: Path, listed: set[_Way]) -> Iterator[_Found]:
    """`listed` are the ways from here that groups above it name. The empty way names itself."""
    try:
        found = list(_images_within(folder, listed))
        if listed and not found:
            state = "holds no described image" if folder.is_dir() else "is missing"
            raise HushError(f"the store lists {folder}, which {state}. Copy the store again.")
    # Zarr's errors have no common base, and one well's damage must not hide the others.
    except Exception as error:
        found = [_Found(folder, error)]
    yield from found


def _images_within(folder: Path, listed: set[_Way]) -> Iterator[_Found]:
    stated, own = {}, set[_Way]()
    # A plate's rows need no description of their own.
    if formats.is_zarr(folder) or not listed:
        if isinstance(node := open_node(folder), zarr.Array):
            yield from [_Found(folder, node)] if node.ndim > 1 else []
            return
        stated = zarr_reading.ome_of(node)
        own = {PurePosixPath(way).parts for way in _listed_by(folder, stated)}
    if multiscales := stated.get("multiscales"):
        numbers = range(len(multiscales)) if len(multiscales) > 1 else [None]
        yield from (_Found(folder, node, number) for number in numbers)
        return
    if any(not way or way[0] == "/" or ".." in way for way in own):
        raise HushError(f"{folder} lists an image outside itself.")
    ways: dict[str, set[_Way]] = {
        member.name: set()
        for member in folder.glob("*/")
        if formats.is_zarr(member) and member.name not in _NO_IMAGES
    }
    for name, *rest in (listed | own) - {()}:
        ways.setdefault(name, set()).add(tuple(rest))
    # The levels of a field that has lost its description are no images of their own.
    is_undescribed = () in listed and not own
    for name in sorted(ways, key=lambda name: (len(name), name)):
        for found in _images(folder / name, ways[name]):
            if not (is_undescribed and isinstance(found.node, zarr.Array)):
                yield found


def _listed_by(folder: Path, stated: dict[str, Any]) -> list[str]:
    """A plate's wells, a well's fields, or the series that bioformats2raw converted."""
    for kind, members in (("plate", "wells"), ("well", "images")):
        if kind in stated:
            return [str(member["path"]) for member in stated[kind].get(members, [])]
    if "bioformats2raw.layout" not in stated:
        return []
    with suppress(OSError, ValueError, LookupError):
        return list(map(str, zarr_reading.ome_of(open_node(folder / "OME"))["series"]))
    # Without that list, the series are numbered from 0, as the images of the OME-XML are.
    names = [member.name for member in folder.glob("*/") if member.name.isdecimal()]
    count = len(names)
    with suppress(OSError):
        described = _OME_IMAGE.findall((folder / "OME" / "METADATA.ome.xml").read_bytes())
        count = max(count, len(described))
    return [*names, *map(str, range(count))]
