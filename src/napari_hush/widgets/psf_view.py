"""A PSF from above and from the side, with its widths."""

from collections.abc import Sequence

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from napari_hush.aliases import Array
from napari_hush.optics.widths import widths
from napari_hush.widgets.plot import INK

#: It brings out the faint rings and the haze.
_GAMMA = 0.35


class PsfView:
    def __init__(self) -> None:
        self._figure = Figure(figsize=(3, 1.2), layout="constrained", facecolor="none")
        self.canvas = FigureCanvasQTAgg(self._figure)
        self.canvas.setStyleSheet("background: transparent")
        self.canvas.setToolTip("The PSF, with its full widths at half maximum.")
        self.canvas.setFixedHeight(110)
        self.canvas.hide()

    def show(self, psf: Array, voxel: Sequence[float]) -> None:
        """The voxel is in µm along Z, Y and X, with 0 for what is not known."""
        z, y, x = (
            f"{width * size:.2g} µm" if size else f"{width:.1f} {unit}"
            for width, size, unit in zip(widths(psf), voxel, ("planes", "px", "px"), strict=True)
        )
        views = {f"XY: {x if x == y else f'{x} × {y}'} wide": (psf[len(psf) // 2], voxel[1])}
        if len(psf) > 1:
            views[f"XZ: {z} deep"] = psf[:, psf.shape[1] // 2], voxel[0]
        self._figure.clear()
        for number, (title, (plane, step)) in enumerate(views.items(), 1):
            axes = self._figure.add_subplot(1, len(views), number)
            aspect = step / voxel[2] if step and voxel[2] else 1
            axes.imshow(plane, cmap="magma", norm=PowerNorm(_GAMMA, 0), aspect=aspect)
            axes.set_title(title, color=INK, fontsize=8, pad=3)
            axes.set_axis_off()
        self.canvas.show()
        self.canvas.draw()
