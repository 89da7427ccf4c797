"""The demo without a display: every method on the sample, as a table and a picture."""

import math
import time
from itertools import zip_longest
from pathlib import Path

from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Table

from napari_hush.aliases import Array
from napari_hush.api import denoise, psnr
from napari_hush.denoisers import methods
from napari_hush.io.atomic import unused_name
from napari_hush.layers import sample_data

_COLUMNS = 4


def compare_methods(picture: Path | None) -> None:
    (clean, *_), (noisy, *_) = sample_data.tissue()
    table = Table(
        "method", "PSNR (dB)", "seconds", title=f"Noise of σ {sample_data.SIGMA}, peak 255"
    )
    score = psnr(clean, noisy)
    table.add_row("noisy", f"{score:.2f}", "")
    panels = {"clean": clean, f"noisy, {score:.2f} dB": noisy}
    console = Console(markup=False)
    for name in methods():
        with console.status(f"Running {name}. Its very first run also compiles it."):
            # This leaves compiling and loading out of the time.
            denoise(noisy, name)
            start = time.perf_counter()
            result = denoise(noisy, name)
            seconds = time.perf_counter() - start
        score = psnr(clean, result)
        table.add_row(name, f"{score:.2f}", f"{seconds:.2f}")
        panels[f"{name}, {score:.2f} dB"] = result
    console.print(table)
    picture = picture or unused_name(Path("hush-demo.png"))
    _side_by_side(panels).savefig(picture)
    print(f"Wrote {picture}")


def _side_by_side(panels: dict[str, Array]) -> Figure:
    rows = math.ceil(len(panels) / _COLUMNS)
    figure = Figure(figsize=(5 * _COLUMNS, 5.3 * rows), layout="constrained")
    for axes, title in zip_longest(figure.subplots(rows, _COLUMNS, squeeze=False).flat, panels):
        axes.set_axis_off()
        if title:
            axes.imshow(panels[title], cmap="gray", vmin=0, vmax=255)
            axes.set_title(title, fontsize=16)
    return figure
