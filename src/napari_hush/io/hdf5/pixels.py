"""The pixels of HDF5 datasets as one array, of which any window can be read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_hush.aliases import Array, Index
from napari_hush.errors import HushError
from napari_hush.io.hdf5.files import opened
from napari_hush.io.stored import reading
from napari_hush.io.windows import bounded

#: Of a dataset without chunks, so many rows and columns are read together, up to so many pixels.
_EDGE, _MOST_PIXELS = 512, 2**20


class DatasetArray:
    """A grid of like datasets, mostly of one. The file is opened for each read, and then closed."""

    def __init__(self, paths: Sequence[Path], names: Array, first: Any, axes: str) -> None:
        """`paths` start with the file that has these `names`. `axes` are those of one dataset."""
        self.paths, self._names = tuple(path.absolute() for path in paths), names
        self._stored = first.shape, first.dtype
        self._source_sizes = {path: path.stat().st_size for path in self.paths[1:]}
        self.shape, self.dtype = (*names.shape, *first.shape), np.dtype(first.dtype.name)
        self.ndim = len(self.shape)
        self.chunks = (*[1] * names.ndim, *(first.chunks or _runs(first.shape, axes)))

    def __getitem__(self, window: tuple[Any, ...]) -> Array:
        with reading(self.paths[0]):
            return self.read(window)

    def read(self, window: tuple[Any, ...] = ()) -> Array:
        """Its errors do not name the file."""
        window = (*window, *[slice(None)] * (self.ndim - len(window)))
        box, within = zip(*map(bounded, window, self.shape), strict=True)
        out = np.empty([part.stop - part.start for part in box], self.dtype)
        if out.size:
            self._require_same_sources()
            grid, part = box[: self._names.ndim], box[self._names.ndim :]
            with opened(self.paths[0]) as file:
                for place, name in np.ndenumerate(self._names[grid]):
                    dataset = file[name]
                    if (dataset.shape, dataset.dtype) != self._stored:
                        raise HushError("it has changed since it was opened. Open it again.")
                    out[place] = dataset[part]
        return np.asarray(out[within])

    def _require_same_sources(self) -> None:
        for path, size in self._source_sizes.items():
            if not path.is_file() or path.stat().st_size != size:
                raise HushError(f"its source {path} was moved or changed. Open it again.")


def _runs(shape: Index, axes: str) -> Index:
    """Axes after the plane's lie between its pixels, so they are read with it."""
    runs, room = [1] * len(shape), _MOST_PIXELS
    for axis in reversed(range(min(map(axes.index, "YX")), len(shape))):
        runs[axis] = min(shape[axis], _EDGE, room)
        room //= runs[axis]
    return tuple(runs)
