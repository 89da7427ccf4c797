"""A plot of how a training compares with the built-in model so far."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from napari_hush.training.report import Report
from napari_hush.widgets.plot import INK, Plot


class GainCurve(Plot):
    def show(self, reports: Sequence[Report], step: str) -> None:
        self.axes.clear()
        if reports:
            steps = [one.done for one in reports]
            gains = np.array([one.gain_db for one in reports], float)
            self.axes.plot(steps, gains, ".-", label="your model")
            errors = np.array([one.gain_error_db for one in reports])
            self.axes.fill_between(steps, gains - errors, gains + errors, alpha=0.25, linewidth=0)
            self.axes.axhline(0, color=INK, linestyle="--", linewidth=1, label="built-in model")
            self.axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self.draw(step, "held-out gain (dB)")
