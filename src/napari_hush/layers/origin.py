"""The record of where a layer came from: its file, or the step before."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.aliases import Array, Index
from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image
from napari_hush.layers import parts

_KEY = "hush"
#: The labels of the preview's layers, and of the maps that describe a result.
PREVIEW = "preview"
RESIDUAL, STRUCTURE, STANDARD_ERROR = "residual", "structure", "standard error"


class Scene(NamedTuple):
    """One image of a file that Hush opened."""

    #: Tells the layers that were opened together from those of another time.
    opening: str
    file: str
    part: str


@dataclass(frozen=True)
class Origin:
    """A result keeps it in its metadata, as plain values."""

    #: The layer as its file describes it, before its own scale, and with only its own channels and
    #: planes. The data are a stand-in, and the axes are empty if they are not known.
    described: Image
    made_by: str | None = None
    #: The unique_id of the layer that it came from, then of that one's source, back to an input.
    made_from: tuple[str, ...] = ()
    #: Where a part's first pixel lay in the whole.
    corner: Index = ()
    #: The colormap that the layer began with when it was split off, which the user did not choose.
    split_colormap: str | None = None
    #: Sentences on what its file stated and no longer holds. Saving passes them on.
    losses: tuple[str, ...] = ()
    #: Which of its image's channels it shows, if it was split off.
    channel: int | None = None
    #: Where Hush opened it from, and the name that Hush gave its layer.
    scene: Scene | None = None
    opened_as: str | None = None
    #: What a source shares with all that was made from it, however many layers are deleted.
    family: str | None = None
    #: Whether its Z is one plane added for napari's sliders, and placed as another scene's.
    borrows_depth: bool = False
    #: Whether it may have come from other files than those in `described`.
    has_unknown_files: bool = False

    @classmethod
    def without_file(cls, shape: Index) -> Self:
        return cls(Image(_stand_in(shape), ""))

    def having_lost(self, sentence: str) -> Self:
        return replace(self, losses=(*self.losses, sentence))

    def with_unknown_files(self) -> Self:
        return replace(self, has_unknown_files=True)

    def also_from(self, paths: Iterable[Path]) -> Self:
        return self.describing(paths=tuple(dict.fromkeys([*self.described.paths, *paths])))

    def describing(self, shape: Index | None = None, **changes: Any) -> Self:
        data = self.described.data if shape is None else _stand_in(shape)
        return replace(self, described=replace(self.described, data=data, **changes))

    def as_metadata(self) -> dict[str, Any]:
        image = self.described
        plain = {
            "shape": image.shape,
            "axes": image.axes,
            "calibration": asdict(image.calibration),
            "paths": list(map(str, image.paths)),
            "recipe": image.recipe,
        }
        own = {name: value for name, value in vars(self).items() if name != "described"}
        return {_KEY: plain | own}

    @classmethod
    def from_metadata(cls, stored: dict[str, Any]) -> Self:
        own = {key: stored[key] for key in _RECORD_KEYS}
        described = Image(
            _stand_in(tuple(own.pop("shape"))),
            own.pop("axes"),
            Calibration(**own.pop("calibration")),
            tuple(map(Path, own.pop("paths"))),
            own.pop("recipe"),
        )
        return cls(described, **own)

    def part(self, axes: str, spans: list[range], corner: Index) -> Self:
        """Of the indices `spans` along `axes`, which start at `corner` in the layer."""
        lengths = dict(zip(axes, self.described.shape, strict=False))
        known = parts.cut(self.described.calibration, dict(zip(axes, spans, strict=True)), lengths)
        moved = replace(self, corner=tuple(np.add(self.corner or 0, corner).tolist()))
        return moved.describing(tuple(map(len, spans)), calibration=known)


def _stand_in(shape: Index) -> Array:
    return np.broadcast_to(np.uint8(0), shape)


_RECORD_KEYS = frozenset(Origin.without_file((1, 1)).as_metadata()[_KEY])


def _stored(layer: Layer) -> dict[str, Any]:
    """Empty unless Hush made the record: a script may use its key for something else."""
    stored = layer.metadata.get(_KEY)
    is_record = isinstance(stored, dict) and stored.keys() >= _RECORD_KEYS
    return layer.metadata[_KEY] if is_record else {}


def stored_origin(layer: Layer) -> Origin | None:
    """The one in its metadata, which may be a copy from a layer that napari made it of."""
    stored = _stored(layer)
    return Origin.from_metadata(stored) if stored else None


def made_by(layer: Layer) -> str | None:
    """The label of the step that made this layer, if Hush did."""
    label: str | None = _stored(layer).get("made_by")
    return label


def made_from(layer: Layer) -> tuple[str, ...]:
    """The unique_id of each layer that Hush made this one from, the nearest first."""
    return tuple(_stored(layer).get("made_from", ()))


def scene_of(layer: Layer) -> Scene | None:
    """The image that Hush opened this layer from, or the layer that it was made from."""
    scene = _stored(layer).get("scene")
    return Scene(*scene) if scene else None


def family_of(layer: ImageLayer) -> str:
    return _stored_for_whole(layer).get("family") or str(layer.unique_id)


def is_as_opened(layer: ImageLayer) -> bool:
    """Whether it is a channel that Hush opened, and no copy or result of one."""
    stored = _stored_for_whole(layer)
    return bool(stored.get("scene")) and not (stored["made_by"] or layer.source.parent)


def are_saved_pair(first: ImageLayer, second: ImageLayer) -> bool:
    """Whether one is a result that was opened from a file, and the other looks like its source.

    No file names its source, so the channel's name and shape must tell.
    """
    one, other = map(_stored_for_whole, (first, second))
    if not (one.get("scene") and other.get("scene")) or one["scene"] == other["scene"]:
        return False
    labels = [[c.get("label") for c in own["calibration"]["channels"]] for own in (one, other)]
    if not any(labels[0]) or labels[0] != labels[1] or one["shape"] != other["shape"]:
        return False
    if not any(own["recipe"] and not own["made_by"] for own in (one, other)):
        return False
    return not (one["recipe"] and other["recipe"]) or bool(one["recipe"] == other["recipe"])


def _stored_for_whole(layer: ImageLayer) -> dict[str, Any]:
    """napari copies a layer's metadata to each part that it splits off or projects."""
    stored = _stored(layer)
    return stored if tuple(stored.get("shape", ())) == tuple(layer.data.shape) else {}
