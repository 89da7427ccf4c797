"""Writing MRC2014 files: a picture, a stack of pictures, a volume or a stack of volumes."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np
from mrcfile.utils import mode_from_dtype

from napari_hush.aliases import AnyArray, Array, Progress
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibration import unit_factor
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.image.no_data import NoData
from napari_hush.io.bands import bands
from napari_hush.io.mrc import extended_header
from napari_hush.io.mrc_header import Cell, cell_of
from napari_hush.io.note import note_text

#: Any other type is stored as float32. MRC's bytes are signed, and few programs read its float16.
_STORED_TYPES = {"int8": "int8", "uint8": "uint16", "int16": "int16", "uint16": "uint16"}
#: Float64 may be rounded by this share of its standard deviation, far less than any noise.
_HARMLESS_ROUNDING = 1e-3
_STACK_SUFFIX = ".mrcs"


def arranged(image: Image, name: str) -> Image:
    """The image as an MRC stores it, without axes of length one before the plane."""
    if image.rgb or image.length("C") > 1:
        raise HushError("An MRC cannot hold channels or colours. Write a TIFF or a Zarr.")
    image = image.in_order(f"C{UNNAMED}TZYX")
    single = [n for n, length in enumerate(image.shape[:-2]) if length == 1]
    axes = "".join(axis for n, axis in enumerate(image.axes) if n not in single)
    if len(axes) > 4 or (len(axes) == 4 and axes[1] != "Z"):
        raise HushError(
            f"An MRC holds a stack of pictures or of volumes, not the axes {axes}. Write a TIFF."
        )
    if len(axes) == 4 and _is_named_stack(name):
        raise HushError(f"{name} names a stack of pictures, not of volumes. End it in .mrc.")
    return replace(image, data=image.data.squeeze(tuple(single)), axes=axes)


def write(
    path: Path, name: str, image: Image, pixels: AnyArray, note: dict[str, Any], tick: Progress
) -> list[str]:
    """`pixels` are those of the arranged image. It returns a sentence if they were rounded."""
    dtype = np.dtype(_STORED_TYPES.get(image.data.dtype.name, "float32"))
    extended = extended_header.holding(note_text(image, note | {"shape": image.shape}))
    options = {"extended_header": extended, "exttyp": extended_header.TYPE, "overwrite": True}
    with mrcfile.new_mmap(path, image.shape, mode_from_dtype(dtype), **options) as mrc:
        if len(image.axes) == 3 and (image.axes != "ZYX" or _is_named_stack(name)):
            mrc.set_image_stack()
        _place(mrc, image)
        extended_header.seal(mrc.extended_header, mrc.header)
        mrc.add_label("Written by Hush, whose note is the extended header")
        statistics = _Statistics()
        # Writing through the memory map would kill the process when the disk is full.
        with path.open("r+b") as file:
            file.seek(mrc.header.nbytes + extended.nbytes)
            for band in bands(pixels, len(image.axes) - 2, tick):
                stored = _converted(band, image.no_data, dtype)
                statistics.add(band, stored, is_known(image.no_data.as_nan(band)))
                file.write(stored.tobytes())
        statistics.state_in(mrc.header)
    return _rounding_remarks(image.data.dtype, statistics)


def _is_named_stack(name: str) -> bool:
    return name.lower().endswith(_STACK_SUFFIX)


def _converted(band: Array, no_data: NoData, dtype: np.dtype[Any]) -> Array:
    if np.can_cast(band.dtype, dtype):
        return band.astype(dtype, copy=False)
    return no_data.put_back(no_data.as_nan(band), band, dtype)


def _place(mrc: Any, image: Image) -> None:
    """In ångströms. Zero stands for unknown."""
    known, header = image.calibration, mrc.header
    factors = {axis: unit_factor(known.units.get(axis), "angstrom") or 0 for axis in "XYZ"}
    x, y, z = (known.sizes.get(axis, 0) * factors[axis] for axis in "XYZ")
    # Programs expect pictures to state their pixel size along Z too.
    sizes = x, y, z or (0 if header.mz > 1 else x)
    header.origin = tuple(known.origins.get(axis, 0) * factors[axis] for axis in "XYZ")
    if cell := cell_of(known):
        header.cellb = tuple(cell.angles)
        if header.ispg and list(image.shape) == cell.shape and min(cell.sampling) > 0:
            _keep_cell(header, cell, sizes)
    mrc.voxel_size = sizes


def _keep_cell(header: Any, cell: Cell, sizes: tuple[float, ...]) -> None:
    """A space group holds only for the cell's own lengths, which may not be the volume's."""
    header.ispg = cell.space_group
    header.mx, header.my, header.mz = cell.sampling
    if np.allclose(np.multiply(cell.starts, sizes), header.origin.item()):
        header.nxstart, header.nystart, header.nzstart = cell.starts
        if not cell.has_origin:
            header.origin = 0, 0, 0


@dataclass
class _Statistics:
    """Of the known pixels, gathered band by band."""

    count: int = 0
    mean: float = 0
    #: The sum of the squared distances from the mean.
    squares: float = 0
    lowest: float = math.inf
    highest: float = -math.inf
    has_missing: bool = False
    is_changed: bool = False
    #: The most by which storing a value changed it.
    rounding: float = 0

    def add(self, values: Array, stored: Array, known: Array) -> None:
        self.has_missing |= not known.all()
        if not known.any():
            return
        before, after = values[known], stored[known].astype(np.float64)
        self.rounding = max(self.rounding, float(np.abs(after - before).max()))
        # Beyond 2**53 that difference is blind to an integer's last digits, and this is not.
        with np.errstate(invalid="ignore"):
            self.is_changed |= bool((after.astype(before.dtype) != before).any())
        self.lowest, self.highest = min(self.lowest, after.min()), max(self.highest, after.max())
        # Chan's way to join two variances, which stays exact for a large mean.
        count, step = self.count + after.size, float(after.mean()) - self.mean
        self.squares += after.size * (float(after.var()) + step**2 * self.count / count)
        self.count, self.mean = count, self.mean + step * after.size / count

    @property
    def deviation(self) -> float:
        return math.sqrt(self.squares / max(self.count, 1))

    def state_in(self, header: Any) -> None:
        """Other programs would count missing pixels, so with those the header says "unknown"."""
        if not self.has_missing:
            header.dmin, header.dmax = self.lowest, self.highest
            header.dmean, header.rms = self.mean, self.deviation


def _rounding_remarks(source: np.dtype[Any], statistics: _Statistics) -> list[str]:
    if not statistics.is_changed:
        return []
    if source.kind == "f" and statistics.rounding <= _HARMLESS_ROUNDING * statistics.deviation:
        return [f"An MRC has no {source.name}, so the values were rounded to float32."]
    raise HushError(
        f"An MRC has no {source.name}, and its float32 would change these values. Write a TIFF "
        "or a Zarr."
    )
