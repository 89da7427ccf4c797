"""A prior, worked out for one kind of noise so that patches need only matrix products.

Where the noise is correlated, patches and prior are both whitened by its covariance.
"""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from napari_hush.aliases import Array
from napari_hush.denoisers.epll.prior import PATCH, PIXELS, Prior, patch_order
from napari_hush.noise.profile import Profile

#: The shortlist keeps the correlations among this many leading directions, and only the variances
#: of the rest.
LEADING = 16
SHORTLIST = 3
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
    def of(cls, noise: Profile) -> Self:
        down, across = (round(25 * c) / 25 for c in (noise.correlation_y, noise.correlation_x))
        return cls(down, across, round(4 * noise.falloff) / 4 if down or across else 2)


WHITE = Grain(0, 0, 2)


class Tables(NamedTuple):
    #: The row-major pixel for each place in a patch's vector.
    order: Array
    #: The matrices that make the noise in a patch white and undo that, or none if it is white.
    whitening: Array
    #: The principal directions of all patches, as columns.
    basis: Array
    #: From products of a patch's coordinates to a rough cost of each component.
    rough_costs: Array
    #: For each component, the matrix that gives a patch's noise: the identity less Wiener's.
    noise_filters: Array
    #: Each component's cost for a patch of zeros, which is -2 log likelihood times the variance.
    base_costs: Array


class _Spectra(NamedTuple):
    whitening: Array
    weights: Array
    variances: Array
    directions: Array
    basis: Array
    covariances_in_basis: Array


def _whitening(order: Array, grain: Grain) -> Array:
    distances = np.abs(np.subtract.outer(np.arange(PATCH), np.arange(PATCH)))
    covariance = np.kron(*Profile(1, 0, 0, *grain).correlations(PATCH)[:, distances])
    covariance = (1 - _WHITE_SHARE) * covariance[order][:, order] + _WHITE_SHARE * np.eye(PIXELS)
    mean_free = np.eye(PIXELS) - 1 / PIXELS
    # Patches have no mean, so that direction is left as it is.
    variances, directions = np.linalg.eigh(mean_free @ covariance @ mean_free + 1 / PIXELS)
    return np.stack([directions * variances**power @ directions.T for power in (-0.5, 0.5)])


@lru_cache(maxsize=6)
def _spectra(prior: Prior, grain: Grain) -> _Spectra:
    mean_free = np.eye(PIXELS) - 1 / PIXELS
    whitening = np.empty((0, PIXELS, PIXELS))
    if grain != WHITE:
        whitening = _whitening(patch_order(prior.order), grain)
        mean_free = whitening[0] @ mean_free
    fitted = mean_free @ prior.covariances.astype(np.float64) @ mean_free.T
    basis = np.linalg.eigh(np.tensordot(prior.weights, fitted, 1))[1][:, ::-1]
    covariances = np.concatenate(
        [fitted, np.multiply.outer(_SPARE_VARIANCES, mean_free @ mean_free.T)]
    )
    variances, directions = np.linalg.eigh(covariances)
    variances = variances.clip(0)
    turned = basis.T @ directions
    return _Spectra(
        whitening.astype(np.float32),
        np.append(prior.weights, [_SPARE_WEIGHT] * len(_SPARE_VARIANCES)),
        variances,
        directions.astype(np.float32),
        basis,
        turned * variances[:, None] @ turned.mT,
    )


@lru_cache(maxsize=48)
def tables(prior: Prior, grain: Grain, variance: float) -> Tables:
    spectra = _spectra(prior, grain)
    rarity = -2 * np.log(spectra.weights)
    totals = spectra.variances + variance
    shares = (variance / totals).astype(np.float32)

    leading = spectra.covariances_in_basis[:, :LEADING, :LEADING] + variance * np.eye(LEADING)
    trailing = np.diagonal(spectra.covariances_in_basis, axis1=1, axis2=2)[:, LEADING:] + variance
    rows, columns = np.triu_indices(LEADING)
    rough_costs = np.column_stack(
        [
            np.linalg.inv(leading)[:, rows, columns] * np.where(rows == columns, 1, 2),
            1 / trailing,
            rarity + np.linalg.slogdet(leading)[1] + np.log(trailing).sum(1),
        ]
    )
    return Tables(
        patch_order(prior.order),
        spectra.whitening,
        np.ascontiguousarray(spectra.basis, np.float32),
        np.ascontiguousarray(rough_costs, np.float32),
        spectra.directions * shares[:, None] @ spectra.directions.mT,
        (variance * (rarity + np.log(totals).sum(1))).astype(np.float32),
    )
