"""Choosing what a model is judged on. It must not have learned from the same specimen."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse.csgraph import connected_components
from skimage.transform import resize_local_mean

from napari_hush.aliases import Array
from napari_hush.training.pieces import Piece

#: One group in so many is held out, as for the shipped models.
_ONE_IN = 8
#: Fewer held-out pixels than this tell little, unless the images are hardly more.
_FEWEST_PIXELS = 64 * 128
#: A single field of view is cut into this many regions, if they can keep this side.
_REGIONS, _REGION_SIDE = 4, 64
_THUMBNAIL = 32
#: Thumbnails that correlate by more than this show the same specimen. Unrelated micrographs
#: stay below it.
_ALIKE = 0.35
#: This many images that are alike, if they are most of all, are taken for the planes of a stack.
_STACK_PLANES = 8


@dataclass(frozen=True)
class Split:
    training_pieces: list[Piece]
    held_out_pieces: list[Piece]
    #: A sentence on what was held out.
    description: str

    @property
    def training(self) -> list[Array]:
        return [one.pixels for one in self.training_pieces]

    @property
    def held_out(self) -> list[Array]:
        return [one.pixels for one in self.held_out_pieces]


def hold_out(pieces: Sequence[Piece]) -> Split:
    """Whole fields of view if there are several, and otherwise one region through all planes."""
    return _by_field(pieces) or _by_region(pieces)


def hold_out_widely(pieces: Sequence[Piece]) -> Split:
    """With a quarter of each other field, since a few fields misstate a gain that varies."""
    if (split := _by_field(pieces)) is None:
        return _by_region(pieces)
    training, held_out = [], list(split.held_out_pieces)
    for piece in split.training_pieces:
        if min(piece.pixels.shape) < 2 * _REGION_SIDE:
            training.append(piece)
            continue
        first, second = piece.halves()
        third, last = second.halves()
        training += [first, third]
        held_out.append(last)
    is_wider = len(held_out) > len(split.held_out_pieces)
    return Split(
        training, held_out, split.description + " So was a quarter of each other." * is_wider
    )


def _by_field(pieces: Sequence[Piece]) -> Split | None:
    total, fields = _pixels(pieces), _grouped(pieces, _fields(pieces))
    chosen = _one_in_eight([field for field in fields if _pixels(field) <= total / 2])
    held_out = [piece for field in chosen for piece in field]
    if not min(_FEWEST_PIXELS, total / 16) <= _pixels(held_out) <= total / 2:
        return None
    names = list(dict.fromkeys(piece.name for piece in held_out))
    listed = ", ".join(map(repr, names[:2]))
    if len(names) > 2:
        listed += f" and {len(names) - 2} more"
    description = f"Held out {len(chosen)} of {len(fields)} fields of view, from {listed}."
    return _split(pieces, held_out, description)


def _by_region(pieces: Sequence[Piece]) -> Split:
    regions = _regions(pieces)
    while len(regions) < _REGIONS:
        side = 2 * _REGION_SIDE if len(regions) > 1 else 2
        halved = [half for piece in pieces for half in _halves_from(piece, side)]
        if len(halved) == len(pieces):
            break
        pieces, regions = halved, _regions(halved)
    # A small image among larger ones has regions of its own, which would tell little.
    ample = [one for one in regions if _pixels(one) >= _pixels(pieces) / len(regions) / 4]
    held_out = [piece for region in _one_in_eight(ample) for piece in region]
    description = (
        "No other field of view could be spared, so a region of every plane was held out. "
        "Other specimens may gain less."
    )
    return _split(pieces, held_out, description)


def _regions(pieces: Sequence[Piece]) -> list[list[Piece]]:
    return _grouped(pieces, (piece.corner for piece in pieces))


def _halves_from(piece: Piece, side: int) -> Sequence[Piece]:
    return piece.halves() if max(piece.pixels.shape) >= side else [piece]


def _split(pieces: Sequence[Piece], held_out: Sequence[Piece], description: str) -> Split:
    apart = set(held_out)
    training = sorted((one for one in pieces if one not in apart), key=lambda one: one.detail)
    return Split(training, list(held_out), description)


def _one_in_eight(groups: list[list[Piece]]) -> list[list[Piece]]:
    """Chance could hold out nothing but background, so they come from all levels of detail."""
    ranked = sorted(groups, key=_detail)
    ranked = [group for group in ranked if _detail(group)] or ranked
    return ranked[min(_ONE_IN, len(ranked)) // 2 :: _ONE_IN]


def _fields(pieces: Sequence[Piece]) -> list[int]:
    """A number for each piece's field of view. A stack may come as one file for each plane."""
    thumbnails = np.stack([_thumbnail(piece.pixels) for piece in pieces])
    linked = thumbnails @ thumbnails.T > _ALIKE
    first_of: dict[Hashable, int] = {}
    for number, piece in enumerate(pieces):
        linked[number, first_of.setdefault(piece.field, number)] = True
    numbers = connected_components(linked, directed=False)[1]
    most_alike = np.bincount(numbers[list(first_of.values())]).max()
    # The few that stand apart from a stack are its empty ends, and no other specimen.
    if most_alike >= _STACK_PLANES and most_alike > len(first_of) / 2:
        return [0] * len(pieces)
    return list(numbers)


def _thumbnail(pixels: Array) -> Array:
    """A unit vector, without the shading that all images of one microscope share."""
    small = resize_local_mean(pixels, (_THUMBNAIL, _THUMBNAIL), preserve_range=True)
    detail = (small - gaussian_filter(small, 2)).ravel()
    # One bright spot in the same place should not make two images alike.
    evened = np.sign(detail) * np.sqrt(np.abs(detail))
    evened -= evened.mean()
    unit: Array = (evened / (np.linalg.norm(evened) or 1)).astype(np.float32)
    return unit


def _grouped(pieces: Sequence[Piece], keys: Iterable[Hashable]) -> list[list[Piece]]:
    groups = defaultdict(list)
    for piece, key in zip(pieces, keys, strict=True):
        groups[key].append(piece)
    return list(groups.values())


def _detail(pieces: Sequence[Piece]) -> float:
    return float(np.mean([piece.detail for piece in pieces]))


def _pixels(pieces: Sequence[Piece]) -> int:
    return sum(piece.pixels.size for piece in pieces)
