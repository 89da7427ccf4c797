"""The hush command."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import cyclopts

from napari_hush.cli import images, train

app = cyclopts.App(
    name="hush",
    help="Denoising that you can measure on.",
    default_parameter=cyclopts.Parameter(negative_iterable=()),
    result_action="return_value",
)
app.command(images.denoise)
app.command(images.add_noise)
app.command(images.psnr)
app.command(train.train)


@app.command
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
        from napari_hush.demo import compare_methods

        compare_methods(output)


def _has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    named = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(named) or sys.platform in ("darwin", "win32")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments)
    except (ValueError, OSError) as error:
        sys.exit(f"hush: {error}")
