"""Matrix products whose right-hand side is as wide as a patch, within vector kernels."""

from collections.abc import Sequence

from napari_hush.denoisers.epll.prior import PIXELS
from napari_hush.kernels.matrices import ROWS, multiply_panel, panel_width
from napari_hush.kernels.vectors import LANES, Row, Vector, loop, sum_of_products

#: Where the vectors of a patch start.
PARTS = range(0, PIXELS, LANES)


def whole_blocks(rows: int) -> int:
    return -(-rows // ROWS) * ROWS


def multiply(patches: Sequence[Row], matrix: Row, out: Sequence[Row]) -> None:
    """By a matrix that is `packed`."""
    for column in loop(0, PIXELS, panel_width()):
        targets = [row + column for row in out]
        multiply_panel(patches, matrix + column * PIXELS, PIXELS, panel_width(), targets)


def dot(first: Row, second: Row) -> Vector:
    """Of two patches, in every lane."""
    return sum_of_products((first[at] for at in PARTS), (second[at] for at in PARTS)).total()
