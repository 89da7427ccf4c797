"""Recognising a colour camera's raw mosaic.

In any Bayer layout, green less the mean of red and blue alternates like a chessboard. Red less
blue alternates both along rows and along columns.
"""

from collections.abc import Sequence

import numpy as np

from napari_hush.aliases import Array
from napari_hush.image.missing import SHORT_BRIDGE, bridged
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.networks.cells import to_whole_cells
from napari_hush.noise.patterns.regions import stacked
from napari_hush.noise.regions import Regions
from napari_hush.noise.spectra import CELL, band_coefficients

#: What is smooth, what has a period of four pixels, and what alternates.
_BANDS = (0, 6, 11)
_SIGNIFICANCE = 5
#: Of the coarser waves' power. Pale colours alternate with a third of it.
_LEAST_SHARE = 0.25
#: Of their power, lines of one pixel alternate with up to 1.6 times as much.
_OF_A_GRID = 2
#: In normalised units.
_ROUNDING = 1e-4
#: Detail is what a mean over this radius lacks.
_AROUND = 2


def is_mosaic(regions: Sequence[Array]) -> bool:
    """Whether sample regions hold a 2 × 2 mosaic, whose colours denoising would mix."""
    stack = stacked(regions)
    if not len(stack) or min(stack.shape[1:]) < 4 * CELL:
        return False
    if (missing := np.isnan(stack)).any():
        stack = np.stack([bridged(*one, SHORT_BRIDGE) for one in zip(stack, missing, strict=True)])
    # Mirroring upsets the outermost cells.
    bands = band_coefficients(to_whole_cells(stack, CELL), _BANDS)[..., 1:-1, 1:-1]
    # The alternation of a fine grid, or of interpolated noise, is weaker than its coarser waves.
    coarser = np.mean(np.square([bands[0, 1], bands[1, 0], bands[1, 1]]), dtype=float)
    # A sharp grid's is about as strong as those, but they run straight on through the next cell.
    down, across = bands[0, 1].astype(float), bands[1, 0].astype(float)
    straight = min(
        np.mean(down[2:, :, 1:] * down[:2, :, :-1]),
        np.mean(across[1::2, ..., 1:] * across[::2, ..., :-1]),
    )
    least = max(_LEAST_SHARE * coarser, _OF_A_GRID * straight) + _ROUNDING**2
    # A finished picture's green alternates a little too, like a chessboard.
    return _is_steady(bands[2, 2], max(least, coarser)) or (
        _is_steady(bands[2, 0], least) and _is_steady(bands[0, 2], least)
    )


def share_of_room(phases: Regions, variance: float) -> float:
    """A noise's variance over the most that `Regions.phases` have room for.

    Each alone may look like white noise, but what it shares with the one beside it is specimen.
    """
    taps = triangle_taps(_AROUND)
    in_detail = variance * float(1 - 2 * taps[_AROUND] ** 2 + (taps @ taps) ** 2)
    claimed = room = 0.0
    for number in range(0, len(phases), 4):
        height, width = phases.shapes[number + 3]
        four = phases.stack[number : number + 4, :height, :width]
        details = four - triangle_mean(four, _AROUND)
        known = details[:, np.isfinite(details).all(0)].astype(float)
        products = known @ known.T
        for one, other in (0, 1), (0, 2), (3, 1), (3, 2):
            claimed += in_detail * known.shape[1]
            room += np.sqrt(products[one, one] * products[other, other]) - products[one, other]
    return float(claimed / room) if room > 0 else 0


def _is_steady(band: Array, least: float) -> bool:
    """Whether each cell shares more than this power with the next, as noise does not."""
    products = (band[..., 1:, 1:] * band[..., :-1, :-1]).astype(float)
    error = products.std() / np.sqrt(products.size)
    return bool(products.mean() > max(least, _SIGNIFICANCE * error))
