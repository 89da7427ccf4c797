"""Each region's mean in each frame, block by block."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from napari_hush.aliases import Array, Index, Progress, Window
from napari_hush.errors import HushError
from napari_hush.noise.defects import without_defects
from napari_hush.noise.traits import ChannelNoise
from napari_hush.quality.regions.blocks import ImagePair, as_frames, span_of, with_nan
from napari_hush.quality.regions.outlines import SURROUNDINGS, Outlines, relative
from napari_hush.quality.slabs import Slab
from napari_hush.tiling.scheduling import map_in_threads, read_now

#: Of regions times frames. Their sums and means take about 150 bytes for each.
_MOST_VALUES = 2**24


class Means(NamedTuple):
    """One channel's. Arrays have a row for each label, and NaN in a frame without pixels."""

    #: A region's surroundings have its label's negative. Only an image without frames has any.
    labels: Array
    pixels: Array
    raw: Array
    denoised: Array
    #: The raw mean, but with what the result took of stripes and hot pixels taken off.
    plain: Array
    #: Of the raw mean.
    variance: Array

    def of_rows(self, rows: Array) -> "Means":
        return Means(*(field[rows] for field in self))


class _Sums(NamedTuple):
    labels: Array
    frames: slice
    #: Along the fields of `Means`, labels, frames and samples.
    values: Array


def means_of(
    pair: ImagePair,
    group: Index,
    outlines: Outlines,
    noises: Sequence[ChannelNoise],
    progress: Progress,
) -> list[Means]:
    """For each of a group's samples. Blocks without a region are not read."""
    image = pair.noisy
    corners = np.array([[(s.start, s.stop) for s in one.window] for one in outlines.patches])
    box = [slice(*span) for span in zip(corners.min(0)[:, 0], corners.max(0)[:, 1], strict=True)]
    part = image.window_in_group(group, [box[image.axes.index(a)] for a in image.axes_in_group])
    blocks = map_in_threads(
        lambda window: list(_in_block(pair, window, outlines, noises)), pair.windows(part), progress
    )
    found = [sums for block in blocks for sums in block]
    labels = np.unique(np.concatenate([np.empty(0, int), *(sums.labels for sums in found)]))
    frames = span_of(part, image.axes, "T").stop
    if len(labels) * frames > _MOST_VALUES:
        raise HushError(
            f"{len(labels):,} regions in {frames:,} frames are too many to trace at once. Check "
            "fewer regions, or a part of the movie."
        )
    totals = np.zeros((5, len(labels), frames, image.samples))
    for sums in found:
        totals[:, np.searchsorted(labels, sums.labels), sums.frames] += sums.values
    return [_averaged(labels, totals[..., n], noise) for n, noise in enumerate(noises)]


def _averaged(labels: Array, totals: Array, noise: ChannelNoise) -> Means:
    pixels = np.where(totals[0] > 0, totals[0], np.nan)
    raw, denoised, cleaned, variance = totals[1:] / pixels
    plain = denoised.clip(np.minimum(raw, cleaned), np.maximum(raw, cleaned))
    # The level must not follow the noise, or a frame that is dark by chance would seem exact.
    usual = totals[1].sum(1, keepdims=True) / totals[0].sum(1, keepdims=True).clip(1)
    by_line = np.maximum(noise.line.deviation(usual), noise.line.deviation(denoised)) ** 2
    independent = np.maximum(pixels / max(noise.line.grain_area, 1), 1)
    variance = np.maximum(variance, by_line) / independent
    # One photon in the dark is no response.
    variance += (noise.line.gain / pixels) ** 2
    return Means(labels, totals[0].astype(int), raw, denoised, plain, variance)


def _in_block(
    pair: ImagePair, window: Window, outlines: Outlines, noises: Sequence[ChannelNoise]
) -> Iterator[_Sums]:
    axes, is_still, fields = pair.noisy.axes, pair.noisy.length("T") == 1, None
    for patch in outlines.patches:
        if (overlap := patch.overlap(window)) is None:
            continue
        labels = _whole_numbers(as_frames(read_now(patch.within(overlap))[0], axes)[..., 0])
        if not labels.any():
            continue
        if is_still:
            nearby = maximum_filter(labels, 2 * SURROUNDINGS + 1, axes=(2, 3))
            labels = np.where(labels > 0, labels, -nearby)
        fields = fields or _fields(*pair.read(window), noises, is_still)
        part = [span_of(relative(overlap, window), axes, name) for name in "TZYX"]
        frames = span_of(overlap, axes, "T")
        run = (frames.stop - frames.start) // len(labels)
        for number, volume in enumerate(labels):
            if volume.any():
                first = frames.start + number
                pieces = [field[*part][number : number + run] for field in fields]
                yield _summed(volume, pieces, slice(first, first + run))


def _summed(labels: Array, fields: Sequence[Array], frames: slice) -> _Sums:
    labels = np.broadcast_to(labels, fields[0].shape[1:-1])
    places = np.nonzero(labels)
    order = np.argsort(labels[places], kind="stable")
    present, starts = np.unique(labels[places][order], return_index=True)
    z, y, x = (along[order] for along in places)
    values = [with_nan(field[:, z, y, x]) for field in fields]
    known = ~(np.isnan(values[0]) | np.isnan(values[1]))
    parts = [known, *(np.where(known, one, 0) for one in values)]
    sums = [np.add.reduceat(one, starts, 1, dtype=float) for one in parts]
    return _Sums(present, frames, np.array(sums).swapaxes(1, 2))


def _fields(
    noisy: Array, result: Array, noises: Sequence[ChannelNoise], is_still: bool
) -> list[Array]:
    """Both images, the noisy one without the camera's marks, and a variance that is read there."""
    cleaned, variance = with_nan(noisy), np.zeros(noisy.shape, np.float32)
    for sample, noise in enumerate(noises):
        unit, traits = noise.line.typical, noise.traits
        # A trace shows by itself how much stripes and uneven noise add to it. One mean does not.
        if unit and is_still and (traits.is_read or traits.patterns):
            slab = Slab.of("", noisy[0, ..., sample], result[0, ..., sample], noise)
            cleaned[0, ..., sample] -= unit * (slab.pattern + slab.defects)
            variance[0, ..., sample] = unit**2 * slab.variance
        elif unit and traits.hot_pixels:
            cleaned[..., sample] = without_defects(cleaned[..., sample], noise.line)
    return [noisy, result, cleaned, variance]


def _whole_numbers(labels: Array) -> Array:
    values = np.nan_to_num(labels, posinf=-1)
    if (
        values.min() < 0
        or values.max() >= 2**62
        or (values.dtype.kind == "f" and (values % 1).any())
    ):
        raise HushError("Labels must be whole numbers from 1 on, with 0 outside the regions.")
    return values.astype(np.int64)
