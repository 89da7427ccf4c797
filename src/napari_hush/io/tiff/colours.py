"""What a TIFF page's tags say about its colours: their space, palette and extra samples."""

from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.no_data import NO_DATA, NoData
from napari_hush.io import luts, samples

COLOR_MAP_TAG, ORIENTATION_TAG = 320, 274
#: GDAL_NODATA, which holds a number as text.
NO_DATA_TAG = 42_113
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_REFUSED = {
    PHOTOMETRIC.SEPARATED: "in CMYK or other inks",
    PHOTOMETRIC.CIELAB: "in CIELAB",
    PHOTOMETRIC.ICCLAB: "in ICC Lab",
    PHOTOMETRIC.ITULAB: "in ITU Lab",
    PHOTOMETRIC.LOGL: "in LogL",
    PHOTOMETRIC.LOGLUV: "in LogLuv",
    PHOTOMETRIC.CFA: "a raw colour filter mosaic (CFA), whose neighbouring pixels differ in colour",
}
#: Their decoders turn interleaved YCbCr into RGB.
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_JPEG_2000 = (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB)


def require_known_space(page: tifffile.TiffPage) -> None:
    if space := _REFUSED.get(page.photometric):  # type: ignore[call-overload]
        raise HushError(f"it is {space}. Save it as grey or RGB.")


def is_rgb(page: tifffile.TiffPage) -> bool:
    """Whether a pixel is three colours, with nothing beside them but alpha."""
    is_colour = page.photometric in _COLOUR and page.samplesperpixel in (3, 4)
    return is_colour and samples.DATA not in _extras(page, 3)


def read_values(page: tifffile.TiffPage) -> dict[str, Any]:
    """Entries of `Calibration.values`."""
    values: dict[str, Any] = {}
    # tifffile takes a missing tag for MinIsWhite.
    if page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE:
        values["inverted"] = True
    if (orientation := page.tags.valueof(ORIENTATION_TAG)) in range(2, 9):
        values["orientation"] = int(orientation)
    if page.photometric == PHOTOMETRIC.YCBCR and not _is_decoded_as_rgb(page):
        values["ycbcr"] = _ycbcr_coding(page)
    if stated := _samples(page):
        values["samples"] = stated
    # Where pixels become a palette's colours, it would name an index and not a colour.
    if (text := NoData.parsed(page.tags.valueof(NO_DATA_TAG)).text) and not names_colours(page):
        values[NO_DATA] = text
    return values


def palette(page: tifffile.TiffPage) -> Array | None:
    """Red, green and blue bytes for each stored value, if the page has any but black."""
    stored = page.colormap
    if stored is None or stored.ndim != 2 or page.samplesperpixel > 1 or not stored.any():
        return None
    # Some programs write bytes where the standard asks for 16 bits.
    table: Array = (stored >> 8 if stored.max() > 255 else stored).astype(np.uint8)
    return table


def names_colours(page: tifffile.TiffPage) -> bool:
    """Whether the stored values only pick colours from a palette, and are no intensities."""
    table = palette(page)
    if table is None or page.photometric != PHOTOMETRIC.PALETTE or page.parent.is_lsm:
        return False
    if page.parent.is_imagej:
        return bool((page.parent.imagej_metadata or {}).get("8bitcolor"))
    return not luts.shows_intensities(table)


def _samples(page: tifffile.TiffPage) -> dict[str, Any] | None:
    is_colour = page.photometric in _COLOUR and page.samplesperpixel >= 3
    extras = _extras(page, 3 if is_colour else 1)
    has_alpha = any(code != samples.DATA for code in extras)
    if has_alpha and len(extras) > 1:
        raise HushError(
            "its pixels have both alpha and other extra samples, so alpha could not be kept as it "
            "is. Save the samples as channels."
        )
    if has_alpha or (is_colour and extras):
        return {"colour": "rgb" if is_colour else "grey", "extras": extras}
    return None


def _extras(page: tifffile.TiffPage, colours: int) -> list[int]:
    """A sample that is not declared to be alpha is data."""
    count = max(page.samplesperpixel - colours, 0)
    alphas = (samples.PREMULTIPLIED_ALPHA, samples.ALPHA)
    codes = [int(code) if code in alphas else samples.DATA for code in page.extrasamples]
    return [*[samples.DATA] * count, *codes][len(codes) :]


def _is_decoded_as_rgb(page: tifffile.TiffPage) -> bool:
    interleaved = page.planarconfig == tifffile.PLANARCONFIG.CONTIG and not page.extrasamples
    return interleaved and page.compression in (*_JPEG, *_JPEG_2000)


def _ycbcr_coding(page: tifffile.TiffPage) -> dict[str, Any]:
    if page.bitspersample != 8 or not is_rgb(page):
        raise HushError("it is in YCbCr, but not as three bytes. Save it as RGB.")
    return {
        "weights": _fractions(page, "YCbCrCoefficients") or [0.299, 0.587, 0.114],
        "reference": _fractions(page, "ReferenceBlackWhite") or [0, 255, 128, 255, 128, 255],
    }


def _fractions(page: tifffile.TiffPage, tag: str) -> list[float]:
    pairs = np.reshape(page.tags.valueof(tag, ()), (-1, 2)).tolist()
    return [numerator / denominator for numerator, denominator in pairs]
