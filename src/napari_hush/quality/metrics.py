"""PSNR and SSIM, block by block. Pixels that are missing in either image are left out."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import skimage
from scipy.ndimage import minimum_filter

from napari_hush.aliases import AnyArray, Array, Progress
from napari_hush.errors import HushError
from napari_hush.image.axes import planar
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.parameters import Parameter
from napari_hush.tiling.pairs import reduce_pairs
from napari_hush.tiling.scheduling import compute

DATA_RANGE = Parameter(
    "data_range",
    "Peak",
    "The range of values that the scores are relative to. Left alone, it is 255 for an 8-bit "
    "reference and otherwise the reference's own range.",
    float,
)
_BYTE_PEAK = 255
_WINDOW = 7
_BLOCK = 1024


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
    blocks = reduce_pairs(_block_statistics, reference, image, progress)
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
    pair = [planar(array, reference.axes) for array in (reference.masked.data, pixels)]
    *leading, height, width, _ = pair[0].shape
    window = min(_WINDOW, (min(height, width) - 1) | 1)
    if window < 3:
        raise HushError(f"SSIM needs a plane of 3 × 3 or more, not {height} × {width}. Use PSNR.")
    rows, columns = (
        [slice(start, start + _BLOCK + window - 1) for start in range(0, side - window + 1, _BLOCK)]
        for side in (height, width)
    )
    blocks = list(product(*map(range, leading), rows, columns, range(reference.samples)))
    total, count = 0.0, 0
    for done, block in enumerate(blocks):
        if progress:
            progress(done, len(blocks))
        first, second = (compute(planes[block]).astype(float) for planes in pair)
        scores = _local_similarities(first, second, window, overall.peak)
        total, count = total + scores.sum(), count + scores.size
    if not count:
        raise HushError(f"No {window} × {window} square is free of missing pixels. Use PSNR.")
    return float(total / count)


def _local_similarities(first: Array, second: Array, window: int, peak: float) -> Array:
    known = is_known(first) & is_known(second)
    _, scores = skimage.metrics.structural_similarity(
        np.where(known, first, 0),
        np.where(known, second, 0),
        win_size=window,
        data_range=peak,
        full=True,
    )
    whole: Array = scores[minimum_filter(known, window, mode="constant")]
    return whole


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
