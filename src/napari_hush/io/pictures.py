"""PNG, JPEG, BMP, GIF and WebP files, still or animated."""

import json
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags
from PIL import Image as Pillow
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile as PillowFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.axes import UNNAMED
from napari_hush.image.calibration import Calibration, calibrated
from napari_hush.image.image import Image
from napari_hush.io import luts, samples
from napari_hush.io.note import NOTE, checked_note, note_text
from napari_hush.io.stored import StoredImage

#: Pillow's general `open` takes a large picture for an attack.
_READERS: dict[str, type[PillowFile]] = {
    ".png": PngImageFile,
    ".apng": PngImageFile,
    ".jpg": JpegImageFile,
    ".jpeg": JpegImageFile,
    ".jpe": JpegImageFile,
    ".jfif": JpegImageFile,
    ".bmp": BmpImageFile,
    ".gif": GifImageFile,
    ".webp": WebPImageFile,
}
#: The signature and the header chunk, after which other chunks may follow.
_HEADER_BYTES = 33
_BIT_DEPTH_BYTE, _COLOUR_TYPE_BYTE, _INDEXED = 24, 25, 3
#: Programs write these for pictures that have no size.
_SCREEN_DPI = (0, 1, 72, 96, 144)
SUFFIXES = tuple(_READERS)


def lister(_given: Sequence[Path], _layout_only: bool) -> Callable[[Path], list[StoredImage]]:
    return lambda path: [StoredImage(partial(_open_with_recipe, path), (path,))]


def _open_with_recipe(path: Path) -> Image:
    return replace(open_picture(path), recipe=read_note(path).get("recipe"))


def open_picture(path: Path) -> Image:
    with _READERS[path.suffix.lower()](path) as file:
        if file.mode == "CMYK":
            raise HushError("it is in CMYK. Save it as grey or RGB.")
        known, table = _calibration(file), _lut(file)
        frames = np.asarray(file)[None] if table is not None else _frames(file, path)
    data, axes = (frames, "TYX") if len(frames) > 1 else (frames[0], "YX")
    if frames.ndim == 3:
        image = Image(data, axes, known)
        return image if table is None else luts.shown_by(table, image, 255)
    image = Image(data, axes + "S", known)
    if image.length("S") > 2:
        return image
    image = samples.with_values(image, samples={"colour": "grey", "extras": [samples.ALPHA]})
    return samples.grey_as_rgba(image, len(axes))


