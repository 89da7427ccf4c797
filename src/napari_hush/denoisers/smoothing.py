"""How much plain smoothing an image can take, which sets the classical filters' defaults."""

import numpy as np
from scipy.fft import dctn

from napari_hush.aliases import Array
from napari_hush.image.missing import bridged
from napari_hush.noise.channel_stats import ChannelStats

WIDEST = 3.0
#: A pixel this many σ beyond all its neighbours is a defect.
_SPECK = 10
_LAGS = 16
_WIDTHS = np.geomspace(0.3, WIDEST, 25)


def best_width(stats: ChannelStats) -> float:
    """The Gaussian width of least error, by Stein's unbiased risk estimate on the samples."""
    risks = np.zeros(len(_WIDTHS))
    for region in stats.regions:
        missing = np.isnan(region)
        filled = bridged(region, missing, max(region.shape))
        power = (
            dctn(_without_specks(filled, _SPECK * (stats.sigma + stats.noise.gain)), norm="ortho")
            ** 2
        )
        rows, columns = (_responses(length) for length in region.shape)
        # The sum of power × (1 - response)², less the constant term.
        residual = ((rows**2 @ power) * columns**2 - 2 * (rows @ power) * columns).sum(1)
        noise = stats.noise.variance(region[~missing]).sum() / region.size
        down, across = map(_powers, stats.noise.correlations(_LAGS), region.shape)
        risks += residual + 2 * noise * (rows @ down) * (columns @ across)
    return float(_WIDTHS[risks.argmin()])


def _without_specks(region: Array, height: float) -> Array:
    """Sparing one hot pixel would otherwise count for more than the noise of a whole image."""
    padded = np.pad(region, 1, "reflect")
    around = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    return np.clip(region, np.min(around, axis=0) - height, np.max(around, axis=0) + height)


def _powers(correlations: Array, length: int) -> Array:
    """The power of unit noise at each frequency of the cosine transform."""
    waves = np.cos(np.outer(np.arange(_LAGS), np.arange(length) * np.pi / length))
    powers: Array = 2 * correlations @ waves - 1
    return powers


def _responses(length: int) -> Array:
    """Each width's gain at each frequency of the cosine transform."""
    offsets = np.arange(-4 * WIDEST, 4 * WIDEST + 1)
    taps = np.exp(-0.5 * (offsets / _WIDTHS[:, None]) ** 2)
    waves = np.cos(np.outer(offsets, np.arange(length) * np.pi / length))
    gains: Array = taps / taps.sum(1, keepdims=True) @ waves
    return gains
