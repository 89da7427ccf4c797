"""What other programs will not find in a written file, though Hush's own note keeps it."""

from collections.abc import Iterator

import numpy as np

from napari_hush.image import planes
from napari_hush.image.calibration import unit_factor, unit_symbol
from napari_hush.image.image import Image
from napari_hush.io import formats, luts, pictures
from napari_hush.io.mrc_header import RIGHT_ANGLES, cell_of

_OME, _IMAGEJ, _PLAIN = "OME-TIFF", "ImageJ TIFF", "plain TIFF"
_ZARR, _PNG, _MRC, _HDF5 = "OME-Zarr", "PNG", "MRC", "HDF5 file"


def not_kept(image: Image, kind: str) -> list[str]:
    """Plain sentences, or none. `image` is arranged for the format `kind`."""
    form = _form(image, kind)
    parts = (_sizes, _directions, _places, _channels, _values)
    missing = list(dict.fromkeys(one for part in parts for one in part(image, form)))
    sentences = []
    if missing:
        listed = " or ".join(filter(None, [", ".join(missing[:-1]), missing[-1]]))
        sentences.append(
            f"Other programs will not find {listed} in this {form}. Only Hush reads that back."
        )
    known = image.calibration
    if form in (_OME, _IMAGEJ) and "T" in known.sizes and "T" not in known.units:
        sentences.append("The frame interval has no unit, and other programs may take seconds.")
    return sentences


def _form(image: Image, kind: str) -> str:
    if kind != formats.TIFF:
        forms = {formats.ZARR: _ZARR, formats.PNG: _PNG, formats.MRC: _MRC, formats.HDF5: _HDF5}
        return forms[kind]
    stated = image.calibration.tiff
    return _OME if "ome" in stated else _IMAGEJ if "imagej" in stated else _PLAIN


def _sizes(image: Image, form: str) -> Iterator[str]:
    known = image.calibration
    sized = [axis for axis in "XYZT" if axis in known.sizes and image.length(axis) > 1]
    if form == _OME:
        unknown = (known.units[a] for a in sized if a in known.units)
        yield from (f"the unit {unit!r}" for unit in unknown if not unit_symbol(unit))
    if form not in (_PLAIN, _PNG, _MRC, _HDF5):
        return
    # These formats need a unit of length, and a PNG's sizes end at a pixel of a nanometre.
    smallest = 1e-3 if form == _PNG else 0
    if any(known.microns(a) <= smallest and known.sizes[a] != 1 for a in sized if a in "YX"):
        yield "the pixel size"
    stated_together = {_MRC: "Z", _HDF5: "ZYX"}.get(form)
    if "Z" in sized and not (stated_together and all(map(known.microns, stated_together))):
        yield "the distance between planes"
    if "T" in sized and not (form == _HDF5 and unit_factor(known.units.get("T"), "second")):
        yield "the frame interval"


def _directions(image: Image, form: str) -> Iterator[str]:
    if image.calibration.is_oblique:
        yield "the rotation or shear"
    if form != _MRC and (cell := cell_of(image.calibration)) and cell.angles != RIGHT_ANGLES:
        yield "the angles of the unit cell"
    kept = {_ZARR: "TZYX", _OME: "Z", _IMAGEJ: "Y"}.get(form, "")
    if lost := [a for a in image.calibration.mirrored if a not in kept and image.length(a) > 1]:
        yield f"the mirroring of {' and '.join(lost)}"


def _places(image: Image, form: str) -> Iterator[str]:
    known, records = image.calibration, planes.records_of(image.calibration)
    with_origin = {_ZARR: image.axes, _IMAGEJ: "ZYX"}.get(form, "")
    if form == _MRC:
        with_origin = "".join(axis for axis in "ZYX" if known.microns(axis))
    if form == _OME:
        with_origin = "".join(axis for axis in "TZYX" if planes.has_standard_unit(known, axis))
    for axis, name in planes.PLACES.items():
        is_lost = bool(known.origins.get(axis)) and axis not in with_origin
        if name in records and form == _OME:
            is_lost = not records[name].fits(image.lengths)
        elif name in records and np.nan_to_num(records[name].values).any():
            is_lost |= not planes.is_on_grid(records[name], known, axis, image.length(axis))
        if is_lost:
            yield "the planes' times" if axis == "T" else "the stage position"
    exposures = records.get(planes.EXPOSURE)
    if exposures and not (form == _OME and exposures.fits(image.lengths)):
        yield "the exposure times"


def _channels(image: Image, form: str) -> Iterator[str]:
    channels = image.channels
    if form in (_PLAIN, _PNG, _MRC) and any(channel.get("label") for channel in channels):
        yield "the channels' names"
    if form != _OME and any(channel.get("acquisition") for channel in channels):
        yield "the channels' wavelengths and settings"
    if any("colormap" in channel for channel in channels):
        yield "the colormap"
    if (tables := luts.of_channels(image)) and not _holds_tables(image, form):
        are_ramps = all(np.array_equal(one, luts.ramp(luts.color_of(one))) for one in tables)
        if not are_ramps:
            yield "the look-up table"
        elif form in (_PLAIN, _PNG, _MRC, _HDF5):
            yield "the channels' colours"


def _holds_tables(image: Image, form: str) -> bool:
    values = image.calibration.values
    if form == _PNG:
        return pictures.palette_of(image) is not None
    if form in (_OME, _PLAIN):
        # By TIFF's own tags: a colour map for a single channel, or zero shown white.
        return image.length("C") == 1 if "luts" in values else bool(values.get("inverted"))
    return form == _IMAGEJ


def _values(image: Image, form: str) -> Iterator[str]:
    values = image.calibration.values
    if image.no_data.may_be_in(image.data.dtype) and form not in (_OME, _IMAGEJ, _PLAIN, _HDF5):
        yield f"the no-data value {image.no_data.text}"
    if values.get("unit") and form != _IMAGEJ:
        yield "the unit of the values"
    if values.get("invert_y") and form != _IMAGEJ:
        yield "ImageJ's inverted Y"
    if values.get("orientation") and form in (_ZARR, _MRC, _HDF5):
        yield "the orientation tag"
