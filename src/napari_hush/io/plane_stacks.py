"""A stack whose planes lie in a file each."""

import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isclose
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
from napari_hush.io.plane_order import in_natural_order
from napari_hush.io.reading import list_images
from napari_hush.io.stored import StoredImage
from napari_hush.tiling.scheduling import read_now

#: The axes along which files can be stacked.
STACK_AXES = ("Z", "T")
#: A smaller stack is read at once, and a smaller plane in one piece.
LARGEST_READ = 2**25
#: Formats round a pixel's size differently.
_SIZE_TOLERANCE = 0.01


@dataclass(frozen=True)
class _Plane:
    path: Path
    #: It has pixels only if they are large and lazy. Else they are a blank of their shape and type.
    image: Image
    #: Whether its stored values are turned into measured ones, since other planes' mean otherwise.
    is_decoded: bool


class PlaneStack:
    """Making one goes by the names alone, and refuses those that are not one sequence."""

    def __init__(self, paths: Sequence[Path], axis: str) -> None:
        self.axis, self.order = axis, in_natural_order(paths)
        self._planes: list[_Plane] = []

    @property
    def stored(self) -> StoredImage:
        return StoredImage(self.open, self.order.paths)

    def check(self, tick: Callable[[], None] = lambda: None) -> None:
        """Open every file, and refuse planes that are damaged or unlike the others."""
        if self._planes:
            return

        def look_at(path: Path, *, decoded: bool) -> _Plane:
            tick()
            image = _opened(path, self.axis, decoded)
            if not (is_lazy(image.data) and image.data.nbytes > LARGEST_READ):
                blank = np.broadcast_to(np.zeros((), image.data.dtype), image.shape)
                image = replace(image, data=blank)
            return _Plane(path, image, decoded)

        planes = [look_at(path, decoded=False) for path in self.order.paths]
        if not _are_coded_alike([plane.image for plane in planes]):
            planes = [look_at(path, decoded=True) for path in self.order.paths]
        _require_alike(planes, _size_and_kind)
        _require_one_pixel_size(planes)
        _require_same_channels(planes)
        _common_type(planes)
        self._planes = planes

    def open(self) -> Image:
        self.check()
        images = [plane.image for plane in self._planes]
        data, axes = _pixels(self._planes, self.axis), self.axis + images[0].axes
        each = [image.calibration for image in images]
        known = plane_calibration.stacked(each, self.axis, has_gaps=self.order.has_gaps)
        if data.nbytes <= LARGEST_READ:
            (data,) = read_now(data)
        if axes.startswith("ZT"):
            data, axes = data.swapaxes(0, 1), f"TZ{axes[2:]}"
        return Image(data, axes, known, self.order.paths, _shared_recipe(images))


def _opened(path: Path, axis: str, decoded: bool) -> Image:
    """Without the axis of the stack, which a format may keep at a length of one."""
    stored, *others = list_images(path)
    if others:
        raise HushError(f"{path} holds {1 + len(others)} images, so it is no plane of a stack.")
    image = stored.open()
    if (length := image.length(axis)) > 1:
        holder = "belongs to a set of files that has" if stored.paths[1:] else "has"
        raise HushError(
            f"{path} {holder} {length} planes along {axis} already. It needs no stacking along "
            f"{axis}."
        )
    kept = [n for n, name in enumerate(image.axes) if name in "YX" or image.shape[n] > 1]
    if len(kept) < len(image.axes):
        data = image.data[tuple(slice(None) if n in kept else 0 for n in range(len(image.axes)))]
        image = replace(image, data=data, axes="".join(image.axes[n] for n in kept))
    if set(image.axes) <= set("TZCYXS"):
        # Formats keep colours and channels in different places.
        image = image.in_order("TZCYXS")
    # Planes that declare different no-data values share NaN.
    return values.measured(image).masked if decoded else image


def _are_coded_alike(images: Sequence[Image]) -> bool:
    """A function holds only for the type that it was stated for."""
    first = images[0]
    if values.is_coded(first) and len({image.data.dtype.name for image in images}) > 1:
        return False
    return all(values.are_coded_alike(first.calibration, image.calibration) for image in images)


