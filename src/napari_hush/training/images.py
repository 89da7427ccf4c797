"""Turning a user's images into clean training planes of contrast 255."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.arguments import image_of, is_layer
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED, planar
from napari_hush.image.image import Image
from napari_hush.image.missing import bridged
from napari_hush.io.formats import is_zarr
from napari_hush.io.reading import SUFFIXES, images_in, list_all
from napari_hush.noise.channel_stats import ChannelStats
from napari_hush.noise.contrast import MODEL_CONTRAST, contrast
from napari_hush.noise.image_stats import ImageStats
from napari_hush.noise.sampling import spread_windows
from napari_hush.tiling.scheduling import read_now
from napari_hush.training.frames import averaged, frame_axis
from napari_hush.training.pieces import Piece

SMALLEST_SIDE = 32
_EDGE = 512
#: Shared among the images, this bounds memory however large they are.
_MOST_PIECES = 512
_MOST_MISSING = 0.05
#: An unnamed axis that is longer than this holds images or planes, and not channels.
MOST_CHANNELS = 7
_NAMED_REFUSALS = 4
_FOR_NOISY_STACKS = (
    "To learn from noisy stacks that show one scene several times, choose repeats. Denoise needs "
    "no training, and already uses their neighbouring frames or planes."
)


class TrainingInput(NamedTuple):
    name: str
    open: Callable[[], Image]
    #: The same for inputs that show one field of view, as a file's channel layers do.
    field: Hashable


@dataclass
class TrainingImages:
    pieces: list[Piece] = field(default_factory=list)
    #: Why images were left out, by their names.
    refused: dict[str, str] = field(default_factory=dict)
    has_noisy_stack: bool = False
    #: What the user gave.
    kind: str = "clean images"

    def refusals(self) -> list[str]:
        named = islice(self.refused.items(), _NAMED_REFUSALS)
        lines = [f"Left out {name!r}: {reason}" for name, reason in named]
        if more := len(self.refused) - len(lines):
            lines.append(f"Left out {more} more.")
        if self.has_noisy_stack:
            lines.append(_FOR_NOISY_STACKS)
        return lines

    def require(self, needed: int, remedy: str) -> None:
        pixels = sum(piece.pixels.size * piece.phases for piece in self.pieces)
        if pixels >= needed:
            return
        side = int(np.ceil(np.sqrt(needed)))
        lack = (
            f"Too little usable data: {pixels:,} pixels, where {needed:,} are needed (one image "
            f"of {side} × {side}). {remedy}"
        )
        if self.refused and not pixels:
            lack = f"None of these can be used as {self.kind}."
        raise HushError("\n".join([lack, *self.refusals()]))


def list_inputs(images: Any, axes: str | None, noun: str = "image") -> list[TrainingInput]:
    """Name each of the arrays, layers, files or folders' files given. No pixel is read yet."""
    inputs: list[TrainingInput] = []
    for number, image in enumerate(images if isinstance(images, list | tuple) else [images], 1):
        if isinstance(image, str | PathLike):
            for path, found in list_all(_files(Path(image))):
                if isinstance(found, HushError):
                    inputs.append(TrainingInput(str(path), partial(_refuse, found), path))
                    continue
                for one in found:
                    name = f"{path}, image {one.part}" if one.part else str(path)
                    inputs.append(TrainingInput(name, partial(_open_file, one.open, axes), name))
        elif is_layer(image):
            inputs.append(_layer_input(image, axes))
        else:
            inputs.append(TrainingInput(f"{noun} {number}", image_of(image, axes).checked, number))
    return inputs


def _layer_input(layer: Any, axes: str | None) -> TrainingInput:
    from napari_hush.layers.origin import scene_of

    image = image_of(layer, axes)
    view = scene_of(layer) or image.paths or layer.unique_id
    return TrainingInput(layer.name, image.checked, view)


def _files(path: Path) -> list[Path]:
    path = path.expanduser()
    if path.is_file() or is_zarr(path):
        return [path]
    if not path.is_dir():
        raise HushError(f"There is no file or folder {path}.")
    if not (files := images_in(path)):
        raise HushError(f"{path} holds no images ({', '.join(SUFFIXES)}). Choose another folder.")
    return files


def _refuse(error: HushError) -> Image:
    raise error


def _open_file(open_: Callable[[], Image], axes: str | None) -> Image:
    return open_().as_worked_on(axes)


