"""Pixel sizes and channels in the TIFF headers of microscopes and slide scanners."""

from typing import Any

import numpy as np
import tifffile

from napari_hush.image.calibration import Calibration, calibrated

_NDPI_FILTER_TAG = 65_434
#: For each axis, DigitalMicrograph's tags for the pixel size and for its unit.
_DIGITAL_MICROGRAPH_TAGS = {"X": (65_009, 65_003), "Y": (65_010, 65_004)}
#: Zeiss's unnamed pixel size is that of a screen of this many columns.
_ZEISS_SCREEN_WIDTH = 1024


def read_calibration(page: tifffile.TiffPage, axes: str) -> Calibration | None:
    """None if the page has no such header, or if the resolution tags may say more."""
    file, found = page.parent, Calibration()
    # An electron microscope's resolution tags are for printing, even if it states no other size.
    if file.is_fei:
        return _from_fei(file.fei_metadata or {})
    if file.is_sem:
        return _from_zeiss_sem(file.sem_metadata or {}, page.imagewidth)
    if _is_digital_micrograph(page):
        return _from_digital_micrograph(page)
    if file.lsm_metadata:
        found = _from_lsm(file.lsm_metadata, axes)
    elif file.stk_metadata:
        found = _from_stk(file.stk_metadata, axes)
    elif file.metaseries_metadata:
        found = _from_metaseries(file.metaseries_metadata.get("PlaneInfo", {}))
    # A slide's thumbnail repeats the header of its first page, with that page's pixel size.
    elif page.is_svs and page.index == 0:
        size = tifffile.tifffile.svs_description_metadata(page.description).get("MPP", 0)
        found = calibrated(dict.fromkeys("YX", (float(size), "µm")))
    elif page.is_ndpi and page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        found = _from_ndpi(page)
    return found if found.sizes or found.channels else None


def _from_lsm(header: dict[str, Any], axes: str) -> Calibration:
    stated: dict[str, tuple[float, str | None]] = {
        axis: (float(header.get(f"VoxelSize{axis}", 0)) * 1e6, "µm")
        for axis in "ZYX"
        if axis in axes
    }
    if "T" in axes:
        measured = _usual_step(header.get("TimeStamps", ()))
        stated["T"] = (measured or float(header.get("TimeIntervall", 0)), "s")
    colors = header.get("ChannelColors") or {}
    channels = [
        {"label": name, "color": bytes(color[:3]).hex().upper()}
        for name, color in zip(colors.get("ColorNames", ()), colors.get("Colors", ()), strict=False)
    ]
    for channel, band in zip(channels, header.get("ChannelWavelength", ()), strict=False):
        # The ends of the detected band, in metres.
        if min(band) > 0:
            channel["acquisition"] = _emission(float(np.mean(band)) * 1e9)
    return calibrated(stated, channels=channels)


def _from_stk(header: dict[str, Any], axes: str) -> Calibration:
    stated: dict[str, tuple[float, str | None]] = {}
    if header.get("SpatialCalibration", True):
        unit = header.get("CalibrationUnits")
        stated = {axis: (float(header.get(f"{axis}Calibration", 0)), unit) for axis in "YX"}
    if "Z" in axes:
        stated["Z"] = (abs(float(np.median(header["ZDistance"]))), "µm")
    if "T" in axes:
        # In milliseconds since midnight.
        stated["T"] = (_usual_step(np.asarray(header["TimeCreated"]) / 1000), "s")
    wavelengths = {float(length) for length in header.get("Wavelengths", ())}
    channels = []
    if len(wavelengths) == 1 and min(wavelengths) > 0:
        channels = [{"acquisition": _emission(min(wavelengths))}]
    return calibrated(stated, channels=channels)


def _from_metaseries(plane: dict[str, Any]) -> Calibration:
    if not plane.get("spatial-calibration-state"):
        return Calibration()
    unit = plane.get("spatial-calibration-units")
    return calibrated(
        {axis: (float(plane.get(f"spatial-calibration-{axis.lower()}", 0)), unit) for axis in "YX"}
    )


def _from_ndpi(page: tifffile.TiffPage) -> Calibration:
    counts = zip("XY", page.resolution, strict=True)
    stated: dict[str, tuple[float, str | None]] = {a: (1e4 / n, "µm") for a, n in counts if n}
    name = page.tags.valueof(_NDPI_FILTER_TAG)
    return calibrated(stated, channels=[{"label": str(name)}] if name else [])


def _from_fei(header: dict[str, Any]) -> Calibration:
    scan = header.get("Scan") or header.get("EScan") or header.get("IScan") or {}
    metres = {"X": scan.get("PixelWidth"), "Y": scan.get("PixelHeight")}
    return calibrated({axis: (float(size or 0) * 1e9, "nm") for axis, size in metres.items()})


def _from_zeiss_sem(header: dict[str, Any], width: int) -> Calibration:
    """Its entry ap_pixel_size is the screen's too, whatever the size of the image."""
    match header:
        case {"ap_image_pixel_size": (_, int(size) | float(size), str(unit))}:
            return calibrated(dict.fromkeys("YX", (size, unit)))
        case {"": (_, _, _, float(metres), *_)}:
            nanometres = metres * 1e9 * _ZEISS_SCREEN_WIDTH / width
            return calibrated(dict.fromkeys("YX", (nanometres, "nm")))
    return Calibration()


def _is_digital_micrograph(page: tifffile.TiffPage) -> bool:
    """Anyone may use these tags. It fills them with a size and its unit, or else with ones."""
    stated = [map(page.tags.valueof, codes) for codes in _DIGITAL_MICROGRAPH_TAGS.values()]
    return all(
        isinstance(size, float) and (size == 1 or isinstance(unit, str)) for size, unit in stated
    )


def _from_digital_micrograph(page: tifffile.TiffPage) -> Calibration:
    return calibrated(
        {
            axis: (float(page.tags.valueof(size, 0)), str(page.tags.valueof(unit, "")))
            for axis, (size, unit) in _DIGITAL_MICROGRAPH_TAGS.items()
        }
    )


def _usual_step(times: Any) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 0


def _emission(nanometres: float) -> dict[str, str]:
    return {"EmissionWavelength": f"{nanometres:g}", "EmissionWavelengthUnit": "nm"}
