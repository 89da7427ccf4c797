"""Whether all of a dataset's pixels are there. HDF5 reads zeros for those that are not."""

import math
from pathlib import Path
from typing import Any

import h5py

from napari_hush.errors import HushError
from napari_hush.io.hdf5.files import opened
from napari_hush.io.stored import reading

#: Virtual datasets that are nested deeper than this go round in a circle.
_DEEPEST = 8


def complete_files(dataset: Any) -> list[Path]:
    """The files that hold its pixels. It raises if some pixels cannot be had."""
    files = _files_behind(dataset, _DEEPEST)
    if dataset.chunks and dataset.ndim > 2:
        _require_every_plane(dataset)
    return files


def _files_behind(dataset: Any, depth: int) -> list[Path]:
    files = [Path(dataset.file.filename)]
    if not dataset.is_virtual:
        _require_stored(dataset)
        return files
    if not depth:
        raise HushError(f"the virtual dataset {dataset.name} is its own source.")
    for mapping in dataset.virtual_sources():
        if _is_endless(mapping.vspace):
            raise HushError(
                f"{dataset.name} grows with its sources, so Hush cannot tell if they are complete. "
                f"Give the sources, such as {mapping.file_name}."
            )
        path = _source_file(dataset, mapping.file_name)
        with reading(f"its source {path}"), opened(path) as file:
            source = file.get(mapping.dset_name)
            if not isinstance(source, h5py.Dataset) or not _fills(source, mapping):
                raise HushError(f"its dataset {mapping.dset_name} is missing or too small.")
            files += _files_behind(source, depth - 1)
    return files


def _is_endless(space: Any) -> bool:
    if space.get_select_type() != h5py.h5s.SEL_HYPERSLABS or not space.is_regular_hyperslab():
        return False
    return any(h5py.h5s.UNLIMITED in numbers for numbers in space.get_regular_hyperslab())


def _source_file(dataset: Any, name: str) -> Path:
    """Where HDF5 looks, which is beside the file if an absolute path leads nowhere."""
    holder, stated = Path(dataset.file.filename), Path(name)
    if name == ".":
        return holder
    places = [stated, holder.with_name(stated.name)] if stated.is_absolute() else []
    for place in places or [holder.parent / stated]:
        if place.is_file():
            return place
    raise HushError(f"{dataset.name} takes pixels from {name}, which is missing. Copy it along.")


def _fills(source: Any, mapping: Any) -> bool:
    if mapping.src_space.get_select_type() == h5py.h5s.SEL_ALL:
        return bool(source.size == mapping.vspace.get_select_npoints())
    _, last = mapping.src_space.get_select_bounds()
    return len(last) == source.ndim and all(map(int.__lt__, last, source.shape))


def _require_stored(dataset: Any) -> None:
    if dataset.external:
        # HDF5 looks for it in the working folder, and pads a short one with zeros.
        raise HushError(
            f"{dataset.name} keeps its pixels in the raw file {dataset.external[0][0]}. Copy them "
            "into an ordinary dataset."
        )
    if not dataset.id.get_storage_size():
        raise HushError(f"no pixel of {dataset.name} was ever written.")
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            called = f"{code} {name.decode(errors='replace'):.40}".strip()
            raise HushError(
                f"{dataset.name} is compressed with the filter {called}, which is not installed. "
                "Install hdf5plugin with pip, or save it again with gzip."
            )


def _require_every_plane(dataset: Any) -> None:
    """A recording that is stopped leaves the rest of its planned frames without chunks."""
    starts: set[int] = set()
    dataset.id.chunk_iter(lambda chunk: starts.add(chunk.chunk_offset[0]))
    length, step = len(dataset), dataset.chunks[0]
    if len(starts) < math.ceil(length / step):
        first = next(start for start in range(0, length, step) if start not in starts)
        raise HushError(
            f"{dataset.name} has the shape {dataset.shape}, but nothing was written at index "
            f"{first} of its first axis. Cut it to what was recorded."
        )
