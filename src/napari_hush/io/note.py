"""What Hush stores with a result, in every format: its recipe, its axes and its calibration."""

import json
from dataclasses import asdict, replace
from typing import Any

from napari_hush.errors import HushError
from napari_hush.image.image import Image

#: What Hush stores with a result is kept under this name, in every format.
NOTE = "hush"
#: Version 2 added directions, planes and values to the calibration, and the calibration to a Zarr.
#: Version 3 added a recipe for each channel of a composite.
#: Version 4 added a no-data value, which an earlier Hush would take for pixels.
NOTE_VERSION = 4
#: A file of standard errors has this in place of a recipe. It holds the recipe of their result.
ERRORS_OF = "standard_errors_of"
#: The sentence on a locked or given noise that does not fit the image.
MISFIT = "misfit"
#: The options with which noise was added.
ADDED_NOISE = "added_noise"


class NewerNoteError(HushError):
    """What a later Hush noted may change the meaning of the rest, so it is not guessed at."""


def checked_note(note: dict[str, Any]) -> dict[str, Any]:
    """Every reader passes a stored note through this."""
    if note.get("version", NOTE_VERSION) > NOTE_VERSION:
        raise NewerNoteError("it was written by a newer Hush. Upgrade napari-hush to open it.")
    return note


def version_for(image: Image) -> int:
    """The oldest that says all of it, so that an earlier Hush opens what it can read right."""
    return NOTE_VERSION if image.no_data.may_be_in(image.data.dtype) else 3


def full_note(image: Image, note: dict[str, Any]) -> dict[str, Any]:
    """No format holds all of the axes and the calibration."""
    calibration = asdict(replace(image.calibration, tiff={}))
    return {**note, "axes": image.axes, "calibration": calibration}


def note_text(image: Image, note: dict[str, Any]) -> str:
    return json.dumps(full_note(image, note))
