"""What an MRC's header states beyond sizes and origins. It travels in `Calibration.values`."""

from dataclasses import replace
from typing import NamedTuple

from napari_hush.image.calibration import Calibration
from napari_hush.image.image import Image

#: The key of a volume's `Cell`.
CELL = "unit_cell"
#: The key of the size and the origin along Z, in ångströms, that a stack of pictures states.
SECTIONS = "sections"
RIGHT_ANGLES = [90.0] * 3


class Cell(NamedTuple):
    """A volume's unit cell, and its place in it."""

    angles: list[float]
    space_group: int
    #: The voxels that the cell has along X, Y and Z, and the number of the volume's first.
    sampling: list[int]
    starts: list[int]
    #: Whether the header's origin was set. Programs for crystals go by the starts alone.
    has_origin: bool
    #: That of the image which all this describes.
    shape: list[int]


def cell_of(known: Calibration) -> Cell | None:
    return Cell(**known.values[CELL]) if CELL in known.values else None


def with_stated_depth(image: Image) -> Image:
    """A stack whose sections the user has named Z is spaced and placed as its header said."""
    known = image.calibration
    if SECTIONS not in known.values or "Z" not in image.axes or "Z" in known.sizes:
        return image
    size, origin = known.values[SECTIONS]
    known = replace(
        known,
        sizes=known.sizes | {"Z": size},
        units=known.units | {"Z": "angstrom"},
        origins=known.origins | ({"Z": origin} if origin else {}),
    )
    return replace(image, calibration=known)
