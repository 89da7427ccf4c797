"""The optics that a file states, as they travel among what is known of each channel.

The wavelengths and the mode are OME's attributes under "acquisition". What a Channel has no
attribute for is under "optics", by the names of `Optics`.
"""

from dataclasses import replace
from typing import Any

from napari_hush.image.calibration import unit_factor, unit_name
from napari_hush.image.image import Image
from napari_hush.optics.description import (
    CONFOCAL,
    MEDIA,
    PARAMETERS,
    TWO_PHOTON,
    WIDEFIELD,
    Optics,
)

CAMERA, POINT_SCAN = "WideField", "LaserScanningConfocalMicroscopy"
SPINNING_DISK, MULTIPHOTON = "SpinningDiskConfocal", "MultiPhotonMicroscopy"
#: By OME's AcquisitionMode. Its other modes have PSFs that Hush cannot compute.
MODES = {CAMERA: WIDEFIELD, POINT_SCAN: CONFOCAL, SPINNING_DISK: CONFOCAL, MULTIPHOTON: TWO_PHOTON}
#: In nm, where a Ti:sapphire laser's range begins. A shorter excitation is a dye's one-photon peak.
SHORTEST_PULSED = 680


def optics_of(image: Image, channel: int) -> Optics:
    """Of the channel at this index along C. What its file does not state is None."""
    known = image.channels[channel] if image.channels else {}
    acquisition, stated = known.get("acquisition", {}), known.get("optics", {})
    emission = _nanometres(acquisition, "EmissionWavelength")
    laser = _number(stated.get("excitation")) or _nanometres(acquisition, "ExcitationWavelength")
    microscope = _microscope(acquisition, laser, emission)
    stated = stated | {"microscope": microscope, "wavelength": emission, "excitation": laser}
    if microscope == TWO_PHOTON:
        stated["wavelength"] = laser if laser >= SHORTEST_PULSED else None
    if microscope in (WIDEFIELD, TWO_PHOTON):
        stated |= {"excitation": None, "pinhole": None}
    optics = Optics(**_plausible(stated))
    # Programs state an index of 1 when they know none.
    if optics.na and optics.immersion and optics.na >= optics.immersion:
        return replace(optics, immersion=None)
    return optics


def with_optics(channel: dict[str, Any], **stated: Any) -> dict[str, Any]:
    """For readers. The keywords are those of `Optics`, and may be anything that a file holds."""
    optics = _plausible(stated)
    return channel | {"optics": optics} if optics else channel


def index_of(medium: str | None) -> float | None:
    """The refractive index of an immersion, by its name in a file."""
    name = (medium or "").strip().lower()
    return MEDIA.get({"dry": "air", "waterdipping": "water", "glyc": "glycerol"}.get(name, name))


def _microscope(acquisition: dict[str, str], laser: float, emission: float) -> str | None:
    mode, contrast = acquisition.get("AcquisitionMode", ""), acquisition.get("ContrastMethod")
    is_transmitted = acquisition.get("IlluminationType") == "Transmitted"
    if is_transmitted or contrast not in (None, "Fluorescence", "Other"):
        return None
    # Programs call any scan confocal, but one photon cannot excite light of a shorter wavelength.
    if mode == POINT_SCAN and laser >= SHORTEST_PULSED and 0 < emission < laser:
        return TWO_PHOTON
    return MODES.get(mode)


def _nanometres(acquisition: dict[str, str], key: str) -> float:
    """Zero if it is not known."""
    factor = unit_factor(unit_name(acquisition.get(f"{key}Unit", "nm")), "nanometer")
    return _number(acquisition.get(key)) * (factor or 0)


def _plausible(stated: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for one in PARAMETERS:
        value = stated.get(one.name)
        if one.type is float:
            value = _number(value)
        if value and one.accepts(value):
            found[one.name] = value
    return found


def _number(value: Any) -> float:
    """Without the digits that a 32-bit float or a change of unit makes up. Zero if garbled."""
    try:
        return float(f"{float(value):.6g}")
    except (TypeError, ValueError):
        return 0
