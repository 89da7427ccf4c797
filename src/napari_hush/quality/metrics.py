"""PSNR and SSIM, block by block. Pixels that are missing in either image are left out."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import skimage
from scipy.ndimage import minimum_filter

from napari_hush.aliases import AnyArray, Array, Index, Progress
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.parameters import Parameter
from napari_hush.tiling.graph import in_bulk, map_tiles
from napari_hush.tiling.reducing import reduce_blocks
from napari_hush.tiling.tile import Tile, in_plane
from napari_hush.tiling.work import Plans, TileWork

DATA_RANGE = Parameter(
    "data_range",
    "Peak",
    "The range of values that the scores are relative to. Left alone, it is 255 for an 8-bit "
    "reference and otherwise the reference's own range.",
    float,
)
_BYTE_PEAK = 255
_WINDOW = 7


@dataclass(frozen=True)
class Difference:
    mean_square: float
    peak: float

    @property
    def psnr(self) -> float:
        if self.mean_square == 0:
            return math.inf
        _check_peak(self.peak)
        return 20 * math.log10(self.peak) - 10 * math.log10(self.mean_square)


def compared(
    reference: Image,
    image: Image,
    data_range: float | None = None,
    progress: Progress | None = None,
) -> Difference:
    """Without the pixels that either declares to hold no data."""
    if data_range is None and reference.data.dtype.itemsize == 1:
        data_range = _BYTE_PEAK
    return difference(reference.masked.data, image.masked.data, data_range, progress)


def difference(
    reference: AnyArray,
    image: AnyArray,
    data_range: float | None = None,
    progress: Progress | None = None,
) -> Difference:
    if reference.shape != image.shape:
        raise HushError(
            f"The reference has shape {reference.shape}, but the image has shape {image.shape}. "
            "Compare images of the same shape."
        )
    peak = DATA_RANGE.check(data_range)
    if peak == 0:
        raise HushError("The peak, data_range, must be above 0.")
    blocks = reduce_blocks(_block_statistics, [in_bulk(reference), in_bulk(image)], progress)
    squares, counts, lows, highs = np.array(blocks).T
    if not counts.any():
        raise HushError("No pixel is known in both images, so there is nothing to compare.")
    if peak is None:
        peak = _BYTE_PEAK if reference.dtype.itemsize == 1 else highs.max() - lows.min()
    return Difference(float(squares.sum() / counts.sum()), float(peak))


def _block_statistics(reference: Array, image: Array) -> tuple[float, int, float, float]:
    known = is_known(reference)
    values = reference[known].astype(np.float64)
    both = known & is_known(image)
    count = int(both.sum())
    pair = (array[both].astype(np.float64) for array in (reference, image))
    squares = count * skimage.metrics.mean_squared_error(*pair) if count else 0
    return squares, count, values.min(initial=np.inf), values.max(initial=-np.inf)


def similarity(
    reference: Image, pixels: AnyArray, overall: Difference, progress: Progress | None = None
) -> float:
    """The mean SSIM over all planes and channels, with a uniform 7 × 7 window."""
    if overall.mean_square == 0:
        return 1.0
    _check_peak(overall.peak)
    height, width = reference.length("Y"), reference.length("X")
    window = min(_WINDOW, (min(height, width) - 1) | 1)
    if window < 3:
        raise HushError(f"SSIM needs a plane of 3 × 3 or more, not {height} × {width}. Use PSNR.")
    first, second = replace(reference.masked, data=in_bulk(reference.masked.data)), in_bulk(pixels)
    apply = partial(_similarities, reference.samples, window, overall.peak)
    work = TileWork(first, in_plane(window // 2), Plans(_no_plan), apply, second)
    local = map_tiles(first, lambda: work, np.dtype(float), beside=second)
    total, count = np.sum(reduce_blocks(_sum_and_count, [local], progress), 0)
    if not count:
        raise HushError(f"No {window} × {window} square is free of missing pixels. Use PSNR.")
    return float(total / count)


def _sum_and_count(values: Array) -> tuple[float, int]:
    known = values[~np.isnan(values)]
    return known.sum(), known.size


def _no_plan(_group: Index) -> None:
    pass


def _similarities(samples: int, window: int, peak: float, _plan: None, tile: Tile) -> Array:
    """They are NaN for alpha, and where the window is not whole."""
    # The last tile may be smaller than the window.
    margins = (0, window), (0, window), (0, 0)
    both = np.split(np.pad(tile.pixels.astype(float), margins, constant_values=np.nan), 2, -1)
    local = np.full((*tile.core_shape, both[0].shape[-1]), np.nan)
    for sample in range(samples):
        first, second = (one[..., sample] for one in both)
        known = is_known(first) & is_known(second)
        _, scores = skimage.metrics.structural_similarity(
            np.where(known, first, 0),
            np.where(known, second, 0),
            win_size=window,
            data_range=peak,
            full=True,
        )
        is_whole = minimum_filter(known, window, mode="constant")
        local[..., sample] = np.where(is_whole, scores, np.nan)[tile.core]
    return local


def _check_peak(peak: float) -> None:
    if peak == 0:
        raise HushError("The reference is constant, so it sets no peak. Give a data_range above 0.")


class Scores(NamedTuple):
    psnr: float
    ssim: float
    peak: float


def scores(reference: Image, image: Image) -> Scores:
    overall = compared(reference, image)
    return Scores(overall.psnr, similarity(reference, image.masked.data, overall), overall.peak)
