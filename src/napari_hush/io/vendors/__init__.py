"""Microscopes' own files: CZI, ND2, LIF, DV and MRC.

A file's layout and metadata are read once, and a maker's library is imported only then. What reads
the pixels is plain data, which a worker can be sent, and it keeps no file open.
"""

import errno
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari_hush.errors import HushError
from napari_hush.io.part_names import as_file_names
from napari_hush.io.stored import StoredImage
from napari_hush.io.vendors import czi, dv, lif, mrc, nd2
from napari_hush.io.vendors.series import Series, Unreadable

_Finder = Callable[[Path], Sequence[Series | Unreadable]]


def _dv_or_mrc(path: Path) -> Sequence[Series]:
    """DV is a dialect of MRC, and programs write either under the other's name."""
    return dv.find_series(path) if dv.is_dv(path) else mrc.find_series(path)


_FINDERS: dict[str, _Finder] = {
    ".czi": czi.find_series,
    ".nd2": nd2.find_series,
    **dict.fromkeys((".lif", ".lof"), lif.find_series),
    **dict.fromkeys((*dv.SUFFIXES, *mrc.SUFFIXES), _dv_or_mrc),
}
SUFFIXES = tuple(_FINDERS)
_SILENCE = threading.Lock()


def lister(_given: Sequence[Path], layout_only: bool) -> Callable[[Path], list[StoredImage]]:
    return partial(_list_images, layout_only=layout_only)


def read_note(_path: Path) -> dict[str, Any]:
    """Hush writes none of these formats."""
    return {}


def _list_images(path: Path, *, layout_only: bool) -> list[StoredImage]:
    if not path.stat().st_size:
        raise HushError("it is empty. Copy it again.")
    found = _find_series(path)
    if not found:
        raise HushError("it holds no images.")
    parts = as_file_names([one.name for one in found]) if len(found) > 1 else [""]
    return [
        StoredImage(partial(one.open, path.absolute(), lazy=layout_only), (path,), part)
        for one, part in zip(found, parts, strict=True)
    ]


def _find_series(path: Path) -> Sequence[Series | Unreadable]:
    try:
        # The libraries warn of damage and carry on. The finders look for it themselves, and raise.
        with _SILENCE, warnings.catch_warnings(action="ignore"):
            return _FINDERS[f".{path.name.lower().rpartition('.')[2]}"](path)
    except HushError:
        raise
    # A parser meets damage with whatever error it happens to cause.
    except Exception as error:
        # The drive's own errors say more, but for a seek to a place that cannot exist.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise HushError(f"its metadata are truncated or damaged ({error!s:.120}).") from error
