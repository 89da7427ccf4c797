"""One file of a stack: a plane, or a part of a recording with many frames."""

from collections.abc import Set
from dataclasses import dataclass, replace
from pathlib import Path

from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image
from napari_hush.io import values
from napari_hush.io.reading import list_images

#: An error names this many of a file's images.
_MOST_NAMED = 5


@dataclass(frozen=True)
class PlaneFile:
    path: Path
    #: That of the stack.
    axis: str
    #: What the user calls the axes of the whole stack, if anything.
    given_axes: str = ""
    #: Whether its stored values are turned into measured ones, since other files' mean otherwise.
    is_decoded: bool = False

    def open(self, stacked: Set[Path] = frozenset()) -> Image:
        """It is refused if it is read from another of the `stacked` files, which are absolute."""
        stored, *others = list_images(self.path)
        if others:
            names = ", ".join(one.part or "its main one" for one in (stored, *others)[:_MOST_NAMED])
            raise HushError(
                f"{self.path} holds {1 + len(others)} images ({names}), but each file of a stack "
                "must hold one."
            )
        image = stored.open()
        in_set = any(path.absolute() in stacked for path in set(stored.paths) - {self.path})
        if (length := image.length(self.axis)) > 1 and (in_set or self.axis == "Z"):
            holder = "belongs to a set of files that has" if stored.paths[1:] else "has"
            raise HushError(
                f"{self.path} {holder} {length} planes along {self.axis} already. It needs no "
                f"stacking along {self.axis}."
            )
        image = self.arranged(image)
        # Files that declare different no-data values share NaN.
        return values.measured(image).masked if self.is_decoded else image

    def arranged(self, image: Image) -> Image:
        """With the stack's axis first, and no other of length one, which only some formats keep."""
        data, axes = image.data, image.axes
        if (along := self._along(image)) is None:
            data, axes, along = data[None], self.axis + axes, 0
        kept = [n == along or name in "YX" or data.shape[n] > 1 for n, name in enumerate(axes)]
        axes = axes[:along] + self.axis + axes[along + 1 :]
        data = data[tuple(slice(None) if keep else 0 for keep in kept)]
        axes = "".join(name for name, keep in zip(axes, kept, strict=True) if keep)
        # Formats keep colours and channels in different places.
        order = axes if UNNAMED in axes else "TZCYXS"
        image = replace(image, data=data, axes=axes)
        return image.in_order(self.axis + order.replace(self.axis, ""))

    def _along(self, image: Image) -> int | None:
        """Which of its axes is the stack's. Most programs leave a movie's frames unnamed."""
        if self.axis in image.axes:
            return image.axes.index(self.axis)
        if self.axis != "T":
            return None
        if not self.given_axes:
            return 0 if image.axes[0] == UNNAMED else None
        long = [n for n, name in enumerate(image.axes) if name in "YX" or image.shape[n] > 1]
        if len(long) != len(self.given_axes):
            return None
        if "T" in self.given_axes[1:]:
            raise HushError(
                f"{self.path} can be joined only along its first axis, unless it names its own. "
                f"The axes {self.given_axes} do not start with T."
            )
        return None if image.axes[long[0]] in "YX" else long[0]
