"""The sample regions as small patches in the cosine basis, where noise and detail come apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct

from napari_hush.aliases import Array, Index

#: From the most exact to those that fit between holes or in a single row.
_SHAPES = ((8, 8), (5, 5), (1, 12), (12, 1), (3, 3), (1, 5), (5, 1), (2, 2), (1, 2), (2, 1))
_ENOUGH = 10_000
_FEWEST = 100
_PER_BAND = 400
_MOST_BANDS = 16
#: Fine detail this many times the usual is a hot pixel, which would outweigh all else.
_HOT = 6


@dataclass(frozen=True)
class Patches:
    shape: Index
    #: How many patches there are for each that shares no pixel with another.
    overlap: float
    #: A row of pixels for each patch, and their squared cosine coefficients.
    pixels: Array
    powers: Array
    means: Array
    #: The mean brightness and coarse detail of the patches around, whose noise is another draw.
    brightness_around: Array
    detail_around: Array

    @classmethod
    def of(cls, regions: Sequence[Array]) -> Self | None:
        """The whole patches of the largest shape that fits. NaN marks the pixels to leave out."""
        pixels = sum(np.count_nonzero(np.isfinite(region)) for region in regions)
        stride = min(max(1, math.isqrt(pixels // _ENOUGH)), 4)
        best = None
        for shape in _SHAPES:
            fitting = [r for r in regions if r.shape[0] >= shape[0] and r.shape[1] >= shape[1]]
            if not fitting:
                continue
            parts = zip(*(_describe(region, shape, stride) for region in fitting), strict=True)
            overlap = max(math.prod(shape) / stride**2, 1)
            found = cls(shape, overlap, *map(np.concatenate, parts))
            best = found if len(found) > len(best or ()) else best
            # Whole patches that cover little of the data would not speak for it.
            if len(found) >= max(_FEWEST, pixels / stride**2 / 50):
                break
        return best and best._without_hot_pixels()

    def __len__(self) -> int:
        return len(self.means)

    def energy(self, coefficients: Array) -> Array:
        """Each patch's mean power over some of the coefficients."""
        shares = np.zeros(self.powers.shape[1], np.float32)
        shares[coefficients] = 1 / max(len(coefficients), 1)
        energy: Array = self.powers @ shares
        return energy

    def bands(self, brightness: Array) -> list[Array]:
        """The patches by brightness, in bands that neither a vast background nor a gap rules."""
        order = np.argsort(brightness)
        count = min(_MOST_BANDS, math.ceil(len(order) / _PER_BAND))
        low, high = brightness[order[[0, -1 - len(order) // 500]]]
        places = np.linspace(0, 1, len(order), endpoint=False)
        places += np.clip((brightness[order] - low) / ((high - low) or 1), 0, 1)
        cuts = np.searchsorted(places, np.arange(1, count) * 2 / count)
        return [band for band in np.split(order, cuts) if len(band)]

    def _without_hot_pixels(self) -> Self:
        fine = self.energy(by_frequency(self.shape)[self.powers.shape[1] // 2 :])
        # Few coefficients scatter widely by themselves.
        limit = _HOT * max(1, 32 / self.powers.shape[1])
        kept = np.ones(len(self), bool)
        for band in self.bands(self.brightness_around):
            if usual := np.quantile(fine[band], 0.7):
                kept[band] = fine[band] <= limit * usual
        if kept.all():
            return self
        arrays = {field.name: getattr(self, field.name)[kept] for field in fields(self)[2:]}
        return replace(self, **arrays)


def frequencies(shape: Index) -> Array:
    distances: Array = np.hypot(*np.indices(shape)).ravel()
    return distances


@cache
def by_frequency(shape: Index) -> Array:
    return np.argsort(frequencies(shape), kind="stable")


@cache
def cosines(length: int) -> Array:
    """The basis, as columns."""
    basis: Array = dct(np.eye(length), norm="ortho")
    return basis


@cache
def _basis(shape: Index) -> Array:
    return np.kron(*map(cosines, shape)).astype(np.float32)


def _describe(region: Array, shape: Index, stride: int) -> tuple[Array, ...]:
    windows = sliding_window_view(region, shape)[::stride, ::stride]
    size = math.prod(shape)
    pixels = windows.reshape(-1, size)
    spectra = pixels @ _basis(shape)
    means = spectra[:, 0] / np.float32(math.sqrt(size))
    powers = np.square(spectra, out=spectra)
    detail = powers[:, by_frequency(shape)[1 : max(size // 3, 2)]].mean(1)
    whole = np.isfinite(means)
    own = np.where(whole, [means, detail, np.ones_like(means)], 0).reshape(3, *windows.shape[:2])
    down, across = (math.ceil(length / stride) for length in shape)
    padded = np.pad(own, [(0, 0), (down, down), (across, across)])
    rows = padded[:, : -2 * down] + padded[:, 2 * down :]
    around = padded[:, down:-down, : -2 * across] + padded[:, down:-down, 2 * across :]
    around += rows[..., : -2 * across] + rows[..., across:-across] + rows[..., 2 * across :]
    around = np.where(around[2] > 0, around, own).reshape(3, -1)[:, whole]
    return pixels[whole], powers[whole], means[whole], *(around[:2] / around[2])
