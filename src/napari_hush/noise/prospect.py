"""What neighbouring planes promise: how many show the same, and how much could be gained."""

import math

import numpy as np
from scipy.ndimage import maximum_filter

from napari_hush.aliases import Array
from napari_hush.kernels.means import box_mean, triangle_mean
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.sequences import LAGS, AlignedExcerpt, binned

#: The edges of rings of spatial frequency, in cycles a pixel.
_RINGS = np.array([0.02, 0.04, 0.07, 0.1, 0.14, 0.19, 0.25, 0.33])
_FEWEST_PIXELS = 32**2
#: Samples show something if their power in the first so many rings exceeds noise by this share.
_COARSE_RINGS, _LEAST_SIGNAL = 4, 0.1
#: In dB. On validation stacks below this, neighbours did more harm than good.
_LEAST_GAIN = 0.19
_BIN = 4
#: A block of this many bins across counts a neighbour by half if they differ by this much more than
#: noise does, as a share of it.
_BLOCK, _TOLERANCE = 4, 1.0
#: A spot is the difference of means within the first two radii, over its RMS within the third.
_SPOT, _SPOT_GROUND, _SPOT_SURROUNDINGS = 2, 7, 20
#: In those units: what a spot needs in the sum of three planes and in each, and what it may have.
_LEAST_IN_SUM, _LEAST_IN_PLANE, _MOST_IN_PLANE = 4.3, 1.5, 6
#: The sum must show it so many times as well as any plane does.
_LEAST_LEAD = 1.2
#: At these steps from its peak a spot has under this share of its height, unlike a ridge.
_RIM, _MOST_AT_RIM = np.array([(4, 0), (0, 4), (3, 3), (3, -3)]), 0.3
#: Noise and texture seldom make this many in the samples.
_FEWEST_SPOTS = 3
#: Over normal noise of σ 1, the mean root of the size.
_MEAN_ROOT = 0.822


def useful_planes(sequences: list[AlignedExcerpt], noise: PoissonGaussian, length: int) -> float:
    """About how many planes can be averaged where the image has detail, itself included."""
    if not any(one.others for one in sequences):
        return 1
    counts, details = [], []
    for one in sequences:
        if min(one.first.shape) < _BIN * _BLOCK or not (one.others and noise.typical):
            continue
        first = binned(one.first, _BIN)
        variance = noise.deviation(first) ** 2 * noise.filtered_variance(np.full(_BIN, 1 / _BIN))
        count = np.ones_like(binned(first, _BLOCK))
        trust = np.ones_like(count)
        for lag in LAGS:
            # A sample that ends early goes on as it was.
            if lag in one.others:
                powers = (first - binned(one.aligned[lag], _BIN)) ** 2 / (2 * variance)
                excess = np.maximum(binned(powers, _BLOCK) - 1.3, 0) / _TOLERANCE
                trust = np.minimum(trust, np.nan_to_num(1 / (1 + excess**2)))
            count += 2 * lag * trust
        detail = binned(first**2, _BLOCK) - binned(first, _BLOCK) ** 2
        counts.append(count.ravel())
        details.append(np.sqrt(np.nan_to_num(detail).clip(0)).ravel())
    if not counts or not (weights := np.concatenate(details)).any():
        return min(length, 1 + 2 * sum(LAGS))
    return min(math.exp(np.average(np.log(np.concatenate(counts)), weights=weights)), length)


def promises_nothing(sequences: list[AlignedExcerpt], noise: PoissonGaussian) -> bool:
    """Whether the samples show a specimen, and its detail is not in the next planes."""
    gain = _linear_gain(sequences, noise)
    # Correlated noise reaches further than its model, and that part passes for unshared detail.
    return gain is not None and gain < _LEAST_GAIN / math.sqrt(noise.grain_area)


def shows_dim_spots(sequences: list[AlignedExcerpt], noise: PoissonGaussian) -> bool:
    """Whether there are spots that several planes show, but none of them surely.

    They hardly count in the PSNR, but plane by plane they would lose their light.
    """
    runs = [
        (one.first, one.aligned[1], one.aligned[2]) for one in sequences if {1, 2} <= {*one.others}
    ]
    return (
        bool(noise.typical)
        and sum(_dim_spots(np.array(run), noise) for run in runs) >= _FEWEST_SPOTS
    )


