"""A channel's random noise: its line, and whether that describes all of its samples."""

from typing import NamedTuple

import numpy as np

from napari_hush.noise.line import Estimate, fit_line, rough_line, trust_in, typical_grain
from napari_hush.noise.map import log_ratios
from napari_hush.noise.patterns import share_of_room
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.readings import Readings
from napari_hush.noise.regions import Regions
from napari_hush.noise.scale import FAINTEST_NOISE
from napari_hush.noise.traits import Traits

#: In logarithms of σ, the root mean square of a map from which it does better than the line.
_UNEVEN = 0.075
#: How far the grain may be from one that a line's correlations can state.
_UNLIKE_GRAIN = 0.15
#: Fewer cells than this tell nothing of how the noise differs.
_FEWEST_CELLS = 32
#: The user is told if σ may be this many times what is removed, since over half the power stays.
_IN_DOUBT = 1.5
#: As the grain's variance falls from the first of these shares of the coarse structure's to the
#: second, this much more doubt is borne. A colour camera's real noise needs that much.
_AT_STAKE, _LEEWAY = (0.5, 0.15), 1.2
#: Neighbours correlate by this under a blur of 0.75 pixels, about the sharpest that optics give.
_THROUGH_A_LENS = 0.55
#: Of the room that a mosaic's phases have for noise. On the benchmark's development seeds, readings
#: that did no harm took up to 1.29 times that, and those of a fine specimen 1.34 or more.
_OVERFULL = 1.3
#: Of the σ that was read there. Those specimens lose up to 0.6 dB with this, and 5 with twice it.
_SAFE_SHARE = 0.25


class RandomNoise(NamedTuple):
    estimate: Estimate
    traits: Traits = Traits()
    readings: Readings | None = None
    #: Whether much more than was proven may be noise.
    is_in_doubt: bool = False
    #: The line that was read, if it may all be specimen, so that the estimate is only a floor.
    unproven: PoissonGaussian | None = None


def random_noise(
    regions: Regions, *, are_phases: bool = False, remove_doubtful: bool = False
) -> RandomNoise:
    """Of regions in normalised units. It is what they prove, or else the most that they allow."""
    if (readings := Readings.of(regions)) is None:
        return RandomNoise(rough_line(regions))
    reading = readings.reading
    proven = reading.proven(_leeway(readings))
    estimate = fit_line(readings, reading.generous if remove_doubtful else proven)
    line = estimate.noise
    if line.typical <= FAINTEST_NOISE or len(reading.deviation) < _FEWEST_CELLS:
        return RandomNoise(estimate)
    if not remove_doubtful and (sigma := _floor(regions, readings, line, are_phases)) is not None:
        floor = Estimate(PoissonGaussian(sigma, level=line.level))
        return RandomNoise(floor, Traits(), readings, is_in_doubt=True, unproven=line)
    variances, trust = line.deviation(readings.brightness) ** 2, trust_in(readings)
    squares = log_ratios(reading, readings.brightness, line) ** 2
    is_mapped = (
        np.average(squares, weights=trust) > _UNEVEN**2
        or np.abs(typical_grain(readings) - line.grain).max() > _UNLIKE_GRAIN
    )
    finest_share = np.average((readings.finest / variances).mean(0), weights=trust)
    traits = Traits(mapped=bool(is_mapped), finest_share=float(finest_share))
    doubt = float(np.median(reading.generous / proven))
    return RandomNoise(estimate, traits, readings, not remove_doubtful and doubt > _IN_DOUBT)


def _floor(
    regions: Regions, readings: Readings, line: PoissonGaussian, are_phases: bool
) -> float | None:
    """The σ that is safe to remove, if what was read may all be specimen."""
    variance = float(np.mean(readings.reading.deviation**2))
    if are_phases and share_of_room(regions, variance) > _OVERFULL:
        return _SAFE_SHARE * line.typical
    if _is_lens_grain(readings, line):
        return float(np.sqrt(np.median(readings.finest))) / 2
    return None


def _is_lens_grain(readings: Readings, line: PoissonGaussian) -> bool:
    """Whether there is nothing but grain, and a lens could have drawn it. No cell can tell alone.

    If it is noise the image is blank, and keeping it costs little.
    """
    if min(line.correlation_y, line.correlation_x) < _THROUGH_A_LENS:
        return False
    # Neighbouring cells share none of a grain, but most of any larger structure.
    means = readings.brightness.mean(0)
    return bool(np.mean(np.diff(means) ** 2) / 2 > 0.85 * means.var())


def _leeway(readings: Readings) -> float:
    """Grain that is all there is may well be the specimen. Beside a plain one, it seldom is."""
    stake = np.mean(readings.reading.deviation**2) / (readings.brightness.var() + 1e-30)
    return float(np.interp(stake, _AT_STAKE[::-1], (_LEEWAY, 1)))
