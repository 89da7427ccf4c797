"""Finding a movie's regions: bright objects, and other places that respond."""

import math
import threading
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
import skimage
from scipy.ndimage import gaussian_filter, maximum, maximum_filter

from napari_hush.aliases import Array, Index, Progress, Window
from napari_hush.kernels.means import triangle_mean, triangle_taps
from napari_hush.noise.sampling import spread_cells
from napari_hush.noise.traits import ChannelNoise
from napari_hush.quality.regions.blocks import ImagePair, span_of, with_nan
from napari_hush.quality.regions.outlines import Outlines, RegionMask, relative, whole
from napari_hush.quality.regions.responses import STEPS, raised
from napari_hush.tiling.scheduling import map_in_threads

#: The smoothing suits spots and small cells. After it, every second pixel tells enough.
_RADIUS, _STRIDE = 3, 2
#: In σ. Noise reaches it about once in ten million tries.
_PLAIN = 5.3
#: In σ, above the largest response of a usual pixel, which noise alone makes 2 to 3.5.
_PEAKED = 3
#: If more than this share of the field responds outside all regions, it is one more.
_BROAD = 0.25
#: The width of the blur that gives a bright region's background, in pixels.
_BACKGROUND = 8
#: A region reaches down to this share of its peak.
_RIM = 0.35
#: A block's first frames have no baseline, so blocks are much longer than that.
_BLOCK_FRAMES = 128
#: Of regions, and of regions times frames.
_MOST_REGIONS, _MOST_VALUES = 1000, 2**20
#: Each pixel of a lazy result must be denoised, so only a box of this size is searched.
_LAZY_PIXELS, _LAZY_BOX = 2**22, {"T": 128, "Z": 4}
_MOST_CANDIDATES = 16

Noises = Callable[[Index], Sequence[ChannelNoise]]


