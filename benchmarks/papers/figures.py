"""The figures of the patch order experiments."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.protocol import psnr
from napari_hush.aliases import Array
from napari_hush.denoisers.epll.prior import PATCH, patch_order

_STYLES = {"column": "o-C0", "serpentine": "x--C1"}


def _save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=80)


def residuals(clean: Array, noisy: Array, results: dict[str, Array], path: Path) -> None:
    figure = Figure(figsize=(3 * (len(results) + 1), 6.4), layout="constrained")
    above, below = figure.subplots(2, len(results) + 1)
    panels = {"noisy": noisy, **results}
    for top, bottom, (title, image) in zip(above, below, panels.items(), strict=True):
        top.imshow(image, cmap="gray", vmin=0, vmax=255)
        top.set_title(f"{title}: {psnr(clean, image):.2f} dB")
        bottom.imshow(image - clean, cmap="gray", vmin=-60, vmax=60)
        bottom.set_title("less the truth, ±60")
        top.set_axis_off()
        bottom.set_axis_off()
    _save(figure, path)


def rounds(curves: dict[tuple[str, int], list[float]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, first in zip(figure.subplots(1, 2), (1, 4), strict=True):
        for (order, seed), scores in curves.items():
            label = None if seed else order
            axes.plot(range(first, 6), scores[first - 1 :], _STYLES[order], label=label, lw=1)
        axes.set(xlabel="round", ylabel="PSNR (dB)", xticks=range(first, 6))
        axes.legend(title="a line for each seed")
    _save(figure, path)


def unrolled(patch: Array, path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    grid = figure.subplots(2, 2, width_ratios=(1, 3.4))
    for (picture, plot), order in zip(grid, _STYLES, strict=True):
        places = patch_order(order)
        picture.imshow(patch, cmap="gray")
        picture.plot(places % PATCH, places // PATCH, color="C1", lw=1)
        picture.set_axis_off()
        vector = patch.ravel()[places]
        plot.plot(vector, ".-")
        plot.set(
            title=f"{order}: steps add up to {np.abs(np.diff(vector)).sum():.0f}", ylabel="value"
        )
    _save(figure, path)
