"""Choosing a region, and plotting its raw and denoised trace."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator
from qtpy.QtWidgets import QComboBox, QVBoxLayout, QWidget

from napari_hush.quality.regions.traces import Region
from napari_hush.widgets.plot import INK, Plot

_RESULT_COLOR = "#f08c1a"


class TraceView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.regions: Sequence[Region] = ()
        self.choice, self.plot = QComboBox(), Plot()
        self.choice.setToolTip("The region to plot. Those that the check names come first.")
        # A long name must not widen the dock.
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.choice.setSizeAdjustPolicy(policy)
        self.choice.currentIndexChanged.connect(self._plot)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.choice)
        layout.addWidget(self.plot.canvas)
        self.hide()

    def offer(self, regions: Sequence[Region]) -> None:
        self.choice.clear()
        self.regions = regions
        self.choice.addItems([_title(region) for region in regions])

    def _plot(self, place: int) -> None:
        axes = self.plot.axes
        axes.clear()
        if place < 0:
            return
        region = self.regions[place]
        if len(region.raw) > 1:
            axes.plot(region.raw, color=INK, linewidth=0.8, label="raw")
            axes.plot(region.denoised, color=_RESULT_COLOR, linewidth=1.3, label="denoised")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            self.plot.draw("frame", "mean, grey levels", legend_above=True)
            return
        # One pair of numbers says little, so it is shown among those of the other regions.
        alike = (one for one in self.regions if one.channel == region.channel)
        raw, denoised = np.array([(one.raw[0], one.denoised[0]) for one in alike]).T
        axes.plot(raw, denoised, ".", color=INK, label="all regions")
        axes.plot(region.raw, region.denoised, "o", color=_RESULT_COLOR, label="chosen")
        axes.axline((raw[0], raw[0]), slope=1, color=INK, linestyle=":", linewidth=1)
        self.plot.draw("raw mean", "denoised mean", legend_above=True)


def _title(region: Region) -> str:
    what = "light" if len(region.raw) == 1 else "responses"
    channel = region.channel and f" ({region.channel})"
    return f"Region {region.name}{channel}{region.finding and f': {what} {region.finding}'}"
