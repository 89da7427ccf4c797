"""Which files an array is still being read from, so that saving it never replaces one."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from graphlib import TopologicalSorter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import DataNode, GraphNode, Task, TaskRef

from napari_hush.aliases import AnyArray
from napari_hush.image.arrays import is_lazy
from napari_hush.tiling.graph import TileLayer

#: Their functions open no file unless they are given its name.
_KNOWN_PACKAGES = {"_operator", "builtins", "dask", "napari_hush", "numpy"}


def files_read(array: AnyArray) -> set[Path] | None:
    """The files and stores behind an array, or None if some of its pixels may come from any."""
    if not is_lazy(array):
        return _files_of(array)
    graph = array.dask
    files: set[Path] = set()
    # Indices, names and templates of zeros hold no pixels, so the step after them may read a file.
    with_pixels: set[str] = set()
    for name in TopologicalSorter(graph.dependencies).static_order():
        layer, sources = graph.layers[name], graph.dependencies[name]
        if sources & with_pixels or (sources and isinstance(layer, TileLayer)):
            with_pixels.add(name)
            continue
        for task in layer.values():
            if not sources and isinstance(task, GraphNode) and task.dependencies:
                continue
            parts = list(_parts(task))
            found = {path for part in parts for path in _files_of(part)}
            if not found and any(map(_is_opaque, parts)):
                return None
            if found or any(map(_holds_pixels, parts)):
                with_pixels.add(name)
            files |= found
    return files


def _holds_pixels(part: Any) -> bool:
    shape = getattr(part, "shape", None)
    return isinstance(shape, tuple) and len(shape) > 1 and all(shape)


def _parts(task: Any) -> Iterator[Any]:
    """A task's functions and arguments, however they are nested."""
    if isinstance(task, DataNode):
        inner = [task.value]
    elif isinstance(task, Task):
        inner = [task.func, task.args, task.kwargs]
    elif isinstance(task, partial):
        inner = [task.func, task.args, task.keywords]
    elif isinstance(task, Mapping):
        inner = list(task.values())
    elif isinstance(task, list | tuple):
        inner = list(task)
    else:
        if not isinstance(task, TaskRef):
            yield task
        return
    for part in inner:
        yield from _parts(part)


def _files_of(part: Any) -> set[Path]:
    names: Any = ()
    if isinstance(part, str | PathLike):
        names = [part]
    elif isinstance(part, np.memmap):
        names = [part.filename]
    elif isinstance(part, np.ndarray):
        names = part.flat if part.dtype.kind in "UO" else _files_of(part.base)
    elif store := getattr(part, "store_path", None):
        # A Zarr array, in a folder or in a ZIP file.
        root = getattr(store.store, "root", None)
        names = [Path(root, store.path) if root else getattr(store.store, "path", None)]
    elif hasattr(part, "shape"):
        names = getattr(part, "paths", ())
    paths = (Path(name) for name in names if name and isinstance(name, str | PathLike))
    return {path.resolve() for path in paths if _exists(path)}


def _exists(path: Path) -> bool:
    # Path.exists raises for text that is too long to be a name.
    return os.path.exists(path)  # noqa: PTH110


def _is_opaque(part: Any) -> bool:
    """Whether it may read a file without naming it."""
    if isinstance(part, np.ndarray | np.generic | np.dtype):
        return False
    if store := getattr(part, "store_path", None):
        return type(store.store).__name__ != "MemoryStore"
    package = (getattr(part, "__module__", None) or "builtins").partition(".")[0]
    return (callable(part) or hasattr(part, "shape")) and package not in _KNOWN_PACKAGES