def _dim_spots(planes: Array, noise: PoissonGaussian) -> int:
    missing = np.isnan(planes).any(0)
    stable = noise.stabilised(np.where(missing, noise.level, planes))
    bumps = triangle_mean(stable, _SPOT) - triangle_mean(stable, _SPOT_GROUND)
    # Mirrored pixels and the rims of holes make bumps of their own.
    usable = box_mean(np.pad(missing, 1, constant_values=True), _SPOT_GROUND)[1:-1, 1:-1] == 0
    total = bumps.sum(0)
    in_planes, in_sum = _standing_out(bumps, usable), _standing_out(total, usable)
    is_peak = (in_sum > _LEAST_IN_SUM) & (in_sum == maximum_filter(in_sum, 2 * _SPOT_GROUND + 1))
    is_dim = in_planes.max(0) < np.minimum(in_sum / _LEAST_LEAD, _MOST_IN_PLANE)
    rows, columns = np.nonzero(is_peak & is_dim & (in_planes.min(0) > _LEAST_IN_PLANE))
    rim = [total[rows + down, columns + across] for down, across in (*_RIM, *-_RIM)]
    return int(np.count_nonzero(np.max(rim, 0) < _MOST_AT_RIM * total[rows, columns]))


def _standing_out(bumps: Array, usable: Array) -> Array:
    """Bumps over those around them, which are gauged by their roots so that spots count little."""
    roots = box_mean(np.sqrt(np.abs(bumps)) * usable, _SPOT_SURROUNDINGS) + 1e-6
    scores: Array = (
        usable * bumps * (_MEAN_ROOT * box_mean(usable, _SPOT_SURROUNDINGS) / roots) ** 2
    )
    return scores


def _linear_gain(sequences: list[AlignedExcerpt], noise: PoissonGaussian) -> float | None:
    """In dB, what a Wiener filter would gain from two neighbours. None if nothing shows."""
    pairs = [(one.first, one.aligned[1]) for one in sequences if 1 in one.others]
    pairs = [pair for pair in pairs if np.isfinite(sum(pair)).sum() >= _FEWEST_PIXELS]
    if not (pairs and noise.typical):
        return None
    power, common, floor = np.sum([_powers(*pair, noise) for pair in pairs], 0)
    if power[:_COARSE_RINGS].sum() <= (1 + _LEAST_SIGNAL) * floor[:_COARSE_RINGS].sum():
        return None
    signal = np.maximum(power - floor, 1e-6 * floor)
    likeness = np.clip(common / signal, 0, 1)
    # What the mean of the two neighbours tells, if likeness falls off geometrically.
    told = (likeness * signal) ** 2 / ((signal * (1 + likeness**2) + floor) / 2)
    alone, together = (np.sum(s * floor / (s + floor)) for s in (signal, signal - told))
    return float(10 * np.log10(alone / together))


def _powers(first: Array, second: Array, noise: PoissonGaussian) -> list[Array]:
    """By ring: the power of either plane, what they have in common, and that of noise."""
    known = np.isfinite(first + second)
    # It is flat in the middle, so that most of the sample counts.
    taper = np.outer(*(np.minimum(4 * np.hanning(n + 2)[1:-1], 1) for n in known.shape)) * known
    stable = [noise.stabilised(np.where(known, plane, noise.level)) for plane in (first, second)]
    own, other = (np.fft.rfft2((s - np.average(s, weights=taper)) * taper) for s in stable)
    along_y, along_x = np.fft.fftfreq(len(known)), np.fft.rfftfreq(known.shape[1])
    rings = np.digitize(np.hypot(along_y[:, None], along_x), _RINGS).ravel()
    spectra = (
        (abs(own) ** 2 + abs(other) ** 2) / 2,
        (own * other.conj()).real,
        np.outer(*_spectra(noise, along_y, along_x)) * np.sum(taper**2),
    )
    return [np.bincount(rings, one.ravel(), len(_RINGS) + 1)[1:-1] + 1e-30 for one in spectra]


def _spectra(noise: PoissonGaussian, *frequencies: Array) -> list[Array]:
    """The noise's power along Y and X, with a floor since the model is rough where it is weak."""
    lags = np.arange(16)
    return [
        np.maximum(2 * np.cos(2 * np.pi * np.outer(along, lags)) @ correlations - 1, 0.1)
        for along, correlations in zip(frequencies, noise.correlations(len(lags)), strict=True)
    ]
