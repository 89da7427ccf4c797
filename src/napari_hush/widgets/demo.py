"""The demo with a display."""

import napari
from qtpy.QtCore import QTimer

from napari_hush.widgets.docking import open_panel


def open_demo() -> None:
    viewer = napari.Viewer(title="Hush")
    open_panel(viewer, "Denoise")
    viewer.open_sample("napari-hush", "tissue")
    # The canvas has its final size only once the dock has been laid out.
    QTimer.singleShot(100, viewer.reset_view)
    napari.run()
