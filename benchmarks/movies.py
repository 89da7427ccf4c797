"""Time-lapses whose denoising is known to go wrong, each with its regions and its ruler."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import least_squares

from benchmarks.blur_lead import Case
from napari_hush.aliases import Array

_STIMULI = np.arange(20, 150, 35)
_LAGS = (1, 2, 3, 4)


@dataclass(frozen=True)
class Movie:
    name: str
    case: Case
    labels: Array
    #: Of a result: the share that it keeps of what happens, and the share that it makes up.
    ruler: Callable[[Array], tuple[float, float]]
    #: A result that keeps less is not true.
    least_kept: float = 0.8


def _discs(centres: Array, radius: float, edge: int) -> Array:
    y, x = np.mgrid[:edge, :edge]
    return np.array([np.hypot(y - row, x - column) <= radius for row, column in centres])


def _numbered(masks: Array) -> Array:
    return np.tensordot(1 + np.arange(len(masks)), masks, 1)


def _grid(start: int, stop: int, step: int) -> Array:
    return np.mgrid[start:stop:step, start:stop:step].reshape(2, -1).T


def cells(firing: int, rise: float, photons: float, seed: int = 0) -> Movie:
    """Of 36 cells, 18 or 4 respond to four stimuli."""
    masks, number = _discs(_grid(12, 90, 14), 4.5, 96), np.arange(36)
    fires = (number + number // 6) % 2 == 0 if firing == 18 else np.isin(number, [7, 10, 25, 28])
    since = np.arange(160)[:, None] - _STIMULI
    course = rise * ((since >= 0) * np.exp(-since.clip(0) / 8)).sum(1)
    shapes = gaussian_filter(masks * 1.0, (0, 0.8, 0.8))
    truth = photons * (0.7 + np.tensordot(1.3 * (1 + np.outer(course, fires)), shapes, 1))
    noisy = np.random.default_rng(seed).poisson(truth).astype(np.float32)

    def responses(movie: Array) -> Array:
        traces = np.array([movie[:, mask].mean(1) for mask in masks])
        rises = [traces[:, t : t + 3].mean(1) / traces[:, t - 10 : t - 2].mean(1) for t in _STIMULI]
        return np.mean(rises, 0) - 1

    def ruler(result: Array) -> tuple[float, float]:
        before, after = responses(noisy), responses(result)
        height = before[fires].mean()
        return after[fires].mean() / height, (after - before)[~fires].mean() / height

    name = f"{firing} cells rise by {rise:.0%} at {photons:g} photons"
    return Movie(name, Case(truth, noisy, "TYX"), _numbered(masks), ruler)


def diffusing_spots(peak: float, step: float, seed: int = 0) -> Movie:
    rng, starts, (y, x) = np.random.default_rng(seed), _grid(15, 90, 22), np.mgrid[:96, :96]
    paths = starts + np.cumsum(rng.normal(0, step, (60, len(starts), 2)), 0)
    spots = [sum(np.exp(-((y - a) ** 2 + (x - b) ** 2) / 4.5) for a, b in now) for now in paths]
    truth = 20 + peak * np.array(spots)
    noisy = rng.poisson(truth).astype(np.float32)
    diffusion = partial(_diffusion, paths, peak)
    return Movie(
        f"spots of {peak:g} photons diffuse by {step:g} pixels",
        Case(truth, noisy, "TYX"),
        _numbered(_discs(starts, 6, 96)),
        lambda result: (diffusion(result) / diffusion(noisy), 0),
        # Diffusion goes with the square of a step.
        least_kept=0.7,
    )


def _diffusion(paths: Array, peak: float, movie: Array) -> float:
    """The slope of the mean squared displacement, from a Gaussian fit to each spot."""
    y, x = np.mgrid[-4:5, -4:5]

    def misfit(q: Array, window: Array) -> Array:
        return (q[3] + q[2] * np.exp(-((y - q[0]) ** 2 + (x - q[1]) ** 2) / 4.5) - window).ravel()

    found = paths.round()
    for at in np.ndindex(paths.shape[:2]):
        a, b = found[at].astype(int)
        window = movie[at[0], a - 4 : a + 5, b - 4 : b + 5]
        found[at] += least_squares(misfit, [0, 0, peak, 20], method="lm", args=[window]).x[:2]
    return np.polyfit(_LAGS, [((found[k:] - found[:-k]) ** 2).mean() for k in _LAGS], 1)[0]


def closed_shutter(seed: int = 0) -> Movie:
    """Frame 8 of 16 is dark."""
    rng = np.random.default_rng(seed)
    specimen = gaussian_filter(rng.normal(size=(192, 192)), 3)
    photons = np.repeat(3 * ((specimen - specimen.min()) / np.ptp(specimen))[None], 16, axis=0)
    photons[8] = 0
    truth, noisy = 2 * photons + 100, 2 * rng.poisson(photons) + rng.normal(100, 3, photons.shape)
    return Movie(
        "a closed shutter",
        Case(truth, noisy, "TYX"),
        _numbered(_discs(_grid(24, 192, 48), 10, 192)),
        lambda result: (1, np.polyfit(truth[0].ravel(), result[8].ravel(), 1)[0]),
    )


def movies(seed: int = 0) -> Iterator[Movie]:
    for settings in (18, 0.3, 5), (18, 1, 1), (18, 0.1, 50), (4, 0.3, 5):
        yield cells(*settings, seed)
    for peak, step in (40, 0.15), (100, 0.15), (40, 0.4):
        yield diffusing_spots(peak, step, seed)
    yield closed_shutter(seed)
