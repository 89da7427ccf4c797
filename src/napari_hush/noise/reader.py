"""The noise reader: a small network that finds the noise of each cell from the spectra around it.

It has learnt which spectra prove noise, and how far a specimen could explain them instead. It is
shown only ratios, so it follows any gain and offset.
"""

from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.kernels.means import triangle_mean
from napari_hush.models.file import SHIPPED
from napari_hush.networks.forward import forward
from napari_hush.networks.squares import empty_channels
from napari_hush.networks.unet import UNet
from napari_hush.noise import shapes, spectra
from napari_hush.noise.spectra import CELL, band_coefficients

#: Where each kind of input lies among the channels.
BANDS, RELIEF, SLOPES, STEP, LIVE = slice(63), slice(63, 67), slice(67, 69), 69, 70
SHAPES = slice(71, 79)
#: And each output: the logarithm of σ over the roughness, the noise's `grain`, and how far below
#: and above that logarithm the truth may lie.
LOG_DEVIATION, GRAIN, DOUBT = 0, slice(1, 6), slice(6, 8)
#: The quantiles at the ends of the doubt. The lower one guards the specimen.
QUANTILES = (0.07, 0.9)
#: The likeliest σ stands while it is under this many times the least. Beyond that it falls with
#: this power of the excess, at which 1% of the specimens that look like noise come to harm.
_MOST_UNPROVEN, _CAUTION = np.float32(1.3), np.float32(2.5)
#: The network takes cells in pairs, so planes must cover whole blocks of this edge.
BLOCK = 2 * CELL
#: In cells, the radius over which the roughness is averaged.
_AROUND = 2
#: Of the strongest band's power, and of a normalised pixel: what is lost in float32's rounding.
_EMPTY_BAND, _ROUNDING = np.float32(1e-7), np.float32(3e-6)
#: Logarithms beyond this are no longer about noise, and would overflow.
_LOG_LIMIT = 10


class NoiseReader(UNet):
    METHOD: ClassVar[str] = "noise_reader"
    SHIPPED: ClassVar[Path] = SHIPPED / "noise_reader.hush"
    INPUTS: ClassVar[int] = 79
    OUTPUTS: ClassVar[int] = 8


_reader = cache(NoiseReader.load)


class Reading(NamedTuple):
    """Its arrays have a value for each cell. Constant cells have no noise."""

    #: The likeliest σ, and the least and the most that it may well be.
    deviation: Array
    least: Array
    most: Array
    #: Along a first axis, as `PoissonGaussian.grain` has it.
    grain: Array

    def proven(self, leeway: float = 1) -> Array:
        """The σ that is safe to remove. Too little leaves noise, but too much erases."""
        allowed = np.float32(leeway) * _MOST_UNPROVEN * self.least
        certainty = np.minimum(allowed / (self.deviation + 1e-30), 1)
        proven: Array = self.deviation * certainty**_CAUTION
        return proven

    @property
    def generous(self) -> Array:
        """The σ that takes what is in doubt for noise."""
        generous: Array = np.maximum(self.deviation, self.most / _MOST_UNPROVEN)
        return generous


@cache
def reach() -> int:
    """How far beyond whole blocks a reading depends on the pixels, in whole blocks."""
    # The network counts a cell as two pixels.
    pixels = (_reader().architecture.reach // 2 + _AROUND + 1) * CELL + spectra.MARGIN
    return pixels + -pixels % BLOCK


def read(planes: Array, coefficients: Array | None = None) -> Reading:
    """Of planes in normalised units, without missing pixels. They must cover whole blocks."""
    inputs, roughness = reader_inputs(planes, coefficients)
    rows, columns = roughness.shape[-2:]
    found = np.moveaxis(forward(_reader(), inputs, (0, 0, 2 * rows, 2 * columns)), -1, 0)
    found = found.clip(-_LOG_LIMIT, _LOG_LIMIT)
    deviation = roughness * np.exp(found[LOG_DEVIATION]) * inputs[..., LIVE]
    below, above = found[DOUBT]
    least, most = deviation * np.exp(np.minimum(below, 0)), deviation * np.exp(np.maximum(above, 0))
    return Reading(deviation, least, most, found[GRAIN].clip(-1, 2))


def reader_inputs(planes: Array, coefficients: Array | None = None) -> tuple[Array, Array]:
    """For each cell, the inputs and the roughness that they are relative to."""
    if coefficients is None:
        coefficients = band_coefficients(planes)
    count, brightness = len(coefficients), coefficients[0, 0]
    inputs = empty_channels(brightness.shape[1:], NoiseReader.INPUTS)
    channels = np.moveaxis(inputs, -1, 0)
    powers = np.einsum("ijk...,ijk...->ij...", coefficients, coefficients) / np.float32(4)
    powers[0, 0] = 0
    mean, steps = brightness.mean(0), _smallest_steps(planes)
    floor = _EMPTY_BAND * powers.max((0, 1)) + (_ROUNDING * (1 + np.abs(mean))) ** 2
    logs, is_live = np.log(powers + floor) / 2, np.isfinite(steps)
    shares = triangle_mean(is_live, _AROUND) + np.float32(1e-6)

    def around(values: Array) -> Array:
        return triangle_mean(values * is_live, _AROUND) / shares

    # A geometric mean is hardly raised by an edge or a hot pixel.
    log_roughness = around(logs[count // 2 :, count // 2 :].mean((0, 1)))
    roughness = np.exp(log_roughness)
    channels[BANDS] = (logs.reshape(-1, *mean.shape)[1:] - log_roughness) / 2
    channels[RELIEF] = np.arcsinh((brightness - around(mean)) / roughness) / 2
    channels[SHAPES] = list(shapes.shapes(planes, roughness))
    channels[SLOPES] = 2 * np.clip(np.gradient(log_roughness, axis=(-2, -1)), -2, 2)
    channels[STEP] = 1 + np.log(np.clip(steps / roughness, 0.1, 30)) / 2
    channels[LIVE] = 1
    channels *= is_live
    return inputs, roughness


def _smallest_steps(planes: Array) -> Array:
    """Between neighbours in each cell, or infinity. They show a floor that is only rounding."""
    *leading, height, width = planes.shape
    rows = planes.reshape(*leading, height // CELL, CELL, width)
    steps = np.abs(np.diff(rows, axis=-2))
    steps[steps == 0] = np.inf
    by_column = steps.min(-2).reshape(*leading, height // CELL, width // CELL, CELL)
    smallest: Array = by_column.min(-1)
    return smallest
