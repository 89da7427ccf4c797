"""Running a recipe again on samples of its image, with spots of known brightness added."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from napari_hush.aliases import Array, Index, Progress, Window
from napari_hush.image.axes import from_planar, planar
from napari_hush.image.image import Image
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.model import NoiseModel
from napari_hush.noise.sampling import live_pixels, spread_windows
from napari_hush.quality.faint import FaintCurve
from napari_hush.quality.planting import Spots
from napari_hush.quality.slabs import as_planes
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.steps import Step, steps_of
from napari_hush.run.job import Job
from napari_hush.tiling.scheduling import compute

#: In units of the noise's root mean square.
_HEIGHTS = np.array([0.5, 1, 1.4, 1.9, 2.5, 3.3, 4.5, 7, 12])
_EDGE, _DEPTH = 192, 13
_WANTED_SPOTS, _FEWEST_SPOTS = 200, 36
#: The windows that are searched and those that are used, and how often spots are planted at most.
_MOST_SEARCHED, _MOST_SAMPLES, _MOST_ROUNDS = 16, 3, 24


def faint_curves(
    stats: ImageStats, recipe: Recipe, group: Index, progress: Progress
) -> list[FaintCurve]:
    """For each sample of a group of planes."""
    image, channels = stats.image, stats.group(group)
    whole = image.window_in_group(group, [slice(0, n) for n in image.shape_in_group])
    record = Job(image, recipe, stats).record(progress, whole)
    if record.goes_on_from(image.recipe):
        record = replace(record, earlier=())
    locked = _locked_for(record, image, group)
    axis = ((record.derived and record.derived.volume) or "")[-1:]
    heights = [np.array([float(f"{h:.2g}") for h in _HEIGHTS * _sigma(one)]) for one in channels]
    planted, returned = np.zeros((2, len(channels), len(_HEIGHTS)))
    count, rounds = 0, islice(cycle(_samples(image, locked, group, axis, progress)), _MOST_ROUNDS)
    rng = np.random.default_rng(0)
    for sample, live, bare in rounds:
        # Colours share their spots, since a method may move light from one to another.
        spots = Spots.of(live, len(_HEIGHTS), rng, in_depth=axis == "Z")
        pairs = zip(heights, channels, strict=True)
        added = np.stack([spots.seen(levels, one.own_noise, rng) for levels, one in pairs], -1)
        planted += spots.light(added)
        returned += spots.light(_result(_with(sample, added), locked, axis, progress) - bare)
        if (count := count + spots.count) >= _WANTED_SPOTS:
            break
    if count < _FEWEST_SPOTS:
        return [FaintCurve()] * len(channels)
    return [_curve(*values, axis) for values in zip(heights, planted, returned, strict=True)]


def _curve(heights: Array, planted: Array, returned: Array, axis: str) -> FaintCurve:
    """The faintest spots may not have brought a single photon."""
    lit = planted != 0
    shares = returned[lit] / planted[lit]
    return FaintCurve(tuple(heights[lit].tolist()), tuple(shares.tolist()), axis)


def _sigma(channel: ChannelStats) -> float:
    """With room for a photon or two where the image has hardly any."""
    return max(channel.sigma * channel.scale.unit, channel.own_noise.typical)


def _locked_for(record: Recipe, image: Image, group: Index) -> Recipe:
    """Each step fixed to what it did with this group in the whole image."""
    earlier: tuple[Step, ...] = ()
    if record.earlier:
        earlier = steps_of(_locked_for(record.previous(), image, group).to_dict())
    if not ((derived := record.derived) and derived.noise):
        return replace(record, earlier=earlier)
    shape = (*(1 for _ in group), *image.channel_shape[len(group) :])
    # A recipe that was locked already holds all the image's channels, and others only this group's.
    has_all = derived.noise.shape == image.channel_shape
    first = image.group_number(group) * image.samples if has_all else 0
    own = slice(first, first + image.samples)
    noises = derived.noise.channels(image.channel_shape if has_all else shape)[own]
    # The samples are of this very image, so nothing need prove again that its noise fits them.
    noises = [one if one.traits.mapped else one.without_odd_places() for one in noises]
    narrowed = replace(
        derived,
        noise=NoiseModel.of(noises, shape, color=derived.noise.color),
        channels=derived.channels[own] or derived.channels,
    )
    settings = record.settings_without_noise() | {
        "axes": image.axes,
        "volume": bool(derived.volume),
    }
    return Recipe(record.method, settings, narrowed, locked=True, earlier=earlier)


def _samples(
    image: Image, recipe: Recipe, group: Index, axis: str, progress: Progress
) -> Iterator[tuple[Image, Array, Array]]:
    """Windows that are not blank, each with its live pixels and its result as it is."""
    found = 0
    for window in islice(_windows(image, group, axis), _MOST_SEARCHED):
        pixels = compute(image.data[window], progress)
        planes = as_planes(pixels, image.axes).astype(float).mean(-1)
        live = np.array([~np.isnan(live_pixels(plane)) for plane in planes])
        if live[len(live) // 2].mean() > 0.1:
            # Planted light must neither wrap around nor be rounded away.
            exact = pixels.astype(np.result_type(pixels.dtype, np.float32))
            sample = replace(image, data=exact, recipe=None)
            yield sample, live, _result(sample, recipe, axis, progress)
            if (found := found + 1) == _MOST_SAMPLES:
                return


def _windows(image: Image, group: Index, axis: str) -> Iterator[Window]:
    for spread in spread_windows(image.shape_in_group, _EDGE):
        parts = list(spread)
        if axis:
            number, length = image.axes_in_group.index(axis), image.length(axis)
            first = max(min(np.r_[parts[number]][0] - _DEPTH // 2, length - _DEPTH), 0)
            parts[number] = slice(first, min(first + _DEPTH, length))
        yield image.window_in_group(group, parts)


def _with(sample: Image, added: Array) -> Image:
    ordered = planar(sample.data, sample.axes)
    planted = (ordered + added.reshape(ordered.shape)).astype(ordered.dtype)
    return replace(sample, data=from_planar(planted, sample.axes))


def _result(sample: Image, recipe: Recipe, axis: str, progress: Progress) -> Array:
    """As planes, Y, X and samples. In a time-lapse only the middle frame is worked out."""
    window = [slice(0, length) for length in sample.shape]
    if axis == "T":
        middle = sample.length("T") // 2
        window[sample.axes.index("T")] = slice(middle, middle + 1)
    pixels = compute(Job(sample, recipe).tiles(within=tuple(window)), progress)
    shape = as_planes(sample.data, sample.axes).shape
    return np.broadcast_to(as_planes(pixels, sample.axes).astype(float), shape)
