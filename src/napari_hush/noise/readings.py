"""What the reader finds in a channel's sample regions, cell by cell."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.image.missing import SHORT_BRIDGE, bridged
from napari_hush.kernels.means import triangle_mean
from napari_hush.networks.cells import to_whole_cells
from napari_hush.noise import reader
from napari_hush.noise.reader import Reading
from napari_hush.noise.regions import Regions
from napari_hush.noise.spectra import CELL, band_coefficients, finest_power, whole_cells

#: Mirrored to fill a block, a thinner region would show only a few frequencies.
_THINNEST = 6
#: If holes spoil all but this share of the known cells, the rest do not speak for the image.
_LEAST_WHOLE = 0.1


@dataclass(frozen=True)
class Readings:
    """Its arrays end in an axis of cells. Those that are constant or have holes are left out."""

    reading: Reading
    #: At each of a cell's four places: the brightness, and the power of the finest detail.
    brightness: Array
    finest: Array
    #: The noise's variance there, as a share of the cell's, if it lies as that power does.
    finest_share: Array
    #: The number of the cell's region, and its row and column as shares of that region's size.
    region: Array
    within_region: Array

    @classmethod
    def of(cls, regions: Regions) -> Self | None:
        """Of regions in normalised units. None if they are too thin, or too full of holes."""
        parts = [
            _read(*alike) for alike in regions.by_shape() if min(alike[1].shape[1:]) >= _THINNEST
        ]
        if not parts:
            return None
        found = [np.concatenate(columns, -1) for columns in zip(*parts, strict=True)]
        if found[0].size * CELL**2 <= _LEAST_WHOLE * regions.known_counts.sum():
            return None
        return cls(Reading(*found[:4]), *found[4:])


def _read(numbers: Array, planes: Array) -> list[Array]:
    _, height, width = planes.shape
    planes = to_whole_cells(planes, reader.BLOCK)
    if (missing := np.isnan(planes)).any():
        planes = np.stack(
            [bridged(*one, SHORT_BRIDGE) for one in zip(planes, missing, strict=True)]
        )
    coefficients = band_coefficients(planes)
    reading, finest = reader.read(planes, coefficients), finest_power(coefficients)
    is_used = whole_cells(missing) & (reading.deviation > 0)
    is_used[:, -(-height // CELL) :] = is_used[:, :, -(-width // CELL) :] = False
    # Both are averaged alike, or a bright cell would count once in its σ and again in its detail.
    variance = np.square(reading.deviation, dtype=float)
    variance_around, finest_around = (
        triangle_mean(one * is_used, 1) + 1e-20 for one in (variance, finest.mean(0))
    )
    shares = (finest + 1e-20) / finest_around * variance_around / (variance + 1e-20)
    by_cell = (*reading, coefficients[0, 0], finest, shares)
    region, *cell = np.nonzero(is_used)
    return [
        *(values[..., is_used] for values in by_cell),
        numbers[region],
        (np.array(cell) + 0.5) * CELL / [[height], [width]],
    ]
