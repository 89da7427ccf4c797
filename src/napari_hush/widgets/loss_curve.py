"""A plot of the losses so far."""

from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator

from napari_hush.training.report import Report
from napari_hush.widgets.plot import Plot


class LossCurve(Plot):
    _shown = 0

    def show(self, reports: Sequence[Report], unit: str) -> None:
        if len(reports) == self._shown:
            return
        self._shown = len(reports)
        self.axes.clear()
        for label, losses in (
            ("training", [(r.done, r.loss) for r in reports]),
            ("held out", [(r.done, r.validation_loss) for r in reports if r.validation_loss]),
        ):
            if losses:
                self.axes.plot(*zip(*losses, strict=True), ".-", label=label)
        self.axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self.draw(unit, "loss")
