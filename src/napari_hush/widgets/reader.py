"""napari's reader for microscopes' own files and HDF5, which a drop or the File menu calls."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.layers import Image as ImageLayer
from napari.utils.notifications import show_error
from napari.viewer import Viewer

from napari_hush.errors import HushError
from napari_hush.layers import visibility
from napari_hush.layers.opening import open_file


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]] | None:
    """napari has matched the suffix already. An address on the web is left to other plugins."""
    return read if all(name.exists() for name in _paths(path)) else None


def read(path: str | list[str]) -> list[Any]:
    """Files that were dropped as a stack are opened one by one too."""
    viewer = napari.current_viewer()
    try:
        files = list(map(open_file, _paths(path)))
    except HushError as error:
        if viewer is not None:
            # napari's own message comes first, and has the cause only at its end.
            _afterwards(partial(show_error, str(error)))
        raise
    if failures := [failure for opened in files for failure in opened.failures]:
        show_error("\n".join(failures))
    layers = [channel.layer() for opened in files for channel in opened.channels]
    if viewer is not None:
        visibility.watch(viewer.layers)
        # napari adds the layers when this returns, and selects only the last.
        _afterwards(partial(_present, viewer, layers))
    return layers


def _afterwards(action: Callable[[], None]) -> None:
    # A script without a window may read files too, and may have no Qt.
    from qtpy.QtCore import QTimer

    QTimer.singleShot(0, action)


def _present(viewer: Viewer, layers: list[ImageLayer]) -> None:
    from napari_hush.widgets.opening import present

    # A script may have gone on to other layers.
    if viewer.layers.selection.active is layers[-1]:
        present(viewer, layers)


def _paths(path: str | list[str]) -> list[Path]:
    return [Path(name) for name in (path if isinstance(path, list) else [path])]
