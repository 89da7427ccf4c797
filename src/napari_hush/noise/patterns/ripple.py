"""Telling electrical pick-up from a periodic specimen.

Pick-up is added to the signal, so it is equally strong everywhere, and brings no shot noise. A
periodic specimen or patterned illumination is stronger where there is more light, and noisier too.
"""

import math

import numpy as np
from scipy.ndimage import convolve, uniform_filter

from napari_hush.aliases import Array
from napari_hush.noise.patterns.model import EACH_LINE, Patterns
from napari_hush.noise.patterns.peaks import Peak, lone_peak
from napari_hush.noise.patterns.regions import taper
from napari_hush.noise.patterns.removal import without_patterns
from napari_hush.noise.patterns.waves import carrier, without_background, without_row_background
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: In units of the noise. Removing a weaker wave gains nothing, and a stronger one is a specimen.
_WEAKEST, _STRONGEST = 0.15, 10
#: The faintest modulation of the light that is ruled out, where the noise does not tell the light.
_FAINTEST = 0.02
#: In cells: a row, a column and a square. Each must hold about this share of the wave, or more.
_PATCHES, _LEAST_SHARE = ((1, 99), (99, 1), (7, 7)), 0.6
_SMALLEST_EDGE = 40
#: In standard errors.
_SURE = 3.5


def find_ripple(regions: Array, noise: PoissonGaussian) -> tuple[Patterns, bool]:
    """An even wave, if there is one, and whether it proves to be added to the light."""
    peak = lone_peak(regions) if min(regions.shape[1:]) >= _SMALLEST_EDGE else None
    if peak is None:
        return Patterns(), False
    amplitude, slope, error = _even_wave(*_cells(regions, peak))
    if not _WEAKEST * noise.typical < amplitude < _STRONGEST * noise.typical:
        return Patterns(), False
    ripple = Patterns(ripple=amplitude, ripple_y=peak.along_y, ripple_x=peak.along_x)
    # If the wave is light, its slope is its amplitude over the light, which the noise tells.
    depth = amplitude * noise.gain / noise.typical**2
    gain, gain_error = _shot_noise(regions, ripple)
    if abs(gain) > _SURE * gain_error or abs(slope) > max(_SURE * error, _FAINTEST / 2):
        return ripple, False
    by_slope = max(abs(depth), _FAINTEST) - abs(slope) > _SURE * error
    return ripple, bool(by_slope or abs(noise.gain) - abs(gain) > 2 * _SURE * gain_error)


def _shot_noise(regions: Array, ripple: Patterns) -> tuple[float, float]:
    """By how much the noise's variance rises with each unit of the wave, and that one's error."""
    waves = regions - np.stack([without_patterns(one, ripple, (0, 0)) for one in regions])
    powers = np.diff(np.diff(regions - waves, 2, 1), 2, 2) ** 2 / 36
    # The wave as those differences weigh it.
    waves = convolve(waves, np.outer([1, 4, 1], [1, 4, 1])[None] / 36)[:, 1:-1, 1:-1]
    is_known = np.isfinite(powers + waves)
    around = uniform_filter(np.where(is_known, powers, 0), (1, 25, 25)) + 1e-20
    shares, waves = (powers / around)[is_known].clip(max=12), waves[is_known].astype(float)
    power = waves @ waves + 1e-30
    # Neighbouring differences overlap, so they count as a quarter as many.
    rise, error = (shares - shares.mean()) @ waves / power, 2 * shares.std() / power**0.5
    variance = float(powers[is_known].mean())
    return rise * variance, error * variance


