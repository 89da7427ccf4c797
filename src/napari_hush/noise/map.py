"""The noise at each place of a tile: the channel's line, and a factor where that is disproved."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.networks.cells import Area, to_whole_cells
from napari_hush.networks.squares import halved
from napari_hush.noise import reader, spectra
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.reader import BLOCK, Reading
from napari_hush.noise.spectra import CELL, band_coefficients, finest_power, whole_cells
from napari_hush.noise.traits import Traits
from napari_hush.tiling.tile import Tile

#: The line stands until it lies this many times as far from a reading as the reading's doubt.
_DISPROVED = 1.3
#: No place has more than this many times the line's σ, or less than the inverse.
_WIDEST_RATIO = 30
#: The finest detail is summed over cells within this radius, where it scatters by a tenth. From
#: the first of these logarithms to the second, its miss makes a place odd.
_SCREEN_RADIUS, _ODD = 2, (0.6, 0.8)


def reach(traits: Traits) -> int:
    """How far beyond an area its map depends on the pixels."""
    if not traits.is_read:
        return 0
    # One block smooths the map, and another makes the area whole blocks.
    return reader.reach() + 2 * BLOCK


@dataclass(frozen=True)
class NoiseMap(PoissonGaussian):
    """A line whose σ is scaled at each place. Intensities must cover exactly its area."""

    area: Area = field(kw_only=True, compare=False)
    #: For each pixel. It is None where the line holds all over the area.
    ratios: Array | None = field(default=None, kw_only=True, compare=False)
    #: For each cell of whole blocks around the area, `grain` and then the span of the doubt.
    cells: tuple[Area, Array] | None = field(default=None, kw_only=True, compare=False)

    @classmethod
    def read(
        cls,
        tile: Tile,
        area: Area,
        line: PoissonGaussian,
        traits: Traits,
        missing: Array | None = None,
    ) -> Self:
        """The tile's pixels are in normalised units, and those that are `missing` are bridged."""
        plain, there = cls(**asdict(line), area=area), Area.of_pixels(tile)
        if not reach(traits):
            return plain
        wanted = odd = area.grown(BLOCK, BLOCK, there)

        def around(inner: Area, margin: int) -> tuple[Area, Array]:
            seen = inner.grown(margin, BLOCK, there)
            return seen, _in_whole_blocks(tile.pixels, there, seen)

        def usable(seen: Area) -> Array | bool:
            return True if missing is None else whole_cells(_in_whole_blocks(missing, there, seen))

        weights = np.ones(1, np.float32)
        if not traits.mapped:
            seen, pixels = around(wanted, 2 * BLOCK)
            oddness = _oddness(pixels, usable(seen), line, traits.finest_share)
            if not np.any(weights := wanted.cut_from(oddness, seen, CELL)):
                return plain
            odd = _holding(weights, wanted)
        seen, pixels = around(odd, reader.reach())
        coefficients = band_coefficients(pixels)
        reading = reader.read(pixels, coefficients)
        is_used = usable(seen) & (reading.deviation > 0)
        values = _departures(reading, coefficients[0, 0], line) * is_used
        # A cell with holes takes the values of those beside it.
        beside = triangle_mean(values, 1) / (triangle_mean(is_used, 1) + np.float32(1e-3))
        found = odd.cut_from(np.where(is_used, values, beside), seen, CELL)
        values = np.zeros((*found.shape[:-2], *(n // CELL for n in _shape(wanted))), np.float32)
        odd.cut_from(values, wanted, CELL)[...] = found
        values *= weights
        mapped = replace(plain, cells=(wanted, values[1:]))
        if not values[0].any():
            return mapped
        ratios = triangle_mean(_enlarged(np.exp(values[0]), CELL), CELL // 2)
        return replace(mapped, ratios=area.cut_from(ratios, wanted))

    def within(self, area: Area) -> Self:
        ratios = None if self.ratios is None else area.cut_from(self.ratios, self.area)
        return replace(self, area=area, ratios=ratios)

    def times(self, factor: float) -> Self:
        """With σ this many times as large."""
        return replace(self, sigma=self.sigma * factor, gain=self.gain * factor**2)

    def of_mean(self, variance_left: Array) -> Self:
        """In a mean of planes that has this share of their variance at each pixel."""
        ratios = np.sqrt(variance_left, dtype=np.float32)
        return replace(self, ratios=ratios if self.ratios is None else ratios * self.ratios)

    def deviation(self, intensity: Array) -> Array:
        """Of each pixel, or of each square of 2 × 2."""
        found = super().deviation(intensity)
        if self.ratios is None:
            return found
        by_squares = intensity.shape[-2:] != self.ratios.shape[-2:]
        scaled: Array = found * (halved(self.ratios) if by_squares else self.ratios)
        return scaled

    def grain_and_doubt(self) -> list[Array]:
        """Each is one number, or one for each square of 2 × 2. The area must be whole squares."""
        values: list[Array] = [*map(np.asarray, self.grain), np.zeros((), np.float32)]
        if self.cells is None:
            return values
        wanted, departures = self.cells
        by_cells = np.moveaxis(departures, 0, -1) + np.array(values, np.float32)
        by_squares = _enlarged(np.moveaxis(by_cells, -1, 0), CELL // 2)
        return list(self.area.cut_from(by_squares, wanted, 2))


def log_ratios(reading: Reading, brightness: Array, line: PoissonGaussian) -> Array:
    """For each cell, the logarithm of the factor on the line's σ. It is 0 within the doubt."""
    expected = np.sqrt(np.square(line.deviation(brightness)).mean(0))
    least, likeliest, most, proven = (
        np.log(np.maximum(one / expected, 1e-9))
        for one in (reading.least, reading.deviation, reading.most, reading.proven())
    )
    doubt = _DISPROVED * np.where(likeliest > 0, likeliest - least, most - likeliest)
    # Breiman's garrote, which leaves a large miss whole.
    shrunk = likeliest * np.maximum(1 - doubt**2 / (likeliest**2 + 1e-12), 0)
    widest = np.float32(np.log(_WIDEST_RATIO))
    ratios: Array = shrunk.clip(-widest, proven.clip(0, widest))
    return ratios


def _departures(reading: Reading, brightness: Array, line: PoissonGaussian) -> Array:
    """Along a first axis, how σ's logarithm, the grain and the doubt differ from the line's."""
    grain = reading.grain - line.grain.reshape(-1, *[1] * reading.deviation.ndim)
    doubt = np.log((reading.most + 1e-20) / (reading.least + 1e-20))
    return np.stack([log_ratios(reading, brightness, line), *grain, doubt])


def _oddness(
    pixels: Array, usable: Array | bool, line: PoissonGaussian, finest_share: float
) -> Array:
    """From 0 to 1, whether a cell's finest detail is unlike the line's. This is quick."""
    coefficients = band_coefficients(pixels, spectra.OUTER_BANDS)
    shares = (finest_power(coefficients) / line.deviation(coefficients[0, 0]) ** 2).mean(0)
    shares = np.where(usable, shares / np.float32(finest_share), np.float32(1))
    misses = np.abs(np.log(box_mean(shares, _SCREEN_RADIUS) + np.float32(1e-9)))
    oddness: Array = ((misses - _ODD[0]) / (_ODD[1] - _ODD[0])).clip(0, 1)
    return oddness


def _holding(cells: Array, area: Area) -> Area:
    """The part of an area that holds all of its cells that are not zero."""
    rows, columns = (CELL * places for places in np.nonzero(cells)[-2:])
    top, bottom = area.top + int(rows.min()), area.top + int(rows.max()) + CELL
    return Area(top, area.left + int(columns.min()), bottom, area.left + int(columns.max()) + CELL)


def _shape(area: Area) -> tuple[int, int]:
    return area.bottom - area.top, area.right - area.left


def _in_whole_blocks(planes: Array, there: Area, seen: Area) -> Array:
    """Mirrored where `seen` reaches beyond the planes, which cover `there`."""
    top, left = max(there.top - seen.top, 0), max(there.left - seen.left, 0)
    inside = seen._replace(top=seen.top + top, left=seen.left + left).cut_from(planes, there)
    if top or left:
        inside = np.pad(inside, [(0, 0)] * (planes.ndim - 2) + [(top, 0), (left, 0)], "symmetric")
    return to_whole_cells(inside, BLOCK)


def _enlarged(cells: Array, factor: int) -> Array:
    return cells.repeat(factor, -1).repeat(factor, -2)
