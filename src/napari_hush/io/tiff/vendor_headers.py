"""Pixel sizes and channels in the TIFF headers of microscopes and slide scanners."""

from typing import Any

import numpy as np
import tifffile

from napari_hush.image.calibration import Calibration, calibrated

_NDPI_FILTER_TAG = 65_434


def read_calibration(page: tifffile.TiffPage, axes: str) -> Calibration | None:
    """None if the page has no such header, or if that says nothing."""
    file, found = page.parent, Calibration()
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


def _usual_step(times: Any) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 0


def _emission(nanometres: float) -> dict[str, str]:
    return {"EmissionWavelength": f"{nanometres:g}", "EmissionWavelengthUnit": "nm"}
