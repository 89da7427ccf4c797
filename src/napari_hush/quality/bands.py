"""Slabs as the cosine coefficients of square blocks, gathered into bands of like frequency."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.fft import dct
from scipy.linalg import toeplitz

from napari_hush.aliases import Array
from napari_hush.noise.poisson_gaussian import PoissonGaussian
from napari_hush.noise.quantiles import median
from napari_hush.quality.slabs import Slab

#: In cycles a pixel, where one ring of frequencies ends. The finer ones are cut into three sectors.
_RINGS = (0.001, 0.05, 0.09, 0.135, 0.19, 0.26, 0.34, 0.44)
_WHOLE_RINGS = 4
#: Specimens show most in the bands below this frequency, and noise in those above.
FINE = 0.3
#: The plainest blocks that hold this share of the noise tell its level.
_PLAIN_SHARE = 0.3
_MOST_PIXELS = 2**19
TINY = 1e-9


@dataclass(frozen=True)
class Bands:
    edge: int
    #: For each coefficient, its frequency, and a row with a 1 for its band.
    frequencies: Array
    members: Array

    @property
    def sizes(self) -> Array:
        counts: Array = self.members.sum(0)
        return counts

    @property
    def middles(self) -> Array:
        """Each band's frequency."""
        means: Array = self.frequencies @ self.members / self.sizes
        return means

    def densities(self, noise: PoissonGaussian) -> Array:
        """The variance of a coefficient in each band, for this correlation and a σ of 1."""
        basis = _basis(self.edge)
        down, across = (
            np.diag(basis @ toeplitz(c) @ basis.T) for c in noise.correlations(self.edge)
        )
        means: Array = np.outer(down, across).ravel() @ self.members / self.sizes
        return means


@cache
def _basis(edge: int) -> Array:
    basis: Array = dct(np.eye(edge), axis=0, norm="ortho")
    return basis


@cache
def _bands(edge: int) -> Bands:
    down, across = np.indices((edge, edge)).reshape(2, -1) / (2 * edge)
    frequencies = np.hypot(down, across)
    ring = np.digitize(frequencies, _RINGS)
    sector = np.digitize(np.arctan2(down, across), [np.pi / 6, np.pi / 3])
    _, band = np.unique(3 * ring + np.where(ring < _WHOLE_RINGS, 0, sector), return_inverse=True)
    return Bands(edge, frequencies, np.eye(band.max() + 1)[band])


def blocks(planes: Array, edge: int) -> Array:
    """A view of the whole blocks, with the axes planes, rows and columns of blocks, Y and X."""
    depth, rows, columns = len(planes), planes.shape[1] // edge, planes.shape[2] // edge
    cut = planes[:, : rows * edge, : columns * edge].reshape(depth, rows, edge, columns, edge)
    return cut.swapaxes(2, 3)


def are_live(live: Array, edge: int) -> Array:
    """For each of the `blocks`, whether all its pixels are."""
    columns: Array = np.asarray(blocks(live, edge).all(3))
    return np.asarray(columns.all(3))


@dataclass(frozen=True)
class Blocks:
    """The live blocks of some slabs' planes. Arrays have a row for each."""

    bands: Bands
    #: The coefficients of the slabs' fields of these names.
    noisy: Array
    plain: Array
    result: Array
    #: The noise's mean variance, as it was measured.
    variance: Array

    @classmethod
    def of(cls, slabs: Sequence[Slab], edge: int) -> Self:
        step = math.ceil(sum(slab.live.size for slab in slabs) / _MOST_PIXELS)
        planes = [slice(min(step, len(slab.live)) // 2, None, step) for slab in slabs]
        whole = [are_live(s.live[p], edge) for s, p in zip(slabs, planes, strict=True)]
        # Single planes are thinned by their blocks instead.
        thinning = max(round(sum(one.sum() for one in whole) * edge**2 / _MOST_PIXELS), 1)
        for one in whole:
            one &= (one.reshape(len(one), -1).cumsum(1) % thinning == 0).reshape(one.shape)

        def gathered(field: Callable[[Slab], Array]) -> Array:
            parts = zip(slabs, planes, whole, strict=True)
            return np.concatenate([blocks(field(s)[p], edge)[w] for s, p, w in parts], dtype=float)

        def coefficients(field: Callable[[Slab], Array]) -> Array:
            basis = _basis(edge)
            rows: Array = (basis @ gathered(field)).reshape(-1, edge) @ basis.T
            return rows.reshape(-1, edge**2)

        plain = coefficients(lambda slab: slab.plain)
        is_plain = all(np.array_equal(slab.noisy, slab.plain) for slab in slabs)
        return cls(
            _bands(edge),
            plain if is_plain else coefficients(lambda slab: slab.noisy),
            plain,
            coefficients(lambda slab: slab.result),
            gathered(lambda slab: slab.variance).mean((1, 2)) + TINY,
        )

    def __len__(self) -> int:
        return len(self.variance)

    def in_bands(self, values: Array) -> Array:
        sums: Array = values @ self.bands.members
        return sums

    @cached_property
    def power(self) -> Array:
        """Of the plain planes, in each band."""
        return self.in_bands(self.plain**2) + TINY

    @cached_property
    def grain(self) -> Array:
        """Each block's mean power in the fine bands, which rests on no noise model."""
        is_fine = self.bands.middles > FINE
        means: Array = self.power[:, is_fine].sum(1) / self.bands.sizes[is_fine].sum()
        return means

    def busyness(self, variance: Array) -> Array:
        """For each band, the share of all the noise that lies in blocks plainer than this one.

        A band's own power plays no part, since choosing by it would choose weak noise.
        """
        relative = self.power / variance[:, None]
        middles = self.bands.middles
        weights = np.sqrt(self.bands.sizes) * ((middles > 0) & (middles < FINE))
        terms = weights * np.log(relative / median(relative.T) + 0.3)

        def shares_by(roughness: Array) -> Array:
            order, shares = np.argsort(roughness), np.empty(len(roughness))
            shares[order] = (np.cumsum(variance[order]) - variance[order]) / variance.sum()
            return shares

        total = terms.sum(1)
        by_all = shares_by(total)
        bands = zip(weights, terms.T, strict=True)
        return np.stack([shares_by(total - own) if weight else by_all for weight, own in bands], 1)

    def floor(self, variance: Array, busyness: Array) -> tuple[Array, Array]:
        """The most that each band's density can be, and that figure's relative error."""
        is_plain, sizes = busyness < _PLAIN_SHARE, self.bands.sizes
        total = variance @ is_plain
        error = np.sqrt(2 * (variance**2 @ is_plain) / sizes) / total
        return (self.power * is_plain).sum(0) / total / sizes, error
