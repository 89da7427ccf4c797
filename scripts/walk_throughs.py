"""The walk-throughs of the manual, step by step, for their pictures and their test."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari.viewer import Viewer

from napari_hush.widgets.docking import open_panel

PAGE = Path(__file__).parent.parent / "docs/walk-throughs.md"
#: Presses the button with this text in a panel, and waits for its run.
Press = Callable[[Any, str], object]
Names = dict[str, Any]


def typed(number: int, names: Names) -> Names:
    """The console's names after one of the page's blocks of code."""
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)
    exec(blocks[number], names)
    return names


def _check(viewer: Viewer, press: Press) -> None:
    press(open_panel(viewer, "Check result"), "Check")
    for layer in viewer.layers[-2:]:
        layer.visible = False


def count_spots(viewer: Viewer, press: Press) -> Names:
    viewer.open_sample("napari-hush", "spots")
    press(open_panel(viewer, "Denoise"), "Denoise")
    _check(viewer, press)
    return typed(0, {"viewer": viewer})


def measure_responses(viewer: Viewer, press: Press) -> Names:
    viewer.open_sample("napari-hush", "time_lapse")
    press(open_panel(viewer, "Denoise"), "Denoise")
    names = typed(1, {"viewer": viewer})
    open_panel(viewer, "Check result").regions.value = viewer.layers["cells"]
    _check(viewer, press)
    return typed(2, names)


def sum_beads(viewer: Viewer, press: Press) -> Names:
    viewer.open_sample("napari-hush", "wide_field")
    panel = open_panel(viewer, "Deconvolve")
    optics = {"microscope": "widefield", "na": "1.3", "wavelength": "520", "immersion": "oil"}
    for name, text in optics.items():
        panel.settings.form.fields[name].value = text
    press(panel, "Deconvolve")
    _check(viewer, press)
    return typed(3, {"viewer": viewer})
