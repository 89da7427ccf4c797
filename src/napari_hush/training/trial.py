"""Scoring a model against the built-in one, by denoising held-out images as a user would."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from napari_hush import api
from napari_hush.aliases import Array
from napari_hush.models import Model
from napari_hush.noise.model import NoiseModel
from napari_hush.noise.sampling import spread_windows
from napari_hush.training.report import Gain

#: σ and the grey levels per photon, at a contrast of 255: two cameras, and two even noises.
#: All are well above the noise that a clean image may have.
_NOISES = ((6, 1), (8, 8), (18, 0), (40, 0))
_EDGE, _MOST_CROPS = 192, 24


class _Shot(NamedTuple):
    clean: Array
    noisy: Array
    #: As it is measured on the noisy crop, which is done once for all models.
    noise: NoiseModel


class Trial:
    """Every model gets the same crops with the same noise. `tick` may raise to stop."""

    def __init__(
        self, method: str, planes: Sequence[Array], seed: int, tick: Callable[[], None]
    ) -> None:
        self._method, self._tick = method, tick
        crops, rng = _crops(planes), np.random.default_rng(seed)
        self._shots: list[_Shot] = []
        for number in range(max(len(crops), len(_NOISES))):
            tick()
            clean, (sigma, gain) = crops[number % len(crops)], _NOISES[number % len(_NOISES)]
            noisy = api.add_noise(clean, sigma, gain=gain, seed=int(rng.integers(2**31)))
            self._shots.append(_Shot(clean, noisy, api.estimate_noise(noisy)))
        self._built_in = self._errors(None)

    def gain(self, model: Model) -> Gain:
        """How much higher its PSNR is than the built-in model's, on average over the noises."""
        # A network that has run wild overflows, and then has no finite score.
        with np.errstate(all="ignore"):
            return Gain(float(np.mean(10 * np.log10(self._built_in / self._errors(model)))))

    def _errors(self, model: Model | None) -> Array:
        """The sum of the squared errors under each noise."""
        sums = np.zeros(len(_NOISES))
        for number, (clean, noisy, noise) in enumerate(self._shots):
            self._tick()
            result = api.denoise(noisy, self._method, noise=noise, model=model)
            sums[number % len(_NOISES)] += np.square(result - clean, dtype=np.float64).sum()
        return sums


def _crops(planes: Sequence[Array]) -> list[Array]:
    """Spread evenly over the planes. Blank ones, such as padding, have no detail to recover."""
    crops = [plane[window] for plane in planes for window in spread_windows(plane.shape, _EDGE)]
    crops = [crop for crop in crops if np.ptp(crop)] or crops
    return crops[:: math.ceil(len(crops) / _MOST_CROPS)]
