"""All that a report says of one image and its result, channel by channel."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.ndimage import gaussian_filter

from napari_hush.aliases import AnyArray, Array, Index, Progress, Window, no_progress
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.noise.model import NoiseModel
from napari_hush.noise.sampling import SampledRegions, spread_windows
from napari_hush.quality import structure
from napari_hush.quality.check import Comparison, Verdict, channel_name
from napari_hush.quality.regions.outlines import Outlines
from napari_hush.quality.regions.traces import Region
from napari_hush.quality.slabs import as_planes
from napari_hush.recipes.recipe import Recipe
from napari_hush.run.checking import Inspection
from napari_hush.run.reblurring import as_seen
from napari_hush.tiling.scheduling import read_now
from napari_hush.tiling.tile import Tile

_MOST_GROUPS = 16
_PICTURE_EDGE, _MOST_CANDIDATES = 192, 8


@dataclass(frozen=True)
class ChannelAssessment:
    #: Its name if the image has one, or else its number. It is empty for an image's only channel.
    channel: str
    #: The noise in words, and its root mean square in the image's units.
    noise: str
    sigma: float
    #: The share of the pixels at which the detector clipped.
    saturated: float
    verdict: str
    sentence: str
    #: The height in the image's units from which spots keep their light, if that could be measured.
    faint_limit: float | None
    faint_sentence: str
    #: The heights of the planted spots, and the share of their light that came back. Both are
    #: empty if no spots were planted.
    curve: tuple[tuple[float, ...], tuple[float, ...]]
    #: One telling window, as float32 with NaN for missing pixels. The residual is in units of the
    #: noise.
    before: Array
    after: Array
    residual: Array
    regions: tuple[Region, ...] = ()


def assess(
    noisy: Image,
    result: AnyArray,
    recipe: Recipe | None,
    progress: Progress = no_progress,
    outlines: Outlines | None = None,
) -> list[ChannelAssessment]:
    """Of very many channels or unnamed planes without regions, some evenly spread ones."""
    inspection = Inspection(noisy, recipe, None, progress, outlines)
    result = noisy.no_data.as_nan(result)
    seen = as_seen(noisy, result, recipe, progress)
    comparison = Comparison(inspection.stats, seen, None, outlines, is_reblurred=seen is not result)
    groups = inspection.groups(math.prod(noisy.group_shape) if outlines else _MOST_GROUPS)
    found = [
        assessment
        for group, verdicts in zip(groups, comparison.verdicts(groups, progress), strict=True)
        for assessment in _of_group(inspection, result, seen, group, verdicts)
    ]
    regions = comparison.tracing.regions
    return [
        replace(one, regions=tuple(region for region in regions if region.channel == one.channel))
        for one in found
    ]


def _of_group(
    inspection: Inspection, result: AnyArray, seen: AnyArray, group: Index, verdicts: list[Verdict]
) -> Iterator[ChannelAssessment]:
    """`seen` is the result as the camera would have seen it."""
    image, curves = inspection.image, inspection.curves(group)
    candidates = list(_candidates(image, seen, group))
    for sample, channel in enumerate(inspection.stats.group(group)):
        pairs = ((window, a[..., sample], b[..., sample]) for window, a, b in candidates)
        window, before, after = max(pairs, key=lambda one: _interest(*one[1:]))
        shown = after if seen is result else _planes(image, window, result)[0][..., sample]
        verdict, curve = verdicts[sample], curves[sample]
        yield ChannelAssessment(
            channel_name(image, group, sample),
            str(NoiseModel.of([channel.description], ())),
            channel.sigma * channel.scale.unit,
            _saturated(channel.sampled),
            verdict.word,
            verdict.sentence,
            curve.limit,
            curve.sentence,
            (curve.heights, curve.shares),
            before.astype(np.float32),
            shown.astype(np.float32),
            structure.residual(Tile.whole(before), after, channel.description),
        )


def _saturated(samples: SampledRegions) -> float:
    ceiling, regions = samples.ceiling, samples.regions
    known = sum(np.count_nonzero(~np.isnan(region)) for region in regions)
    return float(sum(np.count_nonzero(region == ceiling) for region in regions) / max(known, 1))


def _candidates(
    image: Image, result: AnyArray, group: Index
) -> Iterator[tuple[Window, Array, Array]]:
    """Both images in some windows of single planes, as Y, X and samples."""
    for cell in islice(spread_windows(image.shape_in_group, _PICTURE_EDGE), _MOST_CANDIDATES):
        parts = list(cell[:-2])
        for span, length in zip(cell[-2:], image.shape_in_group[-2:], strict=True):
            first = int(
                np.clip(np.r_[span].mean() - _PICTURE_EDGE / 2, 0, max(length - _PICTURE_EDGE, 0))
            )
            parts.append(slice(first, min(first + _PICTURE_EDGE, length)))
        window = image.window_in_group(group, parts)
        before, after = _planes(image, window, image.data, result)
        yield window, before, after


def _planes(image: Image, window: Window, *arrays: AnyArray) -> list[Array]:
    pieces = (as_planes(one, image.axes)[0] for one in read_now(*(one[window] for one in arrays)))
    return [np.where(is_known(one), one, np.nan).astype(float) for one in pieces]


def _interest(before: Array, after: Array) -> tuple[bool, float]:
    """Holes tell most, and then the specimen, and above all what was taken of it."""
    known = ~np.isnan(before + after)
    has_holes = bool(np.any(np.isnan(after) & ~np.isnan(before)))
    if not known.any():
        return has_holes, 0
    shown, taken = (
        gaussian_filter(np.where(known, one - one[known].mean(), 0), 2).std()
        for one in (before, before - after)
    )
    return has_holes, shown + 5 * taken