def _size_and_kind(image: Image) -> str:
    words = {"S": "colour samples", "C": "channels", "Z": "slices", "T": "frames"}
    others = [
        f"{length} {words.get(name, 'pages')}"
        for name, length in zip(image.axes, image.shape, strict=True)
        if name not in "YX"
    ]
    size = f"{image.length('X')} × {image.length('Y')} pixels"
    return f"{size} with {' and '.join(others)}" if others else size


def _require_alike(planes: Sequence[_Plane], describe: Callable[[Image], str]) -> None:
    descriptions = [describe(plane.image) for plane in planes]
    ((usual, count),) = Counter(descriptions).most_common(1)
    if count < len(planes):
        odd = next(n for n, description in enumerate(descriptions) if description != usual)
        more = f" In all, {len(planes) - count} files differ." if len(planes) - count > 1 else ""
        raise HushError(
            f"{planes[odd].path} has {descriptions[odd]}, but "
            f"{planes[descriptions.index(usual)].path} has {usual}. The planes of a stack must be "
            f"alike.{more}"
        )


def _require_one_pixel_size(planes: Sequence[_Plane]) -> None:
    for axis in "XY":
        sizes = [(plane.image.calibration.microns(axis), plane.path) for plane in planes]
        if stated := [(size, path) for size, path in sizes if size]:
            (finest, first), (coarsest, second) = min(stated), max(stated)
            if not isclose(finest, coarsest, rel_tol=_SIZE_TOLERANCE):
                raise HushError(
                    f"{first} has pixels of {finest:g} µm, but {second} of {coarsest:g} µm. The "
                    "planes of a stack must be alike."
                )


def _require_same_channels(planes: Sequence[_Plane]) -> None:
    def labels(image: Image) -> str:
        return ", ".join(filter(None, (channel.get("label") for channel in image.channels)))

    named = [plane for plane in planes if labels(plane.image)]
    # Names that differ in every file are labels of the planes, as ImageJ writes them.
    if len({labels(plane.image) for plane in named}) < len(named):
        _require_alike(named, lambda image: f"the channels {labels(image)}")


def _common_type(planes: Sequence[_Plane]) -> np.dtype[Any]:
    """One that holds the values of every plane."""
    common = np.result_type(*{plane.image.data.dtype for plane in planes}).newbyteorder("=")
    for plane in planes:
        if common.kind == "f" and plane.image.data.dtype.name in ("int64", "uint64"):
            raise HushError(
                f"{plane.path} holds 64-bit integers, and no type holds both those and the values "
                "of the other planes. Convert the planes to one type."
            )
    return common


def _pixels(planes: Sequence[_Plane], axis: str) -> AnyArray:
    dtype, shape = _common_type(planes), planes[0].image.shape
    name = f"hush-planes-{uuid.uuid4().hex}"
    graph = {}
    for number, plane in enumerate(planes):
        key = (name, number, *[0] * len(shape))
        # A cluster's workers have other working folders.
        read = partial(_read, plane.path.absolute(), axis, plane.is_decoded, shape, dtype)
        graph[key] = Task(key, read)
    chunks = ((1,) * len(planes), *((length,) for length in shape))
    whole = da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))
    if not any(is_lazy(plane.image.data) for plane in planes):
        return whole
    # Large planes are read by their own chunks.
    return da.stack(
        [
            plane.image.data.astype(dtype) if is_lazy(plane.image.data) else whole[number]
            for number, plane in enumerate(planes)
        ]
    )


def _read(
    path: Path, axis: str, decoded: bool, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Array:
    (pixels,) = read_now(_opened(path, axis, decoded).data)
    if pixels.shape != shape:
        raise HushError(f"{path} changed while it was being read. Run it again.")
    return np.asarray(pixels, dtype)[None]


def _shared_recipe(images: Sequence[Image]) -> dict[str, Any] | None:
    """Of planes that are results of the same settings. What each derived is not the stack's."""
    recipes = [
        image.recipe and image.recipe | {"derived": None, "locked": False} for image in images
    ]
    return recipes[0] if all(recipe == recipes[0] for recipe in recipes) else None
