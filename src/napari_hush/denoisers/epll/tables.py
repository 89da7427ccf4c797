"""A prior, worked out for one kind of noise so that patches need only matrix products.

Patches are unrolled by rows here, whatever the prior's order. Where the noise is correlated,
patches and prior are both whitened by its covariance, and turned to the principal directions.
"""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.prior import PATCH, PIXELS, Prior, patch_order
from napari_hush.denoisers.epll.products import whole_blocks
from napari_hush.kernels.matrices import packed, whole_vectors
from napari_hush.noise.poisson_gaussian import PoissonGaussian

#: The shortlist keeps the correlations among this many leading directions, the variances of those
#: up to the second number, and one variance for the rest. Against 16 and all, it loses 0.01 dB.
LEADING, DISTINCT = 14, 36
#: A rough cost is a sum over their products, their squares, the rest's energy and a constant.
TERMS = LEADING * (LEADING + 1) // 2 + DISTINCT - LEADING + 2
#: The largest share of a faint patch's energy that a fitted component is taken to explain. At 1,
#: ruling components out would be exact, but real patches hardly ever fit that well.
_EXPLAINED = 0.65
#: A candidate is dropped when its rough cost is behind by this many times that cost's likely error.
_FAR_BEHIND = 6.5
#: Both rely on each patch having a component that fits it. Smaller priors are quick without them.
_FEWEST_TO_PRUNE = 64
#: Two broad components catch what no fitted one explains, such as a spot far brighter than
#: anything in the sample regions, so that it is not dimmed.
_SPARE_WEIGHT = 1e-6
_SPARE_VARIANCES = (300.0**2, 10_000.0**2)
#: The share of correlated noise that is taken as white, since no camera is silent at any frequency.
_WHITE_SHARE = 0.03


class Grain(NamedTuple):
    """The noise's correlation, rounded so that like channels share their tables."""

    down: float
    across: float
    falloff: float

    @classmethod
    def of(cls, noise: PoissonGaussian) -> Self:
        down, across = (round(25 * c) / 25 for c in (noise.correlation_y, noise.correlation_x))
        return cls(down, across, round(4 * noise.falloff) / 4 if down or across else 2)


WHITE = Grain(0, 0, 2)


class Tables(NamedTuple):
    """Components are in the order of their `least_energies`."""

    #: The matrices that make the noise in a patch white and undo that, or none if it is white.
    whitening: Array
    #: The first principal directions of all patches, as rows, or none if whitening leads to those.
    basis: Array
    #: The energy below which a patch cannot belong to each component.
    least_energies: Array
    #: From the `TERMS` of a patch's coordinates to a rough cost of each component.
    rough_costs: Array
    #: By how much a component's rough cost exceeds the exact one, on average over its own patches.
    misfits: Array
    far_behind: float
    #: For each component, the matrix that gives a patch's noise: the identity less Wiener's.
    noise_filters: Array
    #: Each component's cost for a patch of zeros, which is -2 log likelihood times the variance.
    base_costs: Array


class _Spectra(NamedTuple):
    whitening: Array
    basis: Array
    weights: Array
    variances: Array
    directions: Array
    #: Each component's covariance among the leading directions, and its variance along the rest.
    leading: Array
    trailing: Array


def _whitening(grain: Grain) -> tuple[Array, Array]:
    distances = np.abs(np.subtract.outer(np.arange(PATCH), np.arange(PATCH)))
    covariance = np.kron(*PoissonGaussian(1, 0, 0, *grain).correlations(PATCH)[:, distances])
    covariance = (1 - _WHITE_SHARE) * covariance + _WHITE_SHARE * np.eye(PIXELS)
    mean_free = np.eye(PIXELS) - 1 / PIXELS
    # Patches have no mean, so that direction is left as it is.
    variances, directions = np.linalg.eigh(mean_free @ covariance @ mean_free + 1 / PIXELS)
    whiten, undo = (directions * variances**power @ directions.T for power in (-0.5, 0.5))
    return whiten, undo


