"""Finding the images among the datasets of an HDF5 file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

import h5py
import numpy as np

from napari_hush.errors import HushError
from napari_hush.image.arrays import as_array
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image
from napari_hush.io.hdf5 import attributes
from napari_hush.io.hdf5.completeness import complete_files
from napari_hush.io.hdf5.files import opened
from napari_hush.io.hdf5.pixels import DatasetArray
from napari_hush.io.part_names import as_file_names
from napari_hush.io.stored import StoredImage

#: A smaller image is read at once.
LARGEST_READ = 2**25
#: Coordinates, shifts and colours run along axes up to this long.
_LONGEST_TUPLE = 4
#: Beside a larger image, a narrower plane is taken for a table or a matrix.
_NARROWEST_PLANE = 16
#: Fiji's HDF5 plugin saves a hyperstack as a dataset for each time point and channel.
_IN_HYPERSTACK = re.compile(r"(|.*/)t(\d+)/channel(\d+)")


def list_images(path: Path, *, layout_only: bool) -> list[StoredImage]:
    """A dataset that cannot be read is listed too, and fails on opening."""
    with opened(path.absolute()) as file:
        members = dict(_members(file, "", {file}))
        found = {
            name: _stored(path, file, grid, layout_only)
            for name, grid in _grids(_images_among(members)).items()
        }
        for name, link in members.items():
            if isinstance(link, h5py.ExternalLink):
                reason = f"{name} links to {link.path} in {link.filename}, which is missing."
                found[name] = StoredImage(partial(_fail, f"{reason} Copy it along."), (path,))
    if not found:
        raise HushError("none of its datasets is an image.")
    parts = as_file_names(list(found)) if len(found) > 1 else [""]
    return [replace(one, part=part) for one, part in zip(found.values(), parts, strict=True)]


def _members(group: Any, way: str, seen: set[Any]) -> Iterator[tuple[str, Any]]:
    """Each dataset once, also behind links, and each link to another file that leads nowhere."""
    for name in sorted(group, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name)):
        if isinstance(link := group.get(name, getlink=True), h5py.HardLink):
            member = group[name]
        elif (member := group.get(name)) is None:
            yield from [(way + name, link)] if isinstance(link, h5py.ExternalLink) else []
            continue
        if member not in seen:
            seen.add(member)
            if isinstance(member, h5py.Group):
                yield from _members(member, f"{way}{name}/", seen)
            else:
                yield way + name, member


def _images_among(members: dict[str, Any]) -> dict[str, Any]:
    """Without text, records, time stamps and tables of a few columns."""
    arrays = {
        name: one
        for name, one in members.items()
        if isinstance(one, h5py.Dataset) and one.dtype.kind in "uif" and one.ndim > 1 and one.size
    }

    def with_planes(narrowest: int) -> dict[str, Any]:
        return {name: one for name, one in arrays.items() if _has_plane(one, narrowest)}

    return with_planes(_NARROWEST_PLANE) or with_planes(0)


def _has_plane(dataset: Any, narrowest: int) -> bool:
    sides = [length for length in dataset.shape if length > _LONGEST_TUPLE]
    is_wide = len(sides) > 2 or (len(sides) == 2 and min(sides) >= narrowest)
    return is_wide or attributes.names_its_plane(dataset)


def _grids(datasets: dict[str, Any]) -> dict[str, list[list[str]]]:
    """Each image's datasets, by time point and channel. Those of a ragged hyperstack stay apart."""
    hyperstacks: dict[str, dict[tuple[int, int], str]] = defaultdict(dict)
    for match in filter(None, map(_IN_HYPERSTACK.fullmatch, datasets)):
        hyperstacks[match[1]][int(match[2]), int(match[3])] = match[0]
    grids = {name: [[name]] for name in datasets}
    for way, names in hyperstacks.items():
        times, channels = (sorted(set(numbers)) for numbers in zip(*names, strict=True))
        kinds = {(datasets[name].shape, datasets[name].dtype) for name in names.values()}
        places = product(range(times[0], times[-1] + 1), channels)
        if len(kinds) == 1 and all(place in names for place in places):
            for name in names.values():
                del grids[name]
            grids[f"{way}hyperstack"] = [[names[t, c] for c in channels] for t in times]
    return grids


def _stored(path: Path, file: Any, grid: list[list[str]], layout_only: bool) -> StoredImage:
    names = np.array(grid)
    try:
        sources = {one.resolve() for name in names.flat for one in complete_files(file[name])}
    except HushError as error:
        return StoredImage(partial(_fail, str(error)), (path,))
    paths, first = (path, *sorted(sources - {path.resolve()})), file[grid[0][0]]
    image = attributes.described(first)
    pixels = DatasetArray(paths, names.squeeze(), first, image.axes)
    outer = (axis for axis, length in zip("TC", names.shape, strict=True) if length > 1)
    axes = "".join(UNNAMED if axis in image.axes else axis for axis in outer) + image.axes
    return StoredImage(partial(_open, replace(image, axes=axes), pixels, layout_only), paths)


def _open(image: Image, pixels: DatasetArray, layout_only: bool) -> Image:
    is_small = math.prod(pixels.shape) * pixels.dtype.itemsize <= LARGEST_READ
    return replace(image, data=pixels.read() if is_small and not layout_only else as_array(pixels))


def _fail(reason: str) -> NoReturn:
    raise HushError(reason)
