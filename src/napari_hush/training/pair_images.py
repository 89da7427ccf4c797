"""Turning a user's repeats, or pairs of exposures, into pairs to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from napari_hush.aliases import AnyArray
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image
from napari_hush.noise.sampling import spread_windows
from napari_hush.tiling.scheduling import read_now
from napari_hush.training import pairs
from napari_hush.training.frames import compared_part, frame_axis
from napari_hush.training.images import MOST_CHANNELS, SMALLEST_SIDE, TrainingImages, TrainingInput
from napari_hush.training.pairs import Pair
from napari_hush.training.pieces import Piece

_EDGE = 512
#: Shared among the images, this many pixels of pairs bound the memory and the time.
_MOST_PIXELS = 128 * _EDGE**2
#: Of consecutive frames, over which a slow time-lapse hardly changes, and of inputs among those.
_RUN, _INPUTS = 8, 4


@dataclass(frozen=True, eq=False)
class PairedPiece:
    """The pairs of one piece, whose first row and column in the image are `corner`."""

    pairs: list[Pair]
    corner: tuple[int, int]


def pairs_of(pieces: Sequence[Piece]) -> list[list[Pair]]:
    """Those of each piece, which may be a part of its scene by now."""
    found = []
    for piece in pieces:
        starts = np.subtract(piece.corner, piece.scene.corner)
        part = tuple(slice(at, at + n) for at, n in zip(starts, piece.pixels.shape, strict=True))
        found.append([pair.cut(part) for pair in piece.scene.pairs])
    return found


def collect_pairs(
    inputs: Sequence[TrainingInput],
    targets: Sequence[TrainingInput] | None,
    tick: Callable[[], None],
) -> TrainingImages:
    """Without targets, each input holds repeats. `tick` may raise to stop."""
    found = TrainingImages(kind="pairs" if targets else "repeats")
    for source, target in _matched(inputs, targets):
        tick()
        try:
            found.pieces += _pieces(source, target, _MOST_PIXELS // len(inputs), tick, found)
        except HushError as error:
            found.refused[source.name] = str(error)
    return found


def _matched(
    inputs: Sequence[TrainingInput], targets: Sequence[TrainingInput] | None
) -> list[tuple[TrainingInput, TrainingInput | None]]:
    """By their files' names if those are the same, and otherwise in their order."""
    if targets is None:
        return [(one, None) for one in inputs]
    by_name, names = (
        {Path(one.name).name: one for one in targets},
        [Path(one.name).name for one in inputs],
    )
    alone = sorted(by_name.keys() ^ set(names))
    listed = f" These names have no partner: {', '.join(alone[:4])}." * (0 < len(alone) <= 4)
    if len(inputs) != len(targets):
        raise HushError(f"There are {len(inputs)} images, but {len(targets)} targets.{listed}")
    if 0 < len(alone) < len(inputs):
        raise HushError(f"Most targets bear their image's name, but not all.{listed}")
    if by_name.keys() == set(names) and len(by_name) == len(targets):
        targets = [by_name[name] for name in names]
    return list(zip(inputs, targets, strict=True))


def _pieces(
    source: TrainingInput,
    target: TrainingInput | None,
    room: int,
    tick: Callable[[], None],
    found: TrainingImages,
) -> list[Piece]:
    image = source.open().masked
    if min(image.length("Y"), image.length("X")) < SMALLEST_SIDE:
        raise HushError(f"it is smaller than {SMALLEST_SIDE} × {SMALLEST_SIDE}.")
    views, axes = _with_targets(image, target) if target else _runs(image)
    area = min(image.length("Y"), _EDGE) * min(image.length("X"), _EDGE)
    most = max(room // (area * (1 if target else _INPUTS)), 1)
    windows: list[Any] = list(islice(spread_windows(views[0].shape, _EDGE), most))
    pieces, reason = [], ""
    for window in windows:
        tick()
        frames = np.array(read_now(*(view[window] for view in views)), float)
        *place, rows, columns = window
        # A long unnamed axis may hold separate scenes.
        lengths = zip(place, axes, views[0].shape, strict=False)
        field = (
            source.field,
            *(at for at, name, n in lengths if name == UNNAMED and n > MOST_CHANNELS),
        )
        try:
            made = list(
                pairs.of_exposures(*frames) if target else pairs.of_repeats(frames, _INPUTS)
            )
        except HushError as error:
            reason = str(error)
            continue
        shape, corner = made[0].noisy.shape, (rows.start, columns.start)
        scene = PairedPiece([one for one in made if one.noisy.shape == shape], corner)
        pixels, phases = np.nan_to_num(made[0].target), 1 if shape == frames.shape[1:] else 4
        pieces.append(Piece(pixels, source.name, field, corner, scene, phases))
    if reason:
        part = "in some of its planes or places, " if pieces else ""
        whose = f" Its target is {target.name!r}." if target else ""
        found.refused[source.name] = part + reason + whose
    return pieces


def _planes(image: Image) -> tuple[AnyArray, str]:
    """With Y and X last, and without other axes of length one."""
    image = image.in_order("YX")
    kept = [n for n, length in enumerate(image.shape) if length > 1 or image.axes[n] in "YX"]
    data = image.data.reshape([image.shape[n] for n in kept])
    return data, "".join(image.axes[n] for n in kept)


def _with_targets(image: Image, target: TrainingInput) -> tuple[list[AnyArray], str]:
    (low, axes), (high, _) = _planes(image), _planes(target.open().masked)
    if low.shape != high.shape:
        raise HushError(
            f"it has the shape {low.shape}, but its target {target.name!r} {high.shape}."
        )
    return [low, high], axes


def _runs(image: Image) -> tuple[list[AnyArray], str]:
    """An array for each place in a run of frames. Its first axis goes from run to run."""
    if (axis := _repeats_axis(image)) is None:
        raise HushError("it is a single picture. Repeats are several frames of one scene.")
    frames, length = np.moveaxis(image.data, axis, 0), min(image.shape[axis], _RUN)
    axes, stop = "T" + image.axes[:axis] + image.axes[axis + 1 :], len(frames) // length * length
    views = [_planes(Image(frames[first:stop:length], axes)) for first in range(length)]
    return [data for data, _ in views], views[0][1]


def _repeats_axis(image: Image) -> int | None:
    """Of several unnamed axes, such as scenes, frames and channels, the one that changes least."""
    if (axis := frame_axis(image)) is None or image.axes[axis] != UNNAMED:
        return axis
    middle = [
        compared_part(n) if name in "YX" else (n - 1) // 2
        for name, n in zip(image.axes, image.shape, strict=True)
    ]

    def change(along: int) -> float:
        two = slice(start := (image.shape[along] - 1) // 2, start + 2)
        (planes,) = read_now(image.data[*middle[:along], two, *middle[along + 1 :]])
        steps = np.diff(planes.astype(float), axis=sum(n in "YX" for n in image.axes[:along]))
        return float(np.nansum(np.abs(steps))) or np.inf

    unnamed = [n for n, name in enumerate(image.axes) if name == UNNAMED and image.shape[n] > 1]
    return min(reversed(unnamed), key=change)