@lru_cache(maxsize=6)
def _spectra(prior: Prior, grain: Grain) -> _Spectra:
    whiten, undo = (np.eye(PIXELS),) * 2 if grain == WHITE else _whitening(grain)
    from_prior = whiten @ (np.eye(PIXELS) - 1 / PIXELS)[:, patch_order(prior.order)]
    spare = np.multiply.outer(_SPARE_VARIANCES, np.eye(PIXELS))
    covariances = from_prior @ np.concatenate([prior.covariances, spare]) @ from_prior.T
    average = np.tensordot(prior.weights, covariances[: len(prior.weights)], 1)
    basis = np.linalg.eigh(average)[1][:, ::-1]
    variances, directions = np.linalg.eigh(covariances)
    variances = variances.clip(0)
    turned = basis.T @ directions
    leading = turned[:, :LEADING] * variances[:, None] @ turned[:, :LEADING].mT
    trailing = (turned[:, LEADING:] ** 2 @ variances[..., None])[..., 0]
    # The last direction is the mean, which patches lack.
    rest = trailing[:, DISTINCT - LEADING : -1]
    rest[:] = rest.mean(1, keepdims=True)
    whitening, rows = np.empty((0, PIXELS, PIXELS)), basis.T[:DISTINCT]
    if grain != WHITE:
        whitening, rows, directions = np.stack([whiten @ basis, basis.T @ undo]), rows[:0], turned
    return _Spectra(
        packed(whitening),
        _in_whole_blocks(rows),
        np.append(prior.weights, [_SPARE_WEIGHT] * len(_SPARE_VARIANCES)),
        variances,
        directions.astype(np.float32),
        leading,
        trailing,
    )


@lru_cache(maxsize=48)
def tables(prior: Prior, grain: Grain, variance: float) -> Tables:
    spectra = _spectra(prior, grain)
    rarity = -2 * np.log(spectra.weights)
    totals = spectra.variances + variance
    base_costs = rarity + np.log(totals).sum(1)
    rough_costs = _rough_costs(spectra, variance, rarity)
    is_large = len(prior.weights) >= _FEWEST_TO_PRUNE
    explained, far_behind = (_EXPLAINED, _FAR_BEHIND) if is_large else (1, math.inf)
    energies = variance * _least_energies(base_costs, 1 - variance / totals.max(1), explained)
    order = np.argsort(energies, kind="stable")
    # The kernel reads whole vectors of these.
    least_energies = np.full(whole_vectors(len(order)), np.inf, np.float32)
    least_energies[: len(order)] = energies[order]
    directions, shares = spectra.directions[order], (variance / totals[order]).astype(np.float32)
    return Tables(
        spectra.whitening,
        spectra.basis,
        least_energies,
        _in_whole_blocks(rough_costs[order]),
        (rough_costs[:, -1] - base_costs)[order].clip(0).astype(np.float32),
        far_behind,
        packed(directions * shares[:, None] @ directions.mT),
        (variance * base_costs[order]).astype(np.float32),
    )


def _rough_costs(spectra: _Spectra, variance: float, rarity: Array) -> Array:
    leading, trailing = spectra.leading + variance * np.eye(LEADING), spectra.trailing + variance
    rows, columns = np.triu_indices(LEADING)
    return np.column_stack(
        [
            np.linalg.inv(leading)[:, rows, columns] * np.where(rows == columns, 1, 2),
            1 / trailing[:, : DISTINCT - LEADING + 1],
            rarity + np.linalg.slogdet(leading)[1] + np.log(trailing).sum(1),
        ]
    )


def _least_energies(base_costs: Array, highest_gains: Array, explained: float) -> Array:
    """In units of the noise's variance.

    To beat the component that is cheapest for a patch of zeros, another must make up its higher
    base cost. It saves at most the patch's energy times its highest Wiener gain.
    """
    savings = highest_gains.clip(1e-6)
    savings[: -len(_SPARE_VARIANCES)] *= explained
    energies: Array = (base_costs - base_costs.min()) / savings
    return energies


def _in_whole_blocks(rows: Array) -> Array:
    padded = np.zeros((whole_blocks(len(rows)), rows.shape[1]), np.float32)
    padded[: len(rows)] = rows
    return padded
