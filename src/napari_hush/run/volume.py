"""Along which axis a job uses neighbouring planes, if any."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from napari_hush.aliases import Index
from napari_hush.denoisers.method import BOTH, Method, Volume
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.likeness import is_sequence
from napari_hush.noise.prospect import promises_nothing, shows_dim_spots, useful_planes
from napari_hush.noise.sampling import spread_cells
from napari_hush.recipes.recipe import Recipe
from napari_hush.recipes.settings import checked_spacing

#: The channels that are looked at, and the edge of the window by which planes are aligned.
_MOST_GROUPS = 4
_GUIDE_EDGE = 192
#: With fewer planes than this to average, the neighbours are not worth their time.
_FEWEST_PLANES = 1.1
#: From these numbers of frames, a time-lapse is learnt from, and is long.
_FEWEST_FRAMES, _LONG = 12, 64
#: A long recording in which so many frames agree gains more from its first pass than from Z.
_STILL_PLANES = 8
#: With larger planes, a tile that holds the neighbours along both axes takes over a gigabyte.
_MOST_AREA = 1200**2
#: Whether neighbours are used along at least one axis, or along all, whatever the data promise.
Insistence = Literal["any", "all"] | None


@dataclass(frozen=True)
class NeighbourChoice:
    volume: Volume
    #: The axis's number, and the image's axes with a letter for it if it had none.
    axis: int
    axes: str
    #: A voxel's size, for methods that go by that.
    spacing: list[float] | None = None
    #: For methods that go by the data: about how many planes help, and what to align them by.
    planes: int | None = None
    guide: tuple[slice, slice] | None = None
    #: Whether its planes are frames, and enough of them to learn from.
    is_recording: bool = False


def by_spacing(image: Image, method: Method, recipe: Recipe) -> NeighbourChoice | None:
    """For methods that use neighbouring planes only if they are told to. It reads no pixel."""
    if not (asked := recipe.settings.get("volume")):
        return None
    wanted = method.volume_axes if asked is True else _named(image, asked)
    axis = next(
        (axis for axis in method.volume_axes if axis in image.axes and axis in wanted), None
    )
    if axis is None and "T" in image.axes:
        raise HushError(
            f"Along T, {method.name} would flatten brief events and show them early. Use deep, "
            "which takes neighbouring frames by itself and keeps events."
        )
    if axis is None:
        raise HushError(
            "A volume needs a Z axis or a T axis, and an unnamed axis might be channels. Name the "
            "axes, for example 'ZYX'."
        )
    # Time has no length, so a frame counts as one pixel away.
    calibrated = image.calibration.spacing if axis == "Z" else None
    spacing = checked_spacing(recipe.settings.get("spacing") or calibrated or (1, 1, 1))
    # No method reaches further across planes than within one.
    step = max(2 * spacing[0] / sum(spacing[1:]), 1)
    return NeighbourChoice(Volume(axis, step), image.axes.index(axis), image.axes, spacing)


def _named(image: Image, asked: str) -> str:
    if lacking := [name for name in asked if name not in image.axes]:
        raise HushError(
            f"volume={asked!r} needs a {lacking[0]} axis, and the image's axes are {image.axes}. "
            "Name the axes, or leave volume out."
        )
    return asked


def candidate_axes(image: Image, recipe: Recipe) -> list[int]:
    """For methods that go by the data, the axes that they may use. It reads no pixel."""
    asked, derived = recipe.settings.get("volume"), recipe.derived
    named = [n for n, name in enumerate(image.axes) if name in "TZ" and image.shape[n] > 1]
    unnamed = [n for n, name in enumerate(image.axes) if name == UNNAMED and image.shape[n] > 1]
    if isinstance(asked, str):
        wanted = _named(image, asked)
        return [n for n in named if image.axes[n] in wanted]
    # Noise that is given for each plane says that they are channels.
    by_plane = recipe.noise and recipe.noise.shape == image.channel_shape
    if asked and by_plane and unnamed and not named:
        raise HushError(
            "The noise is given or locked for each plane, which makes the planes channels. To use "
            "neighbours, give one noise for all planes, or unlock the recipe."
        )
    if by_plane or set("TZ") <= set(image.axes) or (asked and named):
        unnamed = []
    if asked and not (unnamed or set("TZ") & set(image.axes)):
        raise HushError("A volume needs a Z axis or a T axis, and this image has neither.")
    if asked is False:
        return []
    if recipe.locked and derived and asked is None and set(derived.axes or "") & set("TZ?"):
        # A lock treats stacks alike.
        if derived.volume is False:
            return []
        if same := [axis for axis in named if image.axes[axis] in (derived.volume or "")]:
            return same
    return named + unnamed


def by_data(stats: ImageStats, axes: list[int], *, insist: Insistence) -> NeighbourChoice | None:
    """Those of these axes along which planes show the same, going by samples."""
    image = stats.image
    found = {axis: one for axis in axes if (one := _along(stats, axis, insist=bool(insist)))}
    helpful = {
        image.axes[axis]: one
        for axis, (planes, one) in found.items()
        if insist == "all" or planes >= _FEWEST_PLANES
    }
    if (in_time := helpful.get("T")) and "Z" in helpful:
        is_still = image.length("T") >= _LONG and (in_time.planes or 0) >= _STILL_PLANES
        if insist == "all" or not (is_still or image.length("Y") * image.length("X") > _MOST_AREA):
            return replace(in_time, volume=Volume(BOTH, 1))
        if is_still:
            return in_time
    planes, best = max(found.values(), key=lambda pair: pair[0], default=(0, None))
    return best if insist or planes >= _FEWEST_PLANES else None


def name_for(image: Image, unnamed: int) -> str:
    """For an unnamed axis that is taken for a sequence. A long one is seldom depth."""
    return next(n for n in ("TZ" if image.shape[unnamed] >= _LONG else "ZT") if n not in image.axes)


def _along(stats: ImageStats, axis: int, *, insist: bool) -> tuple[float, NeighbourChoice] | None:
    image = stats.image
    is_unnamed, length = image.axes[axis] == UNNAMED, image.shape[axis]
    name = name_for(image, axis) if is_unnamed else image.axes[axis]
    axes = image.axes[:axis] + name + image.axes[axis + 1 :]
    along = stats.along(axes, name)
    groups = list(islice(spread_cells(along.image.group_shape), _MOST_GROUPS))
    channels = [channel for group in groups for channel in along.group(group)]
    # One channel that shows a sequence speaks for the axis, since the others may be empty.
    shown = (is_sequence(one.sequences, one.noise, length) for one in channels)
    if is_unnamed and not insist and not any(shown):
        return None
    has_spots = any(shows_dim_spots(one.sequences, one.noise) for one in channels)
    if not (insist or has_spots) and all(
        # Both halves must agree, or one dark frame could speak for the whole recording.
        promises_nothing(one.sequences[half::2] or one.sequences, one.noise)
        for one in channels
        for half in (0, 1)
    ):
        return None
    counts = [useful_planes(one.sequences, one.noise, length) for one in channels]
    planes = float(np.exp(np.mean(np.log(counts))))
    if has_spots:
        planes = max(planes, _FEWEST_PLANES)
    found = NeighbourChoice(Volume(name, 1), axis, axes, planes=max(round(planes), 2))
    is_recording = name == "T" and length >= _FEWEST_FRAMES
    return planes, replace(found, guide=_guide(along, groups[0]), is_recording=is_recording)


def _guide(stats: ImageStats, group: Index) -> tuple[slice, slice]:
    """A window around the sample with the most structure."""
    sequences = stats.group(group)[0].sequences
    busiest = max(sequences, key=lambda one: one.structure, default=None)
    windows = []
    for axis, centre in zip("YX", busiest.centre if busiest else (0, 0), strict=True):
        length = stats.image.length(axis)
        start = max(min(centre - _GUIDE_EDGE // 2, length - _GUIDE_EDGE), 0)
        windows.append(slice(start, min(start + _GUIDE_EDGE, length)))
    return windows[0], windows[1]
