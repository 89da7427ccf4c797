"""An image's calibration in OME-XML, read and written."""

from typing import Any
from xml.etree.ElementTree import Element

from napari_hush.calibration import Calibration, calibrated, unit_symbol
from napari_hush.io.image_file import ImageFile

#: For each axis, OME's attribute for its step, and the unit that is meant if none is given.
_STEPS = {"T": ("TimeIncrement", "s"), **{a: (f"PhysicalSize{a}", "µm") for a in "ZYX"}}


def read_calibration(image: Element, noted: dict[str, Any]) -> Calibration:
    """From an Image element, and from the calibration in Hush's own note, if there is one."""
    (pixels,) = image.findall("{*}Pixels")
    stated: dict[str, tuple[float, str | None]] = {
        axis: (float(pixels.get(key, 0)), pixels.get(f"{key}Unit", unit))
        for axis, (key, unit) in _STEPS.items()
    }
    channels = [
        {"label": channel.get("Name")}
        | ({"color": f"{int(c) % 2**32 >> 8:06X}"} if (c := channel.get("Color")) else {})
        for channel in pixels.iterfind("{*}Channel")
    ]
    return calibrated(
        stated,
        origins=noted.get("origins", {}),
        channels=channels if any(any(c.values()) for c in channels) else [],
    )


def is_needed(image: ImageFile) -> bool:
    """Whether there is a calibration that did not come from a plain TIFF's resolution tags."""
    known = image.calibration
    from_tags = "resolution" in known.tiff and "imagej" not in known.tiff
    return bool(image.channels or known.sizes.keys() - set("YX" if from_tags else ""))


def metadata(image: ImageFile) -> dict[str, Any]:
    """What tifffile turns into OME-XML."""
    known = image.calibration
    stated: dict[str, Any] = {}
    for axis, size in known.sizes.items():
        key, _ = _STEPS[axis]
        if (unit := unit_symbol(known.units.get(axis, ""))) or axis != "T":
            stated |= {key: size, f"{key}Unit": unit or "pixel"}
    if image.channels:
        stated["Channel"] = [_channel(channel) for channel in image.channels]
    return stated


def _channel(channel: dict[str, Any]) -> dict[str, Any]:
    stated: dict[str, Any] = {"Name": channel["label"]} if channel.get("label") else {}
    if "color" in channel:
        stated["Color"] = int.from_bytes(bytes.fromhex(f"{channel['color']}FF"), signed=True)
    return stated
