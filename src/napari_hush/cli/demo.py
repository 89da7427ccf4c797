"""The demo command."""

import os
import sys
from pathlib import Path


def demo(*, window: bool | None = None, output: Path | None = None) -> None:
    """Open napari on a noisy sample, or without a display compare all methods on it.

    Parameters
    ----------
    window
        Whether to open napari. By default it opens if there is a display.
    output
        Where to write the side-by-side PNG. Giving it skips the window.
    """
    if (_has_display() and output is None) if window is None else window:
        from napari_hush.widgets.demo import open_demo

        open_demo()
    else:
        from napari_hush.cli.demo_table import compare_methods

        compare_methods(output)


def _has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    named = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(named) or sys.platform in ("darwin", "win32")
