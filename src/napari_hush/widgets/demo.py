"""The demo with a display."""

import napari


def open_demo() -> None:
    viewer = napari.Viewer(title="Hush")
    viewer.open_sample("napari-hush", "tissue")
    viewer.window.add_plugin_dock_widget("napari-hush", "Denoise")
    napari.run()