def searched_box(pair: ImagePair, group: Index) -> list[slice]:
    """Along the axes in a group: all of them, or the part of a lazy movie that shows most."""
    image = pair.noisy
    names, lengths = image.axes_in_group, image.shape_in_group
    if not pair.is_lazy or math.prod(lengths) <= _LAZY_PIXELS:
        return [slice(0, length) for length in lengths]
    sizes = [min(_LAZY_BOX[name], image.length(name)) for name in names[:-2]]
    edge = math.isqrt(_LAZY_PIXELS // math.prod(sizes))
    sizes += [min(edge, length) for length in lengths[-2:]]
    grid = (1, *(length // size for length, size in zip(lengths[1:], sizes[1:], strict=True)))
    boxes = [
        [slice(n * size, (n + 1) * size) for n, size in zip(cell, sizes, strict=True)]
        for cell in islice(spread_cells(grid), _MOST_CANDIDATES)
    ]

    def contrast(box: list[slice]) -> float:
        frame = pair.read_noisy(image.window_in_group(group, [0, *box[1:]]))
        return float(triangle_mean(_filled(with_nan(frame[0, ..., 0])), _RADIUS).std())

    return max(boxes, key=contrast)


def find_outlines(
    pair: ImagePair, groups: Sequence[Index], box: list[slice], noises: Noises, progress: Progress
) -> Outlines | None:
    """From the noisy movie alone. They hold for all channels."""
    image, axes = pair.noisy, pair.noisy.axes
    parts = {group: image.window_in_group(group, box) for group in groups}
    blocks = [(g, one) for g, part in parts.items() for one in pair.windows(part, _BLOCK_FRAMES)]
    volume = [span_of(parts[groups[0]], axes, name) for name in "ZYX"]
    maps = np.zeros((2, *(span.stop - span.start for span in volume)), np.float32)
    lock = threading.Lock()

    def search(block: tuple[Index, Window]) -> None:
        group, window = block
        frames = with_nan(pair.read_noisy(window))
        place = [span_of(relative(window, parts[group]), axes, name) for name in "ZYX"]
        for sample, noise in enumerate(noises(group)):
            if noise.line.typical and len(frames) > 2:
                found = _activity_and_brightness(frames[..., sample], noise)
                with lock:
                    np.maximum(maps[:, *place], found, out=maps[:, *place])

    map_in_threads(search, blocks, progress)
    most = min(_MOST_REGIONS, max(_MOST_VALUES // box[0].stop, 2)) // 2
    labels, flattered = _labelled(maps[0], maps[1], most)
    if not labels.any():
        return None
    everywhere = np.zeros([image.length(name) for name in "ZYX"], labels.dtype)
    everywhere[*volume] = labels
    order = ["ZYX".index(name) for name in (axes if "Z" in axes else "Z" + axes) if name in "ZYX"]
    found = everywhere.transpose(order)[... if "Z" in axes else 0]
    spans = dict(zip(image.axes_in_group, box, strict=True))
    window = tuple(spans.get(name, span) for name, span in zip(axes, whole(image), strict=True))
    spread = found.reshape([image.length(name) if name in "ZYX" else 1 for name in axes])
    patch = RegionMask(RegionMask(spread, whole(image)).within(window), window)
    return Outlines([patch], found=found, flattered=flattered)


def _activity_and_brightness(frames: Array, noise: ChannelNoise) -> Array:
    """For each voxel, in σ: its largest response, and its mean above the background."""
    unit, level = noise.line.typical, noise.line.level
    line = noise.line.rescaled(1 / unit, -level / unit)
    scaled = _filled(((frames - level) / unit).clip(-1e12, 1e12).astype(np.float32))
    smooth = triangle_mean(scaled, _RADIUS)
    share = line.filtered_variance(triangle_taps(_RADIUS))
    traces = np.moveaxis(smooth[..., ::_STRIDE, ::_STRIDE], 0, -1).copy()
    variances = raised(share * line.deviation(traces) ** 2, traces)
    scores = [np.abs(step.of(traces)) / step.error(variances) for step in STEPS[:2]]
    activity = np.nan_to_num(np.fmax.reduce(np.fmax(*scores), -1))
    activity = activity.repeat(_STRIDE, 1).repeat(_STRIDE, 2)[
        :, : smooth.shape[2], : smooth.shape[3]
    ]
    mean = smooth.mean(0)
    # Fixed patterns do not average out, so a bright region must show in a few frames.
    error = np.sqrt(share / min(len(frames), 16)) * line.deviation(mean)
    above = mean - gaussian_filter(mean, _BACKGROUND, axes=(1, 2))
    return np.array([triangle_mean(activity.astype(np.float32), 1), above / error])


def _filled(frames: Array) -> Array:
    """A missing pixel takes its mean along the first axis, so that it does not respond."""
    if (known := ~np.isnan(frames)).all():
        return frames
    means = np.nansum(frames, 0) / known.sum(0).clip(1)
    return np.where(known, frames, means).astype(np.float32)


def _labelled(activity: Array, brightness: Array, most: int) -> tuple[Array, list[int]]:
    """Numbered from the most active, with the numbers of those that their activity outlines.

    Brightness comes first, since the mean's noise has no part in any response.
    """
    labels = _outlined(brightness, _PLAIN, np.zeros(activity.shape, bool), most)
    bright = int(labels.max())
    # Noise gives each pixel a largest response, and a flash lifts all. Neither makes a peak.
    above = activity - np.median(activity, (1, 2), keepdims=True)
    active = _outlined(above, _PEAKED, labels > 0, most)
    labels[active > 0] = active[active > 0] + bright
    outlined = int(labels.max())
    if np.mean(rest := (labels == 0) & (activity > _PLAIN)) > _BROAD:
        labels[rest] = outlined + 1
    numbers = np.zeros(labels.max() + 1, labels.dtype)
    if labels.any():
        highest = maximum(activity[labels > 0], labels[labels > 0], range(1, len(numbers)))
        numbers[1 + np.argsort(np.negative(highest))] = range(1, len(numbers))
    return numbers[labels], numbers[bright + 1 : outlined + 1].tolist()


def _outlined(scores: Array, least: float, taken: Array, most: int) -> Array:
    """The highest peaks that are not taken, each down to its rim."""
    is_peak = scores == maximum_filter(scores, (3, 4 * _RADIUS - 1, 4 * _RADIUS - 1))
    # The smoothing mirrors the border, and leaves more noise there.
    inner = np.zeros(scores.shape, bool)
    inner[:, _RADIUS:-_RADIUS, _RADIUS:-_RADIUS] = True
    places = np.flatnonzero(is_peak & inner & (scores >= least) & ~taken)
    places = places[np.argsort(-scores.flat[places], kind="stable")][:most]
    seeds = np.zeros(scores.shape, np.uint16)
    seeds.flat[places] = 1 + np.arange(len(places))
    rims = _RIM * np.append(least, scores.flat[places])
    basins = skimage.segmentation.watershed(-scores, seeds, mask=(scores > rims[0]) & ~taken)
    return np.where(scores > rims[basins], basins, seeds).astype(np.uint16)
