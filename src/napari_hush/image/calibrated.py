"""What `hush.read` gives, and what the public functions make of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from napari_hush.aliases import AnyArray, Array, Index
from napari_hush.image.arrays import is_lazy
from napari_hush.image.calibration import unit_symbol
from napari_hush.image.cross_sections import Y_STANDS_FOR
from napari_hush.image.image import Image


class _Loaded:
    """Pixels in memory that still name their files, so that saving them never replaces one."""

    def __init__(self, image: Image) -> None:
        self._pixels, self.paths = image.data, image.paths
        self.shape, self.dtype, self.ndim = image.shape, image.data.dtype, len(image.shape)

    def __getitem__(self, window: Any) -> Any:
        return self._pixels[window].copy()


@dataclass(frozen=True, eq=False)
class CalibratedImage:
    """A lazy image with its axes and calibration. `np.asarray` gives its pixels."""

    image: Image
    #: Its name in a file of several images, and the names of them all.
    scene: str | None = None
    scenes: tuple[str, ...] = ()
    #: What the note of its file is to say, beside the recipe and the calibration.
    note: dict[str, Any] = field(default_factory=dict)
    #: Makes a result again in its input's type, for a PNG.
    rounded: Callable[[], "CalibratedImage"] | None = None

    @cached_property
    def data(self) -> AnyArray:
        """The pixels, as a dask array."""
        if is_lazy(self.image.data):
            return self.image.data
        planes = tuple(-1 if axis in "YXS" else 1 for axis in self.axes)
        return da.from_array(_Loaded(self.image), planes, name=False)

    @property
    def axes(self) -> str:
        return self.image.axes

    @property
    def shape(self) -> Index:
        return self.image.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.image.data.dtype
        return dtype

    @property
    def pixel_sizes(self) -> dict[str, float]:
        """The step along each of T, Z, Y and X for which one is known, in `units`."""
        sizes = self.image.calibration.sizes
        return {axis: sizes[axis] for axis in "TZYX" if axis in sizes}

    @property
    def units(self) -> dict[str, str]:
        """Such as "µm", for each of `pixel_sizes` that has one."""
        units = self.image.calibration.units
        return {a: unit_symbol(units[a]) or units[a] for a in self.pixel_sizes if a in units}

    @property
    def channel_names(self) -> list[str | None]:
        """One for each channel, and None for a channel without a name."""
        channels = self.image.channels or [{}] * self.image.length("C")
        return [channel.get("label") or None for channel in channels]

    @property
    def no_data(self) -> float | None:
        """The value that its file declares to stand for missing pixels."""
        text = self.image.no_data.text
        return None if text is None else float(text)

    @property
    def recipe(self) -> dict[str, Any] | None:
        """How Hush made it, if it is a result. `denoise` takes this as its `recipe`."""
        return self.image.recipe

    def __getitem__(self, key: Any) -> AnyArray:
        """A part, as a plain dask array."""
        return self.data[key]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        # Computing copies, so changing these pixels never changes the image.
        return np.asarray(self.data.compute(), dtype)

    def __repr__(self) -> str:
        image = self.image
        name = " ".join(filter(None, [*(path.name for path in image.paths[:1]), self.scene]))
        facts = [f"{self.axes} {' × '.join(map(str, self.shape))}", self.dtype.name]
        for axis, size in self.pixel_sizes.items():
            facts.append(f"{axis} {size:.4g} {self.units.get(axis, '')}".strip())
        if rows := image.calibration.values.get(Y_STANDS_FOR):
            facts.append(f"Y stands for {rows}")
        if any(self.channel_names):
            facts.append(f"channels {self.channel_names}")
        if image.recipe:
            facts.append(f"made by {image.recipe.get('method')}")
        return f"<Hush image from {name}: {', '.join(facts)}>"


def image_from(value: Any, axes: str | None = None, role: str = "image") -> Image:
    """From any kind of array, or from a file's image. `role` names it in errors."""
    if isinstance(value, CalibratedImage):
        return value.image.checked(axes)
    return Image.of(value, axes, role)
