"""A stack whose planes lie in a file each, or a recording whose frames lie in several files."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task

from napari_hush.aliases import AnyArray, Array
from napari_hush.errors import HushError
from napari_hush.image.arrays import is_lazy
from napari_hush.image.image import Image
from napari_hush.io import plane_calibration, values
from napari_hush.io.plane_files import PlaneFile
from napari_hush.io.plane_likeness import require_alike
from napari_hush.io.plane_order import in_natural_order
from napari_hush.io.stored import StoredImage
from napari_hush.io.tiff.reading import split_recording
from napari_hush.tiling.scheduling import read_now

#: The axes along which files can be stacked.
STACK_AXES = ("Z", "T")
#: A smaller stack is read at once, and a smaller file in one piece.
LARGEST_READ = 2**25

#: An image has pixels only if they are large and lazy. Else they are a blank of their shape.
_Images = Mapping[PlaneFile, Image]


class PlaneStack:
    """Making one goes by the names alone, and refuses those that are not one sequence."""

    def __init__(self, paths: Sequence[Path], axis: str, given_axes: str | None = None) -> None:
        """`given_axes` are the user's for the whole stack. They tell frames from slices."""
        self.axis, self.order = axis, in_natural_order(paths)
        self._given_axes = "".join((given_axes or "").upper().replace(",", " ").split())
        #: What speaks against taking the files for one even stack. `check` may add to it.
        self.doubt = self.order.doubt
        self._image: Image | None = None

    @property
    def stored(self) -> StoredImage:
        return StoredImage(self.open, self.order.paths)

    def check(self, tick: Callable[[], None] = lambda: None) -> Image:
        """Open every file, and refuse any that is damaged or unlike the others. It stays lazy."""
        if self._image is None:
            self._image = self._recording(tick) or self._joined(tick)
        return self._image

    def open(self) -> Image:
        image = self.check()
        if image.data.nbytes <= LARGEST_READ:
            image = replace(image, data=read_now(image.data)[0])
        return image.in_order("TZ" + image.axes[2:]) if image.axes.startswith("ZT") else image

    def _recording(self, tick: Callable[[], None]) -> Image | None:
        """ScanImage's files are joined by their pages, since a volume may lie in two."""
        paths = self.order.paths
        if self.axis != "T" or not (found := split_recording(paths, tick)):
            return None
        image, left_over = found
        if left_over:
            more = f"Left out {left_over} of its planes, which fill no whole time point."
            self.doubt = f"{self.doubt} {more}".strip()
        return PlaneFile(paths[0], self.axis).arranged(replace(image, paths=paths))

    def _joined(self, tick: Callable[[], None]) -> Image:
        stacked = {path.absolute() for path in self.order.paths}

        def look_at(path: Path, *, decoded: bool) -> tuple[PlaneFile, Image]:
            tick()
            file = PlaneFile(path, self.axis, self._given_axes, decoded)
            image = file.open(stacked)
            if not (is_lazy(image.data) and image.data.nbytes > LARGEST_READ):
                blank = np.broadcast_to(np.zeros((), image.data.dtype), image.shape)
                image = replace(image, data=blank)
            return file, image

        by_file = dict(look_at(path, decoded=False) for path in self.order.paths)
        if not _are_coded_alike(list(by_file.values())):
            by_file = dict(look_at(path, decoded=True) for path in self.order.paths)
        require_alike({file.path: image for file, image in by_file.items()})
        images = list(by_file.values())
        each, lengths = [one.calibration for one in images], [one.shape[0] for one in images]
        known = plane_calibration.stacked(each, self.axis, lengths, has_gaps=self.order.has_gaps)
        paths = dict.fromkeys([*self.order.paths, *(path for one in images for path in one.paths)])
        return Image(_pixels(by_file), images[0].axes, known, tuple(paths), _shared_recipe(images))


def _are_coded_alike(images: Sequence[Image]) -> bool:
    """A function holds only for the type that it was stated for."""
    first = images[0]
    if values.is_coded(first) and len({image.data.dtype.name for image in images}) > 1:
        return False
    return all(values.are_coded_alike(first.calibration, image.calibration) for image in images)


def _common_type(images: _Images) -> np.dtype[Any]:
    """One that holds the values of every file."""
    common = np.result_type(*{image.data.dtype for image in images.values()}).newbyteorder("=")
    for file, image in images.items():
        if common.kind == "f" and image.data.dtype.name in ("int64", "uint64"):
            raise HushError(
                f"{file.path} holds 64-bit integers, and no type holds both those and the values "
                "of the other files. Convert the files to one type."
            )
    return common


def _pixels(images: _Images) -> AnyArray:
    dtype, shapes = _common_type(images), [image.shape for image in images.values()]
    name = f"hush-planes-{uuid.uuid4().hex}"
    graph = {}
    for number, (file, shape) in enumerate(zip(images, shapes, strict=True)):
        key = (name, number, *[0] * len(shape[1:]))
        # A cluster's workers have other working folders.
        read = partial(_read, replace(file, path=file.path.absolute()), shape, dtype)
        graph[key] = Task(key, read)
    chunks = (tuple(shape[0] for shape in shapes), *((length,) for length in shapes[0][1:]))
    whole = da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))
    if not any(is_lazy(image.data) for image in images.values()):
        return whole
    # Large files are read by their own chunks.
    return da.concatenate(
        [
            image.data.astype(dtype) if is_lazy(image.data) else whole.blocks[number]
            for number, image in enumerate(images.values())
        ]
    )


def _read(file: PlaneFile, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    (pixels,) = read_now(file.open().data)
    if pixels.shape != shape:
        raise HushError(f"{file.path} changed while it was being read. Run it again.")
    return np.asarray(pixels, dtype)


def _shared_recipe(images: Sequence[Image]) -> dict[str, Any] | None:
    """Of planes that are results of the same settings. What each derived is not the stack's."""
    recipes = [
        image.recipe and image.recipe | {"derived": None, "locked": False} for image in images
    ]
    return recipes[0] if all(recipe == recipes[0] for recipe in recipes) else None
