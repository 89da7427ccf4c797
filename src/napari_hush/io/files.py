"""Image files for the command line. A result is a TIFF with its source's axes and calibration."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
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
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"{path.name} is not one of {', '.join(SUFFIXES)}. Save it as a TIFF.")
    try:
        if suffix in tiff.SUFFIXES:
            return _read_tiff(path)
        data = imagecodecs.imread(path, codec=suffix[1:].replace("jpg", "jpeg"))
    # Decoders raise errors of their own, with no common base.
    except Exception as error:
        raise ValueError(f"{path} cannot be read: {error}") from error
    if data.ndim == 2:
        return ImageFile(data, "YX")
    if data.ndim > 3 or (data.shape[2] == 4 and suffix.startswith(".jp")):
        raise ValueError(f"{path} is animated or in CMYK. Save it as a grey or RGB TIFF.")
    return ImageFile(data, "YXS" if data.shape[2] > 2 else "YXC")


def _read_tiff(path: Path) -> ImageFile:
    with _refusing_damage(), tifffile.TiffFile(path) as file:
        images = [series for series in file.series if not series.keyframe.is_reduced]
        if len(images) > 1:
            raise ValueError(f"it holds {len(images)} images. Save each to a file of its own.")
        if file.pages.first.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise ValueError("it is in CMYK. Save it as grey or RGB.")
        layout = tiff.layout_of(file)
        return ImageFile(file.asarray(), layout.axes, layout.spacing, tiff.calibration(file))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """tifffile only logs that a stack is cut short, and returns the planes that it found."""

    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR or "missing" in record.getMessage():
            damage.append(record)
        return record not in damage

    damage: list[logging.LogRecord] = []
    tifffile.logger().addFilter(refuse)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(refuse)
    if damage:
        raise ValueError(f"it is truncated or damaged ({damage[0].getMessage()}). Copy it again.")


def write_like(source: ImageFile, data: Array, axes: str, path: Path) -> None:
    """Write with the source's calibration, and with these axes if its kind of TIFF allows them."""
    options = dict(source.tiff_options)
    metadata = dict(options.pop("metadata", {}))
    if ("ome" in options and not re.fullmatch("[TCZ]*YXS?", axes)) or (
        "imagej" in options and not re.fullmatch("T?Z?C?YXS?", axes)
    ):
        axes = source.axes
    if "imagej" in options and axes.endswith("S") and data.dtype != np.uint8:
        # ImageJ's colour is 8-bit only, so anything deeper becomes channels.
        axes = re.sub("C?YXS", "CYX", axes)
        data = np.moveaxis(data, -1, -3).reshape(
            *data.shape[: len(axes) - 3], -1, *data.shape[-3:-1]
        )
        metadata["mode"] = "composite"
    if "S" in axes:
        options |= {
            "photometric": "rgb",
            "planarconfig": "contig" if axes[-1] == "S" else "separate",
        }
    options.setdefault("photometric", "minisblack")
    with replacing(path) as draft:
        tifffile.imwrite(
            draft, data, metadata=metadata | {"axes": axes.replace("?", "Q")}, **options
        )
