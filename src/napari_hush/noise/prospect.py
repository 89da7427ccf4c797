"""How much the next planes promise, going by what an ideal linear filter would gain from them."""

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.profile import Profile
from napari_hush.noise.sequences import Sequence

#: The edges of rings of spatial frequency, in cycles a pixel.
_RINGS = np.array([0.02, 0.04, 0.07, 0.1, 0.14, 0.19, 0.25, 0.33])
_SMALLEST_SIDE = 32
#: Pure noise seems to hold enough signal for an error of about half this share of it.
_LEAST_ERROR = 0.05


def promised_gain(sequences: list[Sequence], noise: Profile) -> float | None:
    """In dB, over filtering each plane alone. None if the samples show too little to tell."""
    usable = [
        one for one in sequences if 1 in one.others and min(one.first.shape) >= _SMALLEST_SIDE
    ]
    if not (usable and noise.typical):
        return None
    errors = [_errors(one.first, one.aligned(1), noise) for one in usable]
    alone, together, unfiltered = np.sum(errors, 0)
    return float(10 * np.log10(alone / together)) if alone > _LEAST_ERROR * unfiltered else None


def _errors(first: Array, second: Array, noise: Profile) -> tuple[float, float, float]:
    """Of a Wiener filter on one plane, of one with two neighbours, and of no filter."""
    known = np.isfinite(first + second)
    if known.mean() < 0.5:
        return 0, 0, 0
    taper = np.outer(*map(np.hanning, known.shape)) * known
    stable = [noise.stabilised(np.where(known, plane, noise.level)) for plane in (first, second)]
    own, other = (np.fft.rfft2((s - np.average(s, weights=taper)) * taper) for s in stable)
    along_y, along_x = np.fft.fftfreq(len(known)), np.fft.rfftfreq(known.shape[1])
    rings = np.digitize(np.hypot(along_y[:, None], along_x), _RINGS).ravel()

    def by_ring(values: Array) -> Array:
        sums: Array = np.bincount(rings, values.ravel(), len(_RINGS) + 1)[1:-1]
        return sums

    floor = by_ring(np.outer(*_spectra(noise, along_y, along_x)))
    power = by_ring(abs(own) ** 2 + abs(other) ** 2) / (2 * np.sum(taper**2))
    signal = np.maximum(power - floor, 1e-6 * floor)
    common = by_ring((own * other.conj()).real) / np.sum(taper**2)
    likeness = np.clip(common / signal, 0, 1)
    # What the mean of the two neighbours tells, if likeness falls off geometrically.
    told = (likeness * signal) ** 2 / ((signal * (1 + likeness**2) + floor) / 2)
    alone, together = (float(np.sum(s * floor / (s + floor))) for s in (signal, signal - told))
    return alone, together, float(floor.sum())


def _spectra(noise: Profile, *frequencies: Array) -> list[Array]:
    """The noise's power along Y and X, with a floor since the model is rough where it is weak."""
    lags = np.arange(16)
    return [
        np.maximum(2 * np.cos(2 * np.pi * np.outer(along, lags)) @ correlations - 1, 0.1)
        for along, correlations in zip(frequencies, noise.correlations(len(lags)), strict=True)
    ]
