"""A plot of the losses so far."""

from collections.abc import Sequence

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_hush.training.report import Report

#: Readable in napari's dark and light themes alike.
_INK = "#8a9099"


class LossCurve:
    def __init__(self) -> None:
        figure = Figure(figsize=(3, 1.9), layout="constrained", facecolor="none")
        self.canvas = FigureCanvasQTAgg(figure)
        self.canvas.setStyleSheet("background: transparent")
        self.canvas.setMinimumHeight(170)
        self.canvas.hide()
        self.axes = figure.add_subplot(facecolor="none")
        self._shown = 0

    def show(self, reports: Sequence[Report], unit: str) -> None:
        if len(reports) == self._shown:
            return
        self._shown = len(reports)
        self.canvas.setVisible(bool(reports))
        axes = self.axes
        axes.clear()
        for label, losses in (
            ("training", [(r.done, r.loss) for r in reports]),
            ("held out", [(r.done, r.validation_loss) for r in reports if r.validation_loss]),
        ):
            if losses:
                axes.plot(*zip(*losses, strict=True), ".-", label=label)
                axes.legend(frameon=False, labelcolor=_INK, fontsize=8)
        axes.set_xlabel(unit, color=_INK, fontsize=8)
        axes.set_ylabel("loss", color=_INK, fontsize=8)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.tick_params(colors=_INK, labelsize=8)
        axes.spines[:].set_color(_INK)
        self.canvas.draw()
