"""The light that was removed from dim spots."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.deep.objects.evidence import MEAN, OWN, SpotEvidence
from napari_hush.denoisers.deep.objects.gates import gate
from napari_hush.denoisers.deep.objects.search import WIDTHS, Peaks
from napari_hush.denoisers.deep.objects.windows import draw, weigh
from napari_hush.kernels.vectors import Vector, elementwise, maximum, minimum
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: How far from its peak a spot is measured and given light.
RADIUS = 9
#: Gates on the significance. Noise alone opens the first about once in a megapixel. Bright spots
#: have lost no light, and a fit would only bring their noise back.
_SURE, _DIM = (4.75, 5.05), (13, 9)
#: A stack gives noise many more filters to pass, so a spot in one of those needs this much more.
_DOUBT_IN_STACK = 0.55
#: Real grainy noise has more mottle than its correlations tell. A spot's significance is lowered
#: by this power of the grain's area, as measured on a colour camera's frames.
_MOTTLE = 0.15
#: A gate on how uneven the surroundings are, as a share of the spot's height. Edges and texture
#: have peaks too, and there a fit only adds noise.
_PLAIN = (0.3, 0.15)
_RING = 4 * np.exp(2j * np.pi * np.arange(12) / 12)
#: Light is weighed over so many times the width, so that it depends less on the spot's shape.
_APERTURE = 1.3
_STEPS = np.arange(-RADIUS, RADIUS + 1)


def lost_light(
    peaks: Peaks, evidence: SpotEvidence, result: Array, relief: Array, noise: PoissonGaussian
) -> tuple[Array, Array]:
    """What to add to the result, and from 0 to 1 how far each pixel is free of spots."""
    doubt = np.where(peaks.evidence != OWN, _DOUBT_IN_STACK, 0)
    significance = peaks.significance / noise.grain_area**_MOTTLE
    trust = gate(significance - doubt, *_SURE) * gate(significance, *_DIM)
    trust *= evidence.has_light[peaks.evidence]
    peaks, trust = peaks.only(trust > 0), trust[trust > 0]
    if not len(trust):
        return np.zeros_like(result), np.ones_like(result)
    trust *= gate(_unevenness(peaks, relief) / peaks.height, *_PLAIN)
    peaks, trust = peaks.only(trust > 0), trust[trust > 0]

    heights = trust * _lost_heights(peaks, evidence, result)
    light, claims = np.zeros((2, *result.shape), np.float32)
    by_row, by_column = _profiles(peaks, WIDTHS[peaks.scales], result)
    draw(peaks.places, by_row, by_column, *np.array([heights, trust], np.float32), light, claims)
    _shared(light, claims, out=(light, claims))
    return light, claims


@elementwise
def _shared(light: Vector, claims: Vector) -> tuple[Vector, Vector]:
    """Where spots overlap, each has been fitted to the same pixels, so they share them."""
    return light / maximum(claims, 1e-20), 1 - minimum((2 * claims).sqrt(), 1)


def _lost_heights(peaks: Peaks, evidence: SpotEvidence, result: Array) -> Array:
    """The height of a spot that has as much light as was removed at each peak."""
    widths, heights = WIDTHS[peaks.scales], np.zeros(len(peaks.places))
    by_row, by_column = _profiles(peaks, _APERTURE * widths, result)
    sources = np.where(peaks.evidence == MEAN, MEAN, OWN)
    for number in set(sources.tolist()):
        chosen = sources == number
        sums = np.empty(np.count_nonzero(chosen), np.float32)
        profiles = by_row[chosen], by_column[chosen]
        weigh(evidence.pictures[number], result, peaks.places[chosen], *profiles, sums)
        heights[chosen] = sums
    spot_rows, spot_columns = _profiles(peaks, widths, result)
    heights /= (by_row * spot_rows).sum(1) * (by_column * spot_columns).sum(1)
    return heights


def _profiles(peaks: Peaks, widths: Array, planes: Array) -> list[Array]:
    """For each spot, a Gaussian down its window and one across it. They end with the plane."""
    profiles = []
    for axis, shifts in ((1, peaks.down), (2, peaks.across)):
        places = peaks.places[:, axis, None] + _STEPS
        distances = ((_STEPS - shifts[:, None]) / widths[:, None]).astype(np.float32)
        # The limit keeps products of two out of the slow subnormal range.
        bell = np.exp(-np.minimum(distances**2 / 2, 30))
        profiles.append(bell * ((places >= 0) & (places < planes.shape[axis])))
    return profiles


def _unevenness(peaks: Peaks, relief: Array) -> Array:
    """How far the relief on a ring around each spot differs from a slope, as an RMS."""
    ring = np.rint(WIDTHS[:, None] * _RING)
    planes, rows, columns = peaks.places.T[..., None]
    rows = (rows + ring.imag.astype(int)[peaks.scales]).clip(0, relief.shape[1] - 1)
    columns = (columns + ring.real.astype(int)[peaks.scales]).clip(0, relief.shape[2] - 1)
    values = relief[planes, rows, columns]
    # Around a ring, a slope is the first harmonic.
    harmonics = np.fft.fft(values, norm="forward")[:, 2:-1]
    unevenness: Array = np.linalg.norm(harmonics, axis=1)
    return unevenness
