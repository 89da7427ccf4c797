"""Reading a noisy image and its result in blocks of a bounded size."""

from dataclasses import dataclass

import dask.array as da
import numpy as np

from napari_hush.aliases import AnyArray, Array, Window
from napari_hush.image.arrays import is_lazy
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.quality.slabs import as_planes
from napari_hush.tiling.scheduling import read_now

_PIXELS = 2**22


@dataclass(frozen=True)
class ImagePair:
    noisy: Image
    result: AnyArray

    @property
    def is_lazy(self) -> bool:
        return is_lazy(self.noisy.data) or is_lazy(self.result)

    def windows(self, part: Window, least_frames: int = 1) -> list[Window]:
        """They follow a lazy image's chunks, so that each is computed once."""
        pieces = [one[part] for one in (self.result, self.noisy.data)]
        shape, axes = pieces[0].shape, self.noisy.axes
        lazy = next(filter(is_lazy, pieces), None)
        planes = [n if name in "YXS" else 1 for name, n in zip(axes, shape, strict=True)]
        sizes = list(planes if lazy is None else lazy.chunksize)
        if "T" in axes:
            time = axes.index("T")
            sizes[time] = min(sizes[time] * -(-least_frames // sizes[time]), shape[time])
        while np.prod(sizes) > _PIXELS:
            longest = max((axes.index("Y"), axes.index("X")), key=sizes.__getitem__)
            longest = longest if sizes[longest] > 1 else int(np.argmax(sizes))
            sizes[longest] = -(-sizes[longest] // 2)
        for axis in (axes.index(name) for name in "TZ" if name in axes):
            sizes[axis] = min(sizes[axis] * (_PIXELS // int(np.prod(sizes))), shape[axis])
        return [
            tuple(
                slice(outer.start + inner.start, outer.start + inner.stop)
                for inner, outer in zip(window, part, strict=True)
            )
            for window in da.core.slices_from_chunks(da.core.normalize_chunks(sizes, shape))
        ]

    def read(self, window: Window) -> tuple[Array, Array]:
        """Both images, as `as_frames` gives them."""
        noisy, result = read_now(self.noisy.data[window], self.result[window])
        return as_frames(noisy, self.noisy.axes), as_frames(result, self.noisy.axes)

    def read_noisy(self, window: Window) -> Array:
        return as_frames(read_now(self.noisy.data[window])[0], self.noisy.axes)


def as_frames(piece: Array, axes: str) -> Array:
    """A piece of one group, with the axes T, Z, Y, X and samples."""
    planes = as_planes(piece, axes)
    return planes.reshape(piece.shape[axes.index("T")] if "T" in axes else 1, -1, *planes.shape[1:])


def span_of(window: Window, axes: str, name: str) -> slice:
    return window[axes.index(name)] if name in axes else slice(0, 1)


def with_nan(pixels: Array) -> Array:
    """As floats, with NaN for all that is missing."""
    return np.where(is_known(pixels), pixels, np.float32(np.nan))