def _cells(regions: Array, peak: Peak) -> tuple[Array, Array, Array]:
    """Cut the regions into cells: the wave in each, its brightness, and whether it is known.

    The wave's real part is in phase with the other cells of the same rows.
    """
    _, height, width = regions.shape
    each_line = peak.along_y == EACH_LINE
    if each_line:
        rest = turned = without_row_background(regions, peak.along_x)
    else:
        rest = without_background(regions, peak.along_y, peak.along_x)
        turned = rest * carrier(-peak.along_y, 0, height)[:, None]
    brightness = np.nan_to_num(regions - rest)
    edge = min(max(round(0.6 / peak.frequency), 8), min(height, width) // 4)
    turned = 2 * turned * carrier(-peak.along_x, 0, width)
    known = (~np.isnan(regions)).astype(np.float32)

    down, across = _cell_weights(height, edge), _cell_weights(width, edge)
    phasors = (turned if each_line else down.T @ turned) @ across
    # A cell that the specimen disturbs must not set the phase.
    sizes = np.abs(phasors)
    limit = 1.5 * np.median(sizes) + 1e-6 * sizes.max() + 1e-30
    calm = phasors / np.maximum(sizes / limit, 1) ** 2
    others = calm @ (1 - np.eye(across.shape[1], dtype=np.float32))
    if not each_line:
        strips = others.copy()
        others[:, 1:] += strips[:, :-1]
        others[:, :-1] += strips[:, 1:]
    phasors = phasors * np.exp(-1j * np.angle(others))
    if each_line:
        phasors = down.T @ phasors
    shares = down.T @ known @ across
    counted = np.maximum(shares, 0.5)
    return phasors / counted, down.T @ brightness @ across / counted, shares > 0.75


def _cell_weights(length: int, edge: int) -> Array:
    """A column for each cell along a side. They overlap, since hard edges let the specimen in."""
    weights = np.zeros((length, length // edge - 1), np.float32)
    for n in range(weights.shape[1]):
        weights[n * edge : (n + 2) * edge, n] = taper(2 * edge) / edge
    return weights


def _even_wave(phasors: Array, brightness: Array, known: Array) -> tuple[float, float, float]:
    """Its amplitude, or 0 if it bends or ends; its slope over brightness; and that one's error."""
    if known.sum() < 9:
        return 0, 0, 0
    weights = _trust(phasors, known)
    amplitude = float((weights * phasors.real).sum())
    light = brightness - (weights * brightness).sum()
    contrast = float((weights * light**2).sum()) + 1e-30
    slope = float((weights * light * phasors.real).sum()) / contrast
    errors = weights * (phasors.real - amplitude - slope * light)
    # A straight line disturbs all the cells along it alike, so they do not count as many.
    if amplitude <= 8 * max(np.linalg.norm(errors.sum(axis=along)) for along in ((), 1, 2)):
        return 0, 0, 0
    shares = phasors / amplitude
    if _unevenness(shares, weights) > 0.025 or _has_gap(shares, weights, known):
        return 0, 0, 0
    # Cells overlap by half, so they count as half as many.
    return amplitude, slope, math.sqrt(2) * float(np.linalg.norm(light * errors)) / contrast


def _variances(phasors: Array, known: Array) -> Array:
    """What is out of phase shows how much a cell is disturbed."""
    unrest = uniform_filter(phasors.imag.astype(float) ** 2 * known, (1, 3, 3)).clip(0)
    variances: Array = (unrest + np.median(unrest[known]) + 1e-20) / 2
    return variances


def _trust(phasors: Array, known: Array) -> Array:
    """Weights that sum to 1."""
    trust = known / _variances(phasors, known)
    weights: Array = trust / trust.sum()
    return weights


def _has_gap(shares: Array, trust: Array, known: Array) -> bool:
    """Whether the wave is certainly weak in some patch, as it is where a specimen's bands end."""
    terms = np.array([trust * (shares.real - _LEAST_SHARE), trust**2 * _variances(shares, known)])
    for patch in _PATCHES:
        sums = uniform_filter(terms, (1, 1, *patch), mode="constant") * math.prod(patch)
        surplus, variance = sums
        if (surplus + 3.2 * np.sqrt(variance.clip(0)) < -1e-9).any():
            return True
    return False


def _unevenness(shares: Array, trust: Array) -> float:
    """How much the wave certainly bends or fades, in any direction, as a share of its power.

    Noise is independent between cells that do not overlap, whereas a specimen's bands bend alike.
    """
    errors = shares - (trust * shares).sum()
    # They are taken diagonally, since stripes disturb all cells of a column alike.
    first, second = np.s_[:, 2:, 2:], np.s_[:, :-2, :-2]
    weights = np.sqrt(trust[first] * trust[second])
    products = weights * (errors[first] * errors[second].conj()).real / (weights.sum() + 1e-30)
    return float(products.sum() - 2 * np.sqrt((products**2).sum()))
