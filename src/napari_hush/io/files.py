"""Image files for the command line. A result is a TIFF with its source's axes and calibration."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import tifffile

from napari_hush.aliases import Array
from napari_hush.atomic import replacing
from napari_hush.io import tiff

SUFFIXES = (*tiff.SUFFIXES, ".png", ".jpg", ".jpeg", ".bmp")


@dataclass(frozen=True)
class ImageFile:
    data: Array
    axes: str
    spacing: tuple[float, ...] | None = None
    #: What tifffile needs to write the same calibration again.
    tiff_options: dict[str, Any] = field(default_factory=dict)


def read_image(path: Path) -> ImageFile:
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path.name} is not one of {', '.join(SUFFIXES)}. Save it as a TIFF.")
    try:
        if path.suffix.lower() in tiff.SUFFIXES:
            return _read_tiff(path)
        data = iio.imread(path, plugin="pillow")
    # Decoders raise errors of their own, with no common base.
    except Exception as error:
        raise ValueError(f"{path} cannot be read: {error}") from error
    return ImageFile(data, "YX" if data.ndim == 2 else "YXS" if data.shape[2] > 2 else "YXC")


def _read_tiff(path: Path) -> ImageFile:
    layout = tiff.read_layout(path)
    with tifffile.TiffFile(path) as file:
        if len(file.series) > 1:
            raise ValueError(f"it holds {len(file.series)} images. Save each to a file of its own.")
        return ImageFile(file.asarray(), layout.axes, layout.spacing, tiff.calibration(file))


def write_like(source: ImageFile, data: Array, path: Path) -> None:
    options = dict(source.tiff_options)
    options["metadata"] = {**options.get("metadata", {}), "axes": source.axes.replace("?", "Q")}
    # ImageJ has no type for float colour or for 64 bits.
    if "imagej" in options and (data.itemsize > (1 if "S" in source.axes else 4)):
        del options["imagej"]
    options["photometric"] = "rgb" if "S" in source.axes else "minisblack"
    if "S" in source.axes:
        options["planarconfig"] = "contig" if source.axes.endswith("S") else "separate"
    with replacing(path) as draft:
        tifffile.imwrite(draft, data, **options)