def read_note(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".png":
        return {}
    with PngImageFile(path) as file:
        return _note(file)


def _note(file: Pillow.Image) -> dict[str, Any]:
    return checked_note(json.loads(file.info.get(NOTE, "{}")))


def _calibration(file: Pillow.Image) -> Calibration:
    known = Calibration(**_note(file).get("calibration", {}))
    # A camera's EXIF resolution is for printing, but Pillow reports it where JFIF has none.
    is_stated = file.format != "JPEG" or file.info.get("jfif_unit") in (1, 2)
    counts = file.info.get("dpi", (0, 0))
    if not known.sizes and is_stated and not any(round(count) in _SCREEN_DPI for count in counts):
        stated = calibrated({a: (25_400 / n, "µm") for a, n in zip("XY", counts, strict=True)})
        known = replace(known, sizes=stated.sizes, units=stated.units)
    exif = Pillow.Exif()
    exif.load(file.info.get("exif", b""))
    if (orientation := exif.get(ExifTags.Base.Orientation)) in range(2, 9):
        known = replace(known, values=known.values | {"orientation": orientation})
    return replace(known, tiff={"imagej_opens": True})


def _lut(file: Pillow.Image) -> Array | None:
    """The palette, if it shows intensities, which ImageJ then measures."""
    if _frame_numbers(file)[1:] or file.mode != "P" or "transparency" in file.info:
        return None
    palette = np.reshape(file.getpalette() or [], (-1, 3)).T.astype(np.uint8)
    # Encoders drop unused colours, and pad with black.
    is_whole = palette.shape[1] == 256 and palette[:, -2:].any()
    is_lut = "luts" in _note(file).get("calibration", {}).get("values", {})
    return palette if is_lut or (is_whole and luts.shows_intensities(palette)) else None


def _frame_numbers(file: Pillow.Image) -> range:
    if file.format == "JPEG":
        return range(1)
    # An APNG may start with a picture for programs that show no animation.
    return range(1 if file.info.get("default_image") else 0, getattr(file, "n_frames", 1))


def _frames(file: Pillow.Image, path: Path) -> Array:
    numbers = _frame_numbers(file)
    # Pillow cuts 16-bit colour down to 8 bits.
    if file.format == "PNG" and (encoded := path.read_bytes())[_BIT_DEPTH_BYTE] == 16:
        if len(numbers) > 1:
            return np.asarray(imagecodecs.apng_decode(encoded))
        return np.asarray(imagecodecs.png_decode(encoded))[None]
    is_indexed = file.mode in ("P", "1") or file.format == "GIF"
    if not is_indexed and "transparency" not in file.info:
        return np.stack([_frame(file, number, file.mode) for number in numbers])
    frames = np.stack([_frame(file, number, "RGBA") for number in numbers])
    is_grey = (frames[..., :3] == frames[..., :1]).all()
    if (frames[..., 3] == 255).all():
        return frames[..., 0] if is_grey else frames[..., :3]
    return frames[..., ::3] if is_grey else frames


def _frame(file: Pillow.Image, number: int, mode: str) -> Array:
    file.seek(number)
    return np.asarray(file.convert(mode))


def arranged(image: Image) -> Image:
    """The image as a PNG stores it."""
    if image.data.dtype.name not in ("uint8", "uint16"):
        raise HushError(f"A PNG cannot hold {image.data.dtype.name} values. Write a TIFF.")
    extras = image.calibration.values.get("samples", {}).get("extras", ())
    if samples.DATA in extras:
        raise HushError("A PNG would turn this image's extra sample into alpha. Write a TIFF.")
    if samples.PREMULTIPLIED_ALPHA in extras:
        raise HushError("A PNG cannot hold premultiplied alpha. Write a TIFF.")
    planes = [name for n, name in enumerate(image.axes) if image.data.shape[n] > 1]
    with_alpha = image.axes == "YXC" and image.length("C") == 2
    if set(planes) - set("YXS") and not with_alpha:
        may_be_colour = image.axes == "YXC" and image.length("C") in (3, 4)
        remedy = ", or give the axes YXS if it is a colour picture" if may_be_colour else ""
        raise HushError(f"A PNG holds one plane, not the axes {image.axes}. Write a TIFF{remedy}.")
    if with_alpha:
        return image
    image = image.in_order(f"{UNNAMED}TCZYXS")
    first = image.axes.index("Y")
    return Image(image.data[(0,) * first], image.axes[first:], image.calibration)


def palette_of(image: Image) -> Array | None:
    """The LUT that a PNG of this arranged image holds. Only 8-bit indices can have one."""
    is_indexed = image.axes == "YX" and image.data.dtype.name == "uint8"
    if is_indexed and image.calibration.values.keys() & {"luts", "inverted"}:
        return next(iter(luts.of_channels(image)), None)
    return None


def write_png(path: Path, image: Image, note: dict[str, Any]) -> None:
    # Pillow could add these chunks, but cannot write 16-bit colour.
    encoded = imagecodecs.png_encode(image.data.astype(image.data.dtype.name, order="C"))
    start = bytearray(encoded[: _HEADER_BYTES - 4])
    chunks = [b"tEXt" + f"{NOTE}\0{note_text(image, note)}".encode()]
    if (table := palette_of(image)) is not None:
        start[_COLOUR_TYPE_BYTE] = _INDEXED
        chunks.append(b"PLTE" + table.T.tobytes())
    if min(microns := [image.calibration.microns(axis) for axis in "XY"]) > 1e-3:
        chunks.append(b"pHYs" + struct.pack(">IIB", *(round(1e6 / size) for size in microns), 1))
    if orientation := image.calibration.values.get("orientation"):
        exif = Pillow.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        chunks.append(b"eXIf" + exif.tobytes().removeprefix(b"Exif\0\0"))
    signature, header = bytes(start[:8]), bytes(start[12:])
    framed = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (header, *chunks)
    )
    path.write_bytes(signature + framed + encoded[_HEADER_BYTES:])
