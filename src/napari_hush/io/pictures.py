"""PNG, JPEG and BMP files."""

import json
import struct
import zlib
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from napari_hush.calibration import Calibration
from napari_hush.io.image_file import NOTE, ImageFile
from napari_hush.stack import UNNAMED

#: The signature and the header chunk, after which other chunks may follow.
_HEADER_BYTES = 33


def open_picture(path: Path) -> ImageFile:
    codec = path.suffix.lower()[1:].replace("jpg", "jpeg")
    if codec == "jpeg":
        # imagecodecs would fill in what a truncated file lacks.
        with JpegImageFile(path) as file:
            data = np.asarray(file)
    else:
        data = imagecodecs.imread(path, codec=codec)
    if data.ndim > 3 or (data.shape[2:] == (4,) and codec == "jpeg"):
        raise ValueError("it is animated or in CMYK. Save it as a grey or RGB TIFF.")
    calibration = Calibration(**(read_note(path) if codec == "png" else {}).get("calibration", {}))
    axes = "YX" if data.ndim == 2 else "YXS" if data.shape[2] > 2 else "YXC"
    return ImageFile(data, axes, calibration)


def read_note(path: Path) -> dict[str, Any]:
    with PngImageFile(path) as file:
        note: dict[str, Any] = json.loads(file.info.get(NOTE, "{}"))
    return note


def arranged(image: ImageFile) -> ImageFile:
    """The image as a PNG stores it."""
    if image.data.dtype.name not in ("uint8", "uint16"):
        raise ValueError(f"A PNG cannot hold {image.data.dtype.name} values. Write a TIFF.")
    planes = [name for n, name in enumerate(image.axes) if image.data.shape[n] > 1]
    with_alpha = image.axes == "YXC" and image.length("C") == 2
    if set(planes) - set("YXS") and not with_alpha:
        raise ValueError(f"A PNG holds one plane, not the axes {image.axes}. Write a TIFF.")
    if with_alpha:
        return image
    image = image.in_order(f"{UNNAMED}TCZYXS")
    first = image.axes.index("Y")
    return ImageFile(image.data[(0,) * first], image.axes[first:], image.calibration)


def write_png(path: Path, image: ImageFile, note: dict[str, Any]) -> None:
    # Pillow could add these chunks, but cannot write 16-bit colour.
    chunks = [b"tEXt" + f"{NOTE}\0{image.note_text(note)}".encode()]
    if min(microns := [image.calibration.microns(axis) for axis in "XY"]) > 1e-3:
        chunks.append(b"pHYs" + struct.pack(">IIB", *(round(1e6 / size) for size in microns), 1))
    added = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    encoded = imagecodecs.png_encode(image.data.astype(image.data.dtype.name, order="C"))
    path.write_bytes(bytes(encoded[:_HEADER_BYTES]) + added + encoded[_HEADER_BYTES:])
