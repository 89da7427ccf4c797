"""Whether a locked or given noise fits the image that it is used on."""

import math
from collections.abc import Sequence

import numpy as np

from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.findings import of_traits
from napari_hush.noise.patterns import Patterns
from napari_hush.noise.regions import Regions
from napari_hush.noise.strength import TOLERANCE, strength_ratios
from napari_hush.noise.traits import ChannelNoise, Traits

_CORRELATION_GAP = 0.25
#: In cycles a pixel.
_FREQUENCY_GAP = 0.005


def misfit_sentence(
    channels: Sequence[tuple[str, ChannelStats]], *, locked: bool, adapts: bool
) -> str:
    """Of the first of these named channels that it does not fit. It is empty if it fits all."""
    reasons = [
        (name, reason) for name, stats in channels if (reason := _reason(stats, adapts=adapts))
    ]
    if not reasons:
        return ""
    (name, reason), *others = reasons
    where = f"channel {name}" if name else "this image"
    where += f" and {len(others)} more" if others else ""
    advice = "Unlock it, or lock an image taken alike" if locked else "Leave it to be measured"
    return f"The {'locked' if locked else 'given'} noise does not fit {where}: {reason}. {advice}."


def _reason(stats: ChannelStats, *, adapts: bool) -> str:
    """A method that does not adapt goes by the line alone."""
    told, found = stats.description, stats.without_given().description
    if adapts and (reason := _traits(told.traits, found.traits)):
        return reason
    # A map is read from each image, and so fits any strength.
    if (adapts and told.traits.mapped) or not stats.sampled.live:
        return ""
    return _strength(told, found, stats.sampled.live) or _kind(told, found)


def _traits(told: Traits, found: Traits) -> str:
    if told.mosaic != found.mosaic:
        return f"it is {'a' if found.mosaic else 'no'} colour mosaic"
    unknown = [one for one in of_traits(found) if one not in of_traits(told)]
    if unknown:
        return f"it has {' and '.join(unknown)}, which the model lacks"
    return _patterns(told.patterns, found.patterns)


def _patterns(told: Patterns, found: Patterns) -> str:
    sizes = {
        "row stripes are": (found.row_stripes, told.row_stripes),
        "column stripes are": (found.column_stripes, told.column_stripes),
        "ripple is": (found.ripple, told.ripple),
    }
    for subject, (own, given) in sizes.items():
        if own > TOLERANCE**2 * given:
            return f"its {subject} {own / given:.1f} times as strong"
    gap = math.dist((found.ripple_y, found.ripple_x), (told.ripple_y, told.ripple_x))
    return "its ripple has another frequency" if found.ripple and gap > _FREQUENCY_GAP else ""


def _strength(told: ChannelNoise, found: ChannelNoise, samples: Regions) -> str:
    if not told.line.typical:
        return "it has noise, which stays" if found.line.typical else ""
    if not found.line.typical:
        return "it has none, so detail is lost"
    ratio, by_level = strength_ratios(found.line, told.line, samples)
    if ratio > TOLERANCE:
        return f"its own is {ratio:.1f} times as strong, so noise stays"
    if ratio < 1 / TOLERANCE:
        return f"its own is {ratio:.0%} as strong, so detail is lost"
    if by_level.max() > TOLERANCE**2 or by_level.min() < TOLERANCE**-2:
        return "its own follows brightness in another way"
    return ""


def _kind(told: ChannelNoise, found: ChannelNoise) -> str:
    if np.abs(found.line.correlations(2) - told.line.correlations(2)).max() > _CORRELATION_GAP:
        return (
            f"its own is {'coarser' if found.line.grain_area > told.line.grain_area else 'finer'}"
        )
    uneven = [one for one in found.findings if one.startswith(("stronger", "differing"))]
    if uneven and not told.traits.mapped:
        return f"its own is {uneven[0]}"
    return ""