def collect(
    inputs: Sequence[TrainingInput], *, average: bool, max_noise: float, tick: Callable[[], None]
) -> TrainingImages:
    """Measure every channel, and cut the clean ones into pieces. `tick` may raise to stop."""
    found = TrainingImages()
    for source in inputs:
        tick()
        share = max(_MOST_PIECES // len(inputs), 1)
        try:
            _add(found, source, share, tick, average=average, max_noise=max_noise)
        except HushError as error:
            found.refused[source.name] = str(error)
    return found


def _add(
    found: TrainingImages,
    source: TrainingInput,
    share: int,
    tick: Callable[[], None],
    *,
    average: bool,
    max_noise: float,
) -> None:
    """Add about `share` pieces of an image. A damaged file may raise at any pixel."""
    image = source.open().masked
    if min(image.length("Y"), image.length("X")) < SMALLEST_SIDE:
        raise HushError(f"it is smaller than {SMALLEST_SIDE} × {SMALLEST_SIDE}.")
    is_stack = frame_axis(image) is not None
    if average:
        if (mean := averaged(image)) is None:
            found.has_noisy_stack = True
            raise HushError("its frames differ by more than noise, so they cannot be averaged.")
        image = mean
    channels = list(np.ndindex(*image.group_shape, image.samples))
    channels = channels[:: -(-len(channels) // max(share, 8))]
    measured = ImageStats(image, memory=1)
    for channel in channels:
        tick()
        group, sample = channel[:-1], channel[-1]
        stats = measured.group(group)[sample]
        if stats.grey_sigma > max_noise:
            found.refused[source.name] = _too_noisy(image, stats, max_noise, len(channels), average)
            found.has_noisy_stack |= is_stack
            continue
        planes, count = _planes(image, group)[..., sample], max(share // len(channels), 1)
        cut = list(_cut(planes, stats, count))
        scaled = _scaled([pixels for pixels, _ in cut], stats)
        view = (source.field, _place_in_collection(image, group))
        for pixels, (_, corner) in zip(scaled, cut, strict=True):
            found.pieces.append(Piece(pixels, source.name, view, corner))


def _place_in_collection(image: Image, group: Index) -> Index:
    """A long unnamed axis may hold separate images. If they are planes, their likeness shows it."""
    return tuple(
        index
        for index, axis in zip(group, image.group_axes, strict=True)
        if image.axes[axis] == UNNAMED and image.shape[axis] > MOST_CHANNELS
    )


def _planes(image: Image, group: Index) -> AnyArray:
    """A group's pixels, along `axes_in_group` and samples."""
    window = image.window_in_group(group, [slice(None)] * len(image.axes_in_group))
    return planar(image.data[window], image.axes, image.axes_in_group)[(0,) * len(group)]


def _too_noisy(
    image: Image, stats: ChannelStats, limit: float, channels: int, average: bool
) -> str:
    reason = (
        f"{'it' if channels == 1 else 'a plane or channel of it'} is too noisy "
        f"({stats.grey_sigma:.1f} of 255 grey levels, the limit being {limit:g}), and a model "
        "would learn to keep the noise."
    )
    if not average and (axis := frame_axis(image)) is not None:
        count = image.data.shape[axis]
        reason += (
            f" If its {count} frames show the same scene, switch on 'average' to make a clean one."
        )
    return reason


def _cut(planes: Any, stats: ChannelStats, count: int) -> Iterator[tuple[Array, tuple[int, int]]]:
    """Pieces in normalised units, each with its corner."""
    windows: list[Any] = list(islice(spread_windows(planes.shape, _EDGE), count))
    pieces = read_now(*(planes[window] for window in windows))
    for piece, (*_, rows, columns) in zip(pieces, windows, strict=True):
        values = stats.upright.normalise(piece.astype(np.float64))
        missing = np.isnan(values)
        if missing.mean() <= _MOST_MISSING and contrast([values]) > 0:
            yield bridged(values, missing, _EDGE), (rows.start, columns.start)


def _scaled(pieces: list[Array], stats: ChannelStats) -> list[Array]:
    spread = max(stats.contrast, contrast(pieces))
    low = min((piece.min() for piece in pieces), default=0)
    return [(piece - low) * np.float32(MODEL_CONTRAST / spread) for piece in pieces]
