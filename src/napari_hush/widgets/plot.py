"""A small plot that suits napari's dark and light themes alike."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

INK = "#8a9099"


class Plot:
    def __init__(self) -> None:
        figure = Figure(figsize=(3, 1.9), layout="constrained", facecolor="none")
        self.canvas = FigureCanvasQTAgg(figure)
        self.canvas.setStyleSheet("background: transparent")
        self.canvas.setMinimumHeight(170)
        self.canvas.hide()
        self.axes: Axes = figure.add_subplot(facecolor="none")

    def draw(self, across: str, up: str, *, legend_above: bool = False) -> None:
        axes = self.axes
        if axes.get_legend_handles_labels()[0]:
            look: dict[str, Any] = {"frameon": False, "labelcolor": INK, "fontsize": 8}
            if legend_above:
                look |= {"loc": (0, 1), "ncols": 2}
            axes.legend(**look)
        axes.set_xlabel(across, color=INK, fontsize=8)
        axes.set_ylabel(up, color=INK, fontsize=8)
        axes.tick_params(colors=INK, labelsize=8)
        axes.spines[:].set_color(INK)
        self.canvas.setVisible(bool(axes.lines))
        self.canvas.draw()
